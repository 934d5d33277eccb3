apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: backup-schedule
spec:
  description: A schedule backs up, deletes only its own old backups, and leaves the rest when it goes.
  namespaceTemplate:
    metadata:
      labels: {pod-security.kubernetes.io/enforce: restricted}
  steps:
    - name: An S3 server
      use: {template: ../shared/store.yaml}
    - name: Retention, suspension and deletion
      try:
        - script:
            content: |
              . ../backup.sh
              schedule() {
                resource RedisBackupSchedule often "source: {kind: Redis, name: source}, s3: {$STORE, credentialsSecret: s3-credentials}, $1"
              }
              resource Redis source 'kubernetesConfig: {image: "redis:8"}, redisConfig: {dynamicConfig: ["repl-diskless-sync-delay 0"]}'
              schedule 'schedule: "0 3 * * *", timeZone: Mars/Olympus'
              eventually 'True InvalidSpec .*spec.timeZone.*' condition redisbackupschedule/often Stalled
              make_bucket
              ready redis/source
              backup by-hand Redis source
              k label redisbackup/by-hand redis.opstreelabs.in/schedule=often
              
              schedule 'schedule: "@every 10s", timeZone: Asia/Tokyo'
              eventually 'often-.*' field redisbackupschedule/often .status.lastSuccessfulBackup
              first=$(field redisbackupschedule/often .status.lastSuccessfulBackup)
              folder=$(field "redisbackup/$first" .status.folder)
              expect yes stored "$folder"
              schedule 'schedule: "@every 10s", retention: {count: 1}'
              k wait --for delete --timeout "${PATIENCE}s" "redisbackup/$first"
              expect no stored "$folder"
              
              schedule 'schedule: "@every 10s", suspend: true'
              eventually 'True Suspended .*' condition redisbackupschedule/often Ready
              expect '' field redisbackupschedule/often .status.nextScheduleTime
              last=$(field redisbackupschedule/often .status.lastSuccessfulBackup)
              folders=$(k get "redisbackup/$last" redisbackup/by-hand --output 'jsonpath={.items[*].status.folder}')
              k delete redisbackupschedule/often --cascade=foreground
              k delete "redisbackup/$last" redisbackup/by-hand --cascade=foreground
              for folder in $folders; do expect yes stored "$folder"; done
