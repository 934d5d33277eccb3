apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: watch}
spec:
  kubernetesConfig: {image: "redis:8"}
  redisSentinelConfig: {redisReplicationName: store}
