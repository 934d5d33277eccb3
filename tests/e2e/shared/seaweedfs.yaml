# An S3 server at http://store:8333.
apiVersion: v1
kind: Secret
metadata:
  name: s3-credentials
stringData:
  AWS_ACCESS_KEY_ID: access-4c1d9e
  AWS_SECRET_ACCESS_KEY: secret-b83f27
---
apiVersion: v1
kind: Service
metadata:
  name: store
spec:
  selector: {app: store}
  ports: [{port: 8333}]
---
apiVersion: v1
kind: Pod
metadata:
  name: store
  labels: {app: store}
spec:
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: store
      image: chrislusf/seaweedfs:4.18
      command: [weed, server, -s3, -dir=/data, -ip=127.0.0.1, -ip.bind=0.0.0.0, -master.peers=none, -master.telemetry=false,
                -master.volumeSizeLimitMB=64, -volume.max=16]
      envFrom: [{secretRef: {name: s3-credentials}}]
      readinessProbe: {tcpSocket: {port: 8333}, periodSeconds: 1}
      volumeMounts: [{name: data, mountPath: /data}]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
  volumes: [{name: data, emptyDir: {}}]
