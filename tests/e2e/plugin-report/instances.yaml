# Every secret, key and value here starts with "canary".
apiVersion: v1
kind: Secret
metadata:
  name: logins
stringData:
  password: canary-password
  user.acl: user app on >canary-acl ~canary-pattern:* +@all
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: extra
data:
  redis-additional.conf: |
    # canary-comment
    hz 20
    proc-title-template canary-config
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata:
  name: shop
  annotations: {example.com/token: canary-annotation}
spec:
  clusterSize: 2
  kubernetesConfig: {image: "redis:8", redisSecret: {name: logins, key: password}}
  sentinel: {size: 1, image: "redis:6.2", quorum: "1"}
  acl: {secret: {secretName: logins}}
  env: [{name: TOKEN, value: canary-env}]
  redisConfig: {additionalRedisConfig: extra, dynamicConfig: [syslog-ident canary-dynamic, slowlog-log-slower-than 0]}
  sidecars:
    - name: side
      image: redis:8
      command: [sh, -c, 'echo "$TOKEN" canary-command; trap exit TERM; sleep 3600 & wait']
      env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: logins, key: password}}}]
  storage: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata:
  name: carts
spec:
  clusterSize: 1
  redisFollower: {replicas: 0}
  redisConfig: {dynamicConfig: [hide-user-data-from-log no]}
  kubernetesConfig: {image: "valkey/valkey:9", redisSecret: {name: logins, key: password}}
---
# Its init container prints the password and fails.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata:
  name: broken
spec:
  kubernetesConfig: {image: "redis:8"}
  initContainer:
    enabled: true
    image: redis:8
    command: [sh, -c, 'echo "$TOKEN" | tee /dev/termination-log; exit 1']
    env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: logins, key: password}}}]
