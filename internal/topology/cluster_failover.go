package topology

import (
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/history"
)

// gossipPause is how soon to look again when nodes are passing something on: the server's tick.
const gossipPause = 100 * time.Millisecond

// better reports whether a is known to hold writes of a shard that b lacks.
func better(a, b history.Copy) bool {
	switch {
	case a.Blank() || b.Blank():
		return !a.Blank()
	case a.Lineage.Head().ID != b.Lineage.Head().ID:
		return a.Lineage.DescendsFrom(b.Lineage)
	case a.Complete != b.Complete:
		return a.Complete
	default:
		return a.Offset > b.Offset
	}
}

// heirOf returns the best of the replicas that could take over from a node, or nil.
func (s *survey) heirOf(id string) (heir *node) {
	for _, n := range s.followers[id] {
		switch {
		case n.Leaving || n.Copy.Blank():
		case heir == nil || better(n.Copy, heir.Copy):
			heir = n
		// One that has not synced since it was moved here still holds the data of another shard.
		case !better(heir.Copy, n.Copy) && n.Promotable && !heir.Promotable:
			heir = n
		}
	}
	return heir
}

// replaceLostOwners gets every slot served again, by the best copy of it.
func (s *survey) replaceLostOwners(plan *Plan) {
	for _, lost := range s.lost {
		heir, forced := s.heirOf(lost.ID), s.byName[s.Force]
		switch {
		case forced != nil && forced.up() && forced.Self.PrimaryID == lost.ID:
			s.promote(plan, forced, "it was forced")
		case forced != nil && forced == lost.pod && forced.State == Held:
			plan.do(Release, forced.Name)
		case forced != nil && forced == lost.pod && forced.State == Unreadable:
			plan.do(SetAside, forced.Name)
		case s.mayBeRunning(lost):
			s.awaitElection(plan, lost, heir)
		default:
			s.replaceStopped(plan, lost, heir)
		}
		plan.report(FailingOver, "The slots %s have no primary", lost.Slots)
	}
}

func (s *survey) mayBeRunning(lost *lostOwner) bool {
	running := func(n *node) bool { return n.mayBeWriting() || n.State == Loading }
	if lost.pod != nil {
		return running(lost.pod)
	}
	return s.any(func(n *node) bool { return n.id == "" && running(n) })
}

// awaitElection leaves the verdict on a silent primary to the other primaries, and only saves them the gossip.
func (s *survey) awaitElection(plan *Plan, lost *lostOwner, heir *node) {
	name := "a primary"
	if lost.pod != nil {
		name = lost.pod.Name
	}
	quorum := (len(s.owners)+len(s.lost))/2 + 1
	accusers := filter(s.owners, func(n *node) bool { return n.View[lost.ID].Failing })
	switch {
	case lost.pod != nil && lost.pod.State == Loading:
		plan.report(WaitingForPods, "%s is loading its data", name)
	case heir == nil || !heir.View[lost.ID].Failing:
		plan.report(PrimaryUnreachable, "The operator gets no usable answer from %s", name)
	case lost.pod != nil && lost.pod.State == Frozen:
		plan.do(Kill, name)
	case len(accusers) >= quorum && heir.Promotable:
		plan.Cause = "it was unreachable"
		if !plan.Has(Elect, Promote) {
			plan.do(Elect, heir.Name)
		}
	case len(s.owners) < quorum:
		plan.report(BetterCopyMayExist, "%s does not answer and may be taking writes, and too few primaries are left to "+
			"elect %s. %s", name, heir.Name, forceHint)
	}
}

// replaceStopped chooses between the copy of an owner that is proved stopped, and those of its replicas.
func (s *survey) replaceStopped(plan *Plan, lost *lostOwner, heir *node) {
	owner := lost.pod
	held := owner != nil && owner.State == Held
	awaited := s.awaitedFor(lost)
	switch {
	case held && s.overtaken(owner):
		plan.do(SetAside, owner.Name)
	case heir != nil && heir.Promotable && !slices.ContainsFunc(awaited, Member.mayBeWriting) &&
		(!held || !better(owner.Copy, heir.Copy) || caughtUp(heir.Copy, owner.Copy)):
		s.promote(plan, heir, "its server stopped")
	case held && owner.Copy.Complete && s.vouchedFor(lost):
		plan.do(Release, owner.Name)
	case len(awaited) > 0 && heir != nil:
		Group{}.await(plan, awaited, heir.Name)
	case len(awaited) > 0 && held:
		Group{}.await(plan, awaited, owner.Name)
	case len(awaited) > 0:
		Group{}.await(plan, awaited, "")
	case heir != nil && (!held || better(heir.Copy, owner.Copy)):
		s.promote(plan, heir, "its server came back with an older copy")
	case held && s.outdone(owner):
		plan.do(SetAside, owner.Name)
	case held:
		plan.DataLost = plan.DataLost || owner.Copy.Blank()
		plan.do(Release, owner.Name)
	case owner != nil:
		plan.report(WaitingForPods, "Waiting for %s: %s", owner.Name, owner.Detail)
	case s.IdleVolumes && s.Force == "" && !s.recordLists(lost.ID):
		plan.report(BetterCopyMayExist, "The slots %s belong to a node that no pod runs, and there are volumes that no pod "+
			"mounts. Raise the number of pods to what it was. To give that data up, set the annotation "+
			"redis.opstreelabs.in/force-primary to any pod's name.", lost.Slots)
	default:
		lost.abandoned = true
	}
}

func caughtUp(replica, primary history.Copy) bool {
	return replica.Lineage.Head().ID == primary.Lineage.Head().ID && replica.Offset >= primary.Offset
}

// awaitedFor returns the absent and stopping members that may hold a copy of a lost owner's slots.
func (s *survey) awaitedFor(lost *lostOwner) (awaited []Member) {
	for _, n := range s.absent {
		if n == lost.pod || n.id == "" || n.Self.PrimaryID == lost.ID || n.recorded != nil && n.recorded.Slots.Overlaps(lost.Slots) {
			awaited = append(awaited, n.Member)
		}
	}
	for _, n := range s.followers[lost.ID] {
		if n.Leaving && !n.Copy.Blank() {
			stopping := n.Member
			stopping.Detail = "it is stopping"
			awaited = append(awaited, stopping)
		}
	}
	return awaited
}

// overtaken reports whether a held owner's slots went on without it, although its epoch says otherwise.
func (s *survey) overtaken(owner *node) bool {
	return slices.ContainsFunc(s.followers[""], func(n *node) bool {
		return n.inside && owner.Self.Slots.Overlaps(n.Self.Slots) && owner.Self.Slots.Within(n.Self.Slots) && better(n.Copy, owner.Copy)
	})
}

// outdone reports whether a held owner has lost writes that a node which cannot be promoted still has: a replica that
// has lost its identity, or the primary before it. That node gets the slots once the owner is forgotten.
func (s *survey) outdone(owner *node) bool {
	return s.any(func(n *node) bool {
		return n.Self.Slots.Overlaps(owner.Self.Slots) &&
			(n.State == Held && better(n.Copy, owner.Copy) || n.loner() && !n.inside && better(n.loaded(), owner.Copy))
	})
}

// vouchedFor reports whether a majority still names the lost owner, so that no absent replica can have replaced it.
func (s *survey) vouchedFor(lost *lostOwner) bool {
	witnesses := filter(s.owners, func(n *node) bool { return lost.Slots.Within(n.View[lost.ID].Slots) })
	return 2*len(witnesses) > len(s.owners)+len(s.lost)
}

func (s *survey) recordLists(id string) bool {
	return slices.ContainsFunc(s.Shards, func(shard Shard) bool {
		return slices.ContainsFunc(shard.Members, func(member Identity) bool { return member.ID == id })
	})
}

// promote starts one election at a time, since a primary has one vote in each epoch.
func (s *survey) promote(plan *Plan, heir *node, cause string) {
	switch plan.Cause = cause; {
	case plan.Has(Elect, Promote, TakeOver):
	case 2*len(s.owners) > len(s.owners)+len(s.lost):
		plan.do(Promote, heir.Name)
	default:
		plan.do(TakeOver, heir.Name)
	}
}

// clearForgottenOwner deals with a held node that the others have given up, and whose slots nobody has taken since.
func (s *survey) clearForgottenOwner(plan *Plan, n *node) {
	switch {
	case n.State != Held || n.inside || len(s.views) == 0 || len(s.absent) > 0 || len(s.lost) > 0:
	case n.Copy.Blank() || !n.Durable || s.Force != "":
		plan.do(SetAside, n.Name)
	default:
		plan.report(DataDiverged, "%s holds data of the slots %s, and the other nodes do not know it. To set that data aside, "+
			"set the annotation redis.opstreelabs.in/force-primary to any pod's name.", n.Name, n.Self.Slots)
	}
}

// clearReplacedOwners deals with the members that do not run, or must not, and whose slots are served by others.
func (s *survey) clearReplacedOwners(plan *Plan) {
	for _, n := range s.nodes {
		if n.up() {
			continue
		}
		if !n.Self.Slots.Within(s.served) {
			s.clearForgottenOwner(plan, n)
			continue
		}
		var primary *node
		if n.shard != nil && n.shard.serving() {
			primary = n.shard.primary
		}
		switch {
		case n.State == Frozen && len(n.Self.Slots) > 0:
			plan.do(Kill, n.Name)
		case n.State == Held && (!n.inside || s.couldWinBack(n)):
			plan.do(SetAside, n.Name)
		case n.State == Held && len(s.followers[n.id]) == 0:
			plan.do(Release, n.Name)
		case n.State != Unreadable:
		case primary != nil && !n.Engine.CanRead(primary.Engine):
			reportIncompatible(plan, n.Member, primary.Member)
		case primary != nil || s.whole():
			plan.do(SetAside, n.Name)
		}
	}
}

// couldWinBack reports whether a replaced owner has the epoch of its heir, so that the lower ID would get the slots.
// A restarted replica of Redis 6.2 loads its primary's epoch as its own, and then does not raise it for a takeover.
func (s *survey) couldWinBack(replaced *node) bool {
	return slices.ContainsFunc(s.owners, func(n *node) bool {
		return n.Self.Epoch == replaced.Self.Epoch && n.owns.Overlaps(replaced.Self.Slots)
	})
}
