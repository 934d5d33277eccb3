package topology

import (
	"cmp"
	"slices"
	"time"
)

// FenceDelay is how long a primary may go on taking writes after its last replica has left: min-replicas-max-lag,
// a second for counting in whole seconds, and a second until the server next checks.
const FenceDelay = 4 * time.Second

// elect finds a primary for a group that has none in sight.
func (g Group) elect(plan *Plan) {
	if g.primarySeemsAlive(plan) {
		return
	}
	forced := g.member(g.Force)
	holders := g.where(func(m Member) bool { return m.up() && !m.Copy.Blank() })
	chosen, agreed := g.best(holders)
	plan.Unroute = !g.member(g.Record.Primary).mayBeWriting()
	switch {
	case forced.State == Unreadable:
		plan.do(SetAside, forced.Name)
		plan.report(FailingOver, "Starting %s without its unreadable data", forced.Name)
	case forced.up():
		plan.Cause = "it was forced"
		g.takeOver(plan, forced)
	case len(holders) == 0:
		g.startEmpty(plan)
	case !agreed:
		plan.report(DataDiverged, "%s hold copies whose histories have forked. %s", list(holders), forceHint)
	case g.awaitBetter(plan, chosen):
	case chosen.Leaving:
		plan.report(WaitingForPods, "%s has the best copy and is stopping", chosen.Name)
	case g.sentinelsWillAct():
		plan.Unroute, plan.Cause = true, "Sentinel failed over"
		plan.report(FailingOver, "Waiting for Sentinel to replace %s", g.lastPrimary(chosen).Name)
		plan.Wait = time.Second
	default:
		plan.Cause = failureCause(g.lastPrimary(chosen))
		g.takeOver(plan, chosen)
	}
}

func failureCause(last Member) string {
	switch {
	case last.mayBeWriting():
		return "it was " + string(last.State)
	case last.Copy.Live:
		return "it was demoted"
	default:
		return "its server stopped"
	}
}

// primarySeemsAlive holds back a failover while a replica still hears from the primary that the operator cannot see.
func (g Group) primarySeemsAlive(plan *Plan) bool {
	witnesses := g.where(func(m Member) bool { return g.linkedToUnseen(m) && !m.PrimarySilent })
	if len(witnesses) == 0 || g.member(g.Force).up() {
		return false
	}
	followed := g.member(witnesses[0].Follows)
	plan.report(PrimaryUnreachable, "The operator gets no usable answer from the primary %s, but %s still does: %s",
		witnesses[0].Follows, list(witnesses), followed.Detail)
	return true
}

// linkedToUnseen reports whether a replica may be keeping a primary writable that is out of sight.
func (g Group) linkedToUnseen(m Member) bool { return m.up() && m.LinkUp && !g.member(m.Follows).up() }

// lastPrimary returns the member that wrote the latest era of a copy.
func (g Group) lastPrimary(holder Member) Member {
	return g.member(cmp.Or(holder.Copy.Lineage.Head().Writer, g.Record.Primary))
}

// awaitBetter reports whether an absent member may hold writes that chosen lacks, and is worth waiting for.
func (g Group) awaitBetter(plan *Plan, chosen Member) bool {
	last := g.lastPrimary(chosen)
	awaited := g.where(func(m Member) bool {
		switch {
		case m.up() || m.holdsNothing():
			return false
		case m.Name == last.Name && g.inSync(chosen):
			// This is a failover. What the replicas did not receive is the cost of asynchronous replication.
			return m.State == Busy
		case m.State == Unreadable:
			// Its offset is only a lower bound, so the era's writer may hold more whatever that says.
			sameEra := m.Copy.Lineage.Head().ID == chosen.Copy.Lineage.Head().ID
			return !supersedes(chosen.Copy, m.Copy) || sameEra && (m.Copy.Complete || m.Copy.Offset > chosen.Copy.Offset)
		case m.Name == last.Name || !g.behind(m) || g.behind(chosen):
			return true
		case m.mayBeWriting() && !g.safeFromSentinels(last, []Member{m}):
			return true
		default:
			// A replica that is running unseen may have rejoined and confirmed a write since it was found behind.
			// And one that was behind the primary may still be ahead of a copy that was reloaded.
			return !chosen.Copy.Complete && (m.mayBeWriting() || !chosen.Copy.Live)
		}
	})
	g.await(plan, awaited, chosen.Name)
	return len(awaited) > 0
}

// await reports the members that an election is waiting for.
func (g Group) await(plan *Plan, awaited []Member, runnerUp string) {
	for _, m := range awaited {
		switch {
		case m.State == Unreadable:
			plan.report(DataUnreadable, "%s cannot load its data: %s. Repair the files or restore the image. %s", m.Name, m.Detail, forceHint)
		case runnerUp != "" && (m.Stuck || m.State == Unreachable && !m.Leaving && m.Available):
			plan.report(BetterCopyMayExist, "%s may hold writes that %s lacks, and is %s (%s). %s", m.Name, runnerUp, m.State, m.Detail, forceHint)
		case runnerUp != "":
			plan.report(WaitingForPods, "Waiting for %s, which may hold writes that %s lacks and is %s (%s). %s",
				m.Name, runnerUp, m.State, m.Detail, forceHint)
		default:
			plan.report(WaitingForPods, "Waiting for %s: %s", m.Name, m.Detail)
		}
	}
}

// startEmpty elects an empty primary, once no copy can exist.
func (g Group) startEmpty(plan *Plan) {
	first := g.Record.Primary == ""
	awaited := g.where(func(m Member) bool {
		expectedFirst := first && m.Name == g.Members[0].Name && !m.Stuck // Scripts rely on pod 0.
		return !m.up() && (!m.holdsNothing() || expectedFirst)
	})
	candidates := g.where(func(m Member) bool { return m.up() && !m.Leaving })
	switch {
	case len(awaited) > 0 && len(candidates) > 0 && !first:
		g.await(plan, awaited, candidates[0].Name)
	case len(awaited) > 0:
		g.await(plan, awaited, "")
	case len(candidates) == 0:
		g.await(plan, g.Members, "")
	default:
		plan.Cause = "no copy of the data was left"
		if first {
			plan.Cause = "the group is new"
		}
		g.takeOver(plan, candidates[0])
		plan.DataLost = !first && plan.Has(Promote)
	}
}

// takeOver promotes chosen, once no other server can be taking writes.
func (g Group) takeOver(plan *Plan, chosen Member) {
	plan.Unroute = true
	unseen := g.some(Member.mayBeWriting) && !chosen.Copy.Complete
	for _, m := range g.where(Member.up) {
		// A synced replica is parked only by this step, which may have begun before the old primary was proved gone.
		detached := m.Follows == "" && m.Copy.Live && !m.Copy.Complete && !m.Leaving
		switch {
		case g.linkedToUnseen(m) || unseen && m.Follows != "":
			plan.do(Park, m.Name)
			plan.Wait = FenceDelay
		case unseen || detached:
			plan.Wait = max(plan.Wait, FenceDelay-m.ParkedFor)
		}
	}
	if plan.Wait > 0 {
		plan.Successor = chosen.Name
		plan.report(FailingOver, "%s takes over once the old primary's fence has closed", chosen.Name)
		return
	}

	g.killFrozenPrimaries(plan)
	if !g.OwnFence && chosen.Fence == 0 && len(g.Members) > 1 {
		plan.Actions = append(plan.Actions, Action{Verb: SetFence, On: chosen.Name, Fence: 1})
	}
	plan.do(Promote, chosen.Name)
	plan.Primary, plan.Unroute = chosen.Name, false
	plan.Record = g.recordOf(chosen, len(chosen.Copy.Lineage))
	plan.report(FailingOver, "Promoting %s", chosen.Name)
	g.attachAll(plan, chosen)
	if slices.Contains(g.Record.Behind, chosen.Name) {
		plan.Record.Behind = nil // They were behind a history that ends here.
	}
}

func (g Group) killFrozenPrimaries(plan *Plan) {
	for _, m := range g.where(func(m Member) bool { return m.State == Frozen && m.IsPrimary }) {
		plan.do(Kill, m.Name)
	}
}
