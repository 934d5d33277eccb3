apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: taken}
spec:
  kubernetesConfig: {image: "redis:8"}
