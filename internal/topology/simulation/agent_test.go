package simulation

import (
	"slices"
	"time"
)

const rejoinPause = 2 * time.Second

// agent mirrors internal/agent and internal/handover.
type agent struct {
	hasJoined bool
	stopping  bool
	rejoinAt  time.Duration
	// noWinnerAt is when it last knew of no elected primary to follow.
	noWinnerAt time.Duration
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

func runAgent(w *world, p *pod) {
	p.stopping = p.terminating()
	switch {
	case p.handover != nil:
		continueHandover(w, p)
		for p.handover != nil && w.chance(60) {
			continueHandover(w, p)
		}
	case p.stopping:
		stopServer(w, p)
	case p.loading() || p.hasJoined:
		return
	case p.isPrimary || p.source != nil:
		// The old agent fences every primary that it joins. The new one does so only as it becomes exempt from the lease.
		p.hasJoined = p.isPrimary || p.hasNewAgent || armFence(w, p)
	case p.rejoinAt == 0:
		p.rejoinAt = w.now + rejoinPause
	case p.follows == nil && w.now >= p.rejoinAt:
		p.rejoinAt = 0
		rejoin(w, p)
	}
}

func (p *pod) canCall(other *pod) bool { return other.up() && p.reaches(other.place) }

func armFence(w *world, p *pod) bool {
	primary := p.follows
	if !p.canCall(primary) || primary.fence == 0 && len(w.acking(primary.server, ackWindow)) == 0 {
		return false
	}
	primary.fence = max(primary.fence, 1)
	return true
}

// inDNS returns the pods that have an address.
func inDNS(w *world) []*pod { return where(w.pods, func(p *pod) bool { return p.exists }) }

func rejoin(w *world, p *pod) {
	isWinner := func(peer *pod) bool { return peer.server == p.followedWinner && peer.primary() && p.canCall(peer) }
	if winners := where(w.pods, isWinner); len(winners) > 0 && p.data.IsEmpty() {
		attachByAgent(w, p, winners[0])
		return
	}
	peers := inDNS(w)
	primaries := where(peers, (*pod).primary)
	if len(primaries) != 1 {
		return
	}
	forbidsRejoin := func(peer *pod) bool {
		if !p.canCall(peer) || peer.handover != nil {
			return true
		}
		isParkedForFailover := peer.data.InMemorySinceSync && !peer.isPrimary && peer.follows == nil
		hasOtherHistory := !peer.data.IsEmpty() && !primaries[0].data.Timelines.Contains(peer.data.timeline())
		return isParkedForFailover || hasOtherHistory
	}
	if slices.ContainsFunc(peers, forbidsRejoin) {
		return
	}
	attachByAgent(w, p, primaries[0])
}

// attachByAgent sets the copy aside instead, if it has writes that the primary lacks.
func attachByAgent(w *world, p, primary *pod) {
	if p.data.BytesBeyond(primary.data.Copy) > 0 {
		checkOverwrite(w, p, primary.data)
		w.restartServer(p)
		p.eraseVolume()
		return
	}
	checkAttachment(w, p, primary.data)
	w.log("%s rejoins %s", p, primary)
	w.follow(p, primary)
}

func stopServer(w *world, p *pod) {
	acking := w.acking(p.server, ackWindow)
	switch {
	case p.drainUntil > 0:
		lacking := slices.ContainsFunc(acking, func(r *pod) bool { return r.up() && r.data.Offset < p.data.Offset })
		if p.isPrimary && lacking && w.now < p.drainUntil {
			return
		}
		if p.data.InMemorySinceSync {
			p.disk, p.recorded = p.data, p.data
		}
		p.savedInFull = w.Storage != noVolume && (p.data.InMemorySinceSync || p.data.SavedInFull)
		w.log("%s exits", p)
		p.lease.Refresh()
		w.exit(p)
	case p.isPrimary:
		dataWouldBeLost := w.Storage == noVolume && p.data.Keys > 0 && len(w.members()) > 1
		replicaIsSyncing := slices.ContainsFunc(w.pods, func(r *pod) bool { return r.server != nil && r.source == p.server && r.loading() })
		expectsSuccessor := len(acking) > 0 || dataWouldBeLost || replicaIsSyncing
		if !expectsSuccessor || w.now-p.deletedAt > gracePeriod/2 {
			p.paused, p.drainUntil = true, w.now+1500*time.Millisecond
		} else {
			startHandover(w, p, w.pods)
		}
	default:
		if p.follows != nil && len(inDNS(w)) == 2 && p.canCall(p.follows) {
			p.follows.fence = 0
		}
		w.follow(p, nil)
		p.drainUntil = w.now
	}
}

func startHandover(w *world, p *pod, targets []*pod) bool {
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

func continueHandover(w *world, p *pod) {
	h := p.handover
	target := h.target
	answers := target.server == h.process && p.canCall(target)
	isPromotableReplica := answers && target.promotable() && !target.isPrimary
	willing := isPromotableReplica && target.data.timeline() == p.data.timeline()
	caughtUp := willing && target.data.Offset >= p.data.Offset
	switch {
	case h.stage == catchingUp && caughtUp:
		w.follow(p, nil)
	case h.stage == catchingUp && willing && w.now < h.deadline:
		p.paused = true
		return
	case h.stage == demoted && caughtUp:
		// This stage only checks the target once more.
	case h.stage == promoting && answers && target.drainUntil == 0: // One that has come to rest forbids its promotion.
		w.log("%s promotes %s", p, target)
		checkHandover(w, p, target)
		w.promote(target)
		target.outvoted = p.outvoted
		target.lease.Refresh()
	case h.stage == repointing:
		for _, r := range append(h.replicas, p) {
			if r != target && p.canCall(r) {
				w.follow(r, target)
			}
		}
		if answers {
			sayHello(w, p, target)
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
