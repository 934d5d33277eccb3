apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - bases/redis.redis.opstreelabs.in_redis.yaml
  - bases/redis.redis.opstreelabs.in_redisbackups.yaml
  - bases/redis.redis.opstreelabs.in_redisbackupschedules.yaml
  - bases/redis.redis.opstreelabs.in_redisclusters.yaml
  - bases/redis.redis.opstreelabs.in_redisreplications.yaml
  - bases/redis.redis.opstreelabs.in_redisrestores.yaml
  - bases/redis.redis.opstreelabs.in_redissentinels.yaml
  - bases/redis.redis.opstreelabs.in_redisusers.yaml
