apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: lone}
spec:
  kubernetesConfig:
    image: redis:8
    redisSecret: {}
    resources: {limits: {memory: 128Mi}}
    service: {serviceType: NodePort}
  storage: {}
  livenessProbe: {}
  readinessProbe: {periodSeconds: 2}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: pair}
spec:
  clusterSize: 2
  kubernetesConfig:
    image: redis:8
    service: {serviceType: NodePort}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: embedded}
spec:
  clusterSize: 2
  kubernetesConfig: {image: "redis:8"}
  sentinel: {size: 3, image: "redis:8"}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: pair}
spec:
  kubernetesConfig:
    image: quay.io/opstree/redis-sentinel:latest
    service: {serviceType: NodePort}
  redisSentinelConfig: {redisReplicationName: pair}
