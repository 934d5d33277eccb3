package group

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/topology"
)

func (g Group) termOf(primary topology.Member) topology.Term {
	return topology.Term{Primary: primary, Members: g.Members, Outsiders: g.Witnesses, HasFallback: len(g.Sentinels) > 0}
}

// isLeased reports whether the lease alone keeps the group to one writer, so that the primary needs no fence.
func (g Group) isLeased(primary topology.Member) bool {
	return primary.Lease.Holding && !g.some(standsOutsideLease)
}

// standsOutsideLease reports whether a member could be promoted without an election: it is adopted, has the agent of an
// earlier release, or gets no beats.
func standsOutsideLease(m topology.Member) bool {
	return m.Agentless || m.IsUp() && m.Lease.StandsOutside()
}

// hasRivalOfEarlierTerm reports whether Sentinel could promote a replica that has not heard of this primary yet. Only an
// election rules that out, and a primary that was handed the role or has restarted has won none.
func (g Group) hasRivalOfEarlierTerm(primary topology.Member) bool {
	if len(g.Sentinels) == 0 || primary.Lease.Roster.Elected {
		return false
	}
	return g.some(func(m topology.Member) bool {
		mayWin := m.Lease.Successor || m.Lease.Elected
		return mayWin && m.Lease.Roster.Term != primary.Lease.Roster.Term
	})
}

// closeEarlierTerm reports whether a member that wins no election, such as an old primary that has restarted, must wait for
// its promotion. The last term's successors could still elect one of themselves, and with Sentinels that one takes over.
func closeEarlierTerm(g Group, plan *Plan, chosen topology.Member) (mustWait bool) {
	rivals := g.where(func(m topology.Member) bool { return m.Lease.Successor || m.HasStaleRoster || m.Lease.Elected })
	if len(g.Sentinels) == 0 || len(rivals) == 0 {
		return false
	}
	for _, m := range rivals {
		plan.Do(topology.CloseTerm, m.Name)
	}
	plan.Report(topology.FailingOver, "%s takes over once %s can no longer be elected", chosen.Name, topology.JoinNames(rivals))
	return true
}

// dismissSilentReplicas lets the primary's lease go on without the replicas that it does not hear from.
func dismissSilentReplicas(g Group, plan *Plan, primary topology.Member) {
	silent := topology.Names(g.termOf(primary).PlanDismissal(&plan.Step))
	plan.State.Behind = topology.Names(g.where(func(m topology.Member) bool {
		isDismissed := slices.Contains(silent, m.Name) // guard: dismissed-is-behind
		return isDismissed || slices.Contains(plan.State.Behind, m.Name)
	}))
}

// resumeSuspendedPrimary gets a primary whose lease has lapsed going again, which unlike a failover loses nothing. It
// reports whether it has planned the step, so that no election follows.
func resumeSuspendedPrimary(g Group, plan *Plan) bool {
	suspended := g.where(isSuspended)
	if len(suspended) == 0 {
		return false
	}
	primary := suspended[0]
	hasNewerCopy := func(m topology.Member) bool { return m.Copy.Timelines.DescendsFrom(primary.Copy.Timelines) }
	isOverruled := g.Force != "" && g.Force != primary.Name
	if g.some(hasNewerCopy) || isOverruled {
		plan.Do(topology.Kill, primary.Name) // It comes back parked, and is ranked with the others.
		plan.Report(topology.FailingOver, "Ending %s, which has been replaced", primary.Name)
		return true
	}
	// With no stored state, the operator cannot know whether it has broken a tie for a member that is out of sight.
	mayHaveForgotten := g.State.Primary == "" && slices.ContainsFunc(g.replicasOf(primary), topology.Member.MayHoldUnseenCopy)
	mayResume := suspectedSuccessor(g, primary) == "" && !mayHaveForgotten // guard: replaced-primary-stays-suspended
	switch term := g.termOf(primary); {
	case mayResume && len(term.Dismissable()) > 0:
		plan.State = g.stateWithPrimary(primary)
		dismissSilentReplicas(g, plan, primary)
		plan.Report(topology.PrimaryUnreachable, "%s has lost its lease, and goes on without its silent replicas", primary.Name)
	case term.IsDeadlocked():
		plan.Do(topology.Kill, primary.Name)
		plan.Report(topology.FailingOver, "Ending %s, which cannot get its lease back", primary.Name)
	default:
		return false
	}
	return true
}

func isSuspended(m topology.Member) bool { return m.State == topology.Suspended }

// killSuspendedPrimaries ends the suspended primaries, which another primary has replaced. Their agents do the same if
// they hear of the new one.
func killSuspendedPrimaries(g Group, plan *Plan) {
	for _, m := range g.where(isSuspended) {
		plan.Do(topology.Kill, m.Name)
	}
}

// promoteByLease runs stages 5 and 6 of elect for a successor. Once that has won the election, the old primary is
// suspended wherever it runs, so there is nothing to wait for.
func promoteByLease(g Group, plan *Plan, chosen topology.Member) {
	old := g.member(chosen.Lease.Roster.Primary.Name)
	isKilledFirst := old.State == topology.Frozen && old.IsPrimary
	if !old.MayBeWriting() || isKilledFirst { // guard: running-primary-needs-election
		promote(g, plan, chosen, g.termOf(old).UnopposedElection(chosen, ""))
		return
	}
	election, awaited := g.termOf(old).Election(chosen)
	if election == nil {
		plan.ReportAwaited(awaited, chosen.Name)
		return
	}
	promote(g, plan, chosen, election)
}
