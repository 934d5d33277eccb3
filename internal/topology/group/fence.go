package group

import (
	"fmt"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/timing"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// adjustFence sets min-replicas-to-write. The full fence is half the group, so that a primary takes writes only while
// it is with a majority. The primary's own is lowered to as many replicas as it has left, so that it keeps serving.
// Where the lease covers every member, the primary has none: the fence would refuse writes after a slow command, and
// whenever the only replica crashes.
//
// A replica that the primary may write without is listed in FailoverState.Behind, which keeps it from being promoted
// without a wait. The state is stored before any action, so that happens before the fence is lowered.
func adjustFence(g Group, plan *Plan, primary topology.Member) {
	replicas := g.replicasOf(primary)
	away := topology.Filter(replicas, func(m topology.Member) bool {
		return m.Terminating || !slices.Contains(primary.Acking, m.Name)
	})

	behind := away
	if g.isLeased(primary) {
		behind = topology.Filter(replicas, func(m topology.Member) bool { return !primary.Lease.Roster.IsSuccessor(m.Name) })
	} else if primary.Fence == 0 && !g.UserSetsFence {
		behind = replicas // The primary has been writing without needing any of them.
	}
	plan.State.Behind = topology.Names(behind) // guard: store-who-is-behind
	if g.UserSetsFence {
		return
	}

	full := len(g.Members) / 2 // guard: fence-is-half-the-group
	wanted := min(full, len(replicas)-len(away))
	if g.isLeased(primary) {
		wanted = 0
	}
	mayLower := !g.sentinelsMayPromote(primary, away) && !g.hasRivalOfEarlierTerm(primary)
	isTooLow, isTooHigh := primary.Fence < wanted, primary.Fence > wanted
	if isTooLow || (isTooHigh && mayLower) {
		plan.setFence(primary.Name, wanted)
	}
	// Replicas carry the full fence, so that it is in place whoever promotes them.
	for _, m := range replicas {
		if m.IsUp() && !m.Terminating && m.Fence != full {
			plan.setFence(m.Name, full)
		}
	}
}

// fenceDelay is how long a primary may go on taking writes after its last replica has left. It is timing.FenceDelay,
// unless the user has raised min-replicas-max-lag. A primary that cannot be asked has the same config as its replicas.
func (g Group) fenceDelay() time.Duration {
	delay := timing.FenceDelay
	for _, m := range g.Members {
		if m.Fence > 0 {
			delay = max(delay, m.MaxLag+timing.FenceMargin)
		}
	}
	return delay
}

// FenceGap says which of the user's settings lets a primary that is cut off keep taking writes after it has been
// replaced. It returns "" if none does.
func (g Group) FenceGap() string {
	if len(g.Members) < 2 {
		return ""
	}
	if g.some(isAgentless) {
		return "" // The Adopted condition already says that these pods have no fence.
	}
	if !g.some(standsOutsideLease) {
		return ""
	}
	needed := len(g.Members) / 2
	for _, m := range g.where(topology.Member.IsUp) {
		if m.MaxLag == 0 {
			return "min-replicas-max-lag is 0, which turns the fence off. Remove the setting."
		}
		if m.ScriptsPassFence {
			return "Redis before 6.2.7 lets Lua scripts write past min-replicas-to-write. Use a later release."
		}
		if g.UserSetsFence && m.Fence < needed {
			return fmt.Sprintf("min-replicas-to-write is %d, and a group of %d needs %d. Remove the setting, or raise it.", m.Fence, len(g.Members), needed)
		}
	}
	for _, s := range g.Sentinels {
		if s.DownAfter > 0 && s.DownAfter < g.fenceDelay() {
			return fmt.Sprintf("Sentinel's down-after-milliseconds is %d, and the fence takes %d ms to close. Raise it, or lower min-replicas-max-lag.",
				s.DownAfter.Milliseconds(), g.fenceDelay().Milliseconds())
		}
	}
	return ""
}
