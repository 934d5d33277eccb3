# One server, at cache:6379. Its volume outlives the resource.
# First create its password:
#   kubectl create secret generic redis-password --from-literal=password="$(openssl rand -hex 16)"
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata:
  name: cache
spec:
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
