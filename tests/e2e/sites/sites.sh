# shellcheck shell=sh
# Two namespaces stand for the sites. IMAGE chooses another server.
# shellcheck source=tests/e2e/lib.sh
. ../lib.sh

EAST=$NAMESPACE
WEST=$NAMESPACE-west
SITE=redisreplication/sessions

# at SITE COMMAND... runs a helper in that site's namespace.
at() { (NAMESPACE=$1; shift; "$@"); }
on_primary() { cli "$(primary sessions)" "$@"; }
change() { k patch "$SITE" --type merge --patch "spec: {$1}"; }
example() { sed "s|sessions-master.east|sessions-master.$EAST|; s|redis:8|${IMAGE:-redis:8}|" ../../../examples/standby.yaml; }

create_sites() {
  for site in "$EAST" "$WEST"; do at "$site" k apply --filename ../shared/password.yaml; done
  example | sed '/replicaOf:/,/standby:/d' | at "$EAST" k apply --filename -
  example | at "$WEST" k apply --filename -
  for site in "$EAST" "$WEST"; do at "$site" ready "$SITE"; done
}

# follow OTHER_SITE [MORE_SPEC] makes this site the standby of the other.
follow() {
  change "promotionToken: null, ${2:-} replicaOf: {host: sessions-master.$1, passwordSecret: {name: redis-password}, standby: true}"
}

# await_token prints this site's token.
await_token() {
  k wait "$SITE" --for 'jsonpath={.status.replicaOf.demotionToken}' --timeout "${PATIENCE}s" >&2
  field "$SITE" .status.replicaOf.demotionToken
}

# promote TOKEN pastes it with a trailing newline.
promote() { change "replicaOf: null, promotionToken: \"$1\\n\""; }

force_promotion() {
  change 'replicaOf: null, promotionToken: null'
  eventually 'True PromotionRefused .*force-primary.*' condition "$SITE" Stalled
  k annotate "$SITE" "redis.opstreelabs.in/force-primary=$(primary sessions)"
  eventually OK on_primary set forced yes
}

# settled PRIMARY_SITE STANDBY_SITE waits until a new write has reached every pod of both.
settled() {
  at "$1" eventually '' field "$SITE" .status.replicaOf
  mark=$(date +%s)
  at "$1" eventually OK on_primary set mark "$mark"
  for site in "$1" "$2"; do
    for i in 0 1 2; do at "$site" eventually "$mark" cli "sessions-$i" get mark; done
    at "$site" ready "$SITE"
  done
  at "$2" eventually '' field "$SITE" .status.replicaOf.demotionToken
}

# switch_sites FROM TO
switch_sites() {
  at "$1" follow "$2"
  token=$(at "$1" await_token)
  at "$2" promote "$token"
  settled "$2" "$1"
}

full_syncs() {
  for site in "$EAST" "$WEST"; do
    for i in 0 1 2; do at "$site" cli "sessions-$i" info stats | grep '^sync_full:'; done
  done | tr '\r\n' '  '
}

start_writers() {
  k delete pod writers --ignore-not-found
  sed "s|EAST|$EAST|; s|WEST|$WEST|" writers.yaml | k apply --filename -
  ready pod/writers
  eventually '[0-9]{3,}' on_primary get counter
}

# check_writes SITE stops the writers. A lost write shows as a number that was acknowledged twice, or is above the counter.
check_writes() {
  k exec writers -- touch /tmp/stop
  eventually stopped k exec writers -- cat /tmp/stopped
  k exec writers -- cat "/tmp/$EAST" "/tmp/$WEST" | grep -E '^[0-9]+ [0-9]+ [0-9]+$' | sort -n |
    awk -v counter="$(at "$1" on_primary get counter)" '
      { time = $2 + $3 / 1e6 }
      NR > 1 && time - before > 0.15 { printf "Writes paused for %.2f s\n", time - before }
      $1 == last || $1 > counter + 0 { lost++ }
      { last = $1; before = time }
      END { printf "%d writes were acknowledged, and %d lost\n", NR, lost; exit lost > 0 || NR == 0 }'
}
