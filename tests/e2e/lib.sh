# shellcheck shell=sh
# Helpers for the suites' scripts. Chainsaw sets NAMESPACE and KUBECONFIG.
set -eu

PATIENCE=120

fail() { echo "FAILED: $*" >&2; exit 1; }
k() { kubectl --namespace "$NAMESPACE" "$@"; }
field() { k get "$1" --output "jsonpath={$2}"; }
primary() { field "redisreplication/$1" .status.masterNode; }
ready() { k wait --for condition=Ready --timeout "${PATIENCE}s" "$@"; }

# cli POD ARG...
cli() { pod=$1; shift; k exec --quiet "$pod" -- "${CLI:-redis-cli}" "$@"; }
anonymous_cli() { pod=$1; shift; k exec --quiet "$pod" -- env -u REDISCLI_AUTH redis-cli "$@"; }

# condition RESOURCE TYPE prints "STATUS REASON MESSAGE".
condition() {
  at=".status.conditions[?(@.type==\"$2\")]"
  field "$1" "$at.status} {$at.reason} {$at.message"
}

# pods SELECTOR prints the names on one line.
pods() { k get pods --selector "$1" --output 'jsonpath={.items[*].metadata.name}'; }
claims() { k get pvc --output 'jsonpath={.items[*].metadata.name}'; }

# sentinel_primary POD HOST GROUP prints the address that the Sentinel at HOST gives out.
sentinel_primary() { cli "$1" -h "$2" -p 26379 sentinel get-master-addr-by-name "$3" | sed -n 1p; }

prints() {
  pattern=$1; shift
  got=$("$@" 2>&1) && printf '%s\n' "$got" | grep -Eqx -- "$pattern"
}

# expect PATTERN COMMAND...: the command succeeds, and a whole line of its output matches.
expect() { prints "$@" || fail "expect $*, but got: $got"; }

# eventually PATTERN COMMAND...: like expect, for what takes time to become true.
eventually() {
  deadline=$(($(date +%s) + PATIENCE))
  until prints "$@"; do
    [ "$(date +%s)" -lt "$deadline" ] || fail "eventually $*, but still got: $got"
    sleep 1
  done
}

# sentinels_agree REPLICATION STATEFULSET GROUP: three Sentinels name the primary and can reach a quorum.
sentinels_agree() {
  address=$(field "pod/$(primary "$1")" .status.podIP)
  for i in 0 1 2; do
    eventually "$address" sentinel_primary "$2-$i" 127.0.0.1 "$3"
    eventually 'OK 3 usable .*' cli "$2-$i" -p 26379 sentinel ckquorum "$3"
  done
}

primary_moved() { now=$(primary "$1") && [ -n "$now" ] && [ "$now" != "$2" ] && echo moved; }

# delete_primary REPLICATION waits until another pod is the primary and the deleted one is its replica.
delete_primary() {
  old=$(primary "$1")
  k delete pod "$old"
  eventually slave cli "$old" role
  eventually moved primary_moved "$1" "$old"
  ready "pod/$old" "redisreplication/$1"
}

# remove RESOURCE APP deletes the resource and waits until its pods are gone.
remove() {
  k delete "$1" --timeout "${PATIENCE}s"
  eventually '' pods "app=$2"
}

# dry_run KIND NAME SPEC, where SPEC is the inside of a YAML flow mapping.
dry_run() {
  printf 'apiVersion: redis.redis.opstreelabs.in/v1beta2\nkind: %s\nmetadata: {name: "%s"}\nspec: {%s}\n' "$@" |
    k create --dry-run=server --filename -
}

# refused TEXT KIND NAME SPEC: admission refuses the resource with a message that holds TEXT.
refused() {
  text=$1; shift
  if got=$(dry_run "$@" 2>&1); then fail "accepted: $*"; fi
  case $got in *"$text"*) ;; *) fail "the refusal of $* does not name $text: $got" ;; esac
}

# certificate PATH [HOST CA_PATH] writes PATH.crt and PATH.key: a new CA, or a certificate that CA_PATH signs for HOST.
certificate() { go run ../../../hack/certgen "$@"; }

OPERATOR=app.kubernetes.io/name=redis-operator
operator_namespace() { kubectl get pods --all-namespaces --selector "$OPERATOR" --output 'jsonpath={.items[0].metadata.namespace}'; }
operator_log() { kubectl logs --namespace "$(operator_namespace)" --selector "$OPERATOR" --tail=-1; }

diagnose() {
  set +e
  k get redis-operator,pods,pvc --output wide
  k get events --sort-by .lastTimestamp | tail -n 30
  k logs --selector redis_setup_type --all-containers --prefix --ignore-errors --tail 20
  operator_log | grep -F "$NAMESPACE" | tail -n 40
}

# cluster_agrees CLUSTER: redis-cli's own check passes.
cluster_agrees() { eventually '.*All 16384 slots covered.*' cli "$1-leader-0" --cluster check "127.0.0.1:${PORT:-6379}"; }

# spread_keys POD COUNT writes keys to every shard, and count_keys POD COUNT prints how many of them are there.
spread_keys() { seq "$2" | sed 's/.*/set key& value/' | k exec -i --quiet "$1" -- "${CLI:-redis-cli}" -c -p "${PORT:-6379}" >/dev/null; }
count_keys() { seq "$2" | sed 's/.*/get key&/' | k exec -i --quiet "$1" -- "${CLI:-redis-cli}" -c -p "${PORT:-6379}" | grep -cx value; }
