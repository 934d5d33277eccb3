apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: any-order
spec:
  description: A resource names what it waits for, and carries on when that appears.
  steps:
    - name: the RedisSentinel waits for its replication
      try:
        - apply: {file: sentinel.yaml}
        - script:
            content: |
              . ../lib.sh
              eventually 'False ReplicationMissing .*store.*' condition redissentinel/watch Ready
    - name: the servers wait for their Secret
      try:
        - apply: {file: servers.yaml}
        - script:
            content: |
              . ../lib.sh
              eventually 'False SecretMissing .*redis-password.*' condition redisreplication/store Ready
              eventually 'False SecretMissing .*redis-password.*' condition redis/cache Ready
    - name: the Secret appears
      try:
        - apply: {file: ../shared/password.yaml}
        - script:
            content: |
              . ../lib.sh
              ready redisreplication/store redissentinel/watch
              sentinels_agree store watch-sentinel myMaster
              eventually 'False ConfigMapMissing .*extra-config.*' condition redis/cache Ready
    - name: the ConfigMap appears
      try:
        - apply: {file: config.yaml}
        - script:
            content: |
              . ../lib.sh
              ready redis/cache
              expect allkeys-lfu cli cache-0 config get maxmemory-policy
