apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: store}
spec:
  clusterSize: 3
  kubernetesConfig: {image: "redis:8", redisSecret: {generate: true}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: tuning}
data:
  redis-additional.conf: timeout 300
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: cache}
spec:
  kubernetesConfig:
    image: redis:8
    resources:
      limits: {memory: 256Mi}
  redisConfig: {additionalRedisConfig: tuning}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: ledger}
spec:
  kubernetesConfig: {image: "redis:8"}
  storage:
    volumeClaimTemplate:
      spec:
        resources:
          requests: {storage: 1Gi}
