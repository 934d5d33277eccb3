apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: restore-in-place
  labels: {length: long}
spec:
  description: >-
    A RedisRestore gives each topology exactly the contents of a backup, and of the moment before a FLUSHALL, once. One that
    fails leaves the old data serving.
  timeouts: {exec: 10m}
  namespaceTemplate:
    metadata:
      labels: {pod-security.kubernetes.io/enforce: restricted}
  steps:
    - name: An S3 server
      use: {template: ../shared/store.yaml}
    - name: A client
      use: {template: ../shared/client.yaml}
    - name: A bucket and a certificate
      try:
        - script: {content: . ../backup.sh; make_certificate; make_bucket; ready pod/client}
    - name: Standalone
      try:
        - script: {content: . ./restores.sh; standalone}
    - name: Replication
      try:
        - script: {content: . ./restores.sh; replication}
    - name: Sentinel, with no volumes
      try:
        - script: {content: . ./restores.sh; sentinel}
    - name: Cluster
      try:
        - script: {content: . ./restores.sh; cluster}
    - name: Pods and the RedisRestore are deleted halfway
      try:
        - script: {content: . ./restores.sh; interrupted}
