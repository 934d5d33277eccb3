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

// heirs returns the replicas of a node that could take over, best first.
func (s *survey) heirs(id string) []*node {
	heirs := filter(s.nodes, func(n *node) bool { return n.up() && n.Self.PrimaryID == id && !n.Leaving && !n.Copy.Blank() })
	slices.SortStableFunc(heirs, func(a, b *node) int { return compareBool(better(b.Copy, a.Copy), better(a.Copy, b.Copy)) })
	return heirs
}

// replaceLostOwners gets every slot served again, by the best copy of it.
func (s *survey) replaceLostOwners(plan *Plan) {
	for _, lost := range s.lost {
		var heir *node
		if heirs := s.heirs(lost.ID); len(heirs) > 0 {
			heir = heirs[0]
		}
		forced := s.byName[s.Force]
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
		(!held || !better(owner.Copy, heir.Copy) || heir.Copy.Offset >= owner.Copy.Offset):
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

// awaitedFor returns the absent members that may hold a copy of a lost owner's slots.
func (s *survey) awaitedFor(lost *lostOwner) (awaited []Member) {
	for _, n := range s.nodes {
		related := n == lost.pod || n.id == "" || n.Self.PrimaryID == lost.ID ||
			n.recorded != nil && len(n.recorded.Slots.Common(lost.Slots)) > 0
		if related && n.pending() {
			awaited = append(awaited, n.Member)
		}
	}
	return awaited
}

// overtaken reports whether a held owner's slots went on without it, although its epoch says otherwise.
func (s *survey) overtaken(owner *node) bool {
	return s.any(func(n *node) bool {
		return n.up() && n.inside && len(n.Self.Slots) > 0 && owner.Self.Slots.Within(n.Self.Slots) && better(n.Copy, owner.Copy)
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

// clearReplacedOwners deals with the members that do not run, or must not, and whose slots are served by others.
func (s *survey) clearReplacedOwners(plan *Plan) {
	for _, n := range s.nodes {
		if n.up() || !n.Self.Slots.Within(s.served) {
			continue
		}
		var primary *node
		if n.shard != nil && n.shard.serving() {
			primary = n.shard.primary
		}
		switch {
		case n.State == Frozen && len(n.Self.Slots) > 0:
			plan.do(Kill, n.Name)
		case n.State == Held && !n.inside:
			plan.do(SetAside, n.Name)
		case n.State == Held && !s.any(func(other *node) bool { return other.up() && other.Self.PrimaryID == n.id }):
			plan.do(Release, n.Name)
		case n.State != Unreadable:
		case primary != nil && !n.Engine.CanRead(primary.Engine):
			reportIncompatible(plan, n.Member, primary.Member)
		case primary != nil || s.whole():
			plan.do(SetAside, n.Name)
		}
	}
}
