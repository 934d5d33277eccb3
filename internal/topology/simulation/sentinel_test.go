package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/topology"
)

const (
	downAfter       = 5 * time.Second
	failoverTimeout = 10 * time.Second
	quorum          = 2
)

type sentinel struct {
	place
	name  string
	names *pod
	epoch int
	// namedAt, answeredAt and ledAt are when the primary was named, last answered, and last said that it is one.
	namedAt, answeredAt, ledAt time.Duration
	nextTry                    time.Duration

	failingOver   bool
	failoverEpoch int
	chosen        *pod
}

func (w *world) point(s *sentinel, primary *pod, epoch int) {
	if s.names != primary {
		*s = sentinel{place: s.place, name: s.name, names: primary, namedAt: w.now, answeredAt: w.now, ledAt: w.now}
	}
	s.epoch = epoch
}

func (w *world) downFor(s *sentinel) time.Duration {
	if s.names == nil {
		return 0
	}
	return max(0, w.now-s.answeredAt-downAfter, w.now-s.ledAt-downAfter-20*time.Second)
}

func (w *world) nextEpoch() int {
	epoch := 0
	for _, s := range w.sentinels {
		epoch = max(epoch, s.epoch, s.failoverEpoch)
	}
	return epoch + 1
}

// sayHello is a handover's announcement, which goes to the Sentinels that were heard on the old primary.
func (w *world) sayHello(from, to *pod) {
	epoch := w.nextEpoch()
	for _, s := range w.sentinels {
		if s.names == from && s.reaches(to.place) {
			w.point(s, to, epoch)
		}
	}
}

func (w *world) runSentinel(s *sentinel) {
	if s.names == nil {
		w.findPrimary(s)
		return
	}
	peers := where(w.sentinels, func(peer *sentinel) bool { return peer.names != nil && s.reaches(peer.place) })
	for _, peer := range peers {
		if peer.epoch > s.epoch && w.chance(50) {
			w.point(s, peer.names, peer.epoch)
		}
	}
	if s.names.responsive() && s.reaches(s.names.place) {
		s.answeredAt = w.now
		if s.names.isPrimary {
			s.ledAt = w.now
		}
	}
	agreeing := where(peers, func(peer *sentinel) bool { return peer.names == s.names && w.downFor(peer) > 0 })
	switch {
	case s.failingOver:
		w.continueFailover(s)
	case s.ledAt == w.now:
		w.correctRoles(s)
	case w.downFor(s) > 0 && len(agreeing) >= quorum && w.now >= s.nextTry:
		s.failingOver, s.failoverEpoch = true, w.nextEpoch()
		for _, peer := range peers {
			peer.nextTry = w.now + 2*failoverTimeout
		}
	}
}

// findPrimary is what the agent of a restarted Sentinel does.
func (w *world) findPrimary(s *sentinel) {
	pods := w.inDNS()
	answering := where(pods, func(p *pod) bool { return p.up() && s.reaches(p.place) })
	if primaries := where(answering, (*pod).primary); len(primaries) == 1 && len(answering) == len(pods) && w.chance(12) {
		w.point(s, primaries[0], 0)
	}
}

// commands returns the servers that take orders from a Sentinel, but for its primary.
func (w *world) commands(s *sentinel) []*pod {
	return where(w.pods, func(p *pod) bool { return p != s.names && p.up() && p.enlisted && s.reaches(p.place) })
}

func (w *world) continueFailover(s *sentinel) {
	switch {
	case s.chosen == nil:
		candidates := where(w.commands(s), (*pod).promotable)
		if s.failingOver = len(candidates) > 0; !s.failingOver {
			return
		}
		s.chosen = slices.MaxFunc(candidates, func(a, b *pod) int { return cmp.Compare(a.data.Offset, b.data.Offset) })
		w.log("%s promotes %s", s.name, s.chosen)
		w.acceptSentinelsChoice(s.chosen)
		w.promote(s.chosen)
	case !s.chosen.primary() || !s.reaches(s.chosen.place):
		s.failingOver, s.chosen = false, nil
	default:
		w.log("%s switches to %s", s.name, s.chosen)
		replicas := w.commands(s)
		w.point(s, s.chosen, s.failoverEpoch)
		for _, r := range replicas {
			if r != s.names {
				w.follow(r, s.names)
			}
		}
	}
}

// correctRoles attaches whatever has strayed from a healthy primary.
func (w *world) correctRoles(s *sentinel) {
	for _, p := range w.commands(s) {
		if p.follows != s.names && w.now-max(p.roleChangedAt, s.namedAt) > failoverTimeout {
			w.log("%s attaches %s to %s", s.name, p, s.names)
			w.excuse(p, s.names.data)
			w.follow(p, s.names)
		}
	}
}

func (w *world) observeSentinel(s *sentinel) topology.Sentinel {
	if !s.visible() || s.names == nil {
		return topology.Sentinel{Name: s.name, Answers: s.visible()}
	}
	seen := topology.Sentinel{
		Name: s.name, Answers: true, Names: s.names.name, DownFor: w.downFor(s), FailingOver: s.failingOver, KnowsAll: true,
	}
	if !slices.Contains(w.members(), s.names) {
		seen.Names = topology.Stranger
	}
	return seen
}
