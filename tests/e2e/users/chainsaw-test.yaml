apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: users
spec:
  description: A RedisUser and TLS.generate give a pod all that it needs, and one user's mistakes and changes touch no other.
  steps:
    - try:
        - assert:
            resource: {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
        - apply: {file: ../../../examples/users.yaml}
        - apply: {file: others.yaml}
        - script:
            content: . ./users.sh
