package simulation

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redis-operator/redis-operator/internal/topology"
)

// TestMain makes the search the same on each run, unless flags say otherwise.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "5000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	debug.SetGCPercent(800) // The heap is tiny, so the default collects all the time.
	os.Exit(m.Run())
}

// These take faults so closely timed that a short search does not find them.
func TestRareSequences(t *testing.T) {
	const s = time.Second
	cutOff := event{Kind: partition, Lasts: 12 * s}
	for name, c := range map[string]struct {
		setup
		events []event
	}{
		"the old primary returns while the new one is hidden": {
			setup{Size: 2, Storage: noVolume},
			[]event{cutOff, {Kind: hide, Pod: 1, After: 8 * s, Lasts: 12 * s}},
		},
		"the old primary returns after the new one has restarted": {
			setup{Size: 2, Storage: appendOnly},
			[]event{cutOff, {Kind: stopOperator, After: 8 * s, Lasts: 12 * s}, {Kind: crash, Pod: 1, After: s}},
		},
		"whole handovers fall within one observation": {
			setup{Size: 5, Storage: appendOnly, Planned: true, Slowness: 90},
			slices.Repeat([]event{{Kind: deletePod, After: 15 * s}}, 20),
		},
		"the side that Sentinel has left hands over": {
			setup{Size: 3, Storage: appendOnly, Sentinel: true},
			// One replica and one Sentinel go with the primary.
			[]event{{Kind: partition, Others: 1 | 1<<(maxPods-1), Lasts: 12 * s}, {Kind: deletePod, After: 8 * s}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(20) {
				c.Seed, c.Load = seed, 80
				run(t, c.setup, c.events)
			}
		})
	}
}

func TestFaultsKeepThePromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, events := drawScenario(t, false)
		run(t, s, events)
	})
}

func TestPlannedWorkLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, events := drawScenario(t, true)
		run(t, s, events)
	})
}

func TestFailoverIsPrompt(t *testing.T) {
	// Each limit leaves a second for a replica to link to the new primary.
	for fault, limit := range map[kind]time.Duration{
		crash:    1500 * time.Millisecond,
		loseNode: time.Second + topology.FenceDelay + 1500*time.Millisecond,
		freeze:   time.Second + topology.FenceDelay + 1500*time.Millisecond,
	} {
		for _, size := range []int{2, 3, 5} {
			for _, storage := range []storage{noVolume, appendOnly, snapshots} {
				t.Run(fmt.Sprintf("%s/%d/%s", fault, size, storage), func(t *testing.T) {
					w := newWorld(t, setup{Size: size, Storage: storage, Load: 80})
					w.converge()
					old, deadline := w.route, w.now+limit
					w.apply(event{Kind: fault, Lasts: time.Minute})
					old.startAt = deadline
					if !w.runUntil(deadline, func() bool { return w.route != nil && w.route != old && w.accepts(w.route) }) {
						w.fail("no new primary takes writes within %s", limit)
					}
				})
			}
		}
	}
}

func run(t reporter, s setup, events []event) {
	w := newWorld(t, s)
	w.converge()
	delay := 2 * time.Second
	for _, e := range events {
		delay += e.After
		w.after(delay, func() { w.apply(e) })
	}
	w.runUntil(time.Hour, func() bool { return len(w.timers) == 0 })
	w.converge()
	w.giveUp(w.route)
}

func (w *world) runUntil(deadline time.Duration, done func() bool) bool {
	for w.now < deadline {
		w.step()
		if w.pass(); done() {
			return true
		}
	}
	return false
}

// converge waits for a whole group, and resolves a justified stall as its message says to.
func (w *world) converge() {
	for range maxPods {
		stalledSince := w.now
		w.runUntil(w.now+3*time.Minute, func() bool {
			if !w.plan.Reason.Stalls() {
				stalledSince = w.now
			}
			return w.amiss() == "" || w.now-stalledSince > 15*time.Second
		})
		if w.amiss() == "" {
			return
		}
		if !w.justified(w.plan.Reason) || w.Planned && w.plan.Reason != topology.RestartWouldLoseData {
			break
		}
		w.override()
	}
	w.fail("no convergence: %s; %s: %s", w.amiss(), w.plan.Reason, w.plan.Message)
}

func (w *world) override() {
	for _, x := range w.writes {
		x.expendable = true
	}
	if w.plan.Reason == topology.RestartWouldLoseData {
		w.revision = w.pods[0].revision
	} else {
		chosen := slices.MaxFunc(w.members(), func(a, b *pod) int { return len(a.holds().writes) - len(b.holds().writes) })
		w.force = chosen.name
		for _, p := range where(w.pods, (*pod).up) {
			p.outvoted = p != chosen && p.isPrimary
		}
	}
	w.log("== override %s", w.force)
}
