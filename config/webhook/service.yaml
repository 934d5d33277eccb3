apiVersion: v1
kind: Service
metadata:
  name: redis-operator-webhook
spec:
  selector:
    name: redis-operator
  ports:
    - name: https
      port: 443
      targetPort: webhook
