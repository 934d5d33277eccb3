apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata:
  name: plugin
spec:
  description: Every command of kubectl redis works on a replication with a password and TLS.
  steps:
    - name: An S3 server
      use: {template: ../shared/store.yaml}
    - name: The instance and the plugin
      try:
        - script:
            content: |
              . ./plugin.sh
              make_certificate
              resource RedisReplication shop 'clusterSize: 2, TLS: {secret: {secretName: tls}},
                kubernetesConfig: {image: "redis:8", redisSecret: {name: redis-password, key: password, rotationOverlap: 0s}}'
              go build -o "$root/bin/plugin/" "$root/cmd/kubectl-redis"
              ready redisreplication/shop
              expect dev redis version
              expect shop kubectl_complete-redis --namespace "$NAMESPACE" status sh
    - name: cli takes arguments, a pipe and a terminal
      try:
        - script:
            content: |
              . ./plugin.sh
              expect OK redis cli shop set greeting 'hello there'
              expect 'hello there' piped 'get greeting' cli rrepl/shop
              expect OK piped text cli shop --stdin -- -x set piped
              expect '"hello there"' typed 'get greeting'
              expect slave redis cli shop --pod shop-1 role
              expect 'ERR .* exit 1' outcome cli shop -- -e incr greeting
    - name: status shows keys and lag, and less to a user with fewer rights
      try:
        - script:
            content: |
              . ./plugin.sh
              eventually 'shop-1 +replica +ready +[^ -][^ ]* +2 +0 B +[0-9.]+ MiB +- +[0-9]+/[0-9,]+ +Redis 8\..*' redis status shop
              expect ' *"primary": "shop-0",' redis status shop --output json
              k create role reader --verb get --resource redisreplications
              k create rolebinding reader --role reader --user reader
              eventually 'shop-0 +primary( +-){8}' redis status shop --as reader
              k create rolebinding viewer --clusterrole view --user viewer
              eventually '.*shop-0 +primary +ready .*Keys, lag and usage are missing: .*forbidden.* exit 0' outcome status shop --as viewer
    - name: cli goes on working when the password has changed
      try:
        - script:
            content: |
              . ./plugin.sh
              k patch secret redis-password --patch '{"stringData": {"password": "rotated-52c1"}}'
              eventually 'NOAUTH.*' cli shop-0 --tls --insecure get greeting
              expect 'hello there' redis cli shop get greeting
    - name: switchover
      try:
        - script:
            content: |
              . ./plugin.sh
              expect '.*choose from shop-1 exit 1' outcome switchover shop shop-5
              expect 'shop-1 is the primary' redis switchover shop
              expect shop-1 pods redis-role=master
              expect OK redis cli shop set after switchover
    - name: restart
      try:
        - script:
            content: |
              . ./plugin.sh
              before="$(uid shop-0) $(uid shop-1)"
              expect '2 of 2 pods restarted' redis restart shop
              for pod in shop-0 shop-1; do
                case $before in *"$(uid "$pod")"*) fail "$pod was not replaced" ;; esac
              done
              expect 'True .*' condition redisreplication/shop Ready
              expect switchover redis cli shop get after
    - name: backup goes to the store of the flags or of the schedule
      try:
        - script:
            content: |
              . ./plugin.sh
              make_bucket
              expect 'redisbackup/first holds 3 keys .* in s3://backups/.*' \
                redis backup shop --name first --endpoint "$STORE_URL" --bucket backups --credentials-secret s3-credentials
              expect yes stored "$(field redisbackup/first .status.folder)"
              resource RedisBackupSchedule nightly "schedule: '@daily', suspend: true, source: {kind: RedisReplication, name: shop},
                s3: {$STORE, prefix: nightly, credentialsSecret: s3-credentials}"
              expect ' *"folder": "nightly/.*' redis backup shop --output json
              expect 'Last backup: [0-9]+s ago \(shop-.*\)' redis status shop
              expect "$NAMESPACE +redisreplication/shop +Healthy +async,memory +[0-9]+s +- +-" redis status --all-namespaces
