package topology

import "slices"

// replaceVolumes gives the members their new volumes one by one, the primary last and as a replica. A volume goes only
// while every other member is in sync, and every new volume holds the data.
func (w Maintenance) replaceVolumes(step *Step, successors []Member) {
	outdated := Filter(w.Members, func(m Member) bool { return m.VolumeOutdated })
	if len(outdated) == 0 || len(w.Members) == 1 {
		return
	}
	replicas := Filter(outdated, func(m Member) bool { return m.Name != w.Primary.Name })
	next := w.Primary.Name
	if len(replicas) > 0 {
		next = replicas[len(replicas)-1].Name
	}
	if broken := Filter(replicas, w.mayLackWorkingVolume); len(broken) > 0 {
		next = broken[0].Name
	}
	holdsItUp := func(m Member) bool {
		isRepairedByIt := m.Name == next && w.mayLackWorkingVolume(m)
		return !m.IsHealthy(w.Primary) && !isRepairedByIt
	}
	// An outdated volume may be full, which is the reason to replace it. Only the volumes that have been replaced must
	// work.
	unsaved := Filter(w.Members, func(m Member) bool { return !m.VolumeOutdated && (m.Rewriting || m.DiskFailing) })
	switch {
	case slices.ContainsFunc(w.Members, holdsItUp):
		// The caller reports that with a reason of its own.
	case len(unsaved) > 0:
		step.Report(RollingOut, "Waiting for %s to have the data on disk, before the next volume is replaced", JoinNames(unsaved))
	case next == w.Primary.Name:
		w.handOver(step, successors)
	default:
		step.Do(ReplaceVolume, next)
		step.Report(RollingOut, "Replacing the volume of %s", next)
	}
}

// mayLackWorkingVolume reports whether a replica's volume may be what keeps it out of sync, as one that is too small or
// does not mount would.
func (w Maintenance) mayLackWorkingVolume(m Member) bool {
	doesNotStart := m.State == Gone && (m.Stuck || m.Unready)
	isStayingReplica := m.Name != w.Primary.Name && !m.Terminating
	volumeIsSuspect := m.DiskFailing || doesNotStart
	return isStayingReplica && volumeIsSuspect && MayOverwrite(m, w.Primary, "")
}

// ReplaceUnusedVolumes gives the current spec to the members whose volumes were never made, as under a storage class that
// does not exist.
func (s *Step) ReplaceUnusedVolumes(members []Member) {
	for _, m := range members {
		if m.VolumeOutdated && m.HoldsNothing() && !m.Terminating {
			s.Do(ReplaceVolume, m.Name)
		}
	}
}
