apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: setup-replication
spec:
  description: The replication example works.
  steps:
    - name: password and client
      use: {template: ../shared/client.yaml}
    - name: becomes Ready with the documented objects
      try:
        - apply: {file: ../../../examples/replication.yaml}
        - script: {content: . ../lib.sh; ready redisreplication/store pod/client}
        - assert: {file: objects.yaml}
    - name: routes writes to the primary and reads to the replicas
      try:
        - script:
            content: |
              . ../lib.sh
              expect store-0 pods redis-role=master
              expect 'store-1 store-2' pods redis-role=slave
              eventually OK cli client -h store-master set key value
              eventually value cli client -h store-replica get key
              expect 'READONLY .*' cli client -h store-replica set key other
              expect 'NOAUTH .*' anonymous_cli client -h store-master get key
    - name: moves the primary and its Service when the pod is deleted
      try:
        - script:
            content: |
              . ../lib.sh
              delete_primary store
              expect "$(primary store)" pods redis-role=master
              eventually OK cli client -h store-master set second write
              expect value cli client -h store-master get key
              eventually write cli store-0 get second
