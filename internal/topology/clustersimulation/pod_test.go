package clustersimulation

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/topology"
)

type dataset struct {
	keys keyspace
	copy history.Copy
}

func (d *dataset) put(key int, v value) {
	d.keys[key] = v
	d.copy.Offset++
	d.copy.Keys = d.keys.count()
}

// pod is one ordinal: its volumes, its agent and its server.
type pod struct {
	name           string
	index, ordinal int
	leader         bool

	exists, bound bool
	revision      int
	host          string
	// state is Gone, Held or Up.
	state                 topology.State
	startAt, process      int
	leavingSince          int
	cutUntil, hiddenUntil int

	table *table
	// disk is what the next start loads, and snapshot what a crash without AOF leaves.
	memory, disk, snapshot dataset
	// retired means that the data was given up on purpose, and nameless that it has lost its nodes.conf.
	retired, nameless bool

	servesAt int
	// A replica dials an address, and has a link while it has a source.
	dials      string
	source     *pod
	linkedAt   int
	syncedWith string
	successors []string
}

func (p *pod) up() bool { return p.state == topology.Up }

func (p *pod) leaving() bool { return p.leavingSince > 0 }

func (p *pod) primary() bool { return p.up() && p.self().IsPrimary() }

func (p *pod) owner() bool { return p.up() && len(p.self().Slots) > 0 }

// locked reports whether the agent keeps the operator from changing the node's slots or role.
func (p *pod) locked() bool { return p.leaving() && !p.owner() }

func (p *pod) held() *dataset {
	if p.up() {
		return &p.memory
	}
	return &p.disk
}

func (w *world) inSync(p *pod) bool {
	return !p.primary() && p.syncedWith == p.self().PrimaryID && w.now-p.linkedAt < staleAfter
}

func (w *world) runPod(p *pod) {
	switch {
	case !p.exists && w.running.has(p):
		p.exists, p.revision, p.host = true, w.revision, w.unique("ip")
		p.state, p.startAt = topology.Gone, max(p.startAt, w.now+1+w.random.IntN(6))
	case !p.exists:
	case p.leaving():
		w.stop(p)
	case p.state == topology.Gone && p.startAt <= w.now:
		p.bound, p.state = w.Volumes, topology.Held
		p.process++
		if p.table == nil || len(p.self().Slots) == 0 || !p.table.snapshot().MayHaveCopyOf(p.table.id) {
			w.boot(p)
		}
	case p.state == topology.Held && w.now%4 == 0 && w.replaced(p):
		w.boot(p)
	case p.up() && len(p.successors) > 0 && w.chance(50):
		w.handOver(p, func(heir *pod) bool { return slices.Contains(p.successors, heir.name) })
		p.successors = nil
	}
	if p.up() && !p.primary() {
		w.follow(p)
	}
	if p.up() && w.chance(4) {
		p.snapshot = p.memory
	}
}

// replaced is the agent's own way out of the hold.
func (w *world) replaced(p *pod) bool {
	peer := w.find(func(peer *pod) bool { return peer.owner() && peer.cutUntil <= w.now })
	if peer == nil || p.cutUntil > w.now {
		return false
	}
	rest := p.self().Slots
	for _, e := range peer.table.nodes {
		if e.Epoch > p.self().Epoch && !e.Failing {
			rest = rest.Without(e.Slots)
		}
	}
	return len(rest) == 0 && peer.table.nodes[p.table.id] != nil && !peer.table.snapshot().HasReplicaOf(p.table.id)
}

func (w *world) boot(p *pod) {
	if p.table == nil {
		id := w.unique(p.name + ".")
		p.table = &table{id: id, nodes: map[string]*entry{id: {Node: clustermap.Node{ID: id}}}}
	}
	self := p.self()
	p.state, p.memory, p.servesAt, self.Host, p.table.banned = topology.Up, p.disk, w.now+writableDelay, p.host, map[string]int{}
	for _, e := range p.table.nodes {
		e.answeredAt, e.Connected, e.Failing = w.now-1, e == self, false
	}
	w.changed(p)
	w.log("%s starts as %s with %d keys", p.name, self.ID, p.memory.copy.Keys)
	if !self.IsPrimary() {
		w.replicate(p, p.primaryEntry())
		return
	}
	w.beginEra(p)
	// A primary answers for every key that it has loaded.
	for key, v := range p.memory.keys {
		switch owner := p.table.ownerOf(slotOf(key)); {
		case v.writes == 0 || owner == self:
		case owner == nil:
			w.assign(p, clustermap.SlotsOf(slotOf(key)), self)
		default:
			mark(&self.Importing, slotOf(key), owner.ID)
		}
	}
}

func mark(markers *map[int]string, slot int, id string) {
	if *markers == nil {
		*markers = map[int]string{}
	}
	(*markers)[slot] = id
}

func (w *world) beginEra(p *pod) {
	c := &p.memory.copy
	era := history.Era{ID: w.unique("era"), Writer: p.name, ParentEnd: c.Offset}
	if c.Live {
		era.Start = c.Offset
	}
	c.Lineage, c.Offset, c.Live, c.Complete = c.Lineage.Extend(era), era.Start, true, true
}

// follow keeps up a replica's link. Whatever answers at the address overwrites it.
func (w *world) follow(p *pod) {
	source := w.find(func(other *pod) bool { return other.host == p.dials && w.reach(p, other) && other.primary() })
	head := p.memory.copy.Lineage.Head()
	if source == nil || p.source != nil && source.memory.copy.Lineage.Head().ID != head.ID {
		p.source = nil
		return
	}
	if p.source == nil {
		if !w.chance(40) {
			return
		}
		w.sync(p, source)
	}
	if p.linkedAt, p.syncedWith = w.now, p.self().PrimaryID; w.chance(70) {
		p.catchUp()
	}
}

func (w *world) sync(p, source *pod) {
	c, era := &p.memory.copy, source.memory.copy.Lineage.Head()
	partial := c.Live && (c.Lineage.Head().ID == era.ID || era.Start >= c.Offset && source.memory.copy.Lineage.DescendsFrom(c.Lineage))
	c.Lineage = source.memory.copy.Lineage
	c.Live, c.Complete, p.source, p.retired, p.nameless = true, false, source, false, false
	if p.catchUp(); !partial {
		p.snapshot = p.memory
		w.log("%s is overwritten by %s", p.name, source.name)
	}
}

func (p *pod) catchUp() {
	from := &p.source.memory
	p.memory.keys, p.memory.copy.Offset, p.memory.copy.Keys = from.keys, from.copy.Offset, from.copy.Keys
}

func (w *world) replicasOf(p *pod) []*pod {
	return w.where(func(replica *pod) bool { return replica.source == p && w.reach(p, replica) })
}

func (w *world) handOver(p *pod, acceptable func(*pod) bool) {
	for _, heir := range w.replicasOf(p) {
		self, known := p.self(), heir.table.nodes[p.table.id]
		if !acceptable(heir) || heir.leaving() || !known.Connected || !slices.Equal(known.Slots, self.Slots) || !w.linked(heir, p) {
			continue
		}
		w.log("%s hands over to %s", p.name, heir.name)
		migrating, importing := self.Migrating, self.Importing
		w.receive(heir, p)
		if heir.catchUp(); !w.elect(heir, true) {
			w.takeOver(heir)
		}
		heir.self().Migrating, heir.self().Importing = migrating, importing
		w.changed(heir)
		return
	}
}

// stop is the agent after SIGTERM.
func (w *world) stop(p *pod) {
	if p.owner() && w.now-p.leavingSince < gracePeriod {
		w.handOver(p, func(*pod) bool { return true })
		coming := w.find(func(other *pod) bool { return w.reach(p, other) && other.dials == p.host && !other.leaving() })
		if coming != nil || !w.Volumes {
			return
		}
	}
	if p.up() && w.chance(50) {
		return
	}
	for _, replica := range w.replicasOf(p) {
		replica.catchUp()
	}
	w.destroy(func() {
		w.exit(p, true)
		w.remove(p)
	})
}

func (w *world) exit(p *pod, cleanly bool) {
	switch {
	case !p.up():
	case !w.Volumes:
		p.disk = dataset{}
	case cleanly:
		p.disk, p.snapshot = p.memory, p.memory
	case w.AOF:
		if p.disk = p.memory; p.primary() { // The history file lags behind.
			p.disk.copy.Offset = max(p.disk.copy.Lineage.Head().Start, p.disk.copy.Offset-int64(w.random.IntN(10)))
		}
	default:
		p.rollBack()
	}
	if p.disk.copy.Live = false; p.disk.copy.Keys == 0 && !cleanly {
		p.disk = dataset{}
	}
	p.state, p.source, p.dials, p.linkedAt, p.syncedWith, p.successors = topology.Gone, nil, "", 0, "", nil
	for _, replica := range w.where(func(replica *pod) bool { return replica.source == p }) {
		replica.source = nil
	}
	w.log("%s exits", p.name)
}

func (p *pod) rollBack() {
	p.disk = p.snapshot
	p.disk.copy.Live, p.disk.copy.Complete = false, false
}

func (w *world) remove(p *pod) {
	p.exists, p.leavingSince = false, 0
	if !w.Volumes || !w.KeepVolumes && !w.running.has(p) {
		p.wipe()
		p.bound = false
	}
}

func (p *pod) wipe() {
	p.table, p.disk, p.snapshot, p.retired, p.nameless = nil, dataset{}, dataset{}, false, false
}

func (w *world) deletePod(p *pod) {
	if p.exists && !p.leaving() {
		p.leavingSince = w.now
	}
}
