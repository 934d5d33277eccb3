apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: setup-sentinel
spec:
  description: The RedisSentinel example works.
  steps:
    - name: password and client
      use: {template: ../shared/client.yaml}
    - name: becomes Ready with the documented objects
      try:
        - apply: {file: ../../../examples/replication.yaml}
        - apply: {file: ../../../examples/sentinel.yaml}
        - script: {content: . ../lib.sh; ready redisreplication/store redissentinel/store pod/client}
        - assert: {file: objects.yaml}
    - name: every Sentinel names the primary, before and after it is deleted
      try:
        - script:
            content: |
              . ../lib.sh
              sentinels_agree store store-sentinel myMaster
              eventually 'NOAUTH .*' anonymous_cli client -h store-sentinel -p 26379 sentinel masters
              expect OK cli client -h "$(sentinel_primary client store-sentinel myMaster)" set key value
              delete_primary store
              sentinels_agree store store-sentinel myMaster
              expect value cli client -h "$(sentinel_primary client store-sentinel myMaster)" get key
