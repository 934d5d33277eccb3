# shellcheck shell=sh
# shellcheck source=tests/e2e/backup.sh
. ../backup.sh

SCHEDULE=redisbackupschedule/checked

backups() { k get redisbackups --selector redis.opstreelabs.in/schedule=checked --output 'jsonpath={.items[*].metadata.name}'; }
change_schedule() { k patch "$SCHEDULE" --type merge --patch "{\"spec\": $1}"; }

# take_next has the yearly schedule take one backup, and waits until that is the one which the schedule shows as verified.
take_next() {
  before=$(field "$SCHEDULE" .status.lastScheduleTime)
  change_schedule '{"schedule": "@every 1s"}'
  eventually started has_started_since "$before"
  change_schedule '{"schedule": "@yearly"}'
  eventually verified newest_is_verified
}

has_started_since() { [ "$(field "$SCHEDULE" .status.lastScheduleTime)" != "$1" ] && echo started; }
newest() { backups | tr ' ' '\n' | tail -n 1; }
newest_is_verified() { condition "$SCHEDULE" Verified | grep -q "^True Verified $(newest): " && echo verified; }

# verify_again BACKUP applies a RedisBackup again without its result.
verify_again() {
  copy=$(k get "redisbackup/$1" --output json | k annotate --local --filename - redis.opstreelabs.in/verification- --output json)
  k delete "redisbackup/$1"
  printf '%s\n' "$copy" | k create --filename -
}

# failure_metric prints the schedule's value at the leading operator.
failure_metric() {
  kubectl get pods --all-namespaces --selector "$OPERATOR" \
    --output 'jsonpath={range .items[*]}/api/v1/namespaces/{.metadata.namespace}/pods/{.metadata.name}:8080/proxy/metrics{"\n"}{end}' |
    while read -r url; do kubectl get --raw "$url"; done |
    sed -n "s/^redis_operator_backup_verification_failed{namespace=\"$NAMESPACE\".* //p"
}
