package group

import (
	"cmp"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// elect plans a failover, for a group in which no member that answers is a primary. This file has its stages in order:
//
//  1. Do nothing while a replica still hears from the old primary.
//  2. Rank the copies of the members that answer.
//  3. Wait for any absent member that may have a better copy.
//  4. Without a lease, leave the failover to Sentinel if it is about to make it.
//  5. Make sure that the old primary cannot take writes any more: by winning its lease, or else by its fence.
//  6. Promote the best copy, and attach the others to it.
//
// A failover may take several calls. Each starts again from the top, with a new observation.
func elect(g Group, plan *Plan) {
	forced := g.member(g.Force)
	linked := replicasThatHearPrimary(g)
	if len(linked) > 0 && !forced.IsUp() {
		primary := cmp.Or(linked[0].Lease.Roster.Primary.Name, linked[0].Follows)
		plan.Report(topology.PrimaryUnreachable, "The operator gets no usable answer from the primary %s, but %s still does: %s",
			primary, topology.JoinNames(linked), g.member(primary).Detail)
		return
	}
	// Clients stay with the old primary for as long as it may be serving them and no other has been chosen.
	plan.Unroute = !g.member(g.State.Primary).MayBeWriting()

	// The force-primary annotation skips stages 1 to 4.
	if isUnreadable(forced) {
		plan.setAside(forced.Name, forced.Copy.BytesBeyond(history.Copy{}))
		plan.Report(topology.FailingOver, "Starting %s without its unreadable data", forced.Name)
		return
	}
	if forced.IsUp() {
		plan.Cause = topology.CauseForced
		promoteAfterFence(g, plan, forced)
		return
	}

	holders := g.where(func(m topology.Member) bool { return m.IsUp() && !m.Copy.IsEmpty() })
	if len(holders) == 0 {
		startEmpty(g, plan)
		return
	}
	chosen, found := bestCopy(g, holders)
	if !found {
		plan.Report(topology.DataDiverged, "%s hold copies whose histories have forked. %s", topology.JoinNames(holders), topology.ForceHint)
		return
	}

	// The history names the old primary. A replica that synced a moment ago may not have learnt the name yet.
	old := g.member(cmp.Or(chosen.Copy.Timelines.Head().Writer, g.State.Primary))
	awaited := g.where(func(m topology.Member) bool { return mustWaitFor(g, m, chosen, old) })
	if len(awaited) > 0 { // guard: wait-for-better-copy
		plan.ReportAwaited(awaited, chosen.Name)
		return
	}
	if chosen.Terminating {
		plan.Report(topology.WaitingForPods, "%s has the best copy and is stopping", chosen.Name)
		return
	}

	if chosen.Lease.Successor && wasInSync(g, chosen) {
		plan.Cause = failoverCause(old)
		promoteByLease(g, plan, chosen)
		return
	}
	if g.sentinelsWillFailOver() {
		plan.Unroute = true
		plan.Cause = topology.CauseSentinelFailover
		plan.Wait = time.Second
		plan.Report(topology.FailingOver, "Waiting for Sentinel to replace %s", old.Name)
		return
	}

	plan.Cause = failoverCause(old)
	promoteAfterFence(g, plan, chosen)
}

// replicasThatHearPrimary is stage 1. If there are any, the fault lies between the operator and the primary, and clients
// may well be served.
func replicasThatHearPrimary(g Group) []topology.Member {
	return g.where(func(m topology.Member) bool {
		if !m.Lease.IsLeasedReplica() {
			return isLinkedToUnseenPrimary(g, m) && !m.PrimarySilent
		}
		// The beats come from the primary's agent, which goes on sending them for a server that it has given up on.
		primary := g.member(m.Lease.Roster.Primary.Name)
		return m.Lease.Promised && !primary.IsUp() && primary.State != topology.Frozen
	})
}

// isLinkedToUnseenPrimary reports whether a replica's link is up to a server that does not answer the operator. The
// replica's acknowledgements may be keeping that server writable.
func isLinkedToUnseenPrimary(g Group, m topology.Member) bool {
	return m.IsUp() && m.LinkUp && !g.member(m.Follows).IsUp()
}

// bestCopy is stage 2. It returns the holder whose copy has the most writes, or false if the histories have forked, so
// that no copy can stand for all the others.
func bestCopy(g Group, holders []topology.Member) (topology.Member, bool) {
	// Offsets compare only within one timeline, so first keep the copies that are on the newest.
	newest := topology.Filter(holders, func(m topology.Member) bool {
		return !slices.ContainsFunc(holders, func(other topology.Member) bool {
			isOlder := other.Copy.Timelines.DescendsFrom(m.Copy.Timelines)
			return isOlder || !topology.CoversHistoryOf(m.Copy, other.Copy) // guard: newer-timeline-wins
		})
	})
	if len(newest) == 0 {
		return topology.Member{}, false
	}

	// MaxFunc returns the first of equals, which is the lowest ordinal.
	highest := slices.MaxFunc(newest, func(a, b topology.Member) int {
		return cmp.Or(
			cmp.Compare(a.Copy.Offset, b.Copy.Offset), // guard: highest-offset-wins
			topology.CompareBool(!a.Terminating, !b.Terminating),
			topology.CompareBool(wasInSync(g, a), wasInSync(g, b)),
			topology.CompareBool(a.Lease.Elected, b.Lease.Elected), // It has the votes that the other would need.
			topology.CompareBool(!a.ScalingIn, !b.ScalingIn),
			b.Engine.CompareFormat(a.Engine), // The older release wins, as it could not sync from the newer one.
		)
	})
	switch {
	case g.seesEveryConfirmedWrite(): // An intact copy has every confirmed write, so no estimated offset may outrank it.
		return highest, true
	case len(g.State.Quorum.Current) > 0: // Too many have crashed, so a confirmed write may be only in their files.
		byEstimate := func(a, b topology.Member) int { return cmp.Compare(a.Copy.EstimatedOffset(), b.Copy.EstimatedOffset()) }
		highest = slices.MaxFunc(append([]topology.Member{highest}, newest...), byEstimate)
		if hasIntactCopy(highest) { // guard: quorum-witness-beats-files
			return highest, true
		}
	case wasInSync(g, highest):
		return highest, true
	}

	// The offset of a copy that was loaded from disk is only a lower bound. So the server that wrote the timeline beats a
	// higher offset, unless its files are measurably older, as when its volume was restored from a snapshot.
	for _, m := range newest {
		wroteTimeline := m.Copy.Authoritative && topology.SameTimeline(m.Copy, highest.Copy)
		if wroteTimeline && !m.Copy.IsOutdatedBy(highest.Copy) { // guard: writer-beats-reloaded-offset
			return m, true
		}
	}
	return highest, true
}

// wasInSync reports whether a replica was following the primary until that failed, as far as anyone knows.
func wasInSync(g Group, m topology.Member) bool {
	if g.mayBeBehind(m) { // guard: behind-is-not-in-sync
		return false
	}
	return m.Copy.InMemorySinceSync && m.Promotable
}

// mustWaitFor is stage 3. It reports whether m cannot be asked, and may hold writes that chosen lacks and that a failover
// is not allowed to lose. old is the last primary.
func mustWaitFor(g Group, m, chosen, old topology.Member) bool {
	if !m.MayHoldUnseenCopy() {
		return false
	}
	if g.counts(m) && !g.seesEveryConfirmedWrite() { // guard: quorum-needs-witnesses
		return true
	}
	if m.Name == old.Name && wasInSync(g, chosen) {
		// This is the ordinary failover. Writes that reached no replica are the cost of asynchronous replication, so the
		// old primary is waited for only if it is known to be alive.
		return m.State == topology.Busy
	}
	if isUnreadable(m) {
		return unreadableCopyMayBeBetter(m.Copy, chosen.Copy)
	}
	if m.Name == old.Name || g.mayBeBehind(chosen) {
		return true
	}

	hasNothingMore := topology.IsRuledOut(m, chosen) || g.seesEveryConfirmedWrite()
	if wasInSync(g, chosen) && hasNothingMore && m.Name != g.State.Primary {
		return false
	}

	// From here on m is another replica. If it was in sync, it may be the only one that confirmed a write to a WAIT.
	if !g.mayBeBehind(m) { // guard: wait-for-synced-replica
		return true
	}
	// It was behind. But Sentinel does not know that, and may have promoted it.
	if m.MayBeWriting() && g.sentinelsMayPromote(old, []topology.Member{m}) {
		return true
	}
	if slices.ContainsFunc(g.Sentinels, func(s Sentinel) bool { return s.ReportedPrimary == m.Name }) {
		return true // It has, and the server has stopped since.
	}
	if chosen.Copy.Authoritative {
		return false // chosen wrote the timeline, so no replica has more of it.
	}
	mayHaveCaughtUpSince := m.MayBeWriting()            // guard: unseen-replica-may-have-rejoined
	chosenWasReloaded := !chosen.Copy.InMemorySinceSync // guard: reloaded-copy-waits-for-all
	return mayHaveCaughtUpSince || chosenWasReloaded
}

// unreadableCopyMayBeBetter compares what a volume that does not load should hold with the chosen copy.
func unreadableCopyMayBeBetter(unreadable, chosen history.Copy) bool {
	if !topology.CoversHistoryOf(chosen, unreadable) {
		return true
	}
	if !topology.SameTimeline(unreadable, chosen) {
		// The writer of a later timeline may have keys that its history file does not count yet.
		return unreadable.Authoritative && unreadable.Timelines.DescendsFrom(chosen.Timelines)
	}
	// Its offset is only a lower bound, so the server that wrote the timeline may hold more whatever that says.
	if unreadable.Authoritative { // guard: wait-for-unreadable-writer
		return true
	}
	return unreadable.Offset > chosen.Offset
}

func failoverCause(old topology.Member) topology.Cause {
	switch {
	case old.State == topology.Unreachable:
		return topology.CauseUnreachable
	case old.State == topology.Busy:
		return topology.CauseBusy
	case old.State == topology.Frozen:
		return topology.CauseFrozen
	case old.State == topology.Suspended:
		return topology.CauseLeaseLapsed
	case old.Copy.InMemorySinceSync:
		return topology.CauseDemoted
	default:
		return topology.CauseStopped
	}
}

// promoteAfterFence runs stages 5 and 6 for the chosen member. Stage 4 is in sentinel.go.
func promoteAfterFence(g Group, plan *Plan, chosen topology.Member) {
	plan.Wait = parkReplicas(g, plan, chosen)
	if plan.Wait > 0 {
		plan.Unroute = true
		plan.Successor = chosen.Name
		plan.Report(topology.FailingOver, "%s takes over once the old primary's fence has closed", chosen.Name)
		return
	}
	election := g.termOf(g.member(g.State.Primary)).UnopposedElection(chosen, g.Force)
	if election == nil && closeEarlierTerm(g, plan, chosen) { // guard: close-term-before-unelected-primary
		return
	}
	promote(g, plan, chosen, election)
}

// parkReplicas is stage 5. It returns how much longer an old primary may be taking writes, or 0 if none can be.
//
// The operator cannot stop a server that it cannot reach. But a primary refuses writes once too few replicas acknowledge
// them: that is its fence. So the replicas are parked, and the promotion waits until the old primary must have noticed.
func parkReplicas(g Group, plan *Plan, chosen topology.Member) (wait time.Duration) {
	// If chosen wrote the newest timeline, it is the old primary itself.
	oldPrimaryMayRun := g.some(topology.Member.MayBeWriting) && !chosen.Copy.Authoritative

	for _, m := range g.where(topology.Member.IsUp) {
		mayAcknowledge := isLinkedToUnseenPrimary(g, m) || oldPrimaryMayRun && m.Follows != ""
		if mayAcknowledge { // guard: park-replicas-first
			plan.Do(topology.Park, m.Name)
			wait = g.fenceDelay()
			continue
		}
		// A synced replica that is parked, and not because it is shutting down, was parked by an earlier call of this
		// function. That wait is completed even if the old primary counts as gone, because a pod that was deleted by
		// force can keep running. The replica's link was the only sign of that, and parking has closed it.
		wasSyncedReplica := m.Copy.InMemorySinceSync && !m.Copy.Authoritative
		wasParkedHere := wasSyncedReplica && m.Follows == "" && !m.Terminating
		if oldPrimaryMayRun || wasParkedHere { // guard: wait-out-the-fence
			wait = max(wait, g.fenceDelay()-m.ParkedFor)
		}
	}
	return wait
}

// promote is stage 6. election is nil if the chosen member takes part in no lease.
func promote(g Group, plan *Plan, chosen topology.Member, election *lease.Backing) {
	if chosen.Name != g.Force && parkQuorumMembers(g, plan, chosen) { // guard: quorum-parks-witnesses
		return
	}
	killFrozenPrimaries(g, plan)
	// The winner of an election is the only primary. Any other is fenced from its first moment, so that it takes no write
	// until a replica follows it.
	needsFence := !g.UserSetsFence && chosen.Fence == 0 && len(g.Members) > 1
	if needsFence && election == nil {
		plan.setFence(chosen.Name, 1)
	}
	plan.Add(topology.Action{Verb: topology.Promote, On: chosen.Name, Election: election})
	plan.Report(topology.FailingOver, "Promoting %s", chosen.Name)
	attachReplicas(g, plan, chosen)

	plan.State = g.stateForPromotion(chosen)
	if election != nil { // The winner has no fence, and so writes without the others.
		plan.State.Behind = topology.Names(g.replicasOf(chosen))
	}
	plan.Primary = chosen.Name
	plan.Unroute = false
}

// killFrozenPrimaries has each frozen primary killed. The fence is not enough: a server that runs again answers the
// writes in its sockets before it counts its replicas.
func killFrozenPrimaries(g Group, plan *Plan) {
	for _, m := range g.Members {
		if m.State == topology.Frozen && m.IsPrimary { // guard: kill-frozen-primary
			plan.Do(topology.Kill, m.Name)
		}
	}
}

// startEmpty replaces stages 2 to 4 if no member that answers has a copy. It promotes an empty member, once it is certain
// that no other has one either.
func startEmpty(g Group, plan *Plan) {
	isNewGroup := g.State.Primary == ""
	awaited := g.where(func(m topology.Member) bool {
		// Users' scripts rely on pod 0 being the first primary, so a new group waits for it unless it cannot start.
		isExpectedFirst := isNewGroup && m.Name == g.Members[0].Name && !m.Stuck
		return m.MayHoldUnseenCopy() || isExpectedFirst && !m.IsUp()
	})
	candidates := g.where(func(m topology.Member) bool { return m.IsUp() && !m.Terminating })

	switch {
	case len(awaited) > 0 && len(candidates) > 0 && !isNewGroup:
		plan.ReportAwaited(awaited, candidates[0].Name)
	case len(awaited) > 0:
		plan.ReportAwaited(awaited, "")
	case len(candidates) == 0:
		plan.ReportAwaited(g.Members, "")
	case isNewGroup:
		plan.Cause = topology.CauseNewGroup
		promoteAfterFence(g, plan, candidates[0])
	default:
		plan.Cause = topology.CauseNoCopyLeft
		promoteAfterFence(g, plan, candidates[0])
		plan.DataLost = plan.Has(topology.Promote)
	}
}
