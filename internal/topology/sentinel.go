package topology

import (
	"slices"
	"time"
)

// sentinelPatience is how long Sentinels may hold a primary to be down before the operator fails over for them.
const sentinelPatience = 10 * time.Second

// Sentinel is one Sentinel's view of the group.
type Sentinel struct {
	Name    string
	Answers bool
	// Paused means the user has told the operator to leave it alone.
	Paused bool
	// Names is the member that it gives to clients, or Stranger. It is empty if it does not monitor the group.
	Names string
	// WrongForm means it gives an IP where a host name is wanted, or the reverse.
	WrongForm bool
	// DownFor is how long it has held that primary to be down.
	DownFor     time.Duration
	FailingOver bool
	// Switched means its failover has made Names the primary, and is only moving the replicas. DownFor is then still
	// about the old primary.
	Switched bool
	// Misconfigured means its quorum or timings differ from the spec.
	Misconfigured bool
	// KnowsAll means it has found every replica and every other Sentinel.
	KnowsAll bool
	// HasGhosts means it lists a dead replica or Sentinel that no pod stands for.
	HasGhosts bool
}

func (g Group) sentinelMajority(test func(Sentinel) bool) bool {
	return 2*len(filter(g.Sentinels, test)) > len(g.Sentinels)
}

func (g Group) sentinelsName(m Member) bool {
	return g.sentinelMajority(func(s Sentinel) bool { return s.Names == m.Name })
}

// sentinelsDissent reports whether any Sentinel has replaced this primary, or is doing so.
func (g Group) sentinelsDissent(primary Member) bool {
	return slices.ContainsFunc(g.Sentinels, func(s Sentinel) bool {
		return s.FailingOver || s.Names != "" && s.Names != primary.Name
	})
}

// sentinelsLeaving reports whether a Sentinel is failing over from this primary.
func (g Group) sentinelsLeaving(primary Member) bool {
	return slices.ContainsFunc(g.Sentinels, func(s Sentinel) bool {
		return s.FailingOver && s.Names == primary.Name && !s.Switched
	})
}

// sentinelsWillAct reports whether a failover is Sentinel's to make. It is not when the primary is proved gone or
// parked before Sentinel has noticed: Sentinel would wait out its timeout, or half a minute for a parked one.
func (g Group) sentinelsWillAct() bool {
	able := g.sentinelMajority(func(s Sentinel) bool { return s.Names != "" && s.DownFor < sentinelPatience }) &&
		g.some(func(m Member) bool { return m.up() && m.Promotable && m.Follows != "" })
	return able && slices.ContainsFunc(g.Sentinels, func(s Sentinel) bool {
		return s.FailingOver || s.DownFor > 0 || g.member(s.Names).mayBeWriting()
	})
}

// safeFromSentinels reports whether Sentinel, which does not read the record, would not promote a replica that is away.
func (g Group) safeFromSentinels(primary Member, away []Member) bool {
	eligible := func(m Member) bool { return !m.Leaving && (m.mayBeWriting() || m.Promotable) }
	return len(g.Sentinels) == 0 || !slices.ContainsFunc(away, eligible) ||
		g.sentinelMajority(func(s Sentinel) bool { return s.Names == primary.Name && (s.DownFor == 0 || s.Switched) })
}

// directSentinels makes every Sentinel name the primary.
func (g Group) directSentinels(plan *Plan, primary Member) {
	for _, s := range g.Sentinels {
		switch {
		case !s.Answers || s.Paused:
		case s.Names == "":
			plan.do(Monitor, s.Name)
		case s.Names != primary.Name || s.WrongForm:
			plan.do(Announce, s.Name)
		case s.Misconfigured:
			plan.do(Configure, s.Name)
		}
	}
}

// tidySentinels clears ghosts. That blinds a Sentinel for a moment, so it is done to one at a time, and only while
// nothing else is amiss.
func (g Group) tidySentinels(plan *Plan) {
	calm := plan.Reason == "" && len(plan.Actions) == 0 && !slices.ContainsFunc(g.Sentinels, func(s Sentinel) bool {
		return !s.KnowsAll || s.DownFor > 0 || s.FailingOver
	})
	if haunted := filter(g.Sentinels, func(s Sentinel) bool { return s.HasGhosts && !s.Paused }); calm && len(haunted) > 0 {
		plan.do(ForgetGhosts, haunted[0].Name)
	}
}
