package topology

import (
	"hash/crc32"
	"slices"

	"github.com/redis-operator/redis-operator/internal/lease"
)

// This file has the operator's part in the lease, which is the same for a group and a shard. Package lease has the rules
// that the agents keep to.

// ApplyRosters makes the members promotable only as far as the lease allows. A replica's own roster may be out of date,
// so it counts as a successor only if no other member, and no witness, has a later one without it.
func ApplyRosters(members []Member, witnesses ...Member) {
	latest := map[string]lease.Roster{}
	for _, m := range slices.Concat(members, witnesses) {
		for _, roster := range append([]lease.Roster{m.Lease.Roster}, m.Lease.Witnessed...) {
			if roster.Version > latest[roster.Term].Version {
				latest[roster.Term] = roster
			}
		}
	}
	for i := range members {
		m := &members[i]
		if m.Lease.Successor && !latest[m.Lease.Roster.Term].IsSuccessor(m.Name) {
			m.Lease.Successor, m.HasStaleRoster = false, true
		}
		isAllowed := m.Lease.AllowsPromotion() // guard: only-successors-are-promotable
		m.Promotable = m.Promotable && isAllowed
	}
}

// IsRuledOut reports whether the roster of a successor shows that another replica was not receiving writes, and cannot have
// been promoted. The successor then need not wait for it.
func IsRuledOut(other, successor Member) bool {
	roster := successor.Lease.Roster
	isReplica := other.Name != roster.Primary.Name
	coversAll := successor.Lease.Successor && !roster.HasOutsiders
	wasAcking := slices.Contains(roster.Acking, other.Name) // guard: wait-for-acking-replica
	wasReceiving := roster.IsSuccessor(other.Name) || wasAcking
	return coversAll && isReplica && !wasReceiving
}

// Term is a primary's lease, as the operator sees it.
type Term struct {
	Primary Member
	// Members are those of the group or shard, and include Primary. Outsiders are the other pods that can vote.
	Members   []Member
	Outsiders []Member
	// HasFallback means that Sentinel or the Cluster would promote a replica that has won an election by itself.
	HasFallback bool
}

// pod returns the member or outsider of that name. One that is not observed any more is Gone.
func (t Term) pod(name string) Member {
	for _, pods := range [][]Member{t.Members, t.Outsiders} {
		if i := slices.IndexFunc(pods, func(m Member) bool { return m.Name == name }); i >= 0 {
			return pods[i]
		}
	}
	return Member{Name: name, State: Gone}
}

// Election returns the backing with which a successor can win against a primary that may be running. If too few voters
// answer, it returns those that do not instead.
func (t Term) Election(successor Member) (backing *lease.Backing, awaited []Member) {
	roster := successor.Lease.Roster
	for _, voter := range roster.Voters {
		// The primary's own agent votes for nobody. A round that cannot be won is not started, because the successor
		// grants no beats while it stands.
		m := t.pod(voter.Name)
		isHolder := m.Lease.Holding && m.Name == roster.Primary.Name
		if isHolder || !m.Lease.IsCapable() {
			awaited = append(awaited, m)
		}
	}
	if successor.Lease.Elected || roster.IsQuorum(len(roster.Voters)-len(awaited), true) {
		// The operator itself may promote an earlier winner later on, whose votes must have kept the primary suspended.
		t.HasFallback = true
		return &lease.Backing{Restarted: t.outOfRace(roster)}, nil
	}
	return nil, awaited
}

// UnopposedElection returns the backing for a replica whose old primary is proved to take no writes, or that the user has
// forced. It returns nil if the replica takes part in no lease.
func (t Term) UnopposedElection(chosen Member, force string) *lease.Backing {
	if !chosen.Lease.IsLeasedReplica() {
		return nil
	}
	roster := chosen.Lease.Roster
	backing := &lease.Backing{Unopposed: true, Forced: force == chosen.Name, Restarted: t.outOfRace(roster)}
	isRival := func(m Member) bool {
		isOtherReplica := m.Name != chosen.Name && m.Name != roster.Primary.Name
		return isOtherReplica && t.isInRace(m, roster)
	}
	if slices.ContainsFunc(t.Members, isRival) { // guard: unopposed-leaves-no-majority
		// Less than half must be left, because a rival may know of one more voter.
		running := Filter(roster.Voters, func(voter lease.Voter) bool { return mayVote(t.pod(voter.Name)) })
		backing.MinVotes = len(running) - (len(roster.Voters)-1)/2
	}
	return backing
}

// isInRace reports whether a member may win the election of a roster's term by itself, or may have, and then be promoted
// without the operator.
func (t Term) isInRace(m Member, roster lease.Roster) bool {
	mayStand := m.Lease.Successor || m.HasStaleRoster || m.Lease.Elected
	mayWin := m.MayBeWriting() || mayStand && m.Lease.Roster.Term == roster.Term
	return t.HasFallback && mayWin
}

// outOfRace names the voters and members that can no longer be promoted, so that earlier votes for them do not count.
// Members that are not voters are included, because an unopposed candidate need not be a voter.
func (t Term) outOfRace(roster lease.Roster) []string {
	names := Names(Filter(t.Members, func(m Member) bool { return !roster.IsVoter(m.Name) }))
	for _, voter := range roster.Voters {
		names = append(names, voter.Name)
	}
	return Filter(names, func(name string) bool { return !t.isInRace(t.pod(name), roster) })
}

// mayVote reports whether a pod's agent may be running. It can outlast its server.
func mayVote(m Member) bool { return m.State != Gone || m.Lease.IsCapable() }

// PlanDismissal lets the primary's lease go on without its silent replicas, if that is safe, and returns them. The caller
// must store that they are behind.
func (t Term) PlanDismissal(step *Step) []Member {
	replicas := t.Dismissable()
	if len(replicas) == 0 {
		return nil
	}
	// The primary waits until every voter that is not named here knows, so one that falls silent meanwhile holds it up.
	report := t.Primary.Lease
	otherVoters := Filter(report.Silent, func(name string) bool { return !slices.Contains(report.Bound, name) })
	step.Add(Action{Verb: Dismiss, On: t.Primary.Name, Targets: append(Names(replicas), otherVoters...)})
	return replicas
}

// Dismissable returns the silent replicas that the primary's lease still depends on, if it is safe to let it go on
// without them.
func (t Term) Dismissable() []Member {
	report := t.Primary.Lease
	var silent []Member
	for _, name := range report.Bound {
		m := t.pod(name)
		isOnlyLate := m.Lease.Successor && m.Lease.Promised
		if slices.Contains(report.Silent, name) && !isOnlyLate {
			silent = append(silent, m)
		}
	}
	if slices.ContainsFunc(silent, func(m Member) bool { return m.Lease.Elected }) {
		return nil // It either is promoted, or withdraws when it hears from the primary again.
	}
	mayReplacePrimary := func(m Member) bool {
		mayHaveWritten := t.HasFallback && t.hasLapsed() && m.MayHoldUnseenCopy()
		// A beat that makes it a successor may still be on its way.
		hasLastRoster := m.Lease.Roster.Term == report.Roster.Term && m.Lease.Roster.Version == report.Roster.Version
		mayYetStand := t.HasFallback && m.Copy.InMemorySinceSync && !hasLastRoster
		return t.isInRace(m, report.Roster) || mayHaveWritten || mayYetStand
	}
	mayWin := t.silentAreMajorityOf(report.Roster.Voters) || t.silentAreMajorityOf(report.FormerVoters)
	if mayWin && slices.ContainsFunc(silent, mayReplacePrimary) { // guard: dismiss-only-a-minority
		return nil
	}
	return silent
}

// hasLapsed reports whether an election may have been held already.
func (t Term) hasLapsed() bool { return t.Primary.State == Suspended }

// silentAreMajorityOf reports whether more than half of these voters may vote out of the primary's reach, or may have.
func (t Term) silentAreMajorityOf(voters []lease.Voter) bool {
	apart := Filter(voters, func(voter lease.Voter) bool {
		counts := t.hasLapsed() || mayVote(t.pod(voter.Name)) // guard: gone-voter-may-have-voted
		return counts && slices.Contains(t.Primary.Lease.Silent, voter.Name)
	})
	return 2*len(apart) > len(voters)
}

// IsDeadlocked reports whether a primary should be killed because it has long been suspended although most voters answer.
// Either its beats keep renewing the promises that must lapse before an election, or the voters have voted for a
// candidate that is gone. It reports false if the data would not survive the kill.
func (t Term) IsDeadlocked() bool {
	if !t.hasLapsed() || !t.Primary.LongSilent {
		return false
	}
	roster := t.Primary.Lease.Roster
	answering := Filter(roster.Voters, func(voter lease.Voter) bool {
		return voter.Name != t.Primary.Name && t.pod(voter.Name).Lease.IsCapable()
	})
	dataSurvives := t.Primary.Durable || slices.ContainsFunc(t.Members, func(m Member) bool { return m.Lease.Successor })
	return dataSurvives && roster.IsQuorum(len(answering), true)
}

// PlanWitness gives a lease whose own voters are an even number one more. It must run on a Kubernetes node that none of them
// does, or the loss of that node would leave no majority. Without such a pod, the operator itself breaks ties.
func (t Term) PlanWitness(step *Step) {
	roster := t.Primary.Lease.Roster
	voting := Filter(t.Members, func(m Member) bool { return roster.IsVoter(m.Name) })
	if !t.Primary.Lease.Holding || len(voting)%2 == 1 {
		return
	}
	suits := func(outsider Member) bool {
		isStaying := !outsider.Terminating && !outsider.ScalingIn
		sharesMachine := slices.ContainsFunc(voting, func(m Member) bool { return m.Machine == outsider.Machine })
		isMember := slices.ContainsFunc(t.Members, func(m Member) bool { return m.Name == outsider.Name })
		isApart := !sharesMachine && !isMember
		return outsider.Lease.IsCapable() && isStaying && isApart
	}
	if current := t.pod(roster.Witness.Name); current.Lease.Self == roster.Witness && suits(current) {
		return
	}
	var witness lease.Voter
	if suitable := Filter(t.Outsiders, suits); len(suitable) > 0 {
		// The hash spreads the shards of a Cluster over the witnesses.
		witness = suitable[int(crc32.ChecksumIEEE([]byte(t.Primary.Name))>>1)%len(suitable)].Lease.Self
	}
	if witness != roster.Witness {
		step.Add(Action{Verb: SetWitness, On: t.Primary.Name, Witness: witness})
	}
}
