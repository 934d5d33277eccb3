apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: backup-verification
  labels: {length: long}
spec:
  description: A schedule verifies its backups, reports one that is damaged, and keeps the last good one.
  namespaceTemplate:
    metadata:
      labels: {pod-security.kubernetes.io/enforce: restricted}
  steps:
    - name: An S3 server
      use: {template: ../shared/store.yaml}
    - name: The backups of a Cluster pass
      try:
        - script:
            content: |
              . ./verification.sh
              make_certificate
              instance RedisCluster shop valkey/valkey:9 'clusterSize: 2, redisFollower: {replicas: 0}'
              make_bucket
              ready rediscluster/shop
              CLI=valkey-cli fill shop-leader-0
              resource RedisBackupSchedule checked "schedule: '@yearly', verify: true, source: {kind: RedisCluster, name: shop},
                s3: {$STORE, credentialsSecret: s3-credentials}"
              take_next
              take_next
              expect 'True Verified Valkey 9\.. loaded 107 keys' condition "redisbackup/$(newest)" Verified
              eventually 0 failure_metric
              eventually '' pods redis_setup_type=backup
    - name: A backup that lacks a shard fails, and retention keeps the one before it
      try:
        - script:
            content: |
              . ./verification.sh
              bad=$(newest)
              good=$(backups | tr ' ' '\n' | tail -n 2 | head -n 1)
              folder=$(field "redisbackup/$bad" .status.folder)
              remove_file "$folder/$(last_shard "$folder")"
              verify_again "$bad"
              eventually 'False VerificationFailed .*shard-1-.* is missing' condition "redisbackup/$bad" Verified
              eventually "True VerificationFailed $bad: .*" condition "$SCHEDULE" Stalled
              eventually 1 failure_metric

              change_schedule '{"retention": {"count": 1}}'
              eventually "$(field "$SCHEDULE" .metadata.generation)" field "$SCHEDULE" .status.observedGeneration
              eventually "$good $bad" backups
              expect 'True Completed .*' condition "redisbackup/$good" Ready
              expect yes stored "$(field "redisbackup/$good" .status.folder)"
    - name: The next good backup ends the alarm, and replaces both
      try:
        - script:
            content: |
              . ./verification.sh
              take_next
              ready "$SCHEDULE"
              eventually 0 failure_metric
              eventually "$(newest)" backups
