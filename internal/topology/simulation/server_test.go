package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/history"
)

const (
	// A primary shows a silent replica as acknowledging for ackWindow, and at worst takes writes for fenceWindow.
	ackWindow   = 3 * time.Second
	fenceWindow = 4 * time.Second
	linkTimeout = time.Minute
)

// dataset is the writes that a copy really holds, and what its agent says about it.
type dataset struct {
	writes []*write
	history.Copy
	// vouched is how many of the writes the Copy accounts for. After a crash, an AOF holds more than that.
	vouched int
}

func (d dataset) has(x *write) bool { return x.index < len(d.writes) && d.writes[x.index] == x }

func (d dataset) era() string { return d.Lineage.Head().ID }

// server is one life of a server process and its agent.
type server struct {
	agent
	data         dataset
	loadingUntil time.Duration
	unreadable   bool
	frozen       bool
	paused       bool

	isPrimary bool
	fence     int
	// ackedAt holds each replica's last acknowledgement, by ordinal.
	ackedAt [maxPods]time.Duration
	// outvoted means Sentinel has promoted another server while this one was primary.
	outvoted bool
	// forfeited means it is being restarted with nothing to keep its writes.
	forfeited bool

	follows *pod
	// source is the process at the other end of the link, which may have died unnoticed.
	source        *server
	heardAt       time.Duration
	roleChangedAt time.Duration
}

func (s *server) loading() bool { return s.loadingUntil > 0 }

func (w *world) acking(s *server, window time.Duration) []*pod {
	return where(w.pods, func(p *pod) bool { return w.now-s.ackedAt[p.ordinal] < window })
}

func (w *world) accepts(p *pod) bool {
	return p.primary() && !p.paused && len(w.acking(p.server, fenceWindow)) >= p.fence
}

func (w *world) promote(p *pod) {
	if p.isPrimary {
		return
	}
	w.follow(p, nil)
	w.eras++
	d := &p.data
	era := history.Era{ID: fmt.Sprint("era-", w.eras), Writer: p.name, ParentEnd: d.Offset}
	if d.Live {
		era.Start = d.Offset
	}
	d.Lineage, d.Offset, d.Live, d.Complete = d.Lineage.Extend(era), era.Start, true, true
	d.writes, d.vouched = slices.Clip(d.writes), len(d.writes)
	p.isPrimary, p.ackedAt = true, [maxPods]time.Duration{}
	w.persist(p)
}

// follow parks p if primary is nil.
func (w *world) follow(p, primary *pod) {
	if p.follows == primary && !p.isPrimary {
		return
	}
	p.closeLink()
	p.isPrimary, p.follows, p.roleChangedAt = false, primary, w.now
	p.outvoted = p.outvoted && p.handover != nil // A handover passes it on.
}

func (p *pod) closeLink() {
	if p.source != nil && p.reaches(p.follows.place) {
		p.source.ackedAt[p.ordinal] = 0
	}
	p.source = nil
}

func (w *world) replicate(p *pod) {
	if p.loading() && w.now >= p.loadingUntil {
		p.loadingUntil = 0
		w.persist(p)
	}
	if p.loading() || p.follows == nil {
		return
	}
	from := p.follows
	reset := func() bool { return from.server != p.source || from.data.era() != p.data.era() }
	if p.source != nil && (p.reaches(from.place) && reset() || w.now-p.heardAt > linkTimeout) {
		p.closeLink()
	}
	switch {
	case !p.reaches(from.place) || !from.up():
	case p.source != nil:
		p.heardAt, from.ackedAt[p.ordinal] = w.now, w.now
		if !p.lagging && w.chance(70) {
			w.receive(p)
		}
	case (from.isPrimary || from.source != nil) && w.chance(70):
		w.connect(p, from)
	}
}

func (w *world) receive(p *pod) {
	p.data = p.source.data
	p.data.Complete = false
	w.persist(p)
}

func (w *world) connect(p, from *pod) {
	p.source, p.heardAt = from.server, w.now
	d, theirs := &p.data, from.data
	head := theirs.Lineage.Head()
	switch {
	case d.Live && d.era() == head.ID && d.Offset <= theirs.Offset:
	case d.Live && len(theirs.Lineage) > 1 && d.era() == theirs.Lineage[len(theirs.Lineage)-2].ID && d.Offset <= head.Start:
		// The rest of the old era arrives with the reply.
		d.writes = theirs.writes[:len(theirs.writes)-int(theirs.Offset-head.Start)]
		d.Lineage, d.Offset, d.Complete = theirs.Lineage, head.Start, false
		d.Keys, d.vouched = int64(len(d.writes)), len(d.writes)
		w.persist(p)
	default:
		w.log("%s syncs in full from %s", p, from)
		w.checkOverwrite(p, theirs)
		p.loadingUntil = w.within(time.Second)
		w.receive(p)
		p.disk, p.recorded = p.data, p.data // The transfer is on disk before it is loaded.
		return
	}
	from.ackedAt[p.ordinal] = w.now
}

// runClients writes to every server that accepts, whether or not the route leads there.
func (w *world) runClients() {
	writable := where(w.pods, w.accepts)
	w.checkOneWriter(writable)
	for _, p := range writable {
		if w.chance(w.Load) {
			w.write(p)
		}
	}
}

func (w *world) write(p *pod) {
	w.checkWritable(p)
	d := &p.data
	x := &write{index: len(d.writes), at: w.now, writer: p, unfenced: p.fence == 0, expendable: p.outvoted || p.forfeited}
	w.writes, d.writes = append(w.writes, x), append(d.writes, x)
	d.Offset, d.Keys, d.vouched = d.Offset+1, d.Keys+1, len(d.writes)
	w.persist(p)
	if r := w.pods[w.random.IntN(maxPods)]; r.up() && r.source == p.server && r.reaches(p.place) && !r.lagging {
		w.receive(r)
		x.confirmed = true
	}
}
