package simulation

import (
	"time"

	"github.com/redis-operator/redis-operator/internal/history"
)

const gracePeriod = 30 * time.Second

// place is a position in the network.
type place struct {
	side int
	// hidden cuts off only the operator, and lost everyone.
	hidden, lost bool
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
	lagging   bool

	// disk is what a start would load, and recorded what the history file says.
	disk, recorded dataset
	volumeUsed     bool
	corrupt        bool
	hadPeers       bool
}

func (p *pod) String() string { return p.name }

func (p *pod) responsive() bool { return p.server != nil && !p.frozen && !p.unreadable }

func (p *pod) up() bool { return p.responsive() && !p.loading() }

func (p *pod) primary() bool { return p.up() && p.isPrimary }

func (p *pod) leaving() bool { return p.deletedAt > 0 }

func (p *pod) promotable() bool { return p.up() && p.enlisted && !p.stopping }

// holds returns the pod's copy, in memory or else on disk.
func (p *pod) holds() dataset {
	if p.server != nil && !p.unreadable {
		return p.data
	}
	return p.reload()
}

func (w *world) runKubelet(p *pod) {
	switch {
	case p.lost:
	case p.leaving() && (p.server == nil || p.unreadable || w.now-p.deletedAt > gracePeriod):
		w.exit(p)
		p.exists, p.deletedAt = false, 0
	case !p.exists && p.ordinal < w.replicas:
		p.exists, p.revision, p.startAt = true, w.revision, w.within(4*time.Second)
	case p.exists && p.server == nil && p.revision != brokenRevision && w.now >= p.startAt:
		w.boot(p)
	}
}

func (w *world) boot(p *pod) {
	p.server = &server{data: p.reload(), unreadable: p.corrupt, fence: 1, roleChangedAt: w.now}
	p.volumeUsed = w.Storage != noVolume
	w.log("%s starts with %d writes", p, len(p.data.writes))
	switch {
	case p.unreadable:
	case len(w.members()) == 1 && !p.hadPeers:
		w.checkPromotion(p)
		w.promote(p)
		p.fence, p.enlisted = 0, true
	case p.data.Keys > 0:
		p.loadingUntil = w.within(time.Second)
	}
}

func (p *pod) reload() dataset {
	d := p.disk
	if d.Keys == 0 {
		return dataset{}
	}
	d.Copy, d.vouched = p.recorded.Copy, p.recorded.vouched
	d.Live, d.Keys = false, p.disk.Keys
	if !p.recorded.Complete && len(p.recorded.writes) <= len(d.writes) {
		return d
	}
	if d.Complete = p.recorded.Complete && p.disk.Complete && p.disk.era() == p.recorded.era(); d.Complete {
		d.vouched = len(d.writes)
	} else { // A snapshot says where it stands.
		d.Copy, d.vouched = history.Copy{Lineage: p.disk.Lineage, Offset: p.disk.Offset, Keys: d.Keys}, p.disk.vouched
	}
	return d
}

// persist follows each change of a copy. The history file trails within an era, and a snapshot trails at any time.
func (w *world) persist(p *pod) {
	if w.Storage == noVolume || !p.data.Live {
		return
	}
	p.hadPeers = !p.isPrimary || len(w.acking(p.server, linkTimeout)) > 0
	if p.recorded.era() != p.data.era() || w.chance(10) {
		p.recorded = p.data
	}
	if w.Storage == appendOnly {
		p.disk = p.data
	} else if w.chance(5) {
		p.disk, p.recorded = p.data, p.data
		p.disk.Complete = false
	}
}

func (w *world) exit(p *pod) {
	if p.server != nil {
		p.closeLink()
	}
	p.server, p.startAt = nil, w.within(4*time.Second)
	if w.Storage == noVolume {
		p.eraseVolume()
	}
}

func (p *pod) eraseVolume() {
	p.disk, p.recorded, p.corrupt, p.hadPeers = dataset{}, dataset{}, false, false
}

func (w *world) deletePod(p *pod) {
	if p.exists && !p.leaving() {
		p.deletedAt = w.now
	}
}
