apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: lone}
spec:
  readinessProbe: {periodSeconds: 2, failureThreshold: 3}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: embedded}
spec:
  sentinel: {downAfterMilliseconds: "5000", failoverTimeout: "10000", parallelSyncs: "1"}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: pair}
spec:
  clusterSize: 3
  redisSentinelConfig: {masterGroupName: myMaster, quorum: "2", downAfterMilliseconds: "5000"}
---
# A probe with timings but no handler keeps its timings.
apiVersion: v1
kind: Pod
metadata: {name: lone-0}
(spec.containers[0].readinessProbe.periodSeconds): 2
---
# With no password, a request for a NodePort exposes nothing.
apiVersion: v1
kind: Service
metadata: {name: lone-additional}
spec: {type: ClusterIP}
---
apiVersion: v1
kind: Service
metadata: {name: pair-additional}
spec: {type: ClusterIP}
---
apiVersion: v1
kind: Service
metadata: {name: pair-sentinel-additional}
spec: {type: ClusterIP}
