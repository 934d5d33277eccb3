package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/quorum"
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
	// accounted is how many of the writes the Copy accounts for. After a crash, an AOF holds more than that.
	accounted int
}

func (d dataset) has(x *write) bool { return x.index < len(d.writes) && d.writes[x.index] == x }

func (d dataset) timeline() string { return d.Timelines.Head().ID }

// server is one life of a server process and its agent.
type server struct {
	agent
	gate
	data         dataset
	loadingUntil time.Duration
	unreadable   bool
	paused       bool
	// frozen means that it does not answer: because of a long command if isBusy, or else because it has been stopped.
	frozen, isBusy bool
	frozenAt       time.Duration
	// id is given when the agent first polls it. heldAt is when it last had its lease, or needed none.
	id     string
	heldAt time.Duration

	isPrimary bool
	fence     int
	// ackedAt holds each replica's last acknowledgement, by ordinal.
	ackedAt     [maxPods]time.Duration
	ackedOffset [maxPods]int64
	lastWriteAt time.Duration
	// outvoted means Sentinel has promoted another server while this one was primary.
	outvoted bool
	follows  *pod
	// source is the process at the other end of the link, which may have died unnoticed.
	source *server
	// linkedAt is when its primary last began to count it as acknowledging.
	linkedAt      time.Duration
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
	checkDurableWrites(w, p)
	w.follow(p, nil)
	w.timelines++
	d := &p.data
	timeline := history.Timeline{ID: fmt.Sprint("timeline-", w.timelines), Writer: p.name, ParentEnd: d.EstimatedOffset()}
	if d.InMemorySinceSync {
		timeline.Start = d.Offset
	}
	d.Timelines, d.Offset, d.InMemorySinceSync, d.Authoritative = d.Timelines.Extend(timeline), timeline.Start, true, true
	d.ReloadedFromDisk, d.Unrecorded, d.SavedInFull = false, 0, false
	d.writes, d.accounted = slices.Clip(d.writes), len(d.writes)
	p.isPrimary, p.ackedAt, p.confirmedUpTo, p.passedUnder = true, [maxPods]time.Duration{}, len(d.writes), quorum.Rule{}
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
	reset := func() bool {
		return from.refusesReplicas || from.server != p.source || from.data.timeline() != p.data.timeline()
	}
	isBroken := func() bool { return p.reaches(from.place) && reset() || w.now-p.heardAt > linkTimeout }
	if p.source != nil && isBroken() {
		p.closeLink()
	}
	if !p.canCall(from) || from.refusesReplicas {
		return
	}
	switch {
	case p.source != nil:
		if w.now-from.ackedAt[p.ordinal] >= ackWindow {
			p.linkedAt = w.now
		}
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
	p.data.Authoritative = false
	p.source.ackedOffset[p.ordinal] = p.data.Offset
	w.persist(p)
}

func (w *world) connect(p, from *pod) {
	p.source, p.linkedAt, p.heardAt = from.server, w.now, w.now
	d, theirs := &p.data, from.data
	head := theirs.Timelines.Head()
	isOnParent := len(theirs.Timelines) > 1 && d.timeline() == theirs.Timelines[len(theirs.Timelines)-2].ID
	switch {
	case d.InMemorySinceSync && d.timeline() == head.ID && d.Offset <= theirs.Offset:
		// A partial resync, which changes nothing until the stream arrives.
	case d.InMemorySinceSync && isOnParent && d.Offset <= head.Start:
		// The rest of the old timeline arrives with the reply.
		d.writes = theirs.writes[:len(theirs.writes)-int(theirs.Offset-head.Start)]
		d.Timelines, d.Offset, d.Authoritative = theirs.Timelines, head.Start, false
		d.Keys, d.accounted = int64(len(d.writes)), len(d.writes)
		w.persist(p)
	default:
		w.log("%s syncs in full from %s", p, from)
		checkOverwrite(w, p, theirs)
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
	checkOneWriter(w, writable)
	for _, p := range writable {
		if w.chance(w.Load) {
			w.write(p)
		}
	}
}

func (w *world) write(p *pod) {
	checkWritable(w, p)
	d := &p.data
	x := &write{index: len(d.writes), at: w.now, writer: p, unfenced: p.fence == 0, expendable: p.outvoted}
	x.by, x.bound, p.lastWriteAt = p.server, p.lease.Report().Bound, w.now
	w.writes, d.writes = append(w.writes, x), append(d.writes, x)
	d.Offset, d.Keys, d.accounted = d.Offset+1, d.Keys+1, len(d.writes)
	w.persist(p)
	r := w.pods[w.random.IntN(maxPods)]
	isLinked := r.up() && r.source == p.server && r.reaches(p.place)
	if isLinked && !r.lagging {
		w.receive(r)
		x.confirmed = true
	}
}
