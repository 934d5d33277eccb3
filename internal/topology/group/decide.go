package group

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/topology"
)

// Decide returns the next step for a group.
func Decide(g Group) Plan {
	decide := decideWithoutImport
	if g.Import.Wanted || g.Import.Begun {
		decide = decideImport
	}
	plan := decide(g)
	if plan.Importing && g.Import.Standby {
		plan.DemotionToken = demotionToken(g, g.member(plan.Primary))
	}
	planQuorum(g, &plan)
	return plan
}

// decideWithoutImport works out which member, if any, is the rightful primary, and plans accordingly.
func decideWithoutImport(g Group) Plan {
	plan := Plan{State: g.State, Step: topology.Step{Force: g.Force, Switchover: g.Switchover}}
	claimants := g.where(topology.Member.ClaimsPrimary)
	candidates := primaryCandidates(g, claimants)
	primary, found := pickPrimary(g, candidates)

	switch {
	case g.some(isHandingOver): // guard: no-promotion-during-handover
		followHandover(g, &plan, primary)
	case found:
		usePrimary(g, &plan, primary)
	case len(candidates) > 1:
		plan.Report(topology.DataDiverged, "%s are each primary of a different history. %s", topology.JoinNames(candidates), topology.ForceHint)
	case len(claimants) > 0:
		// Every claimant is superseded. Once they are parked, the next step holds an election.
		plan.Unroute = true
		for _, m := range claimants {
			plan.Do(topology.Park, m.Name)
		}
		plan.Report(topology.FailingOver, "Demoting %s: another pod holds a newer copy", topology.JoinNames(claimants))
	default:
		if isResuming := resumeSuspendedPrimary(g, &plan); !isResuming {
			elect(g, &plan)
		}
		maintainWithoutPrimary(g, &plan)
	}
	plan.ReplaceUnusedVolumes(g.Members)
	return plan
}

// primaryCandidates returns those of the members that say they are primary which may remain so.
func primaryCandidates(g Group, claimants []topology.Member) []topology.Member {
	forced := g.member(g.Force)
	if forced.IsUp() || isUnreadable(forced) {
		return topology.Filter(claimants, func(m topology.Member) bool { return m.Name == forced.Name })
	}
	return topology.Filter(claimants, func(m topology.Member) bool {
		return !isSuperseded(g, m) // guard: better-copy-demotes-primary
	})
}

// isSuperseded reports whether a primary must give way to a copy that another member holds.
func isSuperseded(g Group, primary topology.Member) bool {
	takesWrites := isPastFence(primary)
	isServing := g.State.Primary == primary.Name && takesWrites && !g.anySentinelRejects(primary)

	return g.some(func(other topology.Member) bool {
		if !other.IsUp() || other.Name == primary.Name || other.IsLinkedTo(primary) {
			return false
		}
		if !other.Copy.Timelines.DescendsFrom(primary.Copy.Timelines) {
			// An empty primary must not overwrite keys that its history does not account for.
			return primary.Copy.Keys == 0 && !topology.CoversHistoryOf(primary.Copy, other.Copy)
		}
		// The other member was promoted after this primary. That wins, except where this primary has the newer writes: a
		// person promoted a replica while clients stayed here, or both kept writing before they were adopted.
		promotedByHand := isServing && other.Copy.InMemorySinceSync
		return !promotedByHand && !wroteAfterFailover(g, primary, other)
	})
}

// pickPrimary returns the one rightful primary among the candidates. It returns false if there is none, or if only a
// person can choose.
func pickPrimary(g Group, candidates []topology.Member) (topology.Member, bool) {
	if len(candidates) == 0 {
		return topology.Member{}, false
	}
	if len(candidates) == 1 {
		return candidates[0], true
	}
	if i := slices.IndexFunc(candidates, g.mostSentinelsName); i >= 0 {
		return candidates[i], true
	}
	if i := slices.IndexFunc(candidates, func(m topology.Member) bool { return m.Name == g.State.Primary }); i >= 0 {
		return candidates[i], true
	}
	if !slices.ContainsFunc(candidates, hasKeys) {
		return candidates[0], true
	}
	return topology.Member{}, false
}

func hasKeys(m topology.Member) bool { return m.Copy.Keys > 0 }

// usePrimary builds the group around the primary, unless a member that does not answer may be the real one.
func usePrimary(g Group, plan *Plan, primary topology.Member) {
	successor := suspectedSuccessor(g, primary)
	if successor != "" { // guard: distrust-replaced-primary
		plan.Unroute = true
		plan.ReportAwaited(g.where(isUnreadable), "")
		plan.Report(topology.BetterCopyMayExist, "%s is a primary, but %s replaced it and does not answer. %s",
			primary.Name, successor, topology.ForceHint)
		return
	}
	rivals := possibleRivals(g, primary)
	if len(rivals) > 0 {
		plan.Report(topology.BetterCopyMayExist, "%s is a primary with no replica, and %s may be another. %s",
			primary.Name, topology.JoinNames(rivals), topology.ForceHint)
		return
	}
	maintain(g, plan, primary)
}

// suspectedSuccessor names the member that seems to have replaced this primary and cannot be asked, or returns "".
func suspectedSuccessor(g Group, primary topology.Member) string {
	if primary.Name == g.Force {
		return ""
	}
	// The stored state says that a failover ended this primary's timeline. The newer one may be on any absent member.
	if wasReplaced(g, primary) && slices.ContainsFunc(g.replicasOf(primary), topology.Member.MayHoldUnseenCopy) {
		return g.State.Primary
	}

	// Sentinel may have failed over without the operator. That is suspected only if no replica is left with this primary.
	if len(primary.Acking) > 0 {
		return ""
	}
	for _, s := range g.Sentinels {
		named := g.member(s.ReportedPrimary)
		// The Sentinel may just not have heard yet that this primary took over from the one that it names.
		namesPredecessor := named.Name == primary.Copy.Timelines.Predecessor()
		hasTakenOver := primary.Lease.Roster.Elected || g.State.Primary == named.Name || s.DownFor > 0
		isOutOfDate := namesPredecessor && hasTakenOver
		if named.Name != primary.Name && named.MayBeWriting() && !isOutOfDate {
			return named.Name
		}
	}
	return ""
}

// wasReplaced reports whether the stored state has a failover that ended this primary's timeline. It is stored before the
// promotion, so it does not count if the chosen replica is seen to be on that timeline still.
func wasReplaced(g Group, primary topology.Member) bool {
	isRetired := slices.Contains(g.State.Retired, primary.Copy.Timelines.Head().ID) && g.State.Primary != primary.Name
	chosen := g.member(g.State.Primary)
	isStillReplica := chosen.IsUp() && chosen.Copy.InMemorySinceSync && topology.SameTimeline(chosen.Copy, primary.Copy)
	lostElection := isStillReplica && chosen.Lease.Successor && !chosen.Lease.Elected
	return isRetired && !lostElection
}

// isPastFence reports whether a primary has the replicas that it needs in order to take writes.
func isPastFence(primary topology.Member) bool { return len(primary.Acking) >= primary.Fence }

func isHandingOver(m topology.Member) bool { return m.HandingOver }

// followHandover changes no role, because the agent that is handing over does so until it is done. Once the new primary
// takes writes, it sends the clients and the Sentinels there. primary is the zero Member if there is none right now.
func followHandover(g Group, plan *Plan, primary topology.Member) {
	old := g.where(isHandingOver)[0]
	plan.Cause = topology.HandoverCause(old, g.Switchover)
	plan.Report(topology.HandingOver, "%s is handing over", old.Name)

	hasNewPrimary := primary.IsUp() && primary.Name != old.Name
	if hasNewPrimary && isPastFence(primary) && suspectedSuccessor(g, primary) == "" {
		plan.Primary = primary.Name
		plan.State = g.stateWithPrimary(primary)
		pointSentinelsAt(g, plan, primary)
	}
}

// maintainWithoutPrimary does the planned work that touches no running server, so that fixing a spec can revive a group
// that is down.
func maintainWithoutPrimary(g Group, plan *Plan) {
	wouldRemoveData := g.some(func(m topology.Member) bool { return m.ScalingIn && !m.HoldsNothing() }) // guard: scale-in-keeps-copy
	plan.MayShrink = !wouldRemoveData
	plan.RestartBroken(g.Members)
}
