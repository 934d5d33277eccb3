package clustersimulation

import (
	"flag"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// TestMain makes the search the same on each run, unless flags say otherwise.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	debug.SetGCPercent(800) // The heap is tiny, so the default collects all the time.
	os.Exit(m.Run())
}

func TestPlannedWorkLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSetup(t, true)
		run(t, s, drawEvents(t, s))
	})
}

func TestFaultsKeepThePromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSetup(t, false)
		run(t, s, drawEvents(t, s))
	})
}

func TestAnUndisturbedReshardMovesEachSlotOnce(t *testing.T) {
	for before := 1; before <= maxShards; before++ {
		for after := 1; after <= maxShards; after++ {
			for _, atomic := range []bool{false, true} {
				w := formed(t, setup{Shards: before, Followers: before, Atomic: atomic, Planned: true})
				w.undisturbed, w.Shards, w.Followers = true, after, after
				w.converge()
				w.checkWrites()
				least := clustermap.SlotCount - clustermap.SlotCount*min(before, after)/max(before, after)
				if moved := w.moved.Count(); moved < least-maxShards || moved > least+maxShards {
					w.fail("%d slots moved on the way from %d shards, and %d had to", moved, before, least)
				}
			}
		}
	}
}

// formed returns a whole Cluster in which every key exists.
func formed(t reporter, s setup) *world {
	w := newWorld(t, s)
	w.converge()
	for key := range keyCount {
		w.acknowledge(w.ownerOf(slotOf(key)), key)
	}
	w.loaded = true
	for range writableDelay {
		w.step()
	}
	return w
}

func run(t reporter, s setup, events []event) {
	w := formed(t, s)
	for w.events = slices.Clone(events); len(w.events) > 0; {
		w.advance()
	}
	w.converge()
	w.checkWrites()
}

func (w *world) advance() {
	if w.step(); w.awayUntil <= w.now {
		w.reconcile()
	}
}

const convergenceLimit = 800

func (w *world) converge() {
	w.plan.Reason = topology.WaitingForPods
	for deadline, stalledSince := w.now+convergenceLimit, w.now; w.amiss() != ""; w.advance() {
		if !w.needsPerson() {
			stalledSince = w.now
		} else if w.now-stalledSince > gracePeriod {
			w.force = w.pods[0].name
		}
		if w.now > deadline {
			w.fail("no convergence: %s; %s: %s", w.amiss(), w.plan.Reason, w.plan.Message)
		}
	}
}

// needsPerson reports whether faults have left data of which the operator cannot know that it is not needed: on the
// volumes of an earlier scale-in when a shard is lost, or on a primary that missed the end of a migration.
func (w *world) needsPerson() bool {
	idle := func(p *pod) bool { return p.bound && !p.exists }
	stray := func(p *pod) bool { return p.primary() && !p.owner() && p.memory.copy.Keys > 0 }
	return !w.Planned && (w.plan.Reason == topology.BetterCopyMayExist && w.find(idle) != nil ||
		w.plan.Reason == topology.ScalingIn && w.find(stray) != nil)
}
