apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: durability
spec:
  description: The synchronous example acknowledges no write that its replicas lack, and takes no Sentinels.
  steps:
    - use: {template: ../shared/client.yaml}
    - try:
        - apply: {file: ../../../examples/synchronous.yaml}
        - script:
            content: |
              . ../lib.sh
              ready redisreplication/jobs pod/client
              expect 'True MajorityConfirms .*' condition redisreplication/jobs Synchronous
              expect OK cli client -h jobs-master set key value
              expect 'NOAUTH.*' anonymous_cli client -h jobs-master get key

              replicas=$(pods app=jobs,redis-role=slave)
              for pod in $replicas; do expect OK cli "$pod" client pause 60000 write; done
              if cli client -h jobs-master set unconfirmed value; then fail "a write is acknowledged that no replica has"; fi
              for pod in $replicas; do expect OK cli "$pod" client unpause; done
              ready redisreplication/jobs
              delete_primary jobs
              eventually value cli client -h jobs-master get key

              if k scale redisreplication jobs --replicas 2; then fail "it scales to two pods"; fi
              k apply --filename - <<'YAML'
              apiVersion: redis.redis.opstreelabs.in/v1beta2
              kind: RedisSentinel
              metadata: {name: watcher}
              spec: {clusterSize: 3, kubernetesConfig: {image: "redis:8"}, redisSentinelConfig: {redisReplicationName: jobs}}
              YAML
              eventually 'True InvalidSpec .*synchronous durability.*' condition redissentinel/watcher Stalled
