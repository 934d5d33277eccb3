package group

import (
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/topology"
)

// sentinelFailoverTimeout is how long Sentinels may hold a primary to be down before the operator fails over for them.
const sentinelFailoverTimeout = 10 * time.Second

// Sentinel is one Sentinel's view of the group.
type Sentinel struct {
	Name    string
	Answers bool
	// Paused means that the user has told the operator to leave it alone.
	Paused bool
	// ReportedPrimary is the member that it gives to clients, or topology.UnknownAddress. It is empty if the Sentinel
	// does not monitor the group.
	ReportedPrimary string
	// WrongForm means that it gives an IP where a host name is wanted, or the reverse.
	WrongForm bool
	// DownFor is how long it has held that primary to be down.
	DownFor     time.Duration
	FailingOver bool
	// Switched means that its failover has made ReportedPrimary the primary, and is only moving the replicas. DownFor is
	// then still about the old primary.
	Switched bool
	// DownAfter is its down-after-milliseconds.
	DownAfter time.Duration
	// Misconfigured means that its quorum or timings differ from the spec.
	Misconfigured bool
	// KnowsAll means that it has found every replica and every other Sentinel.
	KnowsAll bool
	// HasStalePeers means that it lists a dead replica or Sentinel whose address is no pod's.
	HasStalePeers bool
}

// mostSentinels reports whether a majority passes the test. It is false for a group without Sentinels.
func (g Group) mostSentinels(test func(Sentinel) bool) bool {
	return 2*len(topology.Filter(g.Sentinels, test)) > len(g.Sentinels)
}

func (g Group) mostSentinelsName(m topology.Member) bool {
	return g.mostSentinels(func(s Sentinel) bool { return s.ReportedPrimary == m.Name })
}

// anySentinelRejects reports whether a Sentinel has replaced this primary, or is in a failover.
func (g Group) anySentinelRejects(primary topology.Member) bool {
	return slices.ContainsFunc(g.Sentinels, func(s Sentinel) bool {
		namesAnother := s.ReportedPrimary != "" && s.ReportedPrimary != primary.Name
		return namesAnother || s.FailingOver
	})
}

func (g Group) anySentinelFailsOverFrom(primary topology.Member) bool {
	return slices.ContainsFunc(g.Sentinels, func(s Sentinel) bool {
		return s.FailingOver && s.ReportedPrimary == primary.Name && !s.Switched
	})
}

// sentinelsWillFailOver reports whether the operator should leave a failover to Sentinel.
//
// It should not if the primary is proved gone or parked before any Sentinel has noticed. Sentinel would first wait out
// down-after-milliseconds, or half a minute for a parked server, and the operator can promote at once.
func (g Group) sentinelsWillFailOver() bool {
	haveTimeLeft := g.mostSentinels(func(s Sentinel) bool { return s.ReportedPrimary != "" && s.DownFor < sentinelFailoverTimeout })
	haveCandidate := g.some(func(m topology.Member) bool { return m.IsUp() && isOpenToSentinel(m) && m.Follows != "" })
	if !haveTimeLeft || !haveCandidate {
		return false
	}
	return slices.ContainsFunc(g.Sentinels, func(s Sentinel) bool {
		hasNoticed := s.FailingOver || s.DownFor > 0
		return hasNoticed || g.member(s.ReportedPrimary).MayBeWriting()
	})
}

// sentinelsMayPromote reports whether Sentinel could promote one of these replicas, or already has. Unlike the operator,
// it does not know which are behind. It cannot while a majority of the Sentinels sees the primary as up.
func (g Group) sentinelsMayPromote(primary topology.Member, replicas []topology.Member) bool {
	isEligible := func(m topology.Member) bool {
		isHeldByLease := primary.ClaimsPrimary() && slices.Contains(primary.Lease.Bound, m.Name)
		mayBeOpen := m.MayBeWriting() || isOpenToSentinel(m)
		return !m.Terminating && !isHeldByLease && mayBeOpen
	}
	if len(g.Sentinels) == 0 || !slices.ContainsFunc(replicas, isEligible) {
		return false
	}
	seesPrimaryUp := func(s Sentinel) bool { return s.ReportedPrimary == primary.Name && (s.DownFor == 0 || s.Switched) }
	return !g.mostSentinels(seesPrimaryUp)
}

// isOpenToSentinel reports whether a replica's agent lets Sentinel promote it.
func isOpenToSentinel(m topology.Member) bool {
	return m.Promotable && (m.Lease.Elected || !m.Lease.IsLeasedReplica())
}

// pointSentinelsAt makes every Sentinel name the primary, and have the settings of the spec.
func pointSentinelsAt(g Group, plan *Plan, primary topology.Member) {
	for _, s := range g.Sentinels {
		if !s.Answers || s.Paused {
			continue
		}
		switch {
		case s.ReportedPrimary == "":
			plan.Do(topology.Monitor, s.Name)
		case s.ReportedPrimary != primary.Name || s.WrongForm:
			plan.Do(topology.SendHello, s.Name)
		case s.Misconfigured:
			plan.Do(topology.Configure, s.Name)
		}
	}
}

// forgetStalePeers resets a Sentinel that lists dead peers. It then knows no peer for a moment, so this is done to one
// Sentinel at a time, and only while nothing else is wrong.
func forgetStalePeers(g Group, plan *Plan) {
	groupIsIdle := plan.Reason == "" && len(plan.Actions) == 0
	isUnsettled := func(s Sentinel) bool { return !s.KnowsAll || s.DownFor > 0 || s.FailingOver }
	if !groupIsIdle || slices.ContainsFunc(g.Sentinels, isUnsettled) {
		return
	}
	for _, s := range g.Sentinels {
		if s.HasStalePeers && !s.Paused {
			plan.Do(topology.ForgetStalePeers, s.Name)
			return
		}
	}
}
