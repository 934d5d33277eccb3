apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: backup-replication
spec:
  description: A RedisReplication round-trips, though the Job is killed and the RedisBackup is gone.
  namespaceTemplate:
    metadata:
      labels: {pod-security.kubernetes.io/enforce: restricted}
  steps:
    - name: An S3 server
      use: {template: ../shared/store.yaml}
    - name: Kill the Job midway, and restore what its next attempt stored
      try:
        - script:
            content: |
              . ../backup.sh
              CLI=valkey-cli
              make_certificate
              instance RedisReplication source valkey/valkey:9 'clusterSize: 2'
              make_bucket
              ready redisreplication/source
              fill source-0
              expect OK cli source-0 --tls --insecure -n 5 set elsewhere text
              want=$(contents source-0)
              
              expect OK say source-1 config set rdb-key-save-delay 500000
              backup good RedisReplication source
              eventually 1 field redisbackup/good .status.shards
              expect OK say source-1 config set rdb-key-save-delay 0
              k delete pod --selector redis_setup_type=backup --grace-period 0 --force
              ready redisbackup/good
              expect 'sync_full:2.?' say source-1 info stats
              eventually '' pods redis_setup_type=backup
              k delete redisbackup/good redisreplication/source
              
              instance RedisReplication copy valkey/valkey:9 \
                "clusterSize: 2, restoreFrom: {s3: {$STORE, prefix: e2e/$NAMESPACE/good, credentialsSecret: s3-credentials}}"
              ready redisreplication/copy
              for i in 0 1; do holds "copy-$i" "$want"; done
              expect text cli copy-1 --tls --insecure -n 5 get elsewhere
              expect 'aof_enabled:1.?' say copy-0 info persistence
