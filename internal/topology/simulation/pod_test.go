package simulation

import (
	"time"

	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/lease/leasetest"
)

const gracePeriod = 30 * time.Second

// place is a position in the network.
type place struct {
	side int
	// hidden cuts off only the operator, and lost everyone.
	hidden, lost bool
	// These faults touch only the messages between agents.
	beatsSlowUntil, beatsLostUntil time.Duration
}

func (p place) reaches(other place) bool { return p.side == other.side && !p.lost && !other.lost }

func (p place) visible() bool { return !p.hidden && !p.lost }

type pod struct {
	place
	// server is nil while none runs.
	*server
	name     string
	ordinal  int
	exists   bool
	revision int
	startAt  time.Duration
	// deletedAt is zero unless the pod is stopping.
	deletedAt time.Duration
	// refusesReplicas means that no replica can keep a link to it.
	refusesReplicas bool
	lagging         bool

	// lease is nil unless the pod has the new agent. keepsAgent means that this is starting its server again.
	lease                   *leasetest.Agent
	hasNewAgent, keepsAgent bool
	// followedWinner is the elected primary that the agent last attached its server to, or tried to.
	followedWinner *server

	// disk is what a start would load, and recorded what the history file says.
	disk, recorded dataset
	volumeUsed     bool
	// savedInFull means that the last server stopped cleanly, and had lost nothing before.
	savedInFull bool
	corrupt     bool
	hadPeers    bool
}

func (p *pod) String() string { return p.name }

func (p *pod) responsive() bool {
	isRunning := p.server != nil && !p.unreadable
	return isRunning && !p.frozen && !p.lease.IsSuspended()
}

func (p *pod) up() bool { return p.responsive() && !p.loading() }

func (p *pod) primary() bool { return p.up() && p.isPrimary }

func (p *pod) terminating() bool { return p.deletedAt > 0 }

func (p *pod) promotable() bool { return p.up() && p.hasJoined && !p.stopping }

// holds returns the pod's copy, in memory or else on disk.
func (p *pod) holds() dataset {
	if p.server != nil && !p.unreadable {
		return p.data
	}
	return p.reload()
}

func (w *world) runKubelet(p *pod) {
	if p.lost {
		return
	}
	canEnd := p.server == nil || p.unreadable || w.now-p.deletedAt > gracePeriod
	canStart := p.revision != brokenRevision && w.now >= p.startAt
	switch {
	case p.terminating() && canEnd:
		w.exit(p)
		p.exists, p.deletedAt = false, 0
	case !p.exists && p.ordinal < w.replicas:
		p.hasNewAgent, p.keepsAgent = w.net.Covers(w.Lease, p.startAt == 0), false
		p.exists, p.revision, p.startAt = true, w.revision, w.within(4*time.Second)
	case p.exists && p.server == nil && canStart:
		w.boot(p)
	}
}

func (w *world) boot(p *pod) {
	p.server = &server{data: p.reload(), unreadable: p.corrupt, fence: 1, roleChangedAt: w.now}
	p.rule, p.data.SavedInFull, p.savedInFull = w.quorum, p.savedInFull && !p.data.IsEmpty(), false
	p.volumeUsed = w.Storage != noVolume
	w.startLease(p)
	w.log("%s starts with %d writes", p, len(p.data.writes))
	if p.unreadable {
		return
	}
	switch {
	case len(w.members()) == 1 && !p.hadPeers:
		checkPromotion(w, p)
		w.promote(p)
		p.fence, p.hasJoined = 0, true
	case p.data.Keys > 0:
		p.loadingUntil = w.within(time.Second)
	}
}

func (p *pod) reload() dataset {
	d := p.disk
	if d.Keys == 0 {
		return dataset{}
	}
	d.Copy, d.accounted = p.recorded.Copy, p.recorded.accounted
	d.InMemorySinceSync, d.Keys = false, p.disk.Keys
	d.ReloadedFromDisk, d.Unrecorded = true, int64(max(0, len(d.writes)-len(p.recorded.writes)))
	if !p.recorded.Authoritative && len(p.recorded.writes) <= len(d.writes) {
		return d
	}
	d.Authoritative = p.recorded.Authoritative && p.disk.Authoritative && p.disk.timeline() == p.recorded.timeline()
	if d.Authoritative {
		d.accounted = len(d.writes)
	} else { // A snapshot says where it stands.
		d.Copy, d.accounted = history.Copy{Timelines: p.disk.Timelines, Offset: p.disk.Offset, Keys: d.Keys}, p.disk.accounted
	}
	return d
}

// persist follows each change of a copy. The history file trails within a timeline, and a snapshot trails at any time.
func (w *world) persist(p *pod) {
	if w.Storage == noVolume || !p.data.InMemorySinceSync {
		return
	}
	p.hadPeers = !p.isPrimary || len(w.acking(p.server, linkTimeout)) > 0
	if p.recorded.timeline() != p.data.timeline() || w.chance(10) {
		p.recorded = p.data
	}
	if w.Storage == appendOnly {
		p.disk = p.data
	} else if w.chance(5) {
		p.disk, p.recorded = p.data, p.data
		p.disk.Authoritative = false
	}
}

// exit ends a server, and then its agent.
func (w *world) exit(p *pod) {
	w.endServer(p)
	p.lease.Leave()
	p.keepsAgent = false
}

func (w *world) endServer(p *pod) {
	if p.server != nil {
		p.closeLink()
		noteLossOfMemory(w, p)
	}
	p.server, p.startAt = nil, w.within(4*time.Second)
	if w.Storage == noVolume {
		p.eraseVolume()
	}
}

func (p *pod) eraseVolume() {
	p.savedInFull = false
	p.disk, p.recorded, p.corrupt, p.hadPeers = dataset{}, dataset{}, false, false
}

func (w *world) deletePod(p *pod) {
	if p.exists && !p.terminating() {
		p.deletedAt = w.now
	}
}
