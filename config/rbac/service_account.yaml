apiVersion: v1
kind: ServiceAccount
metadata:
  name: redis-operator
automountServiceAccountToken: true
