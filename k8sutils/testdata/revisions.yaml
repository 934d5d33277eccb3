kind: Redis
metadata: {name: least, namespace: shop}
spec:
  kubernetesConfig: {image: "redis:8"}
---
kind: Redis
metadata: {name: most, namespace: shop, labels: {team: data}, annotations: {redis.opstreelabs.in/restart: once}}
spec:
  kubernetesConfig:
    image: redis:8
    imagePullPolicy: Always
    imagePullSecrets: [{name: pull}]
    redisSecret: {name: access}
    resources: {limits: {memory: 1Gi}, requests: {cpu: 100m}}
  redisConfig: {additionalRedisConfig: extra, maxMemoryPercentOfLimit: 60}
  redisExporter: {enabled: true, image: exporter}
  TLS: {secret: {secretName: certificate}}
  acl: {secret: {secretName: users}}
  storage:
    volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}
    volumeMount:
      volume: [{name: scripts, configMap: {name: scripts}}]
      mountPath: [{name: scripts, mountPath: /scripts}]
  initContainer: {enabled: true, image: busybox, command: ["true"]}
  sidecars: [{name: shipper, image: busybox, mountPath: [{name: external-config, mountPath: /config}]}]
  env: [{name: TZ, value: UTC}]
  hostPort: 6379
  readinessProbe: {periodSeconds: 5}
  livenessProbe: {exec: {command: ["true"]}}
  nodeSelector: {disk: ssd}
  tolerations: [{operator: Exists}]
  podSecurityContext: {runAsUser: 999}
  securityContext: {readOnlyRootFilesystem: false}
  priorityClassName: high
  serviceAccountName: redis
  terminationGracePeriodSeconds: 60
---
kind: RedisReplication
metadata: {name: group, namespace: shop}
spec:
  clusterSize: 3
  kubernetesConfig: {image: "redis:8"}
  acl: {persistentVolumeClaim: users}
  sentinel: {size: 3, image: "redis:8"}
---
kind: RedisSentinel
metadata: {name: watch, namespace: shop}
spec:
  kubernetesConfig: {image: "redis:8"}
  redisSentinelConfig: {redisReplicationName: group}
---
kind: RedisCluster
metadata: {name: shards, namespace: shop}
spec:
  clusterSize: 3
  kubernetesConfig: {image: "redis:8"}
---
kind: RedisCluster
metadata:
  name: exposed
  namespace: shop
  annotations: {redisclusters.redis.redis.opstreelabs.in/role-anti-affinity: "true"}
spec:
  clusterSize: 3
  port: 7000
  hostNetwork: true
  persistenceEnabled: true
  storage: {nodeConfVolume: true}
  kubernetesConfig: {image: "redis:8", service: {serviceType: NodePort}}
