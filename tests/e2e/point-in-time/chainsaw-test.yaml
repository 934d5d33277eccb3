apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: point-in-time
  labels: {length: long}
spec:
  description: >-
    Under a mixed load, with a failover, a killed archiver and a reshard on the way, a restore to just before a FLUSHALL
    has exactly the contents of that moment.
  timeouts: {exec: 15m}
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
    - name: Replication
      try:
        - script: {content: ". ./journey.sh; on_each_engine RedisReplication 'clusterSize: 3'"}
    - name: Cluster
      try:
        - script: {content: ". ./journey.sh; on_each_engine RedisCluster 'clusterSize: 2'"}
    - name: Standalone
      try:
        - script: {content: ". ./journey.sh; on_each_engine Redis 'priorityClassName: \"\"'"}
