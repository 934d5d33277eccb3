# A new instance that starts from the backup in backup.yaml.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata:
  name: restored
spec:
  restoreFrom: {backupName: store-once}
  clusterSize: 3
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 128Mi}
  storage:
    volumeClaimTemplate:
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
