# A pod to try the other examples from. It knows their password:
#   kubectl exec -it client -- redis-cli -h store-master
apiVersion: v1
kind: Pod
metadata:
  name: client
spec:
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: client
      image: redis:8
      command: [tail, -f, /dev/null]
      env:
        - name: REDISCLI_AUTH
          valueFrom:
            secretKeyRef: {name: redis-password, key: password}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
