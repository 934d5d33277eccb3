apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: setup-embedded-sentinel
spec:
  description: The embedded Sentinel example works.
  steps:
    - name: password and client
      use: {template: ../shared/client.yaml}
    - name: becomes Ready with the documented objects
      try:
        - apply: {file: ../../../examples/embedded-sentinel.yaml}
        - script: {content: . ../lib.sh; ready redisreplication/queue pod/client}
        - assert: {file: objects.yaml}
    - name: every Sentinel names the primary, before and after it is deleted
      try:
        - script:
            content: |
              . ../lib.sh
              sentinels_agree queue queue-s mymaster
              eventually OK cli client -h "$(sentinel_primary queue-s-0 queue-s-hl mymaster)" set key value
              delete_primary queue
              sentinels_agree queue queue-s mymaster
              expect value cli client -h "$(sentinel_primary queue-s-0 queue-s-hl mymaster)" get key
