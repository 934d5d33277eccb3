apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: store}
spec:
  clusterSize: 2
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: cache}
spec:
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
  redisConfig: {additionalRedisConfig: extra-config}
