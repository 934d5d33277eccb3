package clustersimulation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// pass is one reconcile. The world goes on between its calls, and the operator may die there.
type pass struct {
	*world
	life int
	// processes are those that answered. A call reaches no other.
	processes [maxPods]int
	silent    []*pod
}

func (w *world) reconcile() {
	w.running = size{max(w.running.leaders, w.Shards), max(w.running.followers, w.Followers)}
	o := &pass{world: w, life: w.life}
	wanted, force, switchover := w.wanted(), w.force, w.switchover
	plan := o.decide(wanted)
	if plan.NeedsSecondLook() {
		plan = o.decide(wanted).ConfirmedBy(plan)
	}
	if !o.alive() || wanted != w.wanted() { // The status write fails on its lock.
		return
	}
	w.plan, w.status = plan, plan
	if force == w.force && switchover == w.switchover {
		w.force, w.switchover = plan.Force, plan.Switchover
	}
	for _, action := range plan.Actions {
		if p := w.named(action.On); o.alive() {
			w.logAction(action)
			o.act(action, p)
		}
	}
	if plan.MayShrink && o.life == w.life && wanted == w.wanted() {
		for _, p := range w.where(func(p *pod) bool { return w.running.has(p) && !wanted.has(p) }) {
			w.checkRemoval(p)
			w.deletePod(p)
			p.retired = true
		}
		w.running = wanted
	}
}

// alive lets time pass, perhaps, and reports whether the operator is still the one that began the pass.
func (o *pass) alive() bool {
	if o.chance(o.Slowness) {
		o.step()
	}
	return o.life == o.world.life
}

func (w *world) visible(p *pod) bool { return max(p.cutUntil, p.hiddenUntil) <= w.now }

func (o *pass) decide(wanted size) topology.ClusterPlan {
	c := topology.Cluster{
		Nodes: make([]topology.Node, 0, maxPods), WantShards: wanted.leaders, Shards: o.status.Shards, Resharding: o.status.Resharding,
		Force: o.force, Switchover: o.switchover,
	}
	o.processes, o.silent = [maxPods]int{}, nil
	skewed := o.pods[o.random.IntN(maxPods)]
	for _, p := range o.pods {
		if p == skewed {
			o.alive()
		}
		if p.exists || o.running.has(p) {
			c.Nodes = append(c.Nodes, o.observe(p, wanted))
		} else if p.bound {
			c.IdleVolumes = true
		}
	}
	return topology.DecideCluster(c)
}

func (o *pass) observe(p *pod, wanted size) topology.Node {
	n := topology.Node{Leader: p.leader, Ordinal: p.ordinal, Member: topology.Member{
		Name: p.name, State: topology.Gone, Durable: o.Volumes, MayHoldData: p.bound, Leaving: p.leaving(), Surplus: !wanted.has(p),
		Outdated: p.exists && p.revision != o.revision,
	}}
	if !p.exists || p.state == topology.Gone || !o.visible(p) {
		if p.exists && (p.state != topology.Gone || p.cutUntil > o.now) {
			n.State = topology.Unreachable
		}
		o.silent = append(o.silent, p)
		return n
	}
	o.processes[p.index] = p.process
	view := p.table.snapshot()
	n.State, n.Copy, n.Self = p.state, p.held().copy, view[p.table.id]
	if !p.up() {
		return n
	}
	n.View, n.Digest, n.FollowsHost, n.IsPrimary, n.LinkUp = view, p.table.digest, p.dials, p.primary(), p.source != nil
	n.HandingOver, n.Promotable = len(p.successors) > 0, o.inSync(p) && !p.leaving()
	n.Available = p.servesAt <= o.now && (p.owner() || o.inSync(p))
	n.Transferring = o.status.Resharding && o.transfer != nil && (o.transfer.from == p || o.transfer.to == p)
	if n.Copy.Keys == 0 && !p.owner() && !o.inSync(p) {
		n.Copy = dataset{}.copy
	}
	for _, replica := range o.pods {
		if replica.source == p {
			n.Acking = append(n.Acking, replica.name)
		}
	}
	return n
}

// answers reports whether a call reaches the process that was observed.
func (o *pass) answers(p *pod) bool {
	return o.processes[p.index] == p.process && p.state != topology.Gone && p.exists && o.visible(p)
}

func (o *pass) obeys(p *pod) bool { return o.answers(p) && p.up() && !p.locked() }

func (o *pass) act(action topology.Action, p *pod) {
	switch verb := action.Verb; {
	case verb == topology.Restart:
		o.deletePod(p)
	case !o.answers(p):
	case verb == topology.SetAside:
		o.setAside(p)
	case verb == topology.Release && !p.up():
		o.boot(p)
	case !p.up():
	case verb == topology.HandOver && p.owner():
		p.successors = action.Targets
	case verb == topology.Meet:
		for _, name := range action.Targets {
			o.meet(p, o.named(name))
		}
	case verb == topology.Forget:
		o.forget(p, action.Targets)
	case !p.locked():
		o.command(action, p)
	}
}

func (o *pass) command(action topology.Action, p *pod) {
	switch self, verb := p.self(), action.Verb; {
	case verb == topology.Number && len(p.table.nodes) == 1 && self.Epoch == 0:
		self.Epoch, p.table.epoch = action.Epoch, action.Epoch
		o.changed(p)
	case verb == topology.Follow:
		o.attach(p, o.named(action.Targets[0]))
	case verb == topology.Elect && !p.primary():
		o.elect(p, true)
	case verb == topology.Promote && !p.primary() && !o.elect(p, true), verb == topology.TakeOver && !p.primary():
		o.takeOver(p)
	case !p.primary():
	case verb == topology.Claim:
		o.checkClaim(action.Slots, o.silent)
		if o.assign(p, action.Slots, self); len(p.table.nodes) > 1 {
			o.bump(p)
		}
	case verb == topology.Move && o.Atomic:
		o.startTransfer(p, o.named(action.Targets[0]), action.Slots)
	case verb == topology.Move, verb == topology.Resume:
		o.moveKeys(p, o.named(action.Targets[0]), action.Slots)
	case verb == topology.Close:
		for slot := range action.Slots.Each() {
			delete(self.Migrating, slot)
			delete(self.Importing, slot)
		}
		o.changed(p)
	}
}

func (o *pass) meet(p, peer *pod) {
	if !o.reach(p, peer) {
		return
	}
	for _, pair := range [][2]*pod{{p, peer}, {peer, p}} {
		if id := pair[1].table.id; pair[0].table.nodes[id] == nil {
			pair[0].table.nodes[id] = &entry{clustermap.Node{ID: id}, o.now}
		}
	}
	o.receive(peer, p)
	o.receive(p, peer)
}

func (o *pass) forget(p *pod, ids []string) {
	self := p.self()
	for _, id := range ids {
		if id == self.ID || id == self.PrimaryID {
			continue
		}
		delete(p.table.nodes, id)
		p.table.banned[id] = o.now + banTime
		for _, markers := range []map[int]string{self.Migrating, self.Importing} {
			for slot, peer := range markers {
				if peer == id {
					delete(markers, slot)
				}
			}
		}
	}
	o.changed(p)
}

func (o *pass) attach(p, primary *pod) {
	if !o.answers(primary) {
		return
	}
	known := p.table.nodes[primary.table.id]
	if known == nil || !known.IsPrimary() || p.owner() || p.primary() && p.memory.copy.Keys > 0 {
		return
	}
	ours := func(key int) bool { return p.memory.keys[key].writes != 0 && known.Slots.Has(slotOf(key)) }
	p.retired = p.retired || !slices.ContainsFunc(allKeys, ours)
	o.replicate(p, known)
}

func (o *pass) setAside(p *pod) {
	discard := func() {
		o.exit(p, true)
		p.wipe()
	}
	if p.nameless { // It stays on the volume, for a person to pick up.
		o.destroy(discard)
	} else {
		discard()
	}
}

// logAction leaves out repetitions, so that the journal of a deadlock still shows how it came about.
func (w *world) logAction(action topology.Action) {
	line := fmt.Sprint(action.Verb, " ", action.On, " ", action.Targets, " ", action.Slots)
	if !slices.ContainsFunc(w.journal[max(0, len(w.journal)-maxPods):], func(old string) bool { return strings.HasSuffix(old, line) }) {
		w.log("%s", line)
	}
}
