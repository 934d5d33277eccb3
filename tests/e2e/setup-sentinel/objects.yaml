apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: store}
(status.observedGeneration == metadata.generation): true
status:
  (conditions[?status == 'True'].type): [Ready]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: store-sentinel
  ownerReferences: [{kind: RedisSentinel, name: store, controller: true}]
spec:
  serviceName: store-sentinel-headless
  selector:
    matchLabels: {app: store-sentinel, redis_setup_type: sentinel, role: sentinel}
status: {readyReplicas: 3}
---
apiVersion: v1
kind: Service
metadata: {name: store-sentinel}
spec:
  type: ClusterIP
  selector: {app: store-sentinel, redis_setup_type: sentinel, role: sentinel}
  (ports[?name == 'sentinel-client'].port): [26379]
---
apiVersion: v1
kind: Service
metadata: {name: store-sentinel-headless}
spec:
  clusterIP: None
  selector: {app: store-sentinel, redis_setup_type: sentinel, role: sentinel}
  (ports[?name == 'sentinel-client'].port): [26379]
---
apiVersion: v1
kind: Service
metadata: {name: store-sentinel-additional}
spec:
  type: ClusterIP
  selector: {app: store-sentinel, redis_setup_type: sentinel, role: sentinel}
  (ports[?name == 'sentinel-client'].port): [26379]
