# A replication that acknowledges a write only once two of its three pods have it. Clients use jobs-master:6379.
# First create its password:
#   kubectl create secret generic redis-password --from-literal=password="$(openssl rand -hex 16)"
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata:
  name: jobs
spec:
  clusterSize: 3
  durability: Synchronous
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
