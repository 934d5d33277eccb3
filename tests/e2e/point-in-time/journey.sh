# shellcheck shell=sh
# shellcheck source=tests/e2e/backup.sh
. ../backup.sh

PATIENCE=180
DEBUG='redisConfig: {dynamicConfig: ["enable-debug-command yes"]}'

# at HOST sends the commands on standard input from the client's pod.
at() { k exec --quiet --stdin client -- redis-cli --tls --insecure -h "$1"; }
ask() { host=$1; shift; echo "$*" | at "$host"; }

# primaries KIND NAME prints their addresses.
primaries() {
  case $1 in
    Redis) echo "$2" ;;
    RedisReplication) echo "$2-master" ;;
    RedisCluster) ask "$2-leader" cluster nodes | awk '/master/ && NF > 8 { sub(/:[0-9]+@.*/, "", $2); print $2 }' ;;
  esac
}

# digests KIND NAME COMMANDS sends the commands to each primary, and prints the digests in their answers.
digests() {
  for host in $(primaries "$1" "$2"); do printf '%b\n' "$3" | at "$host"; done | grep -Ex '[0-9a-f]{40}' | sort | tr '\n' ' '
}

archiver() { pods "redis.opstreelabs.in/schedule=$1"; }
backups_of() { k get redisbackups --selector "redis.opstreelabs.in/schedule=$1" --output 'jsonpath={.items[*].metadata.name}'; }

# covered SCHEDULE waits until the archive can restore the present moment, and prints that.
covered() {
  eventually 'True .*' condition "redisbackupschedule/$1" Archiving
  moment=$(date -u +%FT%TZ)
  eventually yes archive_reaches "$1" "$moment"
  echo "$moment"
}

# archive_reaches SCHEDULE TIME asks the archiver, since the status leaves the last span open.
archive_reaches() {
  newest=$(kubectl get --raw "/api/v1/namespaces/$NAMESPACE/pods/$(archiver "$1"):9380/proxy/" | grep -Eo '"to":"[^"]+"' | tail -n 1 | cut -d '"' -f 4)
  [ "$(printf '%s\n' "$newest" "$2" | sort | tail -n 1)" != "$2" ] && echo yes
}

fail_over() {
  case $1 in
    Redis) old=$2-0 role=master ;;
    RedisReplication) old=$(primary "$2") role=slave ;;
    RedisCluster) old=$2-leader-0 role=slave ;;
  esac
  k delete pod "$old"
  eventually "$role" say "$old" role
  ready "$1/$2"
}

# journey KIND IMAGE NAME SPEC
journey() {
  kind=$1 image=$2 name=$3 shape=$4 databases=4 entry=$3
  [ "$kind" != RedisCluster ] || databases=1 entry=$name-leader
  [ "$kind" != RedisReplication ] || entry=$name-master
  CLI=$(basename "${image%%[:/]*}")-cli
  instance "$kind" "$name" "$image" "$DEBUG, $shape"
  ready "$kind/$name"
  k exec --quiet --stdin client -- sh -c "cat >/tmp/load.sh; sh /tmp/load.sh $entry $databases >/dev/null 2>&1 &" <load.sh
  resource RedisBackupSchedule "$name" "source: {kind: $kind, name: $name}, schedule: '@yearly', continuous: true,
    s3: {$STORE, prefix: e2e, credentialsSecret: s3-credentials}"
  ready "redisbackupschedule/$name"

  if [ "$kind" = RedisCluster ]; then
    k patch "$kind/$name" --type merge --patch '{"spec": {"clusterSize": 3}}'
    eventually 'cluster_size:3.?' ask "$entry" cluster info
    ready "$kind/$name"
    shape='clusterSize: 3, redisFollower: {replicas: 0}'
    covered "$name"
  fi
  backups=$(backups_of "$name")
  fail_over "$kind" "$name"
  covered "$name"
  k delete pod "$(archiver "$name")" --grace-period 0 --force
  k exec --quiet client -- redis-cli --tls --insecure -c -h "$entry" set brief 1 px 100
  covered "$name"
  # Only a lone server loses its replication history as it restarts, and so needs another base.
  [ "$kind" = Redis ] || expect "$backups" backups_of "$name"

  want=$(digests "$kind" "$name" 'multi\ndebug digest\nflushall\nexec')
  case $want in *0000000000* | '') fail "the source held nothing: $want" ;; esac
  covered "$name"
  k exec --quiet client -- touch /tmp/stop
  eventually '2.*' field "redisbackupschedule/$name" .status.lastFlushTime
  remove "$kind/$name" "${entry%-master}"

  instance "$kind" "$name-copy" "$image" "$DEBUG, $shape, restoreFrom: {scheduleName: $name, time: '2020-01-01T01:00:00+01:00'}"
  eventually 'True RestoreFailed .* does not cover 2020-01-01T00:00:00Z\. It can restore 2.*' condition "$kind/$name-copy" Stalled
  k patch "$kind/$name-copy" --type merge --patch '{"spec": {"restoreFrom": {"time": null, "beforeLastFlush": true}}}'
  ready "$kind/$name-copy"
  expect "$want" digests "$kind" "$name-copy" 'debug digest'
  k delete "$kind/$name-copy" "redisbackupschedule/$name"
}

# on_each_engine KIND SPEC
on_each_engine() {
  prefix=$(echo "$1" | tr '[:upper:]' '[:lower:]')
  for engine in ${E2E_IMAGES:-redis:7 redis:8 valkey/valkey:9}; do journey "$1" "$engine" "$prefix-${engine##*:}" "$2"; done
}
