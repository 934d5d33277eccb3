package cluster

import (
	"cmp"
	"slices"

	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// termOf returns the lease of a primary. Its witness can be any node of another shard.
func termOf(s *clusterState, primary *node) topology.Term {
	term := topology.Term{Primary: primary.Member, Outsiders: s.members, HasFallback: true}
	for _, n := range primary.shard.members {
		term.Members = append(term.Members, n.Member)
	}
	return term
}

func unopposedElection(s *clusterState, replica *node) *lease.Backing {
	return termOf(s, cmp.Or(replica.shard.primary, replica)).UnopposedElection(replica.Member, s.Force)
}

// stillBehind returns those of the stored pods that have not become a primary or a successor since.
func stillBehind(s *clusterState) []string {
	return topology.Filter(s.Behind, func(name string) bool {
		n := s.byName[name]
		if n == nil || n.ClaimsPrimary() {
			return false
		}
		// Only the primary can say so. A replica that was dismissed while it was cut off still takes itself for a successor.
		primary := n.shard.primary
		isSuccessor := n.shard.isServing() && primary.Lease.Holding && primary.Lease.Roster.IsSuccessor(name)
		isInSyncWithoutLease := n.shard.isReplicating(n) && n.Lease.StandsOutside()
		return !isSuccessor && !isInSyncWithoutLease
	})
}

func (p *Plan) markBehind(name string) {
	if !slices.Contains(p.Behind, name) {
		p.Behind = append(p.Behind, name)
	}
}

// dismissSilentReplicas lets each primary's lease go on without the replicas that it does not hear from.
func dismissSilentReplicas(s *clusterState, plan *Plan) {
	for _, n := range s.nodes {
		if len(n.Lease.Silent) == 0 || n.State == topology.Frozen {
			continue
		}
		term := termOf(s, n)
		if mayHaveBeenReplaced(s, n, term.Dismissable()) { // guard: cluster-replaced-primary-stays-suspended
			continue
		}
		for _, m := range term.PlanDismissal(&plan.Step) {
			plan.markBehind(m.Name)
		}
	}
}

// mayHaveBeenReplaced reports whether one of a suspended primary's silent replicas has been promoted, or may have been.
func mayHaveBeenReplaced(s *clusterState, primary *node, silent []topology.Member) bool {
	if primary.IsUp() {
		return false
	}
	electionWasPlanned := slices.Contains(s.Behind, primary.Name)
	mayHaveBeenPromoted := func(m topology.Member) bool {
		hasNewerTimeline := m.Copy.Timelines.DescendsFrom(primary.Copy.Timelines)
		mayHaveWonUnseen := electionWasPlanned && m.MayHoldUnseenCopy()
		return hasNewerTimeline || mayHaveWonUnseen
	}
	return hasLostSlots(s, primary) || slices.ContainsFunc(silent, mayHaveBeenPromoted)
}

// isResuming reports whether the plan gets a suspended owner going again, which unlike a failover loses nothing.
func isResuming(plan *Plan, failed *failedOwner) bool {
	return failed.pod != nil && slices.ContainsFunc(plan.Actions, func(a topology.Action) bool {
		return a.Verb == topology.Dismiss && a.On == failed.pod.Name
	})
}

// failOverByLease replaces an owner that may still be running, once its lease has lapsed. That takes no majority of the
// Cluster's primaries: when the candidate has won the lease, the owner is suspended wherever it runs.
func failOverByLease(s *clusterState, plan *Plan, owner, candidate *node) {
	isSuccessor := candidate.Promotable && candidate.Lease.Successor
	isAlive := candidate.Lease.Promised || owner.State == topology.Busy
	switch {
	case owner.State == topology.Frozen || termOf(s, owner).IsDeadlocked():
		plan.Do(topology.Kill, owner.Name) // A later step then finds it stopped.
	case isAlive:
		plan.Report(topology.PrimaryUnreachable, "The operator gets no usable answer from %s: %s", owner.Name, owner.Detail)
	case !isSuccessor:
		plan.ReportAwaited([]topology.Member{owner.Member}, candidate.Name)
	default:
		election, awaited := termOf(s, owner).Election(candidate.Member)
		if election == nil {
			plan.ReportAwaited(awaited, candidate.Name)
			return
		}
		cause := topology.CauseUnreachable
		if owner.State == topology.Suspended {
			cause = topology.CauseLeaseLapsed
		}
		promote(s, plan, candidate, cause, election)
	}
}

// chooseWitnesses gives each shard of two or four pods a voter from another shard.
func chooseWitnesses(s *clusterState, plan *Plan) {
	for _, n := range s.primaries {
		termOf(s, n).PlanWitness(&plan.Step)
	}
}
