# shellcheck shell=bash
# Process helpers that every part shares.

die() { echo "cluster: $*" >&2; exit 1; }
spawn() { local name=$1; shift; "$@" </dev/null >>"$LC_STATE/log/$name.log" 2>&1 & }
await() {
  local what=$1 deadline=$((SECONDS + 180)); shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "no $what after 180 s; see $LC_STATE/log"
    sleep 0.3
  done
}
quietly() { local output; output=$("$@" 2>&1) || die "$output"; }
# spawned PID NAME: a pid file may be stale, so a process is ours only if it writes to the log that spawn gave it.
spawned() { [[ $(readlink "/proc/$1/fd/1") == "$LC_STATE/log/$2"* ]]; }
hub_pid() { local pid; pid=$(cat "$LC_STATE/pid" 2>/dev/null) && spawned "$pid" hub.log && pgrep -P "$pid"; }
in_hub() {
  local pid
  pid=$(hub_pid) || die "not up"
  nsenter -t "$pid" --net --mount --pid --uts --ipc --wd="$PWD" -- "$@"
}
port_free() { [[ -z $(ss -Hltn "sport = :$1") ]]; }
