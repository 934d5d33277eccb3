# A patch that stops all pods of replication.yaml, and keeps their volumes:
#   kubectl patch redisreplication store --type merge --patch-file hibernate.yaml
spec:
  hibernate: true
