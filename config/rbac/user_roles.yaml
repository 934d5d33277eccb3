# Extend the built-in view, edit and admin roles to the operator's kinds.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: redis-operator.redis-operator.view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [redis.redis.opstreelabs.in]
    resources:
      [redis, redisclusters, redisreplications, redissentinels, redisusers, redisbackups, redisbackupschedules, redisrestores,
       redis/status, redisclusters/status, redisreplications/status, redissentinels/status,
       redisusers/status, redisbackups/status, redisbackupschedules/status, redisrestores/status,
       redisclusters/scale, redisreplications/scale, redissentinels/scale]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: redis-operator.redis-operator.edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [redis.redis.opstreelabs.in]
    resources: [redis, redisclusters, redisreplications, redissentinels, redisusers, redisbackups, redisbackupschedules, redisrestores]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [redis.redis.opstreelabs.in]
    resources: [redisclusters/scale, redisreplications/scale, redissentinels/scale]
    verbs: [update, patch]
