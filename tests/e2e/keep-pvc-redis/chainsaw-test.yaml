apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: keep-pvc-redis
spec:
  description: keepAfterDelete decides what happens to the claim of a Redis.
  steps:
    - name: unset keeps the claim, and applying again brings the data back
      try:
        - script:
            content: |
              . ../lib.sh
              class=$(kubectl get storageclass --output \
                'jsonpath={.items[?(@.metadata.annotations.storageclass\.kubernetes\.io/is-default-class=="true")].metadata.name}')
              apply() { sed "s/DEFAULT_CLASS/$class/" resources.yaml | k apply --filename -; }
              apply
              ready redis/data redis/data-data
              expect OK cli data-0 set key value
              remove redis/data data
              expect 'data-data-0 data-data-data-data-0' claims
              apply
              ready redis/data
              expect value cli data-0 get key
    - name: false deletes its own claim and no other
      try:
        - script:
            content: |
              . ../lib.sh
              k patch redis/data --type merge --patch '{"spec": {"storage": {"keepAfterDelete": false}}}'
              remove redis/data data
              eventually data-data-data-data-0 claims
              expect '' field pvc/data-data-data-data-0 .metadata.deletionTimestamp
