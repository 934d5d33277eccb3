apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: move-to-replication
  labels: {length: long}
spec:
  description: Following docs/move-to-replication.md under write load, there and back, loses no acknowledged write.
  steps:
    - name: A store
      use: {template: ../shared/store.yaml}
    - name: Follow the page
      try:
        - apply: {file: ../../../examples/standalone.yaml}
        - script:
            timeout: 10m
            content: |
              . ../backup.sh; . ../runbook.sh; . ../app.sh
              open_page move-to-replication.md
              replace https://s3.example.com "$STORE_URL"
              ready redis/cache
              spread_keys cache-0 1000
              start_app cache redis-password password

              follow replication wait stop refuse-writes promote give-up
              nothing_lost cache

              follow replication wait
              app_writes
              follow stop refuse-writes promote compare start
              nothing_lost shop-master
              expect 'NOREPLICAS .*' cli cache-0 set overlooked client
              follow delete

              make_bucket
              follow stop back-to-standalone start-on-standalone
              nothing_lost cache-again
              expect 1000 count_keys cache-again-0 1000
              followed_all
