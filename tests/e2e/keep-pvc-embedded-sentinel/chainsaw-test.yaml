apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: keep-pvc-embedded-sentinel
spec:
  description: New embedded Sentinels find the data on kept claims.
  steps:
    - try:
        - apply: {file: ../shared/password.yaml}
        - apply: {file: ../../../examples/embedded-sentinel.yaml}
        - script:
            content: |
              . ../lib.sh
              ready redisreplication/queue
              expect OK cli queue-0 set key value
              remove redisreplication/queue queue
              eventually '' pods app=queue-s
              expect '(queue-queue-[012] ?){3}' claims
        - apply: {file: ../../../examples/embedded-sentinel.yaml}
        - script:
            content: |
              . ../lib.sh
              ready redisreplication/queue
              sentinels_agree queue queue-s mymaster
              for i in 0 1 2; do expect value cli "queue-$i" get key; done
