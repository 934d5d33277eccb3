#!/bin/sh
# Usage: changes.sh RESOURCE HOST, where HOST is the Service to write through.
# shellcheck source=../lib.sh
. ../lib.sh
resource=$1 host=$2
servers='redis_setup_type,redis_setup_type!=sentinel'
old=$(field secret/redis-password .data.password | base64 -d) new='marker-new "quoted" #1'
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

step() { echo "$(date +%T) $*"; }
client() { k exec --quiet client -- sh /tmp/client.sh "$@"; }
change() { k patch "$1" --type merge --patch "spec: {$2}"; }
each() { k get pods --selector "$1" --output "jsonpath={range .items[*]}$2{\"\n\"}{end}"; }
addresses() { each "$1" '{.status.podIP}:{.spec.containers[0].ports[0].containerPort}'; }
lives() { each "$1" '{.metadata.name} {.metadata.uid} {.status.containerStatuses[*].restartCount}'; }
all_ready() { ready redis-operator --all; }

# ask SELECTOR PASSWORD ARG...
ask() { selector=$1; shift; client ask "$(addresses "$selector")" "$@"; }

put_secret() { k create secret generic "$@" --dry-run=client --output yaml | k apply --server-side --force-conflicts --filename -; }

# issue CA: both CAs are trusted throughout, so the issuer shows which certificate a server presents.
issue() {
  certificate "$work/tls" redis "$work/$1"
  put_secret tls --from-file "$work/tls.crt" --from-file "$work/tls.key" --from-file "$work/ca.crt"
}

keep_output() {
  operator_log
  k get redis-operator,events,configmaps,statefulsets,pods,services --output yaml
  k logs --selector redis_setup_type --all-containers --tail=-1
  for pod in $(pods redis_setup_type); do k exec --quiet "$pod" -- sh -c 'cat /proc/[0-9]*/cmdline | tr "\0" " "'; done
} >>"$work/output"

step start
for ca in first second; do certificate "$work/$ca"; done
cat "$work/first.crt" "$work/second.crt" >"$work/ca.crt"
issue first
put_secret acl --from-literal 'user.acl=user app on >marker-app-1 ~* +@all'
printf %s "$old" >"$work/password"
cp client.sh "$work"
ready pod/client
tar -C "$work" -cf - client.sh password ca.crt second.crt | k exec --quiet -i client -- tar -C /tmp -xf -
all_ready
eventually PONG client cli -h "$host" ping
k exec --quiet client -- sh -c "sh /tmp/client.sh write $host >/dev/null 2>&1 &"
expect 'NOAUTH.*' ask redis_setup_type wrong ping
before=$(lives redis_setup_type) syncs=$(client full_syncs "$(addresses "$servers")")

step live changes
put_secret redis-password --from-literal "password=$new"
put_secret acl --from-literal 'user.acl=user app on >marker-app-2 ~* +@all'
issue second
change "$resource" 'redisConfig: {dynamicConfig: [maxmemory-policy volatile-lru]}'
eventually PONG ask redis_setup_type "$new" --cacert second.crt ping
eventually volatile-lru ask "$servers" marker-app-2 --user app config get maxmemory-policy
expect PONG ask redis_setup_type "$old" ping
printf %s "$new" | k exec --quiet -i client -- sh -c 'cat >/tmp/next && mv /tmp/next /tmp/password'
size=1Gi class=$(k get pvc --output 'jsonpath={.items[0].spec.storageClassName}')
if [ "$(field "storageclass/$class" .allowVolumeExpansion)" = true ]; then
  size=2Gi
  change "$resource" "storage: {volumeClaimTemplate: {spec: {resources: {requests: {storage: $size}}}}}"
  eventually "($size ?)+" field pvc '.items[*].spec.resources.requests.storage'
else
  echo "Storage class $class cannot grow volumes, so that is not tested."
fi
all_ready
expect 0 k exec --quiet client -- sh -c 'cat /tmp/failed; wc -l </tmp/failed'
expect "$syncs" client full_syncs "$(addresses "$servers")"
[ "$(lives redis_setup_type)" = "$before" ] || fail "a pod has restarted: $before, and now $(lives redis_setup_type)"
keep_output

step a pod is deleted during the overlap
victim=$(pods "$servers,redis-role!=slave" | cut -d ' ' -f 1)
others="statefulset.kubernetes.io/pod-name!=$victim"
before=$(lives "redis_setup_type,$others") syncs=$(client full_syncs "$(addresses "$servers,$others")")
k delete pod "$victim"
eventually True field "pod/$victim" '.status.conditions[?(@.type=="Ready")].status'
all_ready
expect PONG ask redis_setup_type "$old" --cacert second.crt ping
expect "$syncs|$((syncs + 1))" client full_syncs "$(addresses "$servers,$others")" # It may need one itself.

step the overlap ends
short='redisSecret: {rotationOverlap: 2s}'
for each in $(k get redis-operator --output name); do change "$each" "kubernetesConfig: {$short}"; done
[ -z "$(field "$resource" .spec.sentinel)" ] || change "$resource" "sentinel: {$short}"
eventually 'NOAUTH[^.]*\.' ask redis_setup_type "$old" ping
expect PONG ask redis_setup_type "$new" ping
[ "$(lives "redis_setup_type,$others")" = "$before" ] || fail "another pod has restarted: $before, and now $(lives redis_setup_type)"

step a setting that needs a restart
change "$resource" 'redisConfig: {dynamicConfig: [tcp-backlog 300]}'
eventually 300 ask "$servers" "$new" config get tcp-backlog
all_ready
expect noeviction ask "$servers" "$new" config get maxmemory-policy
if [ -n "$(pods redis_setup_type=sentinel)" ]; then
  eventually 'OK 3 usable [^.]*\.[^.]*' ask redis_setup_type=sentinel "$new" sentinel ckquorum mymaster
fi

step count
eventually "($size ?)+" field pvc '.items[*].status.capacity.storage'
eventually PONG client cli -h "$host" ping
expect 'lost 0 of [1-9][0-9]+' client lost "$host"
echo "$got"
keep_output
if grep -F -e "$old" -e marker-new -e marker-app -e "$(printf %s "$new" | base64)" "$work/output"; then fail "a password got out"; fi
