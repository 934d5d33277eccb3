apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: setup-redis
spec:
  description: The standalone example works.
  steps:
    - name: password and client
      use: {template: ../shared/client.yaml}
    - name: becomes Ready with the documented objects
      try:
        - apply: {file: ../../../examples/standalone.yaml}
        - script: {content: . ../lib.sh; ready redis/cache pod/client}
        - assert: {file: objects.yaml}
    - name: serves only those who know the password
      try:
        - script:
            content: |
              . ../lib.sh
              eventually OK cli client -h cache set key value
              eventually value cli client -h cache-additional get key
              eventually value cli client -h cache-0.cache-headless get key
              expect 'NOAUTH .*' anonymous_cli client -h cache get key
    - name: keeps its data when the pod is deleted
      try:
        - script:
            content: |
              . ../lib.sh
              k delete pod cache-0
              eventually value cli client -h cache get key
