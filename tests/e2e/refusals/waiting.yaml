# Holds its names but starts no pods, as its Secret never appears.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: first}
spec:
  clusterSize: 2
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: absent, key: password}
