apiVersion: v1
kind: Secret
metadata:
  name: redis-password
stringData:
  password: marker-7f3a9c41e2
