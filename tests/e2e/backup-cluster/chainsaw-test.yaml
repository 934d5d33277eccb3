apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: backup-cluster
spec:
  description: A RedisCluster restores with the backup's shards, and then reshards to its own number.
  namespaceTemplate:
    metadata:
      labels: {pod-security.kubernetes.io/enforce: restricted}
  steps:
    - name: An S3 server
      use: {template: ../shared/store.yaml}
    - name: Back up three shards and restore into two
      try:
        - script:
            content: |
              . ../backup.sh
              make_certificate
              instance RedisCluster source redis:8 'clusterSize: 3, redisFollower: {replicas: 0}'
              make_bucket
              ready rediscluster/source
              fill source-leader-0
              want=$(contents source-leader-0)
              backup good RedisCluster source
              ready redisbackup/good
              expect '107 3' field redisbackup/good '.status.keys} {.status.shards'
              k delete rediscluster/source
              
              instance RedisCluster copy redis:8 'clusterSize: 2, redisFollower: {replicas: 2}, restoreFrom: {backupName: good}'
              ready rediscluster/copy
              expect 'true 3' field rediscluster/copy '.status.restore.done} {.status.restore.shards'
              expect 'cluster_size:2.?' say copy-leader-0 cluster info
              expect 'copy-leader-0 copy-leader-1' pods app=copy-leader
              holds copy-leader-0 "$want"
