package topology

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/redis-operator/redis-operator/internal/clustermap"
)

// shard is a primary with the nodes that replicate it, or did when they last answered. Every spare node starts as one.
type shard struct {
	// primary is nil if no pod has its ID.
	primary *node
	members []*node
	slots   clustermap.Slots
	// kept means it is one of the shards that the spec asks for.
	kept bool
	// expected is how many pods stay in it or are about to join.
	expected int
}

func (sh *shard) serving() bool {
	return sh.primary != nil && sh.primary.inside && sh.primary.seen() && sh.primary.Self.IsPrimary()
}

func (sh *shard) staying() []*node {
	return filter(sh.members, func(n *node) bool { return !n.Surplus })
}

// linked reports whether a replica is receiving the primary's writes.
func (sh *shard) linked(n *node) bool {
	return sh.serving() && n.up() && !n.Leaving && n.Follows == sh.primary.Name && n.LinkUp
}

func (sh *shard) sound(n *node) bool {
	return sh.serving() && Group{}.sound(n.Member, sh.primary.Member)
}

// firstLeader returns the lowest ordinal among the leader pods, or a number above any.
func (sh *shard) firstLeader() int {
	first := clustermap.SlotCount
	for _, n := range sh.members {
		if n.Leader {
			first = min(first, n.Ordinal)
		}
	}
	return first
}

func (s *survey) findShards() {
	byPrimary := map[string]*shard{}
	get := func(id string) *shard {
		if byPrimary[id] == nil {
			byPrimary[id] = &shard{primary: cmp.Or(s.byID[id], s.byName[id])}
			s.shards = append(s.shards, byPrimary[id])
		}
		return byPrimary[id]
	}
	heads := map[*Shard]string{}
	for _, n := range s.owners {
		get(n.id).slots, heads[n.recorded] = n.owns, cmp.Or(heads[n.recorded], n.id)
	}
	for _, lost := range s.lost {
		get(lost.ID).slots = lost.Slots
	}
	for i := range s.Shards {
		if recorded := &s.Shards[i]; heads[recorded] == "" {
			heads[recorded] = s.absentHeadOf(recorded)
		}
	}
	for _, n := range s.nodes {
		id := cmp.Or(n.id, n.Name)
		if byPrimary[id] == nil || len(byPrimary[id].slots) == 0 {
			id = cmp.Or(s.primaryOf(n, heads), id)
		}
		n.shard = get(id)
		n.shard.members = append(n.shard.members, n)
	}
	s.chooseShards()
}

// primaryOf returns the ID of the primary that a node belongs with, or "" if it stands alone.
func (s *survey) primaryOf(n *node, heads map[*Shard]string) string {
	if n.up() && n.inside && len(n.Self.Slots) == 0 {
		if followed := s.byID[n.Self.PrimaryID]; followed != nil && followed.Self.PrimaryID != "" {
			return followed.Self.PrimaryID
		}
		return n.Self.PrimaryID
	}
	if n.recorded == nil || n.up() && !n.inside {
		return ""
	}
	return heads[n.recorded]
}

// absentHeadOf returns the ID of the primary of a recorded shard in which no member serves slots.
func (s *survey) absentHeadOf(recorded *Shard) string {
	for _, lost := range s.lost {
		if lost.Slots.Overlaps(recorded.Slots) {
			return lost.ID
		}
	}
	if primary := s.byName[recorded.Primary]; primary != nil {
		return primary.id
	}
	return ""
}

// chooseShards keeps the shards that have slots and pods to stay, and makes up the number with new leader pods.
func (s *survey) chooseShards() {
	homes := map[int]bool{}
	for _, sh := range s.shards {
		for _, n := range sh.staying() {
			homes[n.Ordinal] = homes[n.Ordinal] || len(sh.slots) > 0
		}
	}
	rank := map[*shard][]int{}
	for _, sh := range s.shards {
		founder := sh.primary != nil && sh.primary.shard == sh && !sh.primary.Surplus
		rank[sh] = []int{
			compareBool(true, len(sh.staying()) > 0 && (len(sh.slots) > 0 || founder)),
			compareBool(true, len(sh.slots) > 0),
			compareBool(true, len(sh.slots) > 0 || len(sh.members) > 1),
			compareBool(true, len(sh.slots) > 0 || founder && sh.primary.Leader),
			compareBool(true, len(sh.slots) > 0 || founder && !homes[sh.primary.Ordinal]),
			sh.firstLeader(),
		}
	}
	slices.SortStableFunc(s.shards, func(a, b *shard) int { return slices.Compare(rank[a], rank[b]) })
	for i, sh := range s.shards {
		// A shard whose pods all go is kept only if no other can be had, and then gets new members.
		sh.kept, sh.expected = i < s.WantShards && (rank[sh][0] == 0 || len(sh.slots) > 0), len(sh.staying())
	}
}

func (s *survey) keptShards() []*shard {
	return filter(s.shards, func(sh *shard) bool { return sh.kept })
}

// arrange gives every spare node a primary, and evens out the replicas.
func (s *survey) arrange(plan *Plan) {
	kept := s.keptShards()
	if len(kept) == 0 {
		return
	}
	places := s.newPlaces(kept)
	for _, n := range s.nodes {
		switch sh := n.shard; {
		case n.Surplus:
		case !sh.kept && len(sh.slots) == 0:
			s.attach(plan, n, places.choose(n))
		case sh.serving() && n != sh.primary && n.Self.PrimaryID != "" && (n.Follows != sh.primary.Name || n.misdirected(sh.primary)):
			s.follow(plan, n, sh.primary)
		}
	}
	size := func(a, b *shard) int { return cmp.Compare(a.expected, b.expected) }
	large, small := slices.MaxFunc(kept, size), slices.MinFunc(kept, size)
	movable := filter(large.staying(), large.linked)
	if len(movable) == 0 || slices.ContainsFunc(large.members, isAway) {
		return
	}
	spare := slices.MaxFunc(movable, func(a, b *node) int {
		return cmp.Or(compareBool(places.atHome(a, small), places.atHome(b, small)), compareBool(!a.Leader, !b.Leader), a.Ordinal-b.Ordinal)
	})
	switch {
	case len(kept) < s.WantShards: // Every pod is in a shard, so one has to leave in order to found another.
		if len(s.absent) == 0 && len(s.lost) == 0 && !plan.Has(SetAside, Follow) && !s.any(isAway) {
			s.renew(plan, spare)
		}
	case large.expected-small.expected > 1 && small.serving():
		s.attach(plan, spare, small)
	}
}

func isAway(n *node) bool { return !n.up() || n.Leaving }

// misdirected reports whether a replica dials an old address: one that it learnt by gossip does not reach its link.
func (n *node) misdirected(primary *node) bool {
	host := primary.Self.Host
	return host != "" && n.FollowsHost != host && n.View[primary.id].Host == host
}

// places finds shards for spare nodes.
type places struct {
	kept []*shard
	// share is how many pods each shard gets at least. homes are the kept shards by the ordinals of their members.
	share, shards int
	homes         map[int][]*shard
	machines      map[*shard][]string
}

func (s *survey) newPlaces(kept []*shard) places {
	p := places{kept: kept, shards: s.WantShards, homes: map[int][]*shard{}, machines: map[*shard][]string{}}
	p.share = len(filter(s.nodes, func(n *node) bool { return !n.Surplus })) / len(kept)
	for _, sh := range kept {
		for _, n := range sh.members {
			p.homes[n.Ordinal], p.machines[sh] = append(p.homes[n.Ordinal], sh), append(p.machines[sh], n.Machine)
		}
	}
	return p
}

// atHome reports whether the shard is the one that the pod's ordinal suggests, and its anti-affinity was made for.
func (p places) atHome(n *node, sh *shard) bool {
	return slices.Contains(p.homes[n.Ordinal%p.shards], sh)
}

func (p places) choose(n *node) *shard {
	candidates := filter(p.homes[n.Ordinal%p.shards], func(sh *shard) bool { return sh.expected < p.share })
	if len(candidates) == 0 {
		candidates = p.kept
	}
	apart := func(sh *shard) bool { return !slices.Contains(p.machines[sh], n.Machine) }
	chosen := slices.MaxFunc(candidates, func(a, b *shard) int {
		if a.expected != b.expected {
			return b.expected - a.expected
		}
		return cmp.Or(compareBool(apart(a), apart(b)), compareBool(p.atHome(n, a), p.atHome(n, b)))
	})
	p.machines[chosen] = append(p.machines[chosen], n.Machine)
	return chosen
}

func (s *survey) attach(plan *Plan, n *node, to *shard) {
	to.expected++
	switch {
	case !n.inside || !n.seen() || n.Leaving || !to.serving() || len(n.Self.Slots) > 0 || n.Transferring:
	case n.Self.IsPrimary() && (n.Copy.Keys > 0 || n.Self.HasOpenSlots()):
		if s.settled() && !s.Resharding {
			s.renew(plan, n)
		}
	case n.Self.IsPrimary() || n.Copy.Keys == 0 || n.shard.serving() || s.settled(): // Its copy is not the last.
		s.follow(plan, n, to.primary)
	}
}

func (s *survey) follow(plan *Plan, n, primary *node) {
	switch {
	case !n.Engine.CanRead(primary.Engine):
		reportIncompatible(plan, n.Member, primary.Member)
	case n.View[primary.id].IsPrimary():
		plan.Actions = append(plan.Actions, Action{Verb: Follow, On: n.Name, Targets: []string{primary.Name}})
		plan.report(Syncing, "Attaching %s to %s", n.Name, primary.Name)
	}
}

// record returns the shards to store. A shard keeps its name while its pods come and go.
func (s *survey) record() []Shard {
	if len(s.Shards) == 0 && !s.whole() {
		return nil
	}
	if len(s.views) == 0 {
		return s.Shards
	}
	var shards []Shard
	named := map[string]bool{}
	for _, sh := range s.shards {
		if len(sh.members) == 0 || len(sh.slots) == 0 && !sh.kept {
			continue
		}
		shard := Shard{Slots: sh.slots}
		if sh.primary != nil && (sh.serving() || sh.primary.State != Gone && sh.primary.State != Held) {
			shard.Primary = sh.primary.Name
		}
		var remembered, fresh []string
		for _, n := range sh.members {
			member := Identity{Pod: n.Name}
			if n.inside || n.veteran && !n.seen() {
				member.ID = n.id
			}
			shard.Members = append(shard.Members, member)
			if n.recorded != nil && (len(sh.slots) == 0 && len(n.recorded.Slots) == 0 || sh.slots.Overlaps(n.recorded.Slots)) {
				remembered = append(remembered, n.recorded.Name)
			}
			fresh = append(fresh, strconv.Itoa(n.Ordinal))
		}
		candidates := slices.Concat(remembered, fresh)
		for spare := len(s.shards); !slices.ContainsFunc(candidates, func(name string) bool { return !named[name] }); spare++ {
			candidates = append(candidates, strconv.Itoa(spare))
		}
		shard.Name = candidates[slices.IndexFunc(candidates, func(name string) bool { return !named[name] })]
		named[shard.Name], shards = true, append(shards, shard)
	}
	slices.SortFunc(shards, func(a, b Shard) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	return shards
}
