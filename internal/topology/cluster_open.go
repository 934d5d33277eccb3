package topology

import (
	"cmp"
	"maps"
	"slices"

	"github.com/redis-operator/redis-operator/internal/clustermap"
)

// route is the way of an open slot. An end is nil while it is not known who takes that part.
type route struct{ from, to *node }

func (s *survey) primaries() []*node {
	return filter(s.followers[""], func(n *node) bool { return n.inside })
}

func (s *survey) findMarkers() {
	for _, n := range s.primaries() {
		for _, markers := range []map[int]string{n.Self.Migrating, n.Self.Importing} {
			for _, id := range markers {
				s.openTo[id] = true
			}
		}
	}
}

// settled reports whether every key is with the owner of its slot, so that copies elsewhere are not needed.
func (s *survey) settled() bool { return s.whole() && len(s.openTo) == 0 }

// finishOpenSlots completes key migrations that were cut short, and reports whether there are any.
func (s *survey) finishOpenSlots(plan *Plan) bool {
	if len(s.openTo) == 0 {
		return false
	}
	plan.report(Resharding, "Finishing slots that were left open")
	routes := s.routes(plan)
	ready := func(n *node) bool { return n != nil && n.shard.serving() && n.shard.primary == n && !n.HandingOver }
	usable := filter(slices.Collect(maps.Keys(routes)), func(r route) bool {
		return ready(r.from) && ready(r.to) && (r.from == r.to || acquainted(r.from, r.to))
	})
	if len(usable) == 0 {
		plan.Wait = gossipPause
		return true
	}
	r := slices.MinFunc(usable, func(a, b route) int {
		return cmp.Or(cmp.Compare(a.from.Name, b.from.Name), cmp.Compare(a.to.Name, b.to.Name))
	})
	action := Action{Verb: Resume, On: r.from.Name, Targets: []string{r.to.Name}, Slots: clustermap.SlotsOf(routes[r]...)}
	if r.from == r.to {
		action.Verb = Close
	}
	plan.Actions = append(plan.Actions, action)
	return true
}

// acquainted reports whether two primaries know each other well enough to move a slot. A claim made in ignorance of the
// source's epoch could lose against it, and the moved keys would be deleted.
func acquainted(source, target *node) bool {
	from, to := target.View[source.id], source.View[target.id]
	return from.IsPrimary() && from.Connected && from.Epoch >= source.Self.Epoch && to.IsPrimary() && to.Connected
}

// routes returns the open slots by where they are to go. A marker that is only to be dropped leads to its own node.
func (s *survey) routes(plan *Plan) map[route][]int {
	successors := map[string]*node{}
	for _, id := range slices.Sorted(maps.Keys(s.openTo)) {
		successors[id] = s.successorOf(plan, id)
	}
	importers, routes := map[int]*node{}, map[route][]int{}
	for _, n := range s.primaries() {
		for slot := range n.Self.Importing {
			owner := s.ownerOf(slot)
			if owner == n {
				routes[route{n, n}] = append(routes[route{n, n}], slot)
			} else if importers[slot] == nil || owner != nil && successors[owner.Self.Migrating[slot]] == n {
				importers[slot] = n
			}
		}
	}
	for _, n := range s.primaries() {
		for slot, id := range n.Self.Migrating {
			r := route{n, n}
			switch {
			case !n.Self.Slots.Has(slot):
			case !n.owns.Has(slot): // Until it hears of the new owner, only the marker keeps it from taking writes.
				r.to = nil
			case successors[id] != nil || s.byID[id] != nil || s.heirOf(id) != nil:
				r.to = successors[id]
				delete(importers, slot)
			case importers[slot] != nil:
				continue
			default: // A primary that has keys and no slot took over from the target.
				if i := slices.IndexFunc(s.primaries(), func(m *node) bool { return len(m.owns) == 0 && m.Copy.Keys > 0 }); i >= 0 {
					r.to = s.primaries()[i]
				}
			}
			routes[r] = append(routes[r], slot)
		}
	}
	for slot, n := range importers {
		r := route{s.ownerOf(slot), n}
		routes[r] = append(routes[r], slot)
	}
	return routes
}

// successorOf returns the primary that has the data of the node with this ID, or nil. The Cluster does not replace a
// node that has keys and no slot yet, so that is planned here.
func (s *survey) successorOf(plan *Plan, id string) *node {
	n := s.byID[id]
	if n != nil && (n.up() || n.shard.serving()) {
		return n.shard.primary
	}
	if slices.ContainsFunc(s.lost, func(lost *lostOwner) bool { return lost.ID == id }) {
		return nil
	}
	for _, shard := range s.Shards {
		if slices.ContainsFunc(shard.Members, func(member Identity) bool { return member.ID == id }) {
			if i := slices.IndexFunc(s.owners, func(owner *node) bool { return owner.owns.Overlaps(shard.Slots) }); i >= 0 {
				return s.owners[i]
			}
		}
	}
	if heir := s.heirOf(id); heir != nil && len(s.lost) == 0 && (n == nil || n.holdsNothing()) && !plan.Has(TakeOver) {
		plan.Cause = "its server stopped"
		plan.do(TakeOver, heir.Name)
	}
	return nil
}

func (s *survey) ownerOf(slot int) *node {
	if i := slices.IndexFunc(s.owners, func(n *node) bool { return n.owns.Has(slot) }); i >= 0 {
		return s.owners[i]
	}
	return nil
}
