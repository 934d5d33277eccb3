apiVersion: v1
kind: Service
metadata: {name: taken}
spec:
  selector: {app: web}
  ports: [{name: http, port: 80}]
