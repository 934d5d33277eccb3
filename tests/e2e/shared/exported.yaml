# Every kind, with a password and an exporter.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: cache}
spec:
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
  redisExporter: {enabled: true, image: "oliver006/redis_exporter:latest"}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: store}
spec:
  clusterSize: 2
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
  redisExporter: {enabled: true, image: "quay.io/opstree/redis-exporter:latest", port: 9200}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: store}
spec:
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
  redisExporter: {enabled: true, image: "oliver006/redis_exporter:latest"}
  redisSentinelConfig:
    redisReplicationName: store
    redisReplicationPassword:
      secretKeyRef: {name: redis-password, key: password}
