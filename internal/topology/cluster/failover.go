package cluster

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// forceAnyPodHint ends the messages that the force-primary annotation resolves, whichever pod it names.
const forceAnyPodHint = "set the annotation redis.opstreelabs.in/force-primary to any pod's name."

// failOver gets the slots of each failed owner served again, by the best copy of them.
func failOver(s *clusterState, plan *Plan) {
	forced := s.byName[s.Force]
	for _, failed := range s.failedOwners {
		forcedIsReplica := forced != nil && forced.IsUp() && forced.Self.PrimaryID == failed.ID
		forcedIsOwner := forced != nil && forced == failed.pod
		switch {
		case forcedIsReplica:
			promote(s, plan, forced, topology.CauseForced, unopposedElection(s, forced))
		case forcedIsOwner && forced.isHeld():
			plan.Do(topology.Release, forced.Name)
		case forcedIsOwner && forced.State == topology.Unreadable:
			setAside(s, plan, forced)
		case isResuming(plan, failed):
			plan.Report(topology.FailingOver, "%s goes on without its silent replicas", failed.pod.Name)
		case mayBeRunning(s, failed):
			failOverSilentOwner(s, plan, failed)
		default:
			failOverStoppedOwner(s, plan, failed)
		}
		plan.Report(topology.FailingOver, "The slots %s have no primary", failed.Slots)
	}
}

// mayBeRunning reports whether a failed owner has not been proved to be stopped. If no pod is known to have its ID, any
// pod whose ID is unknown may be running it.
func mayBeRunning(s *clusterState, failed *failedOwner) bool {
	mayRun := func(n *node) bool { return n.MayBeWriting() || n.State == topology.Loading }
	if failed.pod != nil {
		return mayRun(failed.pod)
	}
	return s.anyNode(func(n *node) bool { return n.id == "" && mayRun(n) })
}

// bestReplicaOf returns the replica with the newest copy among those that could take over from a node, or nil.
func bestReplicaOf(s *clusterState, id string) *node {
	var best *node
	for _, n := range s.replicasOf[id] {
		if n.Terminating || n.Copy.IsEmpty() {
			continue
		}
		if best == nil || isBetterCandidate(n, best) {
			best = n
		}
	}
	return best
}

func isBetterCandidate(a, b *node) bool {
	if isNewer(a.copyAtLastWrite(), b.copyAtLastWrite()) {
		return true
	}
	if isNewer(b.copyAtLastWrite(), a.copyAtLastWrite()) {
		return false
	}
	// A replica that has not synced since it was moved to this shard still holds the data of another.
	if a.Promotable != b.Promotable {
		return a.Promotable
	}
	return a.Lease.Elected && !b.Lease.Elected // It has the votes that the other would need.
}

// failOverSilentOwner handles an owner that the operator cannot reach, and that may still be taking writes. If it runs no
// lease, whether it has failed is for the other primaries to judge. Once a majority flags it as failing, the operator starts
// the election, which only saves the time that gossip would take.
func failOverSilentOwner(s *clusterState, plan *Plan, failed *failedOwner) {
	name := "a primary"
	var state topology.State
	if failed.pod != nil {
		name = failed.pod.Name
		state = failed.pod.State
	}
	candidate := bestReplicaOf(s, failed.ID)
	seesItFailing := func(n *node) bool { return n.View[failed.ID].Failing }
	majoritySeesItFailing := s.isMajority(len(topology.Filter(s.owners, seesItFailing)))

	switch {
	case state == topology.Loading:
		plan.Report(topology.WaitingForPods, "%s is loading its data", name)
	case candidate != nil && failed.pod != nil && !candidate.Lease.StandsOutside():
		failOverByLease(s, plan, failed.pod, candidate)
	case candidate == nil || !seesItFailing(candidate):
		plan.Report(topology.PrimaryUnreachable, "The operator gets no usable answer from %s", name)
	case state == topology.Frozen:
		plan.Do(topology.Kill, name) // A later step then finds it stopped.
	case majoritySeesItFailing && candidate.Promotable:
		plan.Cause = topology.CauseUnreachable
		if !plan.Has(topology.RequestVotes, topology.Promote) { // One election at a time: see promote.
			plan.Do(topology.RequestVotes, candidate.Name)
		}
	case !s.isMajority(len(s.owners)):
		plan.Report(topology.BetterCopyMayExist, "%s does not answer and may be taking writes, and too few primaries are left to "+
			"elect %s. %s", name, candidate.Name, topology.ForceHint)
	}
}

// failOverStoppedOwner handles an owner that is proved to be stopped. It chooses between the owner's own copy, if its pod
// is back and held, and that of its best replica. The first case that applies wins.
func failOverStoppedOwner(s *clusterState, plan *Plan, failed *failedOwner) {
	owner := failed.pod
	held := owner != nil && owner.isHeld()
	candidate := bestReplicaOf(s, failed.ID)
	awaited := unavailableCopies(s, failed) // guard: cluster-wait-for-better-copy

	switch {
	// These cases need not wait for the copies that are unavailable.
	case held && isSuperseded(s, owner):
		setAside(s, plan, owner)
	case candidate != nil && canTakeOverAtOnce(candidate, owner, awaited):
		promote(s, plan, candidate, topology.CauseStopped, unopposedElection(s, candidate))
	case held && hasAllWrites(s, failed, candidate):
		plan.Do(topology.Release, owner.Name)

	case len(awaited) > 0:
		bestAvailable := ""
		if candidate != nil {
			bestAvailable = candidate.Name
		} else if held {
			bestAvailable = owner.Name
		}
		plan.ReportAwaited(awaited, bestAvailable)

	// Every copy that exists can be seen, and the newest gets the slots.
	case candidate != nil && (!held || isNewer(candidate.copyAtLastWrite(), owner.Copy)):
		promote(s, plan, candidate, topology.CauseOlderCopy, unopposedElection(s, candidate))
	case held && hasNewerCopyElsewhere(s, owner):
		setAside(s, plan, owner)
	case held:
		if owner.Copy.IsEmpty() {
			plan.DataLost = true
		}
		plan.Do(topology.Release, owner.Name)

	// Neither the owner nor a replica has a copy to offer.
	case owner != nil:
		plan.Report(topology.WaitingForPods, "Waiting for %s: %s", owner.Name, owner.Detail)
	case mayBeOnIdleVolume(s, failed):
		plan.Report(topology.BetterCopyMayExist, "The slots %s belong to a node that no pod runs, and there are volumes that no pod "+
			"mounts. Raise the number of pods to what it was. To give that data up, %s", failed.Slots, forceAnyPodHint)
	default:
		failed.abandoned = true // No copy is left. The steps in membership.go then let the others forget its ID.
	}
}

// unavailableCopies returns the absent and the terminating members that may hold a copy of a failed owner's slots.
func unavailableCopies(s *clusterState, failed *failedOwner) []topology.Member {
	var members []topology.Member
	for _, n := range s.absent {
		mayBeOwner := n == failed.pod || n.id == ""
		isReplica := n.Self.PrimaryID == failed.ID
		wasInShard := n.recordedShard != nil && n.recordedShard.Slots.Overlaps(failed.Slots)
		if mayBeOwner || isReplica || wasInShard {
			members = append(members, n.Member)
		}
	}
	for _, n := range s.replicasOf[failed.ID] {
		if n.Terminating && !n.Copy.IsEmpty() {
			member := n.Member
			member.Detail = "it is stopping"
			members = append(members, member)
		}
	}
	return members
}

// isSuperseded reports whether another primary has gone on writing to all of a held owner's slots. The held owner still
// counts as their owner, but only because of its config epoch.
func isSuperseded(s *clusterState, owner *node) bool {
	return slices.ContainsFunc(s.primaries, func(n *node) bool {
		claimsSameSlots := owner.claimsSlots() && owner.Self.Slots.Within(n.Self.Slots)
		// A primary that went on from the owner's own timeline has succeeded it, even if it has taken no write yet.
		hasSucceeded := owner.Copy.Timelines.Head().Writer == owner.Name && isNewer(n.Copy, owner.Copy)
		return claimsSameSlots && (hasSucceeded || isNewer(n.copyAtLastWrite(), owner.Copy))
	})
}

// canTakeOverAtOnce reports whether this is an ordinary failover, which loses no more than asynchronous replication may.
// owner is nil if no pod has the failed owner's ID.
func canTakeOverAtOnce(candidate, owner *node, awaited []topology.Member) bool {
	if !candidate.Promotable { // guard: cluster-reloaded-replica-waits
		return false // It has not synced since it started, and may be far behind.
	}
	mayHaveTakenOver := func(m topology.Member) bool { return m.MayBeWriting() && !topology.IsRuledOut(m, candidate.Member) }
	if slices.ContainsFunc(awaited, mayHaveTakenOver) {
		return false
	}
	if owner == nil || !owner.isHeld() {
		return true
	}
	return !isNewer(owner.Copy, candidate.Copy) || hasCaughtUp(candidate.Copy, owner.Copy)
}

func hasCaughtUp(replica, primary history.Copy) bool {
	return topology.SameTimeline(replica, primary) && replica.Offset >= primary.Offset
}

// hasAllWrites reports whether a held owner can start again without waiting for the replicas that are absent: its volume
// has all that it wrote, and none of them has replaced it. candidate may be nil.
func hasAllWrites(s *clusterState, failed *failedOwner, candidate *node) bool {
	ownCopy := failed.pod.Copy
	wasRolledBack := candidate != nil && ownCopy.IsOutdatedBy(candidate.copyAtLastWrite())
	return ownCopy.Authoritative && !wasRolledBack && majorityAgreesOnOwner(s, failed) // guard: cluster-stale-primary-stays-held
}

// majorityAgreesOnOwner reports whether most primaries still list the failed owner for its slots. An election needs a
// majority too, so no absent replica can have won one.
func majorityAgreesOnOwner(s *clusterState, failed *failedOwner) bool {
	agreeing := topology.Filter(s.owners, func(n *node) bool { return failed.Slots.Within(n.View[failed.ID].Slots) })
	return s.isMajority(len(agreeing))
}

// hasNewerCopyElsewhere reports whether a held owner has lost writes that survive on a node which cannot be promoted:
// an earlier primary that is held too, or a replica that has lost its nodes.conf. That node gets the slots once the
// owner has been set aside and forgotten.
func hasNewerCopyElsewhere(s *clusterState, owner *node) bool {
	return s.anyNode(func(n *node) bool {
		if !n.Self.Slots.Overlaps(owner.Self.Slots) {
			return false
		}
		if n.isHeld() {
			return isNewer(n.copyAtLastWrite(), owner.Copy)
		}
		return n.isIsolated() && !n.joined && isNewer(n.copyAtStartup(), owner.Copy)
	})
}

// mayBeOnIdleVolume reports whether a failed owner that no pod runs may be on a volume that no pod mounts, and the user
// has not given that volume up. If the stored shards list its ID, its pod is known, and has come back without it.
func mayBeOnIdleVolume(s *clusterState, failed *failedOwner) bool {
	isRecorded := slices.ContainsFunc(s.Shards, func(recorded Shard) bool { return recorded.lists(failed.ID) })
	return s.IdleVolumes && s.Force == "" && !isRecorded
}

// promote makes a replica the primary of its shard: by election if enough primaries are left to vote, and otherwise
// without. A plan holds only one promotion, because a primary has one vote in each epoch.
//
// election is nil if the replica takes part in no lease.
func promote(s *clusterState, plan *Plan, replica *node, cause topology.Cause, election *lease.Backing) {
	plan.Cause = cause
	if plan.Has(topology.RequestVotes, topology.Promote, topology.TakeOver) {
		return
	}
	verb := topology.TakeOver
	if s.isMajority(len(s.owners)) {
		verb = topology.Promote
	}
	plan.Add(topology.Action{Verb: verb, On: replica.Name, Election: election})
	if election != nil { // guard: cluster-replaced-primary-is-behind
		plan.markBehind(replica.Lease.Roster.Primary.Name)
	}
}
