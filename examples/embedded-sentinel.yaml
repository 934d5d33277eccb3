# A primary, two replicas and three Sentinels in one resource. Clients ask queue-s-hl:26379 for "mymaster".
# First create its password:
#   kubectl create secret generic redis-password --from-literal=password="$(openssl rand -hex 16)"
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata:
  name: queue
spec:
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
  sentinel:
    size: 3
    image: redis:8
