apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: name-collision
spec:
  description: Someone else's Service with a generated name is left alone, and stalls the resource until it is gone.
  steps:
    - try:
        - script:
            content: |
              . ../lib.sh
              k apply --filename service.yaml # Chainsaw's cleanup would wait in vain for the name to go.
              version=$(field service/taken .metadata.resourceVersion)
              k apply --filename redis.yaml
              eventually 'True NameConflict .*taken.*' condition redis/taken Stalled
              expect 'False NameConflict .*' condition redis/taken Ready
              expect "$version" field service/taken .metadata.resourceVersion

              k delete service taken
              ready redis/taken
              expect taken field service/taken .spec.selector.app
