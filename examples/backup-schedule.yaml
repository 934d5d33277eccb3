# A backup of replication.yaml every night, of which the last seven are kept. backup.yaml shows the credentials.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisBackupSchedule
metadata:
  name: store-nightly
spec:
  schedule: "0 4 * * *"
  timeZone: Europe/Berlin
  retention: {count: 7}
  source: {kind: RedisReplication, name: store}
  s3:
    endpoint: http://seaweedfs.storage:8333
    bucket: backups
    prefix: redis
    credentialsSecret: s3-credentials
