# shellcheck shell=sh
. ../lib.sh
. ../runbook.sh

# on_call_for KIND NAME puts an instance in place of the page's example.
on_call_for() {
  instance=$1/$2
  open_page troubleshooting.md
  replace 'redisreplication store' "$1 $2"
  replace redisreplication/store "$instance"
  replace store "$2"
}

step_printed() { expect "$1" printf '%s\n' "$printed"; }

# leads_to REASON: the page's first commands show the reason and name its runbook.
leads_to() {
  eventually "True $1 .*" condition "$instance" Stalled
  follow find
  step_printed "Stalled \\($1\\): .*"
  step_printed "Runbook: docs/troubleshooting.md#$(echo "$1" | tr '[:upper:]' '[:lower:]')"
}

configure() { k patch configmap/tuning --patch "{\"data\": {\"redis-additional.conf\": \"$1\"}}"; }

on_call_for redisreplication store
install_plugin
ready redisreplication/store redis/cache redis/ledger

echo 'A replica was made a primary by hand, and took a write.'
expect store-0 primary store
spread_keys store-0 100
eventually 100 cli store-1 dbsize
printf 'multi\nreplicaof no one\nconfig set min-replicas-to-write 0\nexec\nset forked 1\n' | k exec -i --quiet store-1 -- redis-cli
leads_to DataDiverged
follow diverged-diagnose
step_printed 100
step_printed 101
follow diverged-fix
ready "$instance"
expect 100 cli store-1 dbsize
eventually 'True DataSetAside store-1 .*' condition "$instance" DataSetAside

echo 'It was left paused, and loses a pod.'
follow pause
eventually 'True .*' condition "$instance" Paused
k delete pod store-2
leads_to Paused
follow resume
ready "$instance"
expect 100 cli store-2 dbsize

echo 'A cache has a misspelt directive.'
on_call_for redis cache
configure 'timeout 300\nmaxmemroy 1gb'
leads_to InvalidConfig
follow config-diagnose
configure 'timeout 600'
ready "$instance"
expect 600 cli cache-0 config get timeout

echo 'A client has paused it.'
expect OK cli cache-0 client pause 600000 write
leads_to WritesPaused
follow unpause
ready "$instance"

echo 'It fills up.'
cli cache-0 setrange large 190000000 x
leads_to MaxMemoryReached
follow memory-diagnose
step_printed 'maxmemory_policy:noeviction.?'
step_printed '.*Biggest string found.*large.*'
follow memory-fix
ready "$instance"
expect OK cli cache-0 set small 1

echo 'The only copy of a ledger has a damaged append-only file.'
on_call_for redis ledger
spread_keys ledger-0 100
# shellcheck disable=SC2016 # The pod's shell expands it.
k exec ledger-0 -- sh -c 'for file in /data/appendonlydir/*.incr.aof; do echo damage >>"$file"; done'
k delete pod ledger-0
leads_to DataUnreadable
# The stock images have redis-check-aof as a link to the server. Those of the local cluster lack the link.
k exec ledger-0 -- ln -s /usr/local/bin/redis-server /data/redis-check-aof
replace '-- redis-check-aof' '-- /data/redis-check-aof'
follow unreadable-fix
ready "$instance"
expect 100 count_keys ledger-0 100
expect damage as_reader sh -c 'cat damaged/appendonlydir/*.incr.aof'
