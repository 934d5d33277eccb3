# shellcheck shell=sh
# shellcheck source=tests/e2e/point-in-time/journey.sh
. ../point-in-time/journey.sh

# start KIND NAME IMAGE SPEC makes the instance that the other functions work on.
start() {
  kind=$1 name=$2 entry=$2 databases=4
  [ "$kind" != RedisCluster ] || databases=1 entry=$name-leader
  [ "$kind" != RedisReplication ] || entry=$name-master
  CLI=$(basename "${3%%[:/]*}")-cli
  resource "$kind" "$name" "kubernetesConfig: {image: \"$3\", redisSecret: {name: redis-password, key: password}},
    TLS: {secret: {secretName: tls}}, $DEBUG, $4"
  ready "$kind/$name"
}

# restore NAME FROM
restore() { resource RedisRestore "$name-$1" "target: {kind: $kind, name: $name}, from: {$2}"; }
restored() { eventually 'True Restored .*' condition "redisrestore/$name-$1" Ready && ready "$kind/$name"; }
failed() { eventually "True RestoreFailed .*$2.*" condition "redisrestore/$name-$1" Stalled && ready "$kind/$name"; }

servers() { pods "app in ($name, $name-leader, $name-follower)"; }
run_ids() { for pod in $(servers); do say "$pod" info server | grep run_id; done | tr -d '\r\n'; }
pod_ids() { for pod in $(servers); do field "pod/$pod" .metadata.uid; done; }

# everywhere prints the distinct digests of all servers, replicas included.
everywhere() { for pod in $(servers); do say "$pod" debug digest; done | sort -u | tr '\n' ' '; }

# holds_exactly DIGESTS: every server does, and nothing has been taken for a loss.
holds_exactly() {
  eventually "$1" everywhere
  expect ' *' condition "$kind/$name" DataLost
}

write() { k exec --quiet client -- redis-cli --tls --insecure -c -h "$entry" "$@"; }

# load writes every type of data for some rounds.
load() {
  write del '{a1}counter'
  k exec --quiet --stdin client -- sh -c "cat >/tmp/load.sh; sh /tmp/load.sh $entry $databases >/dev/null 2>&1 &" <../point-in-time/load.sh
  eventually '[0-9]+' write get '{f6}counter'
  eventually 1 k exec --quiet client -- sh -c "for db in \$(seq 0 $((databases - 1))); do
    redis-cli --tls --insecure -c -h $entry -n \$db exists '{a1}counter'; done"
  k exec --quiet client -- touch /tmp/stop
  eventually 0 k exec --quiet client -- sh -c 'cat /proc/[0-9]*/cmdline | tr "\0" " " | grep -c "sh /tmp/loa[d].sh" || true'
}

# round_trip restores the moment before a flush and then a backup, whose digests it leaves in $backed_up.
round_trip() {
  pods_before=$(pod_ids)
  load
  backed_up=$(digests "$kind" "$name" 'debug digest')
  backup "$name" "$kind" "$name"
  resource RedisBackupSchedule "$name" "source: {kind: $kind, name: $name}, schedule: '@yearly', continuous: true,
    s3: {$STORE, prefix: e2e, credentialsSecret: s3-credentials}"
  ready "redisbackup/$name" "redisbackupschedule/$name"
  covered "$name"
  load
  flushed=$(digests "$kind" "$name" 'multi\ndebug digest\nflushall\nexec')
  [ "$flushed" != "$backed_up" ] || fail "nothing was written after the backup"
  write set after-the-flush 1

  restore flush "scheduleName: $name, beforeLastFlush: true"
  restored flush
  holds_exactly "$flushed"
  expect '.*:/data/set-aside-.*' field "redisrestore/$name-flush" .status.setAside
  covered "$name"
  k delete "redisbackupschedule/$name"

  restore backup "backupName: $name"
  restored backup
  holds_exactly "$backed_up"
  expect "$pods_before" pod_ids
  applied_again
}

# applied_again: neither a copy nor the bare manifest restores once more.
applied_again() {
  expect OK write set after-the-restore 1
  runs=$(run_ids)
  eventually '2.*' field "redisrestore/$name-backup" '.metadata.annotations.redis\.opstreelabs\.in/restored-at'
  copy=$(k get "redisrestore/$name-backup" --output json)
  k delete "redisrestore/$name-backup"
  echo "$copy" | k create --filename -
  eventually 'True AlreadyRestored .*' condition "redisrestore/$name-backup" Ready
  k delete "redisrestore/$name-backup"
  k patch "$kind/$name" --subresource status --type merge --patch '{"status": {"inPlaceRestore": null}}'
  restore backup "backupName: $name"
  eventually 'True AlreadyRestored .*' condition "redisrestore/$name-backup" Ready
  expect 1 write get after-the-restore
  expect "$runs" run_ids
}

# corrupt BACKUP overwrites the file of its last shard.
corrupt() {
  folder=http://127.0.0.1:8888/buckets/backups/$(field "redisbackup/$1" .status.folder)
  file=$(k exec --quiet store -- wget -qO- "$folder/manifest.json" | grep -o 'shard-[^"]*' | tail -n 1)
  k exec --quiet store -- sh -c "wget -qO- $folder/$file | tr a-m n-z >/data/$file && weed filer.copy /data/$file $folder/"
}

# bad_backups stop no server.
bad_backups() {
  present=$(digests "$kind" "$name" 'debug digest') runs=$(run_ids)
  corrupt "$name"
  restore corrupt "backupName: $name"
  restore nowhere "s3: {$STORE, prefix: nowhere, credentialsSecret: s3-credentials}"
  restore absent 'backupName: absent'
  failed corrupt 'does not match its checksum'
  failed nowhere 'there is no complete backup'
  eventually 'True BackupMissing .*' condition "redisrestore/$name-absent" Stalled
  holds_exactly "$present"
  expect "$runs" run_ids
  for pod in $(servers); do eventually gone k exec --quiet "$pod" -- sh -c '[ -e /data/.restore-in-place ] || echo gone'; done
}

# does_not_fit fails after the servers have stopped, since the backup is small and its data is not.
does_not_fit() {
  write setrange large 40000000 x
  backup "$name-large" "$kind" "$name"
  ready "redisbackup/$name-large"
  write del large
  k patch "$kind/$name" --type merge --patch '{"spec": {"redisConfig": {"dynamicConfig": ["enable-debug-command yes", "maxmemory 32mb"]}}}'
  for pod in $(servers); do eventually 33554432 say "$pod" config get maxmemory; done
  present=$(digests "$kind" "$name" 'debug digest') dataset=$(field "$kind/$name" .status.dataset)
  restore large "backupName: $name-large"
  failed large 'maxmemory is 32 MiB'
  holds_exactly "$present"
  expect "$dataset" field "$kind/$name" .status.dataset
  expect OK write set after-the-failure 1
}

standalone() {
  start Redis lone redis:7 "$VOLUME"
  round_trip
  bad_backups
  k delete "$kind/$name"
}

replication() {
  start RedisReplication group redis:8 "clusterSize: 3, $VOLUME, networkPolicy: {enabled: true}"
  fail_over "$kind" "$name"
  round_trip
  bad_backups
  does_not_fit
  k delete "$kind/$name"
}

sentinel() {
  start RedisReplication watched valkey/valkey:9 'clusterSize: 2, sentinel: {size: 3, image: "valkey/valkey:9"}'
  fail_over "$kind" "$name"
  round_trip
  for i in 0 1 2; do
    eventually "$(field "pod/$(primary "$name")" .status.podIP)" say_to_sentinel "$name-s-$i" sentinel get-master-addr-by-name mymaster
  done
  does_not_fit
  k delete "$kind/$name"
}

say_to_sentinel() { pod=$1; shift; cli "$pod" --tls --insecure -p 26379 "$@"; }

# slot_owners counts the primaries that have slots. After an atomic migration, cluster_size can lag on the receiving node.
slot_owners() { ask "$entry" cluster nodes | grep -c 'connected [0-9]'; }

cluster() {
  start RedisCluster sharded redis:8 "clusterSize: 2, persistenceEnabled: true, $VOLUME"
  fail_over "$kind" "$name"
  round_trip
  bad_backups
  does_not_fit

  fill "$name-leader-0"
  want=$(contents "$name-leader-0")
  backup two-shards "$kind" "$name"
  ready redisbackup/two-shards
  k delete "$kind/$name"

  start RedisCluster other redis:8 'clusterSize: 1, redisFollower: {replicas: 0}'
  restore too-many 'backupName: two-shards'
  failed too-many 'raise its clusterSize to 2'
  k patch "$kind/$name" --type merge --patch '{"spec": {"clusterSize": 3}}'
  eventually 3 slot_owners
  restore fewer 'backupName: two-shards'
  restored fewer
  expect 3 slot_owners
  holds "$name-leader-2" "$want"
  k delete "$kind/$name"
}

in_step() { eventually "$name-$1 $2" field "$kind/$name" '.status.inPlaceRestore.name} {.status.inPlaceRestore.step'; }

# interrupted slows loading down, so that there is time to disturb each step.
interrupted() {
  start RedisReplication shaken redis:8 "clusterSize: 4, $VOLUME, durability: Synchronous"
  fill "$(primary "$name")"
  backed_up=$(digests "$kind" "$name" 'debug digest')
  backup "$name" "$kind" "$name"
  ready "redisbackup/$name"
  write set after-the-backup 1
  present=$(digests "$kind" "$name" 'debug digest')
  k patch "$kind/$name" --type merge --patch '{"spec": {"clusterSize": 3,
    "redisConfig": {"dynamicConfig": ["enable-debug-command yes", "key-load-delay 60000"]}}}'
  eventually "$name-0 $name-1 $name-2" servers
  for pod in $(servers); do eventually 60000 say "$pod" config get key-load-delay; done

  restore deleted "backupName: $name"
  in_step deleted Verifying
  k delete "redisrestore/$name-deleted"
  eventually 'the RedisRestore was deleted' field "$kind/$name" .status.inPlaceRestore.failure
  ready "$kind/$name"
  holds_exactly "$present"

  restore killed "backupName: $name"
  in_step killed Verifying
  k delete pod "$name-0"
  failed killed "$name-0 cannot restore"
  holds_exactly "$present"

  restore late "backupName: $name"
  in_step late Switching
  k delete "redisrestore/$name-late" "pod/$name-0" "pod/$name-1" --wait=false
  in_step late Done
  ready "$kind/$name"
  holds_exactly "$backed_up"

  # The volume that the scale-in left may still have the old data.
  k patch "$kind/$name" --type merge --patch '{"spec": {"clusterSize": 4}}'
  eventually 4 field "$kind/$name" .status.readyReplicas
  holds_exactly "$backed_up"
  expect OK write set after-the-restore 1
  k delete "$kind/$name"
}
