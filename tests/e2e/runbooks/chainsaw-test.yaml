apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: runbooks
  labels: {length: long}
spec:
  description: The commands of docs/troubleshooting.md diagnose and repair three broken instances.
  steps:
    - name: Break them, and follow the runbooks
      try:
        - apply: {file: resources.yaml}
        - script:
            timeout: 12m
            content: sh runbooks.sh
