apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: data}
spec:
  kubernetesConfig: {image: "redis:8"}
  storage:
    volumeClaimTemplate:
      spec:
        storageClassName: DEFAULT_CLASS
        resources: {requests: {storage: 1Gi}}
---
# A neighbour whose claim's name starts like the other's.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: data-data}
spec:
  kubernetesConfig: {image: "redis:8"}
  storage:
    volumeClaimTemplate:
      spec:
        resources: {requests: {storage: 1Gi}}
