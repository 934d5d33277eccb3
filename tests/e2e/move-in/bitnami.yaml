# What every release of Bitnami's redis chart has, if it is named old.
apiVersion: v1
kind: Secret
metadata:
  name: old-redis
stringData:
  redis-password: old-3c9d71
---
apiVersion: v1
kind: Service
metadata:
  name: old-redis-headless
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/instance: old, app.kubernetes.io/name: redis}
  ports: [{name: tcp-redis, port: 6379}]
