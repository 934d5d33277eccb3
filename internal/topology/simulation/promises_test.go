package simulation

import (
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/timing"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// The checks name the promises that they hold:
//
//	P1    Planned work loses no acknowledged write.
//	P2    A better copy is never passed over or overwritten.
//	P3    Only one primary takes writes.
//	P4    The only copy is never removed, and a group starts empty only if no copy is left.
//	P10   A write that a gate has acknowledged is on every later primary, unless a majority has lost its memory.
//	WAIT  A write that a replica has confirmed survives a failover.

// write is one acknowledged write.
type write struct {
	// index is its position in every copy that has it.
	index  int
	at     time.Duration
	writer *pod
	by     *server
	// bound names the replicas that the writer's lease allowed to succeed it.
	bound []string
	// confirmed means WAIT 1 succeeded, and unfenced that the primary needed no replica.
	confirmed, unfenced bool
	// isDurable means that a gate has acknowledged it.
	isDurable bool
	// expendable means a failover, Sentinel or the user has given it up, within the promises.
	expendable bool
	// forkedFrom is the primary beside which the operator has detached the write's copy, and reported DataDiverged. That
	// primary may go on without the write, after a restart too. The write is not given up by that.
	forkedFrom *pod
}

// noteFork marks the writes that a primary lacks, of the copies that the operator keeps detached from it.
func noteFork(w *world, primary *pod) {
	for _, p := range w.members() {
		if p.up() && !p.isPrimary && forked(p, primary) {
			for _, x := range atStake(p, primary.data) {
				x.forkedFrom = primary
			}
		}
	}
}

// owedBy returns those of p's writes at stake that a primary must have.
func owedBy(primary, p *pod) []*write {
	return where(atStake(p, primary.data), func(x *write) bool { return x.forkedFrom != primary })
}

// atStake returns the writes that p is known to hold, that other lacks, and that have not been given up.
func atStake(p *pod, other dataset) []*write {
	d := p.holds()
	var missing []*write
	for _, x := range slices.Backward(d.writes[:d.accounted]) {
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
func giveUp(w *world, primary *pod) {
	for _, x := range w.writes {
		if !x.expendable && x.forkedFrom != primary && !primary.data.has(x) {
			if w.Planned {
				w.fail("P1: %s takes over without write %d", primary, x.index)
			}
			x.expendable = true
		}
	}
}

// checkPromotion holds P2, P3, P4 and the WAIT promise at the moment that the operator promotes.
func checkPromotion(w *world, chosen *pod) {
	for _, p := range w.members() {
		if p == chosen || w.force != "" {
			continue
		}
		if w.accepts(p) && w.promisesOneWriter() {
			w.fail("P3: %s is promoted while %s takes writes", chosen, p)
		}
		hasLoaded := p.server != nil && !p.unreadable && !p.loading()
		live := hasLoaded && p.data.InMemorySinceSync
		for _, x := range owedBy(chosen, p) {
			// A synced live copy beats a reloaded one and the old primary's tail, unless it was left out on purpose.
			wasCountedOn := !x.unfenced || chosen.heardAt >= x.at || slices.Contains(x.bound, chosen.name)
			failover := chosen.data.InMemorySinceSync && wasCountedOn
			isOutweighed := p == x.writer || !live || cameBackUnnoticed(w, p, chosen)
			// With synchronous durability, a failover waits only for what a gate has acknowledged.
			if failover && isOutweighed || w.Synchronous && !x.isDurable {
				continue
			}
			switch {
			case chosen.data.IsEmpty():
				w.fail("P4: %s starts empty while %s holds data", chosen, p)
			case x.confirmed && live:
				w.fail("WAIT: %s is promoted without write %d, which %s has", chosen, x.index, p)
			default:
				w.fail("P2: %s is promoted without write %d, which %s has", chosen, x.index, p)
			}
		}
	}
	checkKeptUp(w, chosen)
	giveUp(w, chosen)
	chosen.outvoted = false
}

// cameBackUnnoticed reports whether a replica that is out of the operator's sight got its link only after the last beat
// that a successor has heard. Nobody can tell it from one that has been dead all along.
func cameBackUnnoticed(w *world, p, successor *pod) bool {
	isUnseen := slices.ContainsFunc(w.lastSeen, func(m topology.Member) bool { return m.Name == p.name && !m.IsUp() })
	return isUnseen && successor.lease.Report().Successor && p.linkedAt >= successor.lease.InformedAt()
}

// lossWindow is how far a successor may trail: by the allowed lag, and by a lease for the word to reach it.
const lossWindow = timing.MaxLag + timing.LeaseDuration + 4*tick

// checkKeptUp catches the promotion of a replica that the lease knew to be behind, while the writer still has its writes.
func checkKeptUp(w *world, chosen *pod) {
	if !w.isCovered || w.force != "" || chosen.lease.HasWonUninformed() {
		return
	}
	for _, p := range w.members() {
		for _, x := range atStake(p, chosen.data) {
			if behind := x.by.lastWriteAt - x.at; x.writer == p && behind > lossWindow {
				w.fail("P2: %s is promoted although it is %s behind %s", chosen, behind, p)
			}
		}
	}
}

// promisesOneWriter is false where Sentinel can promote a replica without an election.
func (w *world) promisesOneWriter() bool { return !w.Sentinel || w.isCovered }

func checkHandover(w *world, from, to *pod) {
	if len(atStake(from, to.data)) > 0 {
		w.fail("P1: %s hands over to %s, which lacks writes", from, to)
	}
}

// acceptSentinelsChoice gives up what Sentinel's own failover loses, which includes what the old primary writes on.
func acceptSentinelsChoice(w *world, chosen *pod) {
	checkKeptUp(w, chosen)
	giveUp(w, chosen)
	for _, p := range w.pods {
		if p.server != nil && !w.isCovered {
			isReplaced := p != chosen && (p.isPrimary || p.handover != nil)
			// An old primary that Sentinel picks again starts no new timeline, so it stays the loser of the overlap.
			p.outvoted = isReplaced || p.isPrimary && p.outvoted
		}
	}
}

// excuse gives up what Sentinel overwrites by itself, where no lease keeps it from that.
func excuse(w *world, p *pod, with dataset) {
	if w.isCovered {
		return
	}
	for _, x := range atStake(p, with) {
		x.expendable = !w.Planned
	}
}

func checkOverwrite(w *world, p *pod, with dataset) {
	if lost := atStake(p, with); len(lost) > 0 {
		w.fail("P2: %s is overwritten and loses %d writes", p, len(lost))
	}
}

// checkAttachment holds P2 for the writes that a failover has given up too: their copy must have been set aside.
func checkAttachment(w *world, p *pod, primary dataset) {
	if lost := slices.DeleteFunc(slices.Clone(p.data.writes), primary.has); len(lost) > 0 {
		w.fail("P2: %s is attached with %d writes that its primary lacks", p, len(lost))
	}
}

func checkOneWriter(w *world, writable []*pod) {
	if len(writable) > 1 && (w.promisesOneWriter() || w.Planned) {
		w.fail("P3: %v take writes at once", writable)
	}
}

// checkWritable catches a replaced primary that takes writes again.
func checkWritable(w *world, primary *pod) {
	for _, p := range w.pods {
		isMember := p.exists || p.ordinal < w.replicas
		if isMember && !primary.outvoted && len(owedBy(primary, p)) > 0 {
			w.fail("P3: %s takes writes on a history that lacks those of %s", primary, p)
		}
	}
}

// checkRestart catches a rollout that takes a working replica away while another member is down.
func checkRestart(w *world, seen observation, p *pod) {
	linked := slices.ContainsFunc(seen.Members, func(m topology.Member) bool { return m.Name == p.name && m.LinkUp })
	down := where(w.members(), func(other *pod) bool { return other != p && (other.terminating() || other.server == nil) })
	if linked && len(down) > 0 && w.disturbedAt < seen.began {
		w.fail("rollout: the operator restarts %s while %v are down", p, down)
	}
}

// checkRemoval holds P4 for restarts and scale-ins, after which the StatefulSet has this many replicas.
// No decision can allow for a fault that follows its observation.
func checkRemoval(w *world, seen observation, replicas int, removed ...*pod) {
	if w.disturbedAt >= seen.began {
		return
	}
	for _, p := range removed {
		if w.Storage != noVolume && p.ordinal < replicas || !slices.Contains(w.members(), p) {
			continue
		}
		hasOtherCopy := slices.ContainsFunc(w.members(), func(other *pod) bool {
			return !slices.Contains(removed, other) && len(atStake(p, other.holds())) == 0
		})
		if !hasOtherCopy && len(atStake(p, dataset{})) > 0 {
			w.fail("P4: the operator removes %s, which holds the only copy of some writes", p)
		}
	}
}

// justified reports whether a stall is one that only a person can resolve.
func justified(w *world, reason topology.Reason) bool {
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
	lacksTimeline := func(p, other *pod) bool {
		theirs := other.holds()
		if other.corrupt {
			theirs = other.recorded
		}
		return theirs.Keys > 0 && !p.holds().Timelines.Contains(theirs.timeline())
	}
	return lacksTimeline(a, b) && (a.primary() || lacksTimeline(b, a))
}
