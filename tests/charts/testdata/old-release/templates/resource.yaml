apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: {{ .Values.kind }}
metadata:
  name: r
spec:
  kubernetesConfig:
    image: quay.io/opstree/redis:v7.0.15
  podManagementPolicy: OrderedReady
{{- if eq .Values.kind "RedisCluster" }}
  clusterSize: 5
  redisLeader: {replicas: 3}
  redisFollower: {replicas: 3}
{{- else }}
  clusterSize: 3
  sentinel: {size: 3, image: "quay.io/opstree/redis-sentinel:v7.0.15"}
---
apiVersion: v1
kind: Service
metadata:
  name: r-external-service
spec:
  type: NodePort
  selector: {app: r, redis_setup_type: replication, role: replication}
  ports: [{name: client, port: 6379, protocol: TCP}]
{{- end }}
