apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: cache}
spec:
  clusterSize: 2
  kubernetesConfig:
    image: redis:7
    redisSecret: {name: redis-password, rotationOverlap: 1h}
  TLS: {secret: {secretName: tls}}
  acl: {secret: {secretName: acl}}
  storage:
    keepAfterDelete: false
    volumeClaimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: cache}
spec:
  kubernetesConfig:
    image: redis:7
    redisSecret: {name: redis-password, rotationOverlap: 1h}
  TLS: {secret: {secretName: tls}}
  redisSentinelConfig: {redisReplicationName: cache, masterGroupName: mymaster}
