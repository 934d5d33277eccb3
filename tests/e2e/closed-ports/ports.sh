# shellcheck shell=sh
# shellcheck source=tests/e2e/lib.sh
. ../lib.sh

CLUSTER_BUS=16379
CLUSTER_MIGRATION=8379

# listening_ports POD reads the pod's sockets, of which those in state 0A listen.
listening_ports() {
  k exec --quiet "$1" -- sh -c 'cat /proc/net/tcp*' | awk '$4 == "0A" { sub(/.*:/, "", $2); print $2 }' | sort -u |
    while read -r hex; do echo $((0x$hex)); done
}

# send HOST PORT [FLAG...] sends its input from the client pod, which here does not use its password.
send() {
  host=$1 port=$2; shift 2
  k exec --quiet --stdin client -- env -u REDISCLI_AUTH redis-cli -h "$host" -p "$port" "$@" 2>&1
}

# Each of these reads a secret or changes something. They are refused, or unknown to that kind of server.
commands() {
  cat <<END
get private-key
scan 0
slowlog get
config get *
acl list
sentinel config get *
set private-key changed
flushall
config set hz 11
acl setuser default nopass +@all
replicaof no one
cluster flushslots
publish __sentinel__:hello hello
client pause 1
sentinel set mymaster quorum 2
sentinel failover mymaster
sentinel remove mymaster
END
}

all_refused() {
  replies=$(commands | send "$@" | grep .)
  refusals=$(echo "$replies" | grep -cE '^(NOAUTH|NOPERM|ERR unknown command)')
  [ "$refusals" = "$(commands | grep -c .)" ] || fail "$1:$2 answers: $replies"
}

no_secrets_in() {
  if printf '%s\n' "$2" | grep -F "$secrets"; then fail "$1 gives a secret away"; fi
}

check_redis_port() {
  all_refused "$1" "$2"
  no_secrets_in "$1:$2" "$(printf 'info everything\nsentinel masters\nsentinel sentinels mymaster\n' | send "$1" "$2")"
}

check_http_port() {
  url=/api/v1/namespaces/$NAMESPACE/pods/$1:$2/proxy
  if page=$(kubectl get --raw "$url/metrics" 2>&1); then
    echo "$page" | grep -qx 'redis_up 1' || fail "the exporter of $1 cannot log in"
    scrape="$url/scrape?target=localhost:6379&check-keys=*&check-single-keys=private-key"
    no_secrets_in "$url" "$page $(kubectl get --raw "$scrape" 2>&1 || true)"
    return
  fi
  kubectl get --raw "$url/livez" || fail "$1:$2 is neither a server, an exporter nor an agent"
  for path in status watch; do
    if kubectl get --raw "$url/v1/$path" 2>/dev/null; then fail "$url/v1/$path answers"; fi
  done
  for path in handover dismiss kill set-aside release cut-over; do
    reply=$(echo '{}' | kubectl create --raw "$url/v1/$path" --filename - 2>&1) && fail "$url/v1/$path accepts a call"
    case $reply in *credential*) ;; *) fail "$url/v1/$path answers: $reply" ;; esac
  done
}

check_pod() {
  address=$(field "pod/$1" .status.podIP)
  ports=$(listening_ports "$1" | grep -vx -e $CLUSTER_BUS -e $CLUSTER_MIGRATION)
  [ "$(echo "$ports" | wc -l)" -ge 2 ] || fail "$1 listens only on $ports"
  for number in $ports; do
    if echo ping | send "$address" "$number" | grep -qE '^(PONG|NOAUTH)'; then
      check_redis_port "$address" "$number"
      server_port=$number
    else
      check_http_port "$1" "$number"
    fi
    echo "$1:$number is closed"
  done
  # An old exporter sends its password to whoever asks, so that counts as no credential.
  if k get "pod/$1" --output 'jsonpath={.spec.containers[*].name}' | grep -q redis-exporter; then
    password=$(field "secret/${1%-*}-agent" .data.exporter-password | base64 -d)
    echo ping | send "$address" "$server_port" --no-auth-warning --user redis-operator-exporter --pass "$password" | grep -qx PONG
    all_refused "$address" "$server_port" --no-auth-warning --user redis-operator-exporter --pass "$password"
  fi
}

# check_bus POD STRANGER has a Cluster node that is no member try to join, and a client try the port for migrations.
check_bus() {
  address=$(field "pod/$1" .status.podIP)
  expect OK cli "$2" cluster meet "$address" 6379
  eventually 1 known_nodes "$2" # It gives the handshake up after its node timeout.
  expect 1 known_nodes "$1"
  for flags in '' '--tls --insecure'; do
    # shellcheck disable=SC2086 # Several flags, or none.
    reply=$(echo ping | send "$address" $CLUSTER_MIGRATION $flags || true)
    case $reply in *PONG* | *NOAUTH*) fail "$1:$CLUSTER_MIGRATION answers: $reply" ;; esac
  done
}
known_nodes() { cli "$1" cluster nodes | grep -c .; }

ready pod/stranger rediscluster/other pod/client redis/cache redisreplication/store redisreplication/queue redissentinel/queue rediscluster/shards
primaries="cache-0 $(primary store) queue-0 shards-leader-0"
for pod in $primaries; do
  # The slow log then holds the key and its value too.
  printf 'config set slowlog-log-slower-than 0\nset private-key private-value\n' | k exec --quiet --stdin "$pod" -- redis-cli
done
secrets=$(
  printf 'private-key\nprivate-value\n%s\n' "$(field secret/redis-password .data.password | base64 -d)"
  for name in cache store queue queue-sentinel shards-leader; do
    field "secret/$name-agent" '.data.settings\.json' | base64 -d | grep -oE '[A-Z2-7]{26}'
  done
)

checks=
for pod in $(pods redis_setup_type); do
  check_pod "$pod" &
  checks="$checks $!"
done
for stranger in stranger other-leader-0; do
  check_bus shards-leader-0 $stranger &
  checks="$checks $!"
done
for check in $checks; do wait "$check"; done

for pod in $primaries; do expect private-value cli "$pod" get private-key; done
expect "$(field pod/queue-0 .status.podIP)" sentinel_primary client queue-sentinel mymaster
