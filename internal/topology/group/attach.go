package group

import "github.com/redis-operator/redis-operator/internal/topology"

// attachReplicas points every member at the primary, except those whose own copies must be kept. Those are parked.
func attachReplicas(g Group, plan *Plan, primary topology.Member) {
	for _, m := range g.Members {
		if !needsAttaching(m, primary) {
			continue
		}
		switch {
		case !m.Engine.CanRead(primary.Engine):
			plan.ReportIncompatible(m, primary)
			plan.keepParked(m)
		case g.missedRestore(m, primary):
			plan.attach(m, primary)
		case !topology.MayOverwrite(m, primary, g.Force): // guard: keep-diverged-copy
			plan.Report(topology.DataDiverged, "%s holds data that is not part of the history of the primary %s, so it stays detached. %s",
				m.Name, primary.Name, topology.ForceHint)
			plan.keepParked(m)
		default:
			plan.attach(m, primary)
		}
	}
}

// missedRestore reports whether a member has the data from before a restore, as on a volume that a scale-in had left.
func (g Group) missedRestore(m, primary topology.Member) bool {
	hasReplacedData := g.ReplacedDataset != "" && m.Copy.Dataset() == g.ReplacedDataset
	return hasReplacedData && m.CanSetAside && primary.Copy.Dataset() != g.ReplacedDataset
}

func needsAttaching(m, primary topology.Member) bool {
	isTerminatingReplica := m.Terminating && !m.IsPrimary
	if m.Name == primary.Name || isTerminatingReplica {
		return false
	}
	if m.IsUp() {
		// A replica that is linked is left alone even if its release is older, since it evidently reads the stream.
		return !m.IsLinkedTo(primary)
	}
	return isUnreadable(m)
}

func (p *Plan) keepParked(m topology.Member) {
	isParked := !m.IsPrimary && m.Follows == ""
	if m.IsUp() && !isParked {
		p.Do(topology.Park, m.Name)
	}
}

// attach takes a member one action closer to syncing from the primary, which makes it give up its own copy. If that copy
// may hold writes which the primary lacks, it is set aside first, and a later step attaches the empty server.
func (p *Plan) attach(m, primary topology.Member) {
	lostBytes := m.Copy.BytesBeyond(primary.Copy)
	if isCoveredRebootedCopy(m, primary) {
		lostBytes = 0
	}
	mayGetMoreWrites := m.IsPrimary || m.LinkUp

	switch {
	case isUnreadable(m):
		p.setAside(m.Name, lostBytes)
	case m.CanSetAside && mayGetMoreWrites:
		p.Do(topology.Park, m.Name) // Only then can lostBytes be relied on.
	case m.CanSetAside && lostBytes > 0: // guard: set-aside-before-overwrite
		p.setAside(m.Name, lostBytes)
	case m.Follows != primary.Name:
		p.Do(topology.Follow, m.Name)
	}
}
