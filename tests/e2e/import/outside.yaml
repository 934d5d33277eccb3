# A plain server with TLS and a password. Its second container counts up in it until /tmp/stop exists.
apiVersion: v1
kind: Service
metadata:
  name: outside
spec:
  selector: {app: outside}
  ports: [{port: 6379}]
---
apiVersion: v1
kind: Pod
metadata:
  name: outside
  labels: {app: outside}
spec:
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: server
      image: redis:7
      command: [redis-server, --port, "6380", --tls-port, "6379", --tls-cert-file, /tls/tls.crt, --tls-key-file, /tls/tls.key,
                --tls-ca-cert-file, /tls/ca.crt, --requirepass, outside-5e1c, --save, "", --repl-diskless-sync-delay, "0"]
      env: [{name: REDISCLI_AUTH, value: outside-5e1c}]
      volumeMounts: [{name: tls, mountPath: /tls}]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
    - name: writer
      image: redis:7
      command:
        - sh
        - -c
        - |
          until redis-cli -p 6380 ping; do sleep 0.1; done
          until [ -e /tmp/stop ]; do redis-cli -p 6380 -r 200 -i 0.002 incr counter | tail -n 1 >/tmp/last; done
          mv /tmp/last /tmp/acknowledged
          exec tail -f /dev/null
      env: [{name: REDISCLI_AUTH, value: outside-5e1c}]
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
  volumes: [{name: tls, secret: {secretName: tls}}]
