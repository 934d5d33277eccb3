apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: keep-pvc-sentinel
spec:
  description: Deleting a RedisSentinel touches neither the claims nor the data of its replication.
  steps:
    - try:
        - apply: {file: ../shared/password.yaml}
        - apply: {file: ../../../examples/replication.yaml}
        - apply: {file: ../../../examples/sentinel.yaml}
        - script:
            content: |
              . ../lib.sh
              ready redisreplication/store redissentinel/store
              expect OK cli store-0 set key value
              k patch redisreplication/store --type merge --patch '{"spec": {"storage": {"keepAfterDelete": false}}}'
              remove redissentinel/store store-sentinel
              expect '(store-store-[012] ?){3}' claims
              expect '' field pvc '.items[*].metadata.deletionTimestamp'
              ready redisreplication/store
              expect value cli "$(primary store)" get key
