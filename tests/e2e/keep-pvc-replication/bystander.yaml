# A user's copy of a claim, labels included.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: redis-replication-redis-replication-backup
  labels: {app: redis-replication, redis_setup_type: replication, role: replication}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
