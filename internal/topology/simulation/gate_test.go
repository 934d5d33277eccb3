package simulation

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redis-operator/redis-operator/internal/lease/leasetest"
	"github.com/redis-operator/redis-operator/internal/quorum"
)

var synchronousSizes = []int{3, 5, 4}

// gate mirrors internal/gate. It has no clock and knows nothing of the lease.
type gate struct {
	// rule is that of the agent's settings, and passedUnder that of the last barrier.
	rule, passedUnder quorum.Rule
	// confirmedUpTo is how many of the server's writes are not waiting for a barrier.
	confirmedUpTo int
}

// routedQuorum is what the operator takes from the agents' Secret if the status is lost.
func (w *world) routedQuorum() quorum.Rule {
	if len(w.quorum.Current) == 0 {
		return quorum.Rule{}
	}
	return w.quorum
}

// runGates lets the kubelets mount the rule, each in its own time, and has every primary try a barrier.
func runGates(w *world) {
	for _, p := range w.pods {
		if p.server != nil && p.visible() && w.chance(20) {
			p.rule = w.quorum
		}
	}
	for _, p := range where(w.pods, w.accepts) {
		passBarrier(w, p)
	}
}

// passBarrier sends the stream to only some of the replicas, so that often a bare majority has a write.
func passBarrier(w *world, primary *pod) {
	holders := []string{primary.name}
	for _, r := range w.pods {
		isLinked := r.up() && r.source == primary.server && r.reaches(primary.place)
		if isLinked && !r.lagging && w.chance(50) {
			w.receive(r)
			holders = append(holders, r.name)
		}
	}
	if primary.rule.IsZero() || !primary.rule.IsMetBy(holders) {
		return
	}
	for _, x := range primary.data.writes[primary.confirmedUpTo:] {
		x.isDurable = len(primary.rule.Current) > 0 // Only then does the Service lead to the gate.
	}
	primary.confirmedUpTo, primary.passedUnder = len(primary.data.writes), primary.rule
	if len(primary.rule.Current) > 0 {
		checkDurableWrites(w, primary) // A read that it answers now must not be stale.
	}
}

// noteLossOfMemory ends the promise for the writes of which the crashing server has the last copy in memory. It also does
// once the majority that had a write has crashed before any other server got it.
func noteLossOfMemory(w *world, crashing *pod) {
	if crashing.savedInFull {
		return
	}
	for _, x := range crashing.data.writes {
		isKept := func(p *pod) bool {
			isIntact := p.server != nil && (p.data.InMemorySinceSync || p.data.SavedInFull) || p.server == nil && p.savedInFull
			return p != crashing && isIntact && p.holds().has(x) && !p.corrupt
		}
		x.isDurable = x.isDurable && slices.ContainsFunc(w.pods, isKept)
	}
}

func checkDurableWrites(w *world, primary *pod) {
	if w.force != "" {
		return
	}
	for _, x := range w.writes {
		if x.isDurable && !primary.data.has(x) {
			w.fail("P10: %s is the primary without write %d, which a gate has acknowledged", primary, x.index)
		}
	}
}

func TestSynchronousDurabilityLosesNothing(t *testing.T) {
	for name, planned := range map[string]bool{"in faults": false, "in planned work": true} {
		t.Run(name, func(t *testing.T) {
			leasetest.CheckShare(t, map[bool]int{false: 12, true: 2}[planned], func(t *rapid.T) {
				s, events := drawScenario(t, planned, leasetest.AllPods)
				s.Synchronous, s.Sentinel, s.Size = true, false, rapid.SampledFrom(synchronousSizes).Draw(t, "pods")
				run(t, s, events)
			})
		})
	}
}

func TestAMajorityOfFiveFailsOverWithoutTheRest(t *testing.T) {
	w := newWorld(t, setup{Size: 5, Storage: appendOnly, Lease: leasetest.AllPods, Synchronous: true, Load: 80})
	w.converge()
	old := w.route
	applyEvent(w, event{Kind: partition, Others: 1, Lasts: time.Minute})
	acknowledges := func() bool {
		return w.route != nil && w.route != old && w.route.primary() && !w.route.passedUnder.IsZero()
	}
	if !w.runUntil(w.now+5*time.Second, acknowledges) {
		w.fail("no new primary acknowledges writes")
	}
}
