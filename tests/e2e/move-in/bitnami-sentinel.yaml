# Stands for a Bitnami release with sentinel.enabled. Its timeouts are shorter, so that Sentinel acts within the test.
apiVersion: v1
kind: Service
metadata:
  name: old-redis
spec:
  selector: {app.kubernetes.io/instance: old, app.kubernetes.io/name: redis, app.kubernetes.io/component: node}
  ports: [{name: tcp-redis, port: 6379}, {name: tcp-sentinel, port: 26379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: old-redis-node
spec:
  replicas: 3
  serviceName: old-redis-headless
  podManagementPolicy: Parallel
  selector:
    matchLabels: &labels {app.kubernetes.io/instance: old, app.kubernetes.io/name: redis, app.kubernetes.io/component: node}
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
              [ "$(hostname)" = old-redis-node-0 ] || set -- --replicaof old-redis-node-0.old-redis-headless 6379
              exec redis-server --dir /tmp --appendonly yes --save "" --rename-command FLUSHDB "" --rename-command FLUSHALL "" \
                --requirepass "$REDISCLI_AUTH" --masterauth "$REDISCLI_AUTH" --replica-announce-ip "$(hostname).old-redis-headless" "$@"
        - name: sentinel
          image: redis:7
          env: [{name: REDISCLI_AUTH, valueFrom: {secretKeyRef: {name: old-redis, key: redis-password}}}]
          readinessProbe: {tcpSocket: {port: 26379}, periodSeconds: 1}
          command:
            - sh
            - -ec
            - |
              until redis-cli -h old-redis-node-0.old-redis-headless ping; do sleep 1; done
              cat >/tmp/sentinel.conf <<END
              requirepass $REDISCLI_AUTH
              sentinel resolve-hostnames yes
              sentinel announce-hostnames yes
              sentinel monitor mymaster old-redis-node-0.old-redis-headless 6379 2
              sentinel auth-pass mymaster $REDISCLI_AUTH
              sentinel down-after-milliseconds mymaster 10000
              sentinel failover-timeout mymaster 10000
              END
              exec redis-sentinel /tmp/sentinel.conf
