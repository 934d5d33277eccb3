# Stands for a RedisFailover named old. move.sh joins and labels the pods, as that operator would.
apiVersion: v1
kind: Secret
metadata:
  name: redis-auth
stringData:
  password: old-8e20b4
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rfr-old
spec:
  replicas: 2
  serviceName: rfr-old
  podManagementPolicy: Parallel
  selector:
    matchLabels: &labels {app.kubernetes.io/part-of: redis-failover, app.kubernetes.io/name: old, app.kubernetes.io/component: redis}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: redis
          image: redis:7
          env: [{name: REDISCLI_AUTH, valueFrom: {secretKeyRef: {name: redis-auth, key: password}}}]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 1}
          command:
            - sh
            - -ec
            - |
              exec redis-server --dir /tmp --slaveof 127.0.0.1 6379 --tcp-keepalive 60 --save 900 1 --save 300 10 \
                --requirepass "$REDISCLI_AUTH" --masterauth "$REDISCLI_AUTH"
---
apiVersion: v1
kind: Service
metadata:
  name: rfs-old
spec:
  selector: {app.kubernetes.io/part-of: redis-failover, app.kubernetes.io/name: old, app.kubernetes.io/component: sentinel}
  ports: [{name: sentinel, port: 26379}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rfs-old
spec:
  replicas: 3
  selector:
    matchLabels: &labels {app.kubernetes.io/part-of: redis-failover, app.kubernetes.io/name: old, app.kubernetes.io/component: sentinel}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: sentinel
          image: redis:7
          env: [{name: REDISCLI_AUTH, valueFrom: {secretKeyRef: {name: redis-auth, key: password}}}]
          readinessProbe: {tcpSocket: {port: 26379}, periodSeconds: 1}
          command:
            - sh
            - -ec
            - |
              touch /tmp/sentinel.conf
              exec redis-sentinel /tmp/sentinel.conf
