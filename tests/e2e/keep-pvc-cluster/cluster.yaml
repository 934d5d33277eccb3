apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata:
  name: kept
spec:
  clusterSize: 2
  kubernetesConfig: {image: "redis:7"}
  persistenceEnabled: true
  storage: {nodeConfVolume: true}
