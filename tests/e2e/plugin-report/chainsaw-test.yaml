apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: plugin-report
  labels: {length: long}
spec:
  description: A support bundle describes healthy and broken instances, and holds no secret, key or value, whoever writes it.
  steps:
    - name: An S3 server
      use: {template: ../shared/store.yaml}
    - name: Instances with secrets in their specs, logs, statistics and conditions
      try:
        - script:
            content: |
              . ./report.sh
              k apply --filename instances.yaml
              go build -o "$root/bin/plugin/" "$root/cmd/kubectl-redis"
              k create rolebinding viewer --clusterrole view --user viewer
              k create rolebinding editor --clusterrole edit --user editor
              make_bucket
              ready redisreplication/shop rediscluster/carts
              expect OK redis cli shop set canary-key canary-value
              expect 'CANARY.*' redis cli shop eval 'redis.log(redis.LOG_WARNING, "canary-log"); return {err = "CANARY reply"}' 0
              redis backup shop --name first --endpoint "$STORE_URL" --bucket backups --credentials-secret s3-credentials
              credentials_with_key wrong canary-s3
              backup refused RedisReplication shop wrong
              eventually 'True .*' condition redisbackup/refused Stalled
              expect '.*canary-log' k logs "$(primary shop)" --container shop
              eventually 'True PodCannotStart .*canary-password.*' condition redis/broken Stalled
    - name: A server crashes in a command, and its crash report shows the arguments
      try:
        - script:
            content: |
              . ./report.sh
              expect OK redis cli carts set canary-key canary-value
              pid=$(redis cli carts info server | tr -d '\r' | sed -n 's/^process_id://p')
              redis cli carts eval 'while true do end' 1 canary-key canary-argument >/dev/null 2>&1 &
              eventually '.*Slow script detected.*' k logs carts-leader-0
              k exec carts-leader-0 -- sh -c "kill -SEGV $pid"
              wait
              eventually '.*canary-argument.*' k logs carts-leader-0 --previous
              eventually PONG redis cli carts ping
              ready rediscluster/carts
    - name: status lists the broken instance first
      try:
        - script:
            content: |
              . ./report.sh
              redis status | sed -n 2p | grep -E '^redis/broken +Stalled +memory +none +- +PodCannotStart: '
              expect 'Runbook: docs/troubleshooting.md#podcannotstart' redis status broken
              expect 'shop-0 .* MiB +[0-9.]+ .iB/[0-9.]+ .iB +[0-9]+/[0-9,]+ +Redis 8\..*' redis status shop
    - name: An administrator gets everything
      try:
        - script:
            content: |
              . ./report.sh
              unpack
              expect 'state: up' cat pods/shop-0/agent.yaml
              expect 'db0:keys=1,.*' cat pods/shop-0/info.txt
              expect 'hz 20' cat pods/shop-0/config.txt
              expect 'sentinel_masters:1' cat pods/shop-s-0/info.txt
              expect 'cluster_state:ok' cat pods/carts-leader-0/cluster.txt
              expect '.*Ready to accept connections.*' cat pods/shop-0/shop.log
              expect '.*crashed by signal' cat pods/carts-leader-0/carts-leader.previous.log
              expect '.*S3 refuses the credentials.*' cat pods/refused-*/backup.log
              expect '.*Redis/broken +PodCannotStart .*' cat operator/*/*.log
              expect '.*Warning +Redis/broken +PodCannotStart .*' cat events.txt
              for kind in statefulsets services persistentvolumeclaims poddisruptionbudgets jobs redisbackups; do
                expect 'kind: .*' cat "resources/$kind.yaml"
              done
              discard
    - name: Tenants get what they may read, and a list of the rest
      try:
        - script:
            content: |
              . ./report.sh
              unpack shop --as editor
              expect 'db0:keys=1,.*' cat pods/shop-0/info.txt
              expect "The operator's Deployment: .*forbidden.*" cat missing.txt
              expect '.*S3 refuses the credentials.*' cat pods/refused-*/backup.log
              if grep -rE 'carts|broken' .; then fail "the bundle of one instance holds another"; fi
              discard
              unpack --as viewer
              expect '.*Ready to accept connections.*' cat pods/shop-0/shop.log
              expect 'INFO of shop-0: .*forbidden.*' cat missing.txt
              expect '.*keeps exiting .*: \(hidden\)' cat status/redis-broken.txt
              discard
