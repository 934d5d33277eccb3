apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: cache}
spec:
  clusterSize: 2
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, rotationOverlap: 1h}
  TLS: {secret: {secretName: tls}}
  acl: {secret: {secretName: acl}}
  storage:
    keepAfterDelete: false
    volumeClaimTemplate: {spec: {resources: {requests: {storage: 1Gi}}}}
  sentinel:
    size: 3
    image: redis:8
    redisSecret: {name: redis-password, rotationOverlap: 1h}
