package simulation

import (
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/topology"
)

// write is one acknowledged write.
type write struct {
	// index is its position in every copy that has it.
	index  int
	at     time.Duration
	writer *pod
	// confirmed means WAIT 1 succeeded, and unfenced that the primary needed no replica.
	confirmed, unfenced bool
	// expendable means a failover, Sentinel or the user has given it up, within the promises.
	expendable bool
}

// atStake returns the writes that p is known to hold, that other lacks, and that have not been given up.
func atStake(p *pod, other dataset) []*write {
	d := p.holds()
	var missing []*write
	for _, x := range slices.Backward(d.writes[:d.vouched]) {
		if other.has(x) {
			break
		}
		if !x.expendable {
			missing = append(missing, x)
		}
	}
	return missing
}

// giveUp lets go of the writes that the new primary lacks. Planned work has none to give.
func (w *world) giveUp(primary *pod) {
	for _, x := range w.writes {
		if !x.expendable && !primary.data.has(x) {
			if w.Planned {
				w.fail("P1: %s takes over without write %d", primary, x.index)
			}
			x.expendable = true
		}
	}
}

// checkPromotion holds P2, P3, P4 and the WAIT promise at the moment that the operator promotes.
func (w *world) checkPromotion(chosen *pod) {
	for _, p := range w.members() {
		if p == chosen || w.force != "" {
			continue
		}
		if w.accepts(p) && !w.Sentinel {
			w.fail("P3: %s is promoted while %s takes writes", chosen, p)
		}
		live := p.server != nil && !p.unreadable && !p.loading() && p.data.Live
		for _, x := range atStake(p, chosen.data) {
			// A synced live copy beats a reloaded one and the old primary's tail, unless it was left out on purpose.
			failover := chosen.data.Live && (!x.unfenced || chosen.heardAt >= x.at)
			switch {
			case failover && (p == x.writer || !live):
			case chosen.data.Blank():
				w.fail("P4: %s starts empty while %s holds data", chosen, p)
			case x.confirmed && live:
				w.fail("WAIT: %s is promoted without write %d, which %s has", chosen, x.index, p)
			default:
				w.fail("P2: %s is promoted without write %d, which %s has", chosen, x.index, p)
			}
		}
	}
	w.giveUp(chosen)
	chosen.outvoted = false
}

func (w *world) checkHandover(from, to *pod) {
	if len(atStake(from, to.data)) > 0 {
		w.fail("P1: %s hands over to %s, which lacks writes", from, to)
	}
}

// acceptSentinelsChoice gives up what Sentinel's own failover loses, which includes what the old primary writes on.
func (w *world) acceptSentinelsChoice(chosen *pod) {
	w.giveUp(chosen)
	for _, p := range w.pods {
		if p.server != nil {
			// An old primary that Sentinel picks again starts no new era, so it stays the loser of the overlap.
			p.outvoted = p != chosen && (p.isPrimary || p.handover != nil) || p.isPrimary && p.outvoted
		}
	}
}

// excuse gives up what Sentinel overwrites by itself.
func (w *world) excuse(p *pod, with dataset) {
	for _, x := range atStake(p, with) {
		x.expendable = !w.Planned
	}
}

func (w *world) checkOverwrite(p *pod, with dataset) {
	if lost := atStake(p, with); len(lost) > 0 {
		w.fail("P2: %s is overwritten and loses %d writes", p, len(lost))
	}
}

func (w *world) checkOneWriter(writable []*pod) {
	if len(writable) > 1 && (!w.Sentinel || w.Planned) {
		w.fail("P3: %v take writes at once", writable)
	}
}

// checkWritable catches a replaced primary that takes writes again.
func (w *world) checkWritable(primary *pod) {
	for _, p := range w.pods {
		if (p.exists || p.ordinal < w.replicas) && !primary.outvoted && len(atStake(p, primary.data)) > 0 {
			w.fail("P3: %s takes writes on a history that lacks those of %s", primary, p)
		}
	}
}

// checkGate catches a rollout that takes a working replica away while another member is down.
func (w *world) checkGate(seen observation, p *pod) {
	linked := slices.ContainsFunc(seen.Members, func(m topology.Member) bool { return m.Name == p.name && m.LinkUp })
	down := where(w.members(), func(other *pod) bool { return other != p && (other.leaving() || other.server == nil) })
	if linked && len(down) > 0 && w.disturbedAt < seen.began {
		w.fail("gate: the operator restarts %s while %v are down", p, down)
	}
}

// checkRemoval holds P4 for restarts and scale-ins, after which the StatefulSet has this many replicas.
// No decision can allow for a fault that follows its observation.
func (w *world) checkRemoval(seen observation, replicas int, removed ...*pod) {
	// A lone server that was seen empty is restarted. P1 does not cover it: neither a volume nor a member survives.
	if lone := seen.Members[0]; len(seen.Members) == 1 && !lone.Durable && lone.State == topology.Up && lone.Copy.Keys == 0 {
		seen.processes[0].forfeited = true
		for _, x := range seen.processes[0].data.writes {
			x.expendable = true
		}
	}
	if w.disturbedAt >= seen.began {
		return
	}
	for _, p := range removed {
		if w.Storage != noVolume && p.ordinal < replicas || !slices.Contains(w.members(), p) {
			continue
		}
		if !slices.ContainsFunc(w.members(), func(other *pod) bool {
			return !slices.Contains(removed, other) && len(atStake(p, other.holds())) == 0
		}) && len(atStake(p, dataset{})) > 0 {
			w.fail("P4: the operator removes %s, which holds the only copy of some writes", p)
		}
	}
}

// justified reports whether a stall is one that only a person can resolve.
func (w *world) justified(reason topology.Reason) bool {
	members := w.members()
	switch reason {
	case topology.RestartWouldLoseData:
		return len(members) == 1 && w.Storage == noVolume
	case topology.DataUnreadable:
		return slices.ContainsFunc(members, func(p *pod) bool { return p.corrupt })
	case topology.DataDiverged:
		return slices.ContainsFunc(members, func(a *pod) bool {
			return slices.ContainsFunc(members, func(b *pod) bool { return forked(a, b) })
		})
	default:
		return false
	}
}

func forked(a, b *pod) bool {
	lacksEra := func(p, other *pod) bool {
		theirs := other.holds()
		if other.corrupt {
			theirs = other.recorded
		}
		return theirs.Keys > 0 && !p.holds().Lineage.Contains(theirs.era())
	}
	return lacksEra(a, b) && (a.primary() || lacksEra(b, a))
}
