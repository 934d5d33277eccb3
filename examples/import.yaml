# A read-only copy of a Redis elsewhere. Removing replicaOf makes it writable. First store that server's password:
#   kubectl create secret generic old-redis --from-literal=password=...
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata:
  name: imported
spec:
  replicaOf:
    host: old-redis.legacy
    passwordSecret: {name: old-redis, key: password}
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
