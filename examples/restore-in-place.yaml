# Puts backup.yaml back into the running replication.yaml, once, and sets the present data aside.
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisRestore
metadata:
  name: store-back-to-once
spec:
  target: {kind: RedisReplication, name: store}
  from: {backupName: store-once}
