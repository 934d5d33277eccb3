# The standby of a RedisReplication in another Kubernetes cluster. docs/sites.md says how to switch between them.
# Both sites have the same password here, so that clients can move:
#   kubectl create secret generic redis-password --from-literal=password=...
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata:
  name: sessions
spec:
  replicaOf:
    host: sessions-master.east
    passwordSecret: {name: redis-password, key: password}
    standby: true
  clusterSize: 3
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
    resources:
      requests: {cpu: 50m, memory: 256Mi}
      limits: {memory: 256Mi}
  storage:
    volumeClaimTemplate:
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
