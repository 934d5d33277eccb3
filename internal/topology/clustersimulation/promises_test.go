package clustersimulation

import (
	"fmt"

	"github.com/redis-operator/redis-operator/internal/clustermap"
)

type promises struct {
	loaded bool
	// acknowledged are all writes. confirmed are those that a whole shard has had, and that no fault has left without a copy.
	acknowledged [keyCount]uint64
	confirmed    keyspace
	// moved collects the slots of a reshard that nothing disturbs.
	undisturbed bool
	moved       clustermap.Slots
}

func (w *world) acknowledge(p *pod, key int) {
	// A key takes 64 writes. After that the bit is 0.
	v, bit := p.memory.keys[key], w.acknowledged[key]+1
	v.writes |= bit
	w.acknowledged[key] |= bit
	p.memory.put(key, v)
}

// ownerOf returns the pod with the strongest claim to a slot.
func (w *world) ownerOf(slot int) (owner *pod) {
	for _, p := range w.pods {
		if p.table != nil && !p.retired && p.self().Slots.Has(slot) && (owner == nil || p.self().Epoch > owner.self().Epoch) {
			owner = p
		}
	}
	return owner
}

func (w *world) confirm() {
	if w.Planned || w.now%3 != 0 || w.find(func(p *pod) bool {
		return (p.exists || w.running.has(p)) && (!p.up() || !w.visible(p) || p.self().HasOpenSlots() || p.nameless || !p.primary() && p.source == nil)
	}) != nil {
		return
	}
	w.checkCopies()
	for key := range keyCount {
		if owner := w.ownerOf(slotOf(key)); owner != nil && owner.up() {
			v := owner.memory.keys[key]
			for _, replica := range w.pods {
				if replica.source == owner {
					v.writes &= replica.memory.keys[key].writes
				}
			}
			w.confirmed[key] = value{v.writes | w.confirmed[key].writes, v.moves}
		}
	}
}

// surviving returns the confirmed writes to a key that some pod still has.
func (w *world) surviving(key int) (writes uint64) {
	for _, p := range w.pods {
		if v := p.held().keys[key]; !p.retired && v.moves == w.confirmed[key].moves {
			writes |= v.writes
		}
	}
	return writes & w.confirmed[key].writes
}

func (w *world) checkCopies() {
	for key, v := range w.confirmed {
		if w.surviving(key) != v.writes {
			w.fail("the best surviving copy of slot %d was overwritten", slotOf(key))
		}
	}
}

// destroy lets a fault take data with it. What it leaves no copy of is not the operator's loss.
func (w *world) destroy(fault func()) {
	w.checkCopies()
	fault()
	for key := range keyCount {
		w.confirmed[key].writes = w.surviving(key)
	}
}

func (w *world) checkWrites() {
	for key := range keyCount {
		held := w.ownerOf(slotOf(key)).memory.keys[key].writes
		if w.Planned && held != w.acknowledged[key] {
			w.fail("planned work lost writes to slot %d: %b of %b are left", slotOf(key), held, w.acknowledged[key])
		}
		if w.confirmed[key].writes&^held != 0 {
			w.fail("the best surviving copy of slot %d is not the one served", slotOf(key))
		}
	}
}

func (w *world) checkClaim(slots clustermap.Slots, silent []*pod) {
	for _, p := range silent {
		if p.held().copy.Keys > 0 {
			w.fail("the slots %s were claimed while %s, which holds data, was silent", slots, p.name)
		}
	}
}

func (w *world) checkMove(slots clustermap.Slots) {
	if w.undisturbed && w.moved.Overlaps(slots) {
		w.fail("the slots %s moved twice", w.moved.Common(slots))
	}
	w.moved = w.moved.Union(slots)
}

func (w *world) checkRemoval(p *pod) {
	w.log("removing %s", p.name)
	if p.table == nil || p.retired || p.nameless {
		return
	}
	for _, r := range p.self().Slots {
		if w.ownerOf(r.First) == p {
			w.fail("%s was removed while it had the slots %s", p.name, p.self().Slots)
		}
	}
	for key, v := range p.held().keys {
		if v.writes != 0 && p.self().IsPrimary() && w.Planned {
			w.fail("%s was removed while it had the key of slot %d", p.name, slotOf(key))
		}
	}
}

// amiss says how the Cluster differs from what is asked for, or returns "".
func (w *world) amiss() string {
	if w.plan.Reason != "" || len(w.plan.Actions) > 0 || w.switchover != "" {
		return "the operator is not done"
	}
	var covered clustermap.Slots
	var sizes []int
	for _, p := range w.pods {
		switch {
		case p.exists != w.wanted().has(p):
			return p.name + " is missing or surplus"
		case !p.exists:
		case !p.up() || p.leaving() || p.revision != w.revision || p.self().HasOpenSlots():
			return p.name + " is not at rest"
		case len(p.table.nodes) != w.Shards+w.Followers:
			return p.name + " does not know the others, or knows a ghost"
		case !p.owner() && (p.source == nil || !p.source.owner()):
			return p.name + " is in no shard"
		case p.self().Slots.Overlaps(covered):
			return p.name + " claims slots of another"
		case p.owner():
			covered, sizes = covered.Union(p.self().Slots), append(sizes, len(w.replicasOf(p)))
		}
	}
	for _, replicas := range sizes {
		if replicas < w.Followers/w.Shards {
			return fmt.Sprint("the shards have uneven numbers of replicas: ", sizes)
		}
	}
	if len(sizes) != w.Shards || covered.Count() != clustermap.SlotCount {
		return fmt.Sprintf("%d shards have the slots %s", len(sizes), covered)
	}
	return ""
}
