# With TLS, ACLs and a writer: a new password, certificate, setting and volume size, a deleted pod and a rollout.
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: day-two-standalone
spec:
  steps:
    - name: password and client
      use: {template: ../shared/client.yaml}
    - name: changes under load
      try:
        - apply: {file: standalone.yaml}
        - script: {content: exec sh changes.sh redis/cache cache}
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: day-two-embedded-sentinel
spec:
  steps:
    - name: password and client
      use: {template: ../shared/client.yaml}
    - name: changes under load
      try:
        - apply: {file: embedded-sentinel.yaml}
        - script: {content: exec sh changes.sh redisreplication/cache cache-master}
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: day-two-sentinel
  labels: {length: long}
spec:
  steps:
    - name: password and client
      use: {template: ../shared/client.yaml}
    - name: changes under load
      try:
        - apply: {file: sentinel.yaml}
        - script: {content: exec sh changes.sh redisreplication/cache cache-master}
---
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: day-two-cluster
  labels: {length: long}
spec:
  steps:
    - name: password and client
      use: {template: ../shared/client.yaml}
    - name: changes under load
      try:
        - apply: {file: cluster.yaml}
        - script: {content: exec sh changes.sh rediscluster/cache cache-master}
