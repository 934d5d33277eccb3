# shellcheck shell=sh
# Helpers for the suites that back up, restore and import.
# shellcheck source=tests/e2e/lib.sh
. ../lib.sh
# shellcheck source=tests/e2e/shared/seaweedfs.sh
. "../shared/${E2E_STORE:-seaweedfs}.sh"

STORE="endpoint: \"$STORE_URL\", bucket: backups"
VOLUME='storage: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}'

# resource KIND NAME SPEC, where SPEC is the inside of a YAML flow mapping.
resource() {
  printf 'apiVersion: redis.redis.opstreelabs.in/v1beta2\nkind: %s\nmetadata: {name: "%s"}\nspec: {%s}\n' "$@" | k apply --filename -
}

# instance KIND NAME IMAGE [SPEC] has a password, TLS and a volume, and so AOF.
instance() {
  resource "$1" "$2" "kubernetesConfig: {image: \"$3\", redisSecret: {name: redis-password, key: password}},
    TLS: {secret: {secretName: tls}}, $VOLUME, $([ "$1" != RedisCluster ] || echo persistenceEnabled: true,) ${4:-}"
}

# backup NAME KIND SOURCE [SECRET]
backup() {
  resource RedisBackup "$1" "source: {kind: $2, name: $3}, s3: {$STORE, prefix: e2e, credentialsSecret: ${4:-s3-credentials}}"
}

# credentials_with_key NAME SECRET_KEY copies the store's Secret, with another key in it.
credentials_with_key() {
  patch=$(printf '{"metadata": {"name": "%s", "uid": null, "resourceVersion": null}, "stringData": {"AWS_SECRET_ACCESS_KEY": "%s"}}' "$1" "$2")
  k get secret s3-credentials --output json | k patch --local --filename - --type merge --patch "$patch" --output json | k create --filename -
}

make_certificate() {
  dir=$(mktemp -d)
  certificate "$dir/ca"
  certificate "$dir/tls" outside "$dir/ca"
  k create secret generic tls --from-file "$dir/tls.crt" --from-file "$dir/tls.key" --from-file "$dir/ca.crt"
  rm -r "$dir"
}

# session POD sends the commands on standard input.
session() { k exec --quiet --stdin "$1" -- "${CLI:-redis-cli}" --tls --insecure -c | grep -v Redirected; }
say() { pod=$1; shift; echo "$*" | session "$pod"; }

# fill POD writes every type of data.
fill() {
  {
    for i in $(seq 100); do echo "set key-$i $i"; done
    printf '%s\n' 'set expiring text ex 100000' 'rpush list a b' 'sadd set 1 2' 'zadd sorted 1.5 a' 'hset hash a 1 b 2' \
      'hexpire hash 100000 fields 1 a' 'pfadd log a b' 'xadd stream 1-1 a 1' 'xgroup create stream group 0'
  } | session "$1" | { ! grep -E '^[A-Z]{3,} '; } || fail "cannot fill $1"
}

contents() {
  {
    for i in $(seq 100); do echo "get key-$i"; done
    printf '%s\n' 'pexpiretime expiring' 'lrange list 0 -1' 'smembers set' 'zrange sorted 0 -1 withscores' 'hmget hash a b' \
      'hpexpiretime hash fields 2 a b' 'pfcount log' 'xrange stream - +' 'xinfo groups stream'
  } | session "$1" | tr '\n' ' '
}

# holds POD CONTENTS
holds() {
  got=$(contents "$1")
  case $got in "1 2 3 "*) ;; *) fail "$1 holds $got" ;; esac
  [ "$got" = "$2" ] || fail "$1 holds $got, not $2"
}
