apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: first-steps
  labels: {length: long}
spec:
  description: Following docs/first-steps.md leads to an application that is connected to a backed-up instance.
  steps:
    - name: Follow the page
      try:
        - assert:
            resource: {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}
        - script:
            timeout: 12m
            content: |
              . ../lib.sh
              . ../runbook.sh
              open_page first-steps.md
              clone=$(cd ../../.. && pwd)

              # The suites share one installed operator, so these two commands are only checked.
              replace 'make push' "make -C '$clone' --dry-run push"
              replace 'helm install redis-operator charts/' "helm template redis-operator '$clone'/charts/"
              follow install >/dev/null

              replace 'go install' "GOBIN='$reader/bin' go -C '$clone' install"
              replace '--namespace redis-operator wait' "--namespace $(operator_namespace) wait"
              follow check instance ready application first-write
              expect 'NOPERM.*' k exec deployment/web -- sh -c 'redis-cli -u "$REDIS_URL" flushall'
              follow credentials s3 bucket schedule backed-up failover undo clean-up
              eventually '' claims
              followed_all
      catch:
        - script: {content: '. ../lib.sh; diagnose'}
