apiVersion: v1
kind: Namespace
metadata:
  name: redis-operator
