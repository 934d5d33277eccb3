apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: namespace-deletion
spec:
  description: No finalizer holds up the deletion of a namespace with running instances.
  steps:
    - try:
        - apply: {file: ../shared/password.yaml}
        - apply: {file: ../../../examples/standalone.yaml}
        - apply: {file: ../../../examples/replication.yaml}
        - apply: {file: ../../../examples/sentinel.yaml}
        - script:
            content: |
              . ../lib.sh
              k patch redis/cache --type merge --patch '{"spec": {"storage": {"keepAfterDelete": false}}}'
              ready redis/cache redisreplication/store redissentinel/store
              kubectl delete namespace "$NAMESPACE" --timeout "${PATIENCE}s"
