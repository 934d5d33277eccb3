# Every topology with guarded servers. The Sentinels have no password.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: cache}
spec:
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
  redisExporter: {enabled: true, image: "quay.io/opstree/redis-exporter:v1.44.0"}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: store}
spec:
  clusterSize: 2
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
  redisExporter: {enabled: true, image: "quay.io/opstree/redis-exporter:v1.44.0"}
  sentinel: {size: 1, image: "redis:8"}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: queue}
spec:
  clusterSize: 1
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: queue}
spec:
  clusterSize: 1
  kubernetesConfig: {image: "redis:8"}
  redisExporter: {enabled: true, image: "quay.io/opstree/redis-exporter:v1.44.0"}
  redisSentinelConfig: {redisReplicationName: queue, masterGroupName: mymaster}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata: {name: shards}
spec:
  clusterSize: 1
  redisFollower: {replicas: 0}
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
  redisExporter: {enabled: true, image: "quay.io/opstree/redis-exporter:v1.44.0"}
---
# Two servers that are no members of "shards": one with no TLS on its bus, and one with the certificate of another Cluster.
apiVersion: v1
kind: Pod
metadata: {name: stranger}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: server
      image: redis:8
      command: [redis-server, --cluster-enabled, "yes", --cluster-node-timeout, "2000"]
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata: {name: other}
spec:
  clusterSize: 1
  redisFollower: {replicas: 0}
  kubernetesConfig:
    image: redis:8
    redisSecret: {name: redis-password, key: password}
