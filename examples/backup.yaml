# One backup of replication.yaml, now. First create the store's credentials:
#   kubectl create secret generic s3-credentials --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisBackup
metadata:
  name: store-once
spec:
  source: {kind: RedisReplication, name: store}
  s3:
    endpoint: http://seaweedfs.storage:8333
    bucket: backups
    prefix: redis
    credentialsSecret: s3-credentials
