apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: disaster-recovery
  labels: {length: long}
spec:
  description: Following docs/disaster-recovery.md brings back the writes of a deleted namespace. The store and the writer outlive it.
  steps:
    - name: A store
      use: {template: ../shared/store.yaml}
    - name: Follow the page
      try:
        - script:
            timeout: 12m
            content: |
              . ./sites.sh
              make_bucket
              open_site "$old"
              install_plugin
              sed 's/name: store$/name: shop/' ../../../examples/replication.yaml | at "$old" k apply --filename -
              at "$old" ready redisreplication/shop
              at "$old" spread_keys "$(at "$old" primary shop)" 1000
              start_app "shop-master.$old" redis-password password
              follow schedule archiving
              app_writes

              lost_at=$(date +%s)
              kubectl delete namespace "$old" --timeout "${PATIENCE}s"
              k scale deployment/app --replicas 0

              open_site "$new"
              list_store

              restore_from "$backup_folder"
              follow restore check start-over

              restore_from "$archive_folder" "$last_moment"
              follow restore check new-schedule finish
              expect 1000 at "$new" count_keys shop-0 1000
              expect "cluster-2/$new/_archive/shop-nightly" at "$new" field redisbackupschedule/shop-nightly .status.archiveFolder
              start_app "shop-master.$new" redis-password password
              nothing_lost_before "$(seconds "$last_moment")"
              nothing_lost_before $((lost_at - 9))

              before=$listing
              list_store
              [ "$listing" = "$before" ] || fail "the old prefix has changed"
              followed_all
      catch:
        - script: {content: '. ./sites.sh; at "$old" diagnose; at "$new" diagnose'}
      finally:
        - script: {content: '. ./sites.sh; kubectl delete namespace "$old" "$new" --ignore-not-found'}
