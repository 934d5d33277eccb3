apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: queue}
(status.observedGeneration == metadata.generation): true
status:
  (conditions[?status == 'True'].type): [Ready]
  masterNode: queue-0
  connectionInfo:
    (starts_with(host, 'queue-s-hl.')): true
    port: 26379
    masterName: mymaster
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: queue-s
  ownerReferences: [{kind: RedisReplication, name: queue, controller: true}]
spec:
  serviceName: queue-s-hl
  selector:
    matchLabels: {app: queue-s, redis_setup_type: sentinel, role: sentinel}
status: {readyReplicas: 3}
---
apiVersion: v1
kind: Service
metadata: {name: queue-s-hl}
spec:
  clusterIP: None
  selector: {app: queue-s, redis_setup_type: sentinel, role: sentinel}
  (ports[?name == 'sentinel'].port): [26379]
