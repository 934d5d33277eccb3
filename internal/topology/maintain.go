package topology

import "slices"

// maintain takes the next step of planned work: a switchover, a scale-in or a rollout, in that order.
func (g Group) maintain(plan *Plan, primary Member) {
	if g.Switchover == primary.Name {
		plan.Switchover = ""
	}
	unseen := g.where(func(m Member) bool { return m.Surplus && m.mayBeWriting() })
	plan.MayShrink = !primary.Surplus && g.safeFromSentinels(primary, unseen)
	successors := g.successors(primary)
	requested := filter(successors, func(m Member) bool { return m.Name == plan.Switchover })
	switch {
	case primary.Leaving: // Its agent is looking for a successor.
	case plan.Switchover == AnyMember && len(successors) > 0:
		// Naming the target first makes the request recognisably done afterwards, even to a restarted operator.
		plan.Switchover = successors[0].Name
		plan.report(HandingOver, "Switching over to %s", plan.Switchover)
	case len(requested) > 0:
		g.handOver(plan, primary, requested)
	case primary.Surplus:
		g.handOver(plan, primary, successors)
		g.restartBroken(plan) // The only successor may be waiting for a reverted spec.
	case g.some(func(m Member) bool { return m.Surplus }):
		plan.report(ScalingIn, "Removing %s", list(g.where(func(m Member) bool { return m.Surplus })))
	default:
		g.rollOut(plan, primary, successors)
	}
	if plan.Switchover != "" { // A request that has to wait holds up nothing else.
		plan.report(HandingOver, "Waiting for %s to be in sync and promotable, for the switchover", plan.Switchover)
	}
}

func isOutdated(m Member) bool { return m.Outdated }

// successors lists the replicas that could take over, those that need no restart first.
func (g Group) successors(primary Member) []Member {
	successors := g.where(func(m Member) bool {
		return m.Name != primary.Name && g.sound(m, primary) && m.Promotable && !m.Surplus
	})
	slices.SortStableFunc(successors, func(a, b Member) int { return compareBool(a.Outdated, b.Outdated) })
	return successors
}

func (g Group) handOver(plan *Plan, primary Member, targets []Member) {
	plan.Cause = g.handoverCause(primary)
	switch {
	case primary.HandoverError != "":
		plan.report(HandoverFailed, "%s stays primary, and will try again: %s", primary.Name, primary.HandoverError)
	case len(targets) == 0:
		plan.report(HandingOver, "Waiting for a replica that is in sync and promotable, to take over from %s", primary.Name)
	case len(plan.Actions) == 0:
		plan.Actions = append(plan.Actions, Action{Verb: HandOver, On: primary.Name, Targets: names(targets)})
		fallthrough
	default:
		plan.report(HandingOver, "%s is handing over", primary.Name)
	}
}

// rollOut restarts the replicas and then, as a replica, the primary.
func (g Group) rollOut(plan *Plan, primary Member, successors []Member) {
	next, open := Gate(g.Members, func(m Member) bool {
		// A broken sidecar or probe does not make a copy worthless, and only a restart mends it.
		m.Available = m.Available || m.Outdated && (m.Stuck || m.Unready)
		return g.sound(m, primary)
	}, primary.Name)
	switch {
	case !g.some(isOutdated):
	case !open:
		// The member that holds the gate is reported with its own reason.
	case next.Name != primary.Name && next.up() && !g.overwritable(next, primary):
	case next.Name == primary.Name && len(g.Members) > 1:
		g.handOver(plan, primary, successors)
	case next.Name == primary.Name && !primary.Durable && primary.Copy.Keys > 0:
		plan.report(RestartWouldLoseData, "%s needs a restart for the new spec, and holds the only copy of the data "+
			"with no volume. Delete the pod to restart it empty, or revert the change.", primary.Name)
	default:
		plan.do(Restart, next.Name)
		plan.report(RollingOut, "Restarting %s", next.Name)
	}
}

// Gate returns the outdated member to restart now, if any may be. It restarts one at a time and the one named last
// at the end, and only while all others serve. An outdated member that is not serving anyway goes first: that is how a
// reverted spec recovers. A new revision that does not come up keeps the gate shut.
func Gate(members []Member, serving func(Member) bool, last string) (Member, bool) {
	outdated := filter(members, isOutdated)
	down := filter(members, func(m Member) bool { return !serving(m) })
	if len(outdated) == 0 || slices.ContainsFunc(down, func(m Member) bool { return !m.Outdated || m.Leaving }) {
		return Member{}, false
	}
	if len(down) > 0 {
		// One that is merely out of sight, or a moment behind, may be the best replica that the group has.
		useless := filter(down, func(m Member) bool {
			return m.Name != last && (m.Stuck || m.State == Unreadable || m.up() && !m.IsPrimary && !m.LinkUp && m.Follows == "")
		})
		if len(useless) == 0 {
			return Member{}, false
		}
		return useless[0], true
	}
	for _, m := range slices.Backward(outdated) {
		if m.Name != last {
			return m, true
		}
	}
	return outdated[0], true
}

// maintainWithoutPrimary does the planned work that touches no running server, so that fixing a spec can revive a
// group that is down.
func (g Group) maintainWithoutPrimary(plan *Plan) {
	plan.MayShrink = !g.some(func(m Member) bool { return m.Surplus && !m.holdsNothing() })
	g.restartBroken(plan)
}

// restartBroken gives the new spec to the members whose servers cannot run with the old one.
func (g Group) restartBroken(plan *Plan) {
	for _, m := range g.where(func(m Member) bool { return m.broken() && m.Outdated && !m.Leaving }) {
		plan.do(Restart, m.Name)
	}
}
