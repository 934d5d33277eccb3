# Three shards of two pods. Clients start from the Service cluster-leader and follow redirects.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata:
  name: cluster
spec:
  clusterSize: 3
  kubernetesConfig:
    image: redis:8
    redisSecret:
      generate: true
  persistenceEnabled: true
  storage:
    volumeClaimTemplate:
      spec:
        resources:
          requests:
            storage: 1Gi
