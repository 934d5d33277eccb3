{{- if and .Values.rbac.enabled (eq .Values.rbac.scope "cluster") }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "redis-operator.clusterName" . }}.view
  labels:
    {{- include "redis-operator.labels" . | nindent 4 }}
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
  name: {{ include "redis-operator.clusterName" . }}.edit
  labels:
    {{- include "redis-operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [redis.redis.opstreelabs.in]
    resources: [redis, redisclusters, redisreplications, redissentinels, redisusers, redisbackups, redisbackupschedules, redisrestores]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [redis.redis.opstreelabs.in]
    resources: [redisclusters/scale, redisreplications/scale, redissentinels/scale]
    verbs: [update, patch]
{{- end }}
