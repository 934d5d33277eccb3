# The application of the runbooks. It adds the time in nanoseconds to the set "writes", and notes each write that was
# acknowledged on its own volume. app.sh sets REDIS_HOST and REDIS_PASSWORD.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: app
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 16Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 0
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: app
          image: redis:8
          command:
            - sh
            - -c
            - |
              trap exit TERM
              export REDISCLI_AUTH="$REDIS_PASSWORD"
              touch /ledger/acknowledged
              while sleep 0.05; do
                now=$(date +%s%N)
                if [ "$(timeout 5 redis-cli -h "$REDIS_HOST" sadd writes "$now")" = 1 ]; then echo "$now" >>/ledger/acknowledged; fi
              done
          volumeMounts: [{name: ledger, mountPath: /ledger}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes: [{name: ledger, persistentVolumeClaim: {claimName: app}}]
