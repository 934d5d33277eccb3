apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata:
  name: lone
spec:
  clusterSize: 1
  redisFollower: {replicas: 0}
  kubernetesConfig: {image: "redis:6.2"}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata:
  name: host
spec:
  clusterSize: 1
  redisFollower: {replicas: 0}
  port: 7301
  hostNetwork: true
  kubernetesConfig: {image: "redis:8", redisSecret: {generate: true}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata:
  name: exposed
spec:
  clusterSize: 2
  redisFollower: {replicas: 1}
  kubernetesConfig:
    image: valkey/valkey:9
    redisSecret: {generate: true}
    service: {serviceType: NodePort}
