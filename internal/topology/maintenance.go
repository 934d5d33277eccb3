package topology

import (
	"cmp"
	"slices"
)

// Maintenance plans the work on one primary and its replicas that no failure calls for: a group, or a shard of a Cluster.
type Maintenance struct {
	// Members are in order of ordinal, and include Primary.
	Members []Member
	Primary Member
	// Force and Switchover are the user's requests, as they were observed.
	Force      string
	Switchover string
}

// Plan adds the next piece of work to a step whose Switchover starts out as the user's request. In order of priority,
// that is a switchover, a handover from a failing disk, a scale-in or a rollout.
func (w Maintenance) Plan(step *Step) {
	if w.Switchover == w.Primary.Name {
		step.Switchover = ""
	}
	if !w.Primary.Terminating { // Otherwise its agent is already looking for a successor.
		w.planMostUrgent(step)
	}
	if step.Switchover != "" { // A request that has to wait holds up no other work.
		step.Report(HandingOver, "Waiting for %s to be in sync and promotable, for the switchover", step.Switchover)
	}
}

func (w Maintenance) planMostUrgent(step *Step) {
	successors := w.successors()
	requested := Filter(successors, func(m Member) bool { return m.Name == step.Switchover })
	// The role only moves to a working disk, so it cannot go back and forth between two failing ones.
	withWorkingDisk := Filter(successors, func(m Member) bool { return !m.DiskFailing })
	scalingIn := Filter(w.Members, func(m Member) bool { return m.ScalingIn })

	switch {
	case step.Switchover == AnyMember && len(successors) > 0:
		// The target is written into the request first, so that even a restarted operator can tell when it is done.
		step.Switchover = successors[0].Name
		step.Report(HandingOver, "Switching over to %s", step.Switchover)
	case len(requested) > 0:
		w.handOver(step, requested)
	case w.Primary.DiskStopsWrites && len(withWorkingDisk) > 0:
		w.handOver(step, withWorkingDisk)
	case w.Primary.ScalingIn:
		w.handOver(step, successors)
		step.RestartBroken(w.Members) // The only possible successor may be waiting for a reverted spec.
	case len(scalingIn) > 0:
		step.Report(ScalingIn, "Removing %s", JoinNames(scalingIn))
	default:
		w.rollOut(step, successors)
	}
}

// successors lists the replicas that could take over, best first: those with a working disk, then those that need no
// restart, then the oldest release, since newer servers can sync from an older one but not the reverse.
func (w Maintenance) successors() []Member {
	successors := Filter(w.Members, func(m Member) bool {
		isHealthyReplica := m.Name != w.Primary.Name && m.IsHealthy(w.Primary)
		return isHealthyReplica && m.Promotable && !m.ScalingIn
	})
	slices.SortStableFunc(successors, func(a, b Member) int {
		return cmp.Or(
			CompareBool(a.DiskFailing, b.DiskFailing),
			CompareBool(a.Outdated, b.Outdated),
			a.Engine.CompareFormat(b.Engine),
		)
	})
	return successors
}

// handOver starts a handover to one of the targets, in a step that does nothing else before it.
func (w Maintenance) handOver(step *Step, targets []Member) {
	primary := w.Primary
	step.Cause = HandoverCause(primary, w.Switchover)
	if primary.HandoverError != "" {
		step.Report(HandoverFailed, "%s stays primary, and will try again: %s", primary.Name, primary.HandoverError)
		return
	}
	if len(targets) == 0 {
		step.Report(HandingOver, "Waiting for a replica that is in sync and promotable, to take over from %s", primary.Name)
		return
	}
	if len(step.Actions) == 0 {
		step.Add(Action{Verb: HandOver, On: primary.Name, Targets: Names(targets)})
	}
	step.Report(HandingOver, "%s is handing over", primary.Name)
}

// rollOut restarts the outdated replicas one by one. An outdated primary then hands over, and restarts as a replica.
func (w Maintenance) rollOut(step *Step, successors []Member) {
	next, found := NextRestart(w.Members, w.servesForRollout, w.Primary.Name)
	if !found {
		w.replaceVolumes(step, successors)
		return // If a member holds up the rollout, the caller reports it with a reason of its own.
	}
	isPrimary := next.Name == w.Primary.Name
	holdsDivergedData := !isPrimary && next.IsUp() && !MayOverwrite(next, w.Primary, w.Force)
	if holdsDivergedData {
		return // A restart could lose data that a person has yet to decide on.
	}

	switch {
	case isPrimary && len(w.Members) > 1:
		w.handOver(step, successors)
	case isPrimary && !w.Primary.Durable: // guard: rollout-keeps-only-copy
		restartIfEmpty(step, w.Primary)
	default:
		step.Do(Restart, next.Name)
		step.Report(RollingOut, "Restarting %s", next.Name)
	}
}

// servesForRollout is IsHealthy, except that it overlooks a broken sidecar or probe in an outdated pod. The server's copy
// is good all the same, and only the rollout can repair the pod.
func (w Maintenance) servesForRollout(m Member) bool {
	if m.Outdated && (m.Stuck || m.Unready) {
		m.Available = true
	}
	return m.IsHealthy(w.Primary)
}

// restartIfEmpty restarts a single server that has no volume, unless that would lose its keys.
func restartIfEmpty(step *Step, server Member) {
	if server.Copy.Keys > 0 {
		step.Report(RestartWouldLoseData, "%s needs a restart for the new spec, and holds the only copy of the data "+
			"with no volume. Delete the pod to restart it empty, or revert the change.", server.Name)
		return
	}
	step.Add(Action{Verb: Restart, On: server.Name, OnlyIfEmpty: true})
	step.Report(RollingOut, "Restarting %s", server.Name)
}
