# The smallest resource of each kind. A fragment in the manual is laid over these.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: example}
spec:
  clusterSize: 3
  kubernetesConfig: {image: "redis:8", redisSecret: {name: password}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: example}
spec:
  kubernetesConfig: {image: "redis:8", redisSecret: {name: password}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisCluster
metadata: {name: example}
spec:
  clusterSize: 3
  kubernetesConfig: {image: "redis:8", redisSecret: {name: password}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: example}
spec:
  kubernetesConfig: {image: "redis:8", redisSecret: {name: password}}
  redisSentinelConfig: {redisReplicationName: example}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisUser
metadata: {name: example}
spec:
  instance: {kind: Redis, name: example}
  rules: ["+@read"]
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisBackupSchedule
metadata: {name: example}
spec:
  source: {kind: Redis, name: example}
  schedule: "@daily"
  s3: {bucket: backups}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisRestore
metadata: {name: example}
spec:
  target: {kind: Redis, name: example}
  from: {backupName: example}
---
# For fragments that add to an optional block.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: example}
spec:
  clusterSize: 3
  kubernetesConfig: {image: "redis:8", redisSecret: {name: password}}
  sentinel: {size: 3, image: "redis:8"}
  redisExporter: {enabled: true, image: "oliver006/redis_exporter:latest"}
