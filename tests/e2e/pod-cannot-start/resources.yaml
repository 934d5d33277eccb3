apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: bad-image}
spec:
  kubernetesConfig: {image: "redis:no-such-tag"}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: no-node}
spec:
  clusterSize: 2
  kubernetesConfig: {image: "redis:8"}
  nodeSelector: {no-such-label: anywhere}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: no-volume}
spec:
  kubernetesConfig: {image: "redis:8"}
  storage:
    volumeClaimTemplate:
      spec:
        storageClassName: no-such-class
        resources: {requests: {storage: 1Gi}}
