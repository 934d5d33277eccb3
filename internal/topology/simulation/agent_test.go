package simulation

import (
	"slices"
	"time"
)

const rejoinPause = 2 * time.Second

// agent mirrors internal/agent and internal/handover.
type agent struct {
	enlisted bool
	stopping bool
	rejoinAt time.Duration
	// drainUntil is set once a stopping server has been brought to rest.
	drainUntil time.Duration

	handover         *handover
	handoverFailedAt time.Duration
}

type handover struct {
	stage    int
	target   *pod
	process  *server
	replicas []*pod
	deadline time.Duration
}

func (w *world) runAgent(p *pod) {
	p.stopping = p.leaving()
	switch {
	case p.handover != nil:
		for w.continueHandover(p); p.handover != nil && w.chance(60); {
			w.continueHandover(p)
		}
	case p.stopping:
		w.stop(p)
	case p.loading() || p.enlisted:
	case p.isPrimary || p.source != nil:
		p.enlisted = p.isPrimary || w.armFence(p)
	case p.rejoinAt == 0:
		p.rejoinAt = w.now + rejoinPause
	case p.follows == nil && w.now >= p.rejoinAt:
		p.rejoinAt = 0
		w.rejoin(p)
	}
}

func (p *pod) canCall(other *pod) bool { return other.up() && p.reaches(other.place) }

func (w *world) armFence(p *pod) bool {
	primary := p.follows
	if !p.canCall(primary) || primary.fence == 0 && len(w.acking(primary.server, ackWindow)) == 0 {
		return false
	}
	primary.fence = max(primary.fence, 1)
	return true
}

// inDNS returns the pods that have an address.
func (w *world) inDNS() []*pod { return where(w.pods, func(p *pod) bool { return p.exists }) }

func (w *world) rejoin(p *pod) {
	peers := w.inDNS()
	primaries := where(peers, (*pod).primary)
	if len(primaries) != 1 || slices.ContainsFunc(peers, func(peer *pod) bool {
		return !p.canCall(peer) || peer.handover != nil || peer.data.Live && !peer.isPrimary && peer.follows == nil ||
			!peer.data.Blank() && !primaries[0].data.Lineage.Contains(peer.data.era())
	}) {
		return
	}
	w.log("%s rejoins %s", p, primaries[0])
	w.follow(p, primaries[0])
}

func (w *world) stop(p *pod) {
	acking := w.acking(p.server, ackWindow)
	switch {
	case p.drainUntil > 0:
		lacking := slices.ContainsFunc(acking, func(r *pod) bool { return r.up() && r.data.Offset < p.data.Offset })
		if p.isPrimary && lacking && w.now < p.drainUntil {
			return
		}
		if p.data.Live {
			p.disk, p.recorded = p.data, p.data
		}
		w.log("%s exits", p)
		w.exit(p)
	case p.isPrimary:
		expectsSuccessor := len(acking) > 0 || w.Storage == noVolume && p.data.Keys > 0 && len(w.members()) > 1 ||
			slices.ContainsFunc(w.pods, func(r *pod) bool { return r.server != nil && r.source == p.server && r.loading() })
		if !expectsSuccessor || w.now-p.deletedAt > gracePeriod/2 {
			p.paused, p.drainUntil = true, w.now+1500*time.Millisecond
		} else {
			w.startHandover(p, w.pods)
		}
	default:
		if p.follows != nil && len(w.inDNS()) == 2 && p.canCall(p.follows) {
			p.follows.fence = 0
		}
		w.follow(p, nil)
		p.drainUntil = w.now
	}
}

func (w *world) startHandover(p *pod, targets []*pod) bool {
	replicas := where(w.acking(p.server, ackWindow), p.canCall)
	for _, target := range targets {
		if slices.Contains(replicas, target) && target.source != nil && target.promotable() {
			p.handover = &handover{target: target, process: target.server, replicas: replicas, deadline: w.now + 3*time.Second}
			w.log("%s begins to hand over to %s", p, target)
			return true
		}
	}
	return false
}

// The stages of a handover.
const (
	catchingUp = iota
	demoted
	promoting
	repointing
	rerouting
)

func (w *world) continueHandover(p *pod) {
	h := p.handover
	target := h.target
	answers := target.server == h.process && p.canCall(target)
	willing := answers && target.promotable() && !target.isPrimary && target.data.era() == p.data.era()
	caughtUp := willing && target.data.Offset >= p.data.Offset
	switch {
	case h.stage == catchingUp && caughtUp:
		w.follow(p, nil)
	case h.stage == catchingUp && willing && w.now < h.deadline:
		p.paused = true
		return
	case h.stage == demoted && caughtUp:
	case h.stage == promoting && answers:
		w.log("%s promotes %s", p, target)
		w.checkHandover(p, target)
		w.promote(target)
		target.outvoted = p.outvoted
	case h.stage == repointing:
		for _, r := range append(h.replicas, p) {
			if r != target && p.canCall(r) {
				w.follow(r, target)
			}
		}
		if answers {
			w.sayHello(p, target)
		}
		h.deadline = w.now + 2*time.Second
	case h.stage == rerouting:
		if w.route == target || w.now > h.deadline {
			p.handover, p.paused = nil, false
		}
		return
	default:
		w.log("%s gives up the handover", p)
		if h.stage == demoted {
			w.promote(p)
		}
		p.handover, p.paused, p.handoverFailedAt = nil, false, w.now
		return
	}
	h.stage++
}
