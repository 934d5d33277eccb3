# shellcheck shell=sh
# Helpers for shared/app.yaml, a writer that remembers which writes were acknowledged. Source it after lib.sh or backup.sh.

# start_app HOST SECRET KEY
start_app() {
  k apply --filename ../shared/app.yaml
  k patch deployment/app --patch "spec: {replicas: 1, template: {spec: {containers: [{name: app, env: [
    {name: REDIS_HOST, value: $1}, {name: REDIS_PASSWORD, valueFrom: {secretKeyRef: {name: $2, key: $3}}}]}]}}}"
  app_writes
}

in_app() { k exec --quiet deployment/app -- "$@"; }
acknowledged() { in_app awk 'END { print NR }' /ledger/acknowledged; }
acknowledged_over() { [ "$(acknowledged)" -gt "$1" ] && echo yes; }

# app_writes waits for 20 more acknowledged writes.
app_writes() {
  k rollout status deployment/app --timeout "${PATIENCE}s"
  eventually '[0-9]+' acknowledged
  eventually yes acknowledged_over $((${got:?} + 20))
}

# lost_writes prints the time of each acknowledged write that the application's present server lacks.
lost_writes() {
  # shellcheck disable=SC2016 # The pod's shell expands them.
  in_app sh -ec 'cp /ledger/acknowledged /ledger/expected
    REDISCLI_AUTH=$REDIS_PASSWORD redis-cli -h "$REDIS_HOST" smembers writes >/ledger/present
    grep -vxFf /ledger/present /ledger/expected || [ $? = 1 ]'
}

# nothing_lost HOST: the application writes to that host, which has every write that was ever acknowledged.
nothing_lost() {
  app_writes
  expect "REDIS_HOST=$1" in_app env
  lost=$(lost_writes)
  [ -z "$lost" ] || fail "$1 lacks $(echo "$lost" | wc -l) of $(acknowledged) acknowledged writes"
  echo "$1 has all of $(acknowledged) acknowledged writes"
}
