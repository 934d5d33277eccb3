apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: defaults
spec:
  description: Specs with absent or empty fields become Ready, with safe defaults.
  steps:
    - name: become Ready
      try:
        - apply: {file: resources.yaml}
        - script: {content: . ../lib.sh; ready redis/lone redisreplication/pair redisreplication/embedded redissentinel/pair}
    - name: stored specs, budgets and Services
      try:
        - assert: {file: objects.yaml}
        - script:
            content: |
              . ../lib.sh
              expect 'embedded-replication embedded-s pair-replication pair-sentinel' field pdb '.items[*].metadata.name'
              expect '1 1 1 1' field pdb '.items[*].spec.maxUnavailable'
              expect '' claims
    - name: Redis
      use: {template: pods.yaml, with: {bindings: [{name: name, value: lone}]}}
    - name: RedisReplication
      use: {template: pods.yaml, with: {bindings: [{name: name, value: pair}]}}
    - name: embedded Sentinels
      use: {template: pods.yaml, with: {bindings: [{name: name, value: embedded-s}]}}
    - name: RedisSentinel
      use: {template: pods.yaml, with: {bindings: [{name: name, value: pair-sentinel}]}}
    - name: maxmemory leaves room below the memory limit
      try:
        - script:
            content: |
              . ../lib.sh
              maxmemory=$(cli lone-0 config get maxmemory | sed -n 2p)
              [ "$maxmemory" -gt 0 ] && [ "$maxmemory" -lt $((128 * 1024 * 1024)) ] || fail "maxmemory is $maxmemory"
