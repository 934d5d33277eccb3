# Three Sentinels for replication.yaml; apply the two in any order.
# Clients ask store-sentinel:26379 for "myMaster", with the same password as the servers.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata:
  name: store
spec:
  clusterSize: 3
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
  redisSentinelConfig:
    redisReplicationName: store
