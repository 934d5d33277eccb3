apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: store}
spec:
  clusterSize: 2
  kubernetesConfig: {image: "redis:8"}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: store}
spec:
  kubernetesConfig: {image: "redis-sentinel-only:8"}
  redisSentinelConfig: {redisReplicationName: store}
