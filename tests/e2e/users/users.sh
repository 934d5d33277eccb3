# shellcheck shell=sh
# shellcheck source=tests/e2e/lib.sh
. ../lib.sh

uri_of() { field "secret/$(field "$1" .status.binding.name)" .data.uri | base64 -d; }
# with URI COMMAND...
with() { uri=$1; shift; cli orders --no-auth-warning -u "$uri" --cacert /redis/ca.crt "$@"; }
has_changed() { [ "$(uri_of "$1")" != "$2" ] && echo changed; }

ready redisreplication/shop redisuser/orders redisuser/reports pod/orders
# shellcheck disable=SC2016 # The pod's shell expands it.
expect OK k exec orders -- sh -c 'redis-cli --no-auth-warning -u "$(cat /redis/uri)" --cacert /redis/ca.crt set orders:1 new'
orders=$(uri_of redisuser/orders) reports=$(uri_of redisuser/reports) admin=$(uri_of redisreplication/shop)
expect 'NOPERM .*' with "$orders" set other:1 new
expect 'NOPERM .*' with "$orders" flushall
expect new with "$reports" get orders:1
expect 'NOPERM .*' with "$reports" set orders:1 changed
expect default with "$admin" acl whoami
expect shop field networkpolicy/shop .spec.podSelector.matchLabels.app

echo "The CA's key is in no pod"
case $(k get pods --output json) in *shop-generated-ca*) fail "a pod mounts the CA's Secret" ;; esac

echo "A bad user stalls alone, and a bad edit leaves the earlier rules"
eventually 'True RulesRefused .*\+gett.*' condition redisuser/typo Stalled
k patch redisuser reports --type merge --patch 'spec: {rules: ["+nonsense"]}'
eventually 'True RulesRefused .*previous rules.*' condition redisuser/reports Stalled
expect new with "$reports" get orders:1
ready redisreplication/shop redisuser/orders
for name in default redis-operator-agent; do
  refused username RedisUser "$name" 'instance: {kind: Redis, name: any}, rules: [+get]'
done

echo "A rotation keeps the old password for its overlap"
k annotate redisuser orders redis.opstreelabs.in/rotate-password=1
eventually changed has_changed redisuser/orders "$orders"
expect new with "$(uri_of redisuser/orders)" get orders:1
expect new with "$orders" get orders:1
eventually '20.*Z' field redisuser/orders .status.rotation.endsAt
k patch redisuser orders --type merge --patch 'spec: {rotationOverlap: 0s}'
eventually '.*WRONGPASS.*' with "$orders" get orders:1
eventually '' field redisuser/orders .status.rotation

echo "Deleting a user ends its connections, even while the instance's spec is stalled"
k patch redisreplication shop --type merge --patch 'spec: {redisConfig: {additionalRedisConfig: missing}}'
eventually 'False ConfigMapMissing .*' condition redisreplication/shop Ready
with "$reports" subscribe news >/dev/null 2>&1 &
subscriber=$!
eventually '.*user=reports.*' with "$admin" client list
k delete redisuser reports
eventually '.*WRONGPASS.*' with "$reports" get orders:1
wait "$subscriber" || true
expect new with "$(uri_of redisuser/orders)" get orders:1
