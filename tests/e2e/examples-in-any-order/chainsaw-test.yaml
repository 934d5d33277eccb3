apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: examples-in-any-order
spec:
  description: The examples that need a store or another Redis are accepted, and name what they wait for.
  steps:
    - try:
        - script:
            content: |
              . ../lib.sh
              k create secret generic redis-password --from-literal password=unused
              k apply --validate=strict --filename ../../../examples/restore.yaml
              eventually 'False BackupMissing .*store-once.*' condition redisreplication/restored Ready
              k apply --validate=strict --filename ../../../examples/backup.yaml --filename ../../../examples/backup-schedule.yaml \
                --filename ../../../examples/import.yaml --filename ../../../examples/restore-in-place.yaml
              eventually 'False SourceMissing .*store.*' condition redisbackup/store-once Ready
              eventually 'False SecretMissing .*old-redis.*' condition redisreplication/imported Ready
              eventually 'False TargetMissing .*store.*' condition redisrestore/store-back-to-once Ready
              eventually 1 field redisbackupschedule/store-nightly .status.observedGeneration
              expect '' pods redis_setup_type
