# Stands for what architecture: replication adds.
apiVersion: v1
kind: Service
metadata:
  name: old-redis-replicas
spec:
  selector: {app.kubernetes.io/instance: old, app.kubernetes.io/name: redis, app.kubernetes.io/component: replica}
  ports: [{name: tcp-redis, port: 6379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: old-redis-replicas
spec:
  replicas: 1
  serviceName: old-redis-headless
  podManagementPolicy: Parallel
  selector:
    matchLabels: &labels {app.kubernetes.io/instance: old, app.kubernetes.io/name: redis, app.kubernetes.io/component: replica}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: redis
          image: redis:7
          env: [{name: REDISCLI_AUTH, valueFrom: {secretKeyRef: {name: old-redis, key: redis-password}}}]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 1}
          command:
            - sh
            - -ec
            - |
              exec redis-server --dir /tmp --appendonly yes --save "" --rename-command FLUSHDB "" --rename-command FLUSHALL "" \
                --requirepass "$REDISCLI_AUTH" --masterauth "$REDISCLI_AUTH" --replicaof old-redis-master-0.old-redis-headless 6379
