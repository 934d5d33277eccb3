#!/usr/bin/env bash
# Usage: hack/guards.sh [PATTERN [RAPID_FLAG...]]
# Removes each guard of internal/topology in turn, or those whose name matches, and fails unless the simulation notices.
# The files are not touched: the compiler gets an overlay.
source "$(dirname "$0")/lib.sh"

pattern=${1:-}
flags=("${@:2}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
missed=0
proven=

simulate() {
  go test -vet=off -c -o "$work/simulation" "$@" "./internal/topology/$suite" || die "the simulation does not compile"
  "$work/simulation" -test.failfast -rapid.shrinktime=0 "${flags[@]}" >"$work/log"
}

# guard NAME FILE CODE REPLACEMENT
guard() {
  [[ $1 =~ $pattern ]] || return 0
  [[ $proven == "$suite" ]] || simulate || die "$suite fails with every guard in place: $(head -n 3 "$work/log")"
  proven=$suite
  local file=$PWD/internal/topology/$2 source
  source=$(<"$file")
  [[ $source == *"$3"* ]] || die "$1: $2 no longer holds: $3"
  printf '%s\n' "${source/"$3"/"$4"}" >"$work/mutant.go"
  printf '{"Replace": {"%s": "%s"}}' "$file" "$work/mutant.go" >"$work/overlay.json"
  if simulate -overlay "$work/overlay.json"; then
    printf 'MISSED  %s\n' "$1"
    missed=$((missed + 1))
  else
    printf 'caught  %-46s %.100s\n' "$1" "$(sed -En 's/^ *\w+_test\.go:[0-9]+: (\[rapid\] )?//p' "$work/log" | head -n 1)"
  fi
}

suite=simulation
guard 'P2 the highest offset wins' rank.go 'cmp.Compare(a.Copy.Offset, b.Copy.Offset),' ''
guard 'P2 a descendant beats its ancestor' rank.go \
  'other.Copy.Lineage.DescendsFrom(m.Copy.Lineage) || !supersedes(m.Copy, other.Copy)' 'false'
guard 'P2 a writer beats a reloaded offset' rank.go 'writer >= 0 && !g.inSync(top)' 'false'
guard 'P2 a replica that is behind is not in sync' rank.go ' && !g.behind(m)' ''
guard 'P2 the record marks who is behind' tend.go 'return unfenced || !counts(m)' 'return unfenced && false'
guard 'P2 a foreign copy is not overwritten' tend.go 'case !g.overwritable(m, primary):' 'case false:'
guard 'P2 wait for a better copy' elect.go 'case g.awaitBetter(plan, chosen):' ''
guard 'P2 wait for an unreadable writer' elect.go 'm.Copy.Complete || m.Copy.Offset' 'm.Copy.Offset'
guard 'P2 a reloaded copy waits for those behind' elect.go ' || !chosen.Copy.Live)' ')'
guard 'P2 a better copy deposes a primary' decide.go 'return !g.deposed(m)' 'return true'

guard 'P3 wait out the fence' elect.go 'if plan.Wait > 0 {' 'if plan.Has(Park) {'
guard 'P3 detach the replicas first' elect.go 'case g.linkedToUnseen(m) || unseen && m.Follows != "":' 'case false:'
guard 'P3 kill a frozen primary' elect.go 'm.State == Frozen && m.IsPrimary' 'false'
guard 'P3 the fence is half the group' tend.go 'full := len(g.Members) / 2' 'full := min(1, len(g.Members)/2)'
guard 'P3 doubt a replaced primary' decide.go 'case settled && g.doubt(primary) != "":' 'case false:'
guard 'P3 promote nobody during a handover' decide.go 'case g.some(func(m Member) bool { return m.HandingOver }):' 'case false:'
guard 'P3 take a second look' plan.go 'return p.Has(Promote, Park, Follow, Announce)' 'return false'

guard 'P4 unknown is not empty' group.go 'm.State == Gone && !m.MayHoldData' '!m.MayHoldData'
guard 'P4 a volume may hold data' group.go 'm.State == Gone && !m.MayHoldData' 'm.State == Gone'
guard 'P4 keep the only copy' maintain.go '!primary.Durable && primary.Copy.Keys > 0' 'false'
guard 'P4 keep a surplus primary' maintain.go 'plan.MayShrink = !primary.Surplus &&' 'plan.MayShrink ='
guard 'P4 keep a surplus copy with no primary' maintain.go 'm.Surplus && !m.holdsNothing()' 'false'
guard 'P4 restart only while the others serve' maintain.go 'return !serving(m)' 'return false'

guard 'WAIT every replica answers or is gone' elect.go 'm.Name == last.Name || !g.behind(m) || g.behind(chosen)' \
  'm.Name == last.Name || g.behind(chosen) || !g.behind(m) && !chosen.Copy.Live'
guard 'WAIT an unseen replica may have rejoined' elect.go '(m.mayBeWriting() || !chosen' '(!chosen'

suite=clustersimulation
guard 'Cluster: a stale primary stays held' cluster_failover.go 'case held && owner.Copy.Complete && s.vouchedFor(lost):' 'case held:'
guard 'Cluster: wait for a better copy' cluster_failover.go 'awaited := s.awaitedFor(lost)' 'var awaited []Member'
guard 'Cluster: a reloaded replica waits' cluster_failover.go 'case heir != nil && heir.Promotable &&' 'case heir != nil &&'
guard 'Cluster: claim nothing while a pod is silent' cluster_survey.go \
  's.absent = filter(s.nodes, (*node).pending)' ''
guard 'Cluster: finish open slots' cluster_open.go 'if r.from == r.to {' 'if true {'
guard 'Cluster: move each slot once' cluster_slots.go 'min(excess[from], -excess[to])' 'from.slots.Count()'
guard 'Cluster: keep a pod that has slots' cluster_maintain.go 'case !n.inside:' 'case true:'
guard 'Cluster: correct old addresses' cluster_membership.go 'entry.Host != peer.Self.Host ||' ''

((missed == 0)) || die "the simulation missed $missed guards"
