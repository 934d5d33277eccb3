apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: plugin-recovery
  labels: {length: long}
spec:
  description: kubectl redis lists a store and restores from it, also after every resource is gone.
  namespaceTemplate:
    metadata:
      labels: {pod-security.kubernetes.io/enforce: restricted}
  steps:
    - name: An S3 server
      use: {template: ../shared/store.yaml}
    - name: An instance with a continuous schedule, and a backup
      try:
        - script:
            content: |
              . ../plugin/plugin.sh
              resource RedisReplication shop "clusterSize: 2, kubernetesConfig: {image: 'redis:8'}, $VOLUME"
              go build -o "$root/bin/plugin/" "$root/cmd/kubectl-redis"
              make_bucket
              ready redisreplication/shop
              expect OK redis cli shop mset a 1 b 2
              resource RedisBackupSchedule always "schedule: '@yearly', continuous: true, verify: true,
                source: {kind: RedisReplication, name: shop}, s3: {$STORE, prefix: e2e, credentialsSecret: s3-credentials}"
              eventually 'True .*' condition redisbackupschedule/always Archiving
              redis backup shop --name first
              eventually 'True .*' condition redisbackup/first Verified
    - name: backups lists them
      try:
        - script:
            content: |
              . ../plugin/plugin.sh
              expect "RedisReplication/shop +20.*Z +2 +[0-9]+ B +1 +Redis 8\.. +Verified +$(field redisbackup/first .status.folder)" redis backups shop
              expect "RedisReplication/shop +20.*Z +20.*Z +- +e2e/$NAMESPACE/_archive/always" redis backups always
              k create rolebinding editor --clusterrole edit --user editor
              eventually ' *"redisBackup": "first",' redis backups --as editor --output json
              expect '.*serviceaccount "absent" not found exit 1' outcome backups shop --service-account absent
    - name: restore undoes a flush that was made a moment ago
      try:
        - script:
            content: |
              . ../plugin/plugin.sh
              expect '.*holds no FLUSHALL or FLUSHDB. It can restore .* exit 1' outcome restore shop --before-last-flush --yes
              expect '.*does not cover 2020-01-01T00:00:00Z. It can restore .* exit 1' outcome restore shop --time 2020-01-01T00:00:00Z --yes
              expect OK redis cli shop set c 3
              expect OK redis cli shop flushall
              expect 'Data: +as it was just before the last FLUSHALL or FLUSHDB' redis restore shop --before-last-flush --dry-run
              expect '' k get redisrestores --output name
              piped y restore shop --before-last-flush
              expect 3 redis cli shop get c
    - name: restore takes a backup, and a time
      try:
        - script:
            content: |
              . ../plugin/plugin.sh
              eventually 'True .*' condition redisbackupschedule/always Archiving
              eventually '.+ .+' field redisbackupschedule/always '.status.recoverable[*].from'
              moment=$(field redisbackupschedule/always '.status.recoverable[-1:].from')
              expect 'redisreplication/shop holds 2 keys from .*' redis restore shop --backup first --yes
              expect 0 redis cli shop exists c
              redis restore shop --time "$moment" --yes
              expect 3 redis cli shop get c
    - name: With every resource gone, flags name the store
      try:
        - script:
            content: |
              . ../plugin/plugin.sh
              folder=$(field redisbackup/first .status.folder)
              k delete redisbackupschedules,redisbackups,redisrestores --all
              remove redisreplication/shop shop
              expect '.*name the store with --bucket.* exit 1' outcome backups shop
              set -- --endpoint "$STORE_URL" --bucket backups --operator-namespace "$(operator_namespace)"
              redis backups "$@" --credentials-secret s3-credentials
              expect "RedisReplication/shop +20.*Z +2 .* - +$folder" redis backups shop "$@" --credentials-secret s3-credentials
              credentials_with_key wrong other
              expect '.*S3 refuses the credentials in Secret "wrong".* exit 1' outcome backups "$@" --credentials-secret wrong

              resource Redis fresh "kubernetesConfig: {image: 'redis:8'}, $VOLUME"
              ready redis/fresh
              redis restore fresh --folder "$folder" "$@" --credentials-secret s3-credentials --yes
              expect 2 redis cli fresh get b
              eventually '' pods redis_setup_type=backup
