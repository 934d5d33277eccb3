apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: outdated-and-refused
spec:
  description: Refused objects and pods show in the status, and pods that lack a fix or their agent are replaced.
  steps:
    - name: A refused default budget blocks no pod
      try:
        - script:
            content: |
              . ../plugin/plugin.sh
              # A quota takes effect once its controller has filled in the status.
              sed '/^---/,$d' budget-forbidden.yaml | k apply --filename -
              eventually '.*poddisruptionbudgets.*' field resourcequota/no-budgets .status.used
              k apply --filename budget-forbidden.yaml
              resource Redis lone 'kubernetesConfig: {image: "redis:7"}'
              resource Redis agentless 'kubernetesConfig: {image: "redis:7"}'
              resource Redis uncreated 'kubernetesConfig: {image: "redis:7"}, serviceAccountName: absent'
              go build -o "$root/bin/plugin/" "$root/cmd/kubectl-redis"
              ready redisreplication/plain redis/lone redis/agentless
              expect 'True .*PodDisruptionBudget plain-replication is left out.*exceeded quota.*' condition redisreplication/plain PartlyApplied
    - name: A paused instance loses Ready, and a pod that cannot pull the agent is replaced
      try:
        - script:
            content: |
              . ../lib.sh
              k annotate redis/agentless redis.opstreelabs.in/skip-reconcile=true
              eventually 'True .*' condition redis/agentless Paused
              k set image statefulset/agentless init-agent=redis-operator:no-such-tag
              k delete pod agentless-0
              eventually 'False Paused .*agentless-0.*' condition redis/agentless Ready
              eventually 'ErrImagePull|ImagePullBackOff' field pod/agentless-0 '.status.initContainerStatuses[0].state.waiting.reason'
              k annotate redis/agentless redis.opstreelabs.in/skip-reconcile-
              ready redis/agentless
    - name: restart --outdated rolls what it safely can
      try:
        - script:
            content: |
              . ../plugin/plugin.sh
              expect OK cli lone-0 set key value
              expect OK cli plain-0 set key value
              untouched="$(uid lone-0) $(uid agentless-0)"
              k annotate pod plain-1 lone-0 redis.opstreelabs.in/fixes-
              eventually 'True FixesMissing Fixes missing on plain-1: .*' condition redisreplication/plain PodsOutdated
              eventually 'True FixesMissing .*' condition redis/lone PodsOutdated
              eventually 'True .*' condition redisreplication/plain Ready
              expect '.*plain: restarted: 2 of 2 .*lone: skipped: a restart would lose data.* exit 2' outcome restart --outdated
              expect ' *' condition redisreplication/plain PodsOutdated
              expect value cli plain-0 get key
              expect "$untouched" echo "$(uid lone-0) $(uid agentless-0)"
    - name: A pod that cannot be created stalls with the cause
      try:
        - script:
            content: |
              . ../lib.sh
              eventually 'True PodNotCreated .*uncreated-0.*serviceaccount "absent" not found.*' condition redis/uncreated Stalled
