# shellcheck shell=sh
# shellcheck source=tests/e2e/lib.sh
. ../lib.sh
# shellcheck source=tests/e2e/runbook.sh
. ../runbook.sh
# shellcheck source=tests/e2e/app.sh
. ../app.sh

# old_redis FILE... starts the stand-ins.
old_redis() {
  eventually default field serviceaccount/default .metadata.name
  for file; do k apply --filename "$file"; done
  for workload in $(k get statefulsets,deployments --output name); do k rollout status "$workload" --timeout "${PATIENCE}s"; done
}

# copy_from POD HOST SECRET KEY follows step 1 under write load, with a row of the page's table in place of its example.
copy_from() {
  grep -q "^|.*\`$2\`" "$PAGE" || fail "the page's tables do not give the host $2"
  replace old-redis-master "$2"
  replace 'name: old-redis, key: redis-password' "name: $3, key: $4"
  replace "secret/old-redis -o jsonpath='{.data.redis-password}'" "secret/$3 -o jsonpath='{.data.$4}'"
  spread_keys "$1" 1000
  start_app "$2" "$3" "$4"
  follow password replication wait old-cli
  expect "$(field "secret/$3" ".data.$4" | sed 's/+/[+]/g')" field secret/shop-password .data.password
  expect true field pod/shop-0 .metadata.labels.old-redis-client
}

cut_over() {
  app_writes
  follow stop refuse-writes promote compare start
  nothing_lost shop-master
  expect 'NOREPLICAS .*' as_reader sh old-cli set overlooked client
  expect 'ERR unknown command .*' cli "$(primary shop)" flushall
}

# old_sentinel POD ARG... asks a Sentinel of the old Redis. One with no password complains of the login, and answers.
old_sentinel() { pod=$1; shift; k exec --quiet "$pod" --container sentinel -- redis-cli -p 26379 sentinel "$@" 2>/dev/null; }

# unnoticed POD COUNT: that old Sentinel knows only its own replicas. It would not have forgotten a pod that it had found.
unnoticed() { eventually "$2" known_replicas "$1"; }
known_replicas() { old_sentinel "$1" replicas mymaster | grep -cx name; }

join_spotahome_pods() {
  address=$(field pod/rfr-old-0 .status.podIP)
  expect OK cli rfr-old-0 slaveof no one
  expect OK cli rfr-old-1 slaveof "$address" 6379
  k label pod/rfr-old-0 redisfailovers-role=master
  k label pod/rfr-old-1 redisfailovers-role=slave
  for sentinel in $(pods app.kubernetes.io/component=sentinel); do
    expect OK old_sentinel "$sentinel" monitor mymaster "$address" 6379 2
    expect OK old_sentinel "$sentinel" set mymaster auth-pass old-8e20b4 down-after-milliseconds 5000 failover-timeout 10000
  done
}
