apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: store}
(status.observedGeneration == metadata.generation): true
status:
  (conditions[?status == 'True'].type): [Ready]
  masterNode: store-0
  connectionInfo:
    (starts_with(host, 'store-master.')): true
    port: 6379
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: store
  ownerReferences: [{kind: RedisReplication, name: store, controller: true}]
spec:
  serviceName: store-headless
  selector:
    matchLabels: {app: store, redis_setup_type: replication, role: replication}
status: {readyReplicas: 3}
---
apiVersion: v1
kind: Service
metadata: {name: store}
spec:
  type: ClusterIP
  selector: {app: store, redis_setup_type: replication, role: replication}
  (ports[?name == 'redis-client'].port): [6379]
---
apiVersion: v1
kind: Service
metadata: {name: store-headless}
spec:
  clusterIP: None
  selector: {app: store, redis_setup_type: replication, role: replication}
  (ports[?name == 'redis-client'].port): [6379]
---
apiVersion: v1
kind: Service
metadata: {name: store-additional}
spec:
  type: ClusterIP
  selector: {app: store, redis_setup_type: replication, role: replication}
  (ports[?name == 'redis-client'].port): [6379]
---
apiVersion: v1
kind: Service
metadata: {name: store-master}
spec:
  type: ClusterIP
  selector: {app: store, redis_setup_type: replication, role: replication, redis-role: master}
  (ports[?name == 'redis-client'].port): [6379]
---
apiVersion: v1
kind: Service
metadata: {name: store-replica}
spec:
  type: ClusterIP
  selector: {app: store, redis_setup_type: replication, role: replication, redis-role: slave}
  (ports[?name == 'redis-client'].port): [6379]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: store-store-2}
status: {phase: Bound}
