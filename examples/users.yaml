# A replication with a certificate of its own, a login for one application, and a pod that uses it:
#   kubectl exec orders -- sh -c 'redis-cli -u "$(cat /redis/uri)" --cacert /redis/ca.crt set orders:1 new'
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata:
  name: shop
spec:
  clusterSize: 2
  kubernetesConfig:
    image: redis:8
    redisSecret: {generate: true}
  TLS: {generate: true}
  # Only pods with this label may connect.
  networkPolicy:
    enabled: true
    from:
      - podSelector: {matchLabels: {shop-client: "true"}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisUser
metadata:
  name: orders
spec:
  instance: {kind: RedisReplication, name: shop}
  rules: ["~orders:*", "+@read +@write +@connection", "-@dangerous"]
---
apiVersion: v1
kind: Pod
metadata:
  name: orders
  labels: {shop-client: "true"}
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
      volumeMounts:
        - {name: redis, mountPath: /redis, readOnly: true}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
  volumes:
    - name: redis
      secret: {secretName: orders-user-connection}
