apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: undo-flushall
  labels: {length: long}
spec:
  description: The runbook in docs/restore-in-place.md does what it says.
  timeouts: {exec: 10m}
  steps:
    - name: An S3 server
      use: {template: ../shared/store.yaml}
    - name: Follow the page
      try:
        - script:
            content: |
              . ../backup.sh
              . ../runbook.sh
              make_bucket
              open_page restore-in-place.md
              replace http://seaweedfs.storage:8333 "$STORE_URL"
              replace 1h 3m
              follow instance accident restore wait merge undo
              eventually 'True .*' condition redisreplication/shop DataSetAside
              follow tidy
              eventually ' *' condition redisreplication/shop DataSetAside
              followed_all
