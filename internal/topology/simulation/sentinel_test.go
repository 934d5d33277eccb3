package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/lease/leasetest"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/group"
)

const (
	downAfter       = 5 * time.Second
	failoverTimeout = 10 * time.Second
	sentinelQuorum  = 2
)

type sentinel struct {
	place
	name  string
	lease *leasetest.Agent
	names *pod
	epoch int
	// namedAt, answeredAt and ledAt are when the primary was named, last answered, and last said that it is one.
	namedAt, answeredAt, ledAt time.Duration
	nextTry                    time.Duration

	failingOver   bool
	failoverEpoch int
	chosen        *pod
	// refusedUntil is when it gives up on a replica that has refused its promotion.
	refusedUntil time.Duration
}

func pointSentinel(w *world, s *sentinel, primary *pod, epoch int) {
	if s.names != primary {
		*s = sentinel{place: s.place, name: s.name, lease: s.lease, names: primary, namedAt: w.now, answeredAt: w.now, ledAt: w.now}
	}
	s.epoch = epoch
}

func downFor(w *world, s *sentinel) time.Duration {
	if s.names == nil {
		return 0
	}
	return max(0, w.now-s.answeredAt-downAfter, w.now-s.ledAt-downAfter-20*time.Second)
}

func nextEpoch(w *world) int {
	epoch := 0
	for _, s := range w.sentinels {
		epoch = max(epoch, s.epoch, s.failoverEpoch)
	}
	return epoch + 1
}

// sayHello is a handover's announcement, which goes to the Sentinels that were heard on the old primary.
func sayHello(w *world, from, to *pod) {
	epoch := nextEpoch(w)
	for _, s := range w.sentinels {
		if s.names == from && s.reaches(to.place) {
			pointSentinel(w, s, to, epoch)
		}
	}
}

func runSentinel(w *world, s *sentinel) {
	if s.names == nil {
		findPrimary(w, s)
		return
	}
	peers := where(w.sentinels, func(peer *sentinel) bool { return peer.names != nil && s.reaches(peer.place) })
	for _, peer := range peers {
		if peer.epoch > s.epoch && w.chance(50) {
			pointSentinel(w, s, peer.names, peer.epoch)
		}
	}
	if s.names.responsive() && s.reaches(s.names.place) {
		s.answeredAt = w.now
		if s.names.isPrimary {
			s.ledAt = w.now
		}
	}
	agreeing := where(peers, func(peer *sentinel) bool { return peer.names == s.names && downFor(w, peer) > 0 })
	switch {
	case s.failingOver:
		continueFailover(w, s)
	case s.ledAt == w.now:
		correctRoles(w, s)
	case downFor(w, s) > 0 && len(agreeing) >= sentinelQuorum && w.now >= s.nextTry:
		s.failingOver, s.failoverEpoch = true, nextEpoch(w)
		for _, peer := range peers {
			peer.nextTry = w.now + 2*failoverTimeout
		}
	}
}

// findPrimary is what the agent of a restarted Sentinel does.
func findPrimary(w *world, s *sentinel) {
	pods := inDNS(w)
	answering := where(pods, func(p *pod) bool { return p.up() && s.reaches(p.place) })
	primaries := where(answering, (*pod).primary)
	if len(primaries) == 1 && len(answering) == len(pods) && w.chance(12) {
		pointSentinel(w, s, primaries[0], 0)
	}
}

// commandedBy returns the servers that a Sentinel sends orders to, but for its primary.
func commandedBy(w *world, s *sentinel) []*pod {
	return where(w.pods, func(p *pod) bool {
		isKnown := p.up() && p.hasJoined
		return p != s.names && isKnown && s.reaches(p.place)
	})
}

func continueFailover(w *world, s *sentinel) {
	switch {
	case s.refusedUntil > 0:
		if w.now >= s.refusedUntil {
			s.failingOver, s.chosen, s.refusedUntil = false, nil, 0
		}
	case s.chosen == nil:
		candidates := where(commandedBy(w, s), (*pod).promotable)
		if len(candidates) == 0 {
			s.failingOver = false
			return
		}
		s.chosen = slices.MaxFunc(candidates, func(a, b *pod) int { // A winner has the best priority.
			return cmp.Or(topology.CompareBool(a.lease.IsElected(), b.lease.IsElected()), cmp.Compare(a.data.Offset, b.data.Offset))
		})
		if s.chosen.lease.IsLocked() {
			w.log("%s is refused by %s", s.name, s.chosen)
			s.refusedUntil = w.now + failoverTimeout
			return
		}
		w.log("%s promotes %s", s.name, s.chosen)
		acceptSentinelsChoice(w, s.chosen)
		w.promote(s.chosen)
	case !s.chosen.primary() || !s.reaches(s.chosen.place):
		s.failingOver, s.chosen = false, nil
	default:
		w.log("%s switches to %s", s.name, s.chosen)
		replicas := commandedBy(w, s)
		pointSentinel(w, s, s.chosen, s.failoverEpoch)
		for _, r := range replicas {
			if r != s.names && !r.lease.IsLocked() {
				w.follow(r, s.names)
			}
		}
	}
}

// correctRoles attaches whatever has strayed from a healthy primary.
func correctRoles(w *world, s *sentinel) {
	for _, p := range commandedBy(w, s) {
		hasStrayed := p.follows != s.names && !p.lease.IsLocked()
		if hasStrayed && w.now-max(p.roleChangedAt, s.namedAt) > failoverTimeout {
			w.log("%s attaches %s to %s", s.name, p, s.names)
			excuse(w, p, s.names.data)
			w.follow(p, s.names)
		}
	}
}

func observeSentinel(w *world, s *sentinel) group.Sentinel {
	if !s.visible() || s.names == nil {
		return group.Sentinel{Name: s.name, Answers: s.visible()}
	}
	seen := group.Sentinel{
		Name: s.name, Answers: true, ReportedPrimary: s.names.name, DownFor: downFor(w, s), FailingOver: s.failingOver, KnowsAll: true,
	}
	if !slices.Contains(w.members(), s.names) {
		seen.ReportedPrimary = topology.UnknownAddress
	}
	return seen
}
