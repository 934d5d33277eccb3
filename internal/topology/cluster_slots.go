package topology

import (
	"cmp"
	"maps"
	"slices"

	"github.com/redis-operator/redis-operator/internal/clustermap"
)

// coverSlots gives an owner to the slots that have none. That is how a Cluster is created, and it happens only when
// every pod that could hold data has answered.
func (s *survey) coverSlots(plan *Plan) {
	missing := clustermap.AllSlots().Without(s.taken)
	kept := s.keptShards()
	if len(missing) == 0 || len(s.lost) > 0 || len(kept) < s.WantShards || plan.Has(SetAside) ||
		len(s.absent) > 0 || s.any(func(n *node) bool { return n.State == Held || n.Transferring || n.HandingOver }) ||
		slices.ContainsFunc(kept, func(sh *shard) bool { return !sh.serving() }) {
		return
	}
	if heir, slots := s.lastNamedFor(missing); heir != nil {
		plan.Actions = append(plan.Actions, Action{Verb: Claim, On: heir.Name, Slots: slots})
		return
	}
	empty := filter(kept, func(sh *shard) bool { return len(sh.slots) == 0 })
	plan.DataLost = plan.DataLost || len(s.Shards) > 0 && len(empty) > 0
	for i, sh := range kept {
		share := s.quota(i) - sh.slots.Count()
		switch at := slices.Index(empty, sh); {
		case at >= 0:
			share = (missing.Count() + len(empty) - at - 1) / (len(empty) - at)
		case len(empty) > 0:
			continue
		}
		if slots := missing.Head(share); len(slots) > 0 {
			plan.Actions, missing = append(plan.Actions, Action{Verb: Claim, On: sh.primary.Name, Slots: slots}), missing.Without(slots)
		}
	}
}

// lastNamedFor finds slots that their owner has given up, and the node that it gave them to has not claimed.
func (s *survey) lastNamedFor(missing clustermap.Slots) (heir *node, slots clustermap.Slots) {
	for _, digest := range slices.Sorted(maps.Keys(s.views)) {
		for _, id := range slices.Sorted(maps.Keys(s.views[digest])) {
			n, named := s.byID[id], s.views[digest][id].Slots.Common(missing)
			if n != nil && len(named) > 0 && n.shard.serving() && (heir == nil || n.shard.primary.Self.Epoch > heir.Self.Epoch) {
				heir, slots = n.shard.primary, named
			}
		}
	}
	return heir, slots
}

// quota returns how many slots the kept shard with this index gets.
func (s *survey) quota(index int) int {
	return (clustermap.SlotCount + s.WantShards - 1 - index) / s.WantShards
}

// imbalance returns how many slots each shard has too many. Each slot then moves once, straight to its final owner.
func (s *survey) imbalance() (excess map[*shard]int, total int) {
	excess = map[*shard]int{}
	for i, sh := range s.shards {
		if excess[sh] = sh.slots.Count(); sh.kept {
			excess[sh] -= s.quota(i)
		}
		total += max(0, excess[sh])
	}
	return excess, total
}

// countSlotsLeft starts a reshard when the number of shards is to change. Slots that a person spread unevenly stay so.
func (s *survey) countSlotsLeft(plan *ClusterPlan) {
	if s.taken.Count() < clustermap.SlotCount {
		return
	}
	if plan.Resharding || slices.ContainsFunc(s.shards, func(sh *shard) bool { return sh.kept == (len(sh.slots) == 0) }) {
		_, plan.SlotsLeft = s.imbalance()
		plan.Resharding = plan.SlotsLeft > 0
	}
}

// moveSlots takes the next step of a reshard.
func (s *survey) moveSlots(plan *ClusterPlan) {
	excess, left := s.imbalance()
	donors := filter(s.shards, func(sh *shard) bool { return excess[sh] > 0 })
	receivers := filter(s.shards, func(sh *shard) bool { return excess[sh] < 0 })
	if len(donors) == 0 || len(receivers) == 0 || !s.fits(&plan.Plan, excess, left) {
		return
	}
	from, to := donors[0], receivers[0]
	if why := s.unready(from, to); why != "" {
		plan.report(Resharding, "%d slots are left to move: %s", left, why)
		return
	}
	if failure := cmp.Or(to.primary.TransferError, from.primary.TransferError); failure != "" {
		plan.report(Resharding, "%d slots are left to move; the last attempt failed: %s", left, failure)
	}
	plan.Actions = append(plan.Actions, Action{
		Verb: Move, On: from.primary.Name, Targets: []string{to.primary.Name}, Slots: from.slots.Tail(min(excess[from], -excess[to])),
	})
}

// unready says why slots cannot move between two shards now, or returns "".
func (s *survey) unready(from, to *shard) string {
	for _, sh := range []*shard{from, to} {
		if !sh.serving() || sh.primary.Leaving || sh.primary.HandingOver {
			return "waiting for a shard's primary"
		}
	}
	source, target := from.primary, to.primary
	switch {
	case to.expected > 1 && !slices.ContainsFunc(to.members, to.linked):
		return "waiting for a replica of " + target.Name
	case !target.Engine.CanRead(source.Engine):
		return target.Name + " cannot read the data of " + source.Name
	case !acquainted(source, target) || !slices.Equal(target.View[source.id].Slots, source.Self.Slots):
		return "waiting for the nodes to agree"
	}
	return ""
}

// fits reports whether the shards that stay have the memory for the data of those that go.
func (s *survey) fits(plan *Plan, excess map[*shard]int, left int) bool {
	var incoming int64
	for _, sh := range s.shards {
		if !sh.kept && len(sh.slots) > 0 && sh.serving() {
			incoming += sh.primary.DataMemory
		}
	}
	for _, sh := range s.keptShards() {
		if !sh.serving() || incoming == 0 || excess[sh] >= 0 || sh.primary.MaxMemory == 0 {
			continue
		}
		if needed := sh.primary.Memory + incoming*int64(-excess[sh])/int64(left); needed > sh.primary.MaxMemory {
			plan.report(ScaleInWouldNotFit, "With %d shards, %s would need more than its maxmemory of %d MiB. Raise the "+
				"memory, delete keys or keep more shards.", s.WantShards, sh.primary.Name, sh.primary.MaxMemory>>20)
			return false
		}
	}
	return true
}
