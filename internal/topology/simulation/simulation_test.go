package simulation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redis-operator/redis-operator/internal/lease/leasetest"
	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/timing"
	"github.com/redis-operator/redis-operator/internal/topology"
)

func TestMain(m *testing.M) { leasetest.RunSearches(m, 5000) }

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
		"the status is lost while the replicas are behind": {
			setup{Size: 3, Storage: appendOnly},
			[]event{{Kind: cutLinks, Lasts: 12 * s}, {Kind: crash, After: 3250 * time.Millisecond, Lasts: 12 * s}, {Kind: loseStatus}},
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

func search(t *testing.T, percent int, planned bool, lease leasetest.Coverage) {
	leasetest.CheckShare(t, percent, func(t *rapid.T) {
		s, events := drawScenario(t, planned, lease)
		run(t, s, events)
	})
}

func TestFaultsKeepThePromises(t *testing.T) {
	t.Run("with the lease", func(t *testing.T) { search(t, 12, false, leasetest.AllPods) })
	t.Run("during an upgrade", func(t *testing.T) { search(t, 5, false, leasetest.SomePods) })
	t.Run("with the fence", func(t *testing.T) { search(t, 100, false, leasetest.NoPods) })
}

func TestPlannedWorkLosesNothing(t *testing.T) {
	t.Run("with the lease", func(t *testing.T) { search(t, 4, true, leasetest.AllPods) })
	t.Run("during an upgrade", func(t *testing.T) { search(t, 2, true, leasetest.SomePods) })
	t.Run("with the fence", func(t *testing.T) { search(t, 20, true, leasetest.NoPods) })
}

func TestFailoverIsPrompt(t *testing.T) {
	// Each limit leaves a second for a replica to link to the new primary.
	for fault, limit := range map[kind]time.Duration{
		crash:    1500 * time.Millisecond,
		loseNode: time.Second + timing.FenceDelay + 1500*time.Millisecond,
		freeze:   time.Second + timing.FenceDelay + 1500*time.Millisecond,
	} {
		for _, size := range []int{2, 3, 5} {
			for _, storage := range []storage{noVolume, appendOnly, snapshots} {
				t.Run(fmt.Sprintf("%s/%d/%s", fault, size, storage), func(t *testing.T) {
					w := newWorld(t, setup{Size: size, Storage: storage, Load: 80})
					w.converge()
					old, deadline := w.route, w.now+limit
					applyEvent(w, event{Kind: fault, Lasts: time.Minute})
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
		w.after(delay, func() { applyEvent(w, e) })
	}
	w.runUntil(time.Hour, func() bool { return len(w.timers) == 0 })
	w.converge()
	giveUp(w, w.route)
}

func (w *world) runUntil(deadline time.Duration, done func() bool) bool {
	for w.now < deadline {
		w.step()
		w.reconcile()
		if done() {
			return true
		}
	}
	return false
}

// converge waits for a healthy group, and resolves a justified stall as its message says to.
func (w *world) converge() {
	for range maxPods {
		stalledSince := w.now
		w.runUntil(w.now+3*time.Minute, func() bool {
			if !w.plan.Reason.Stalls() {
				stalledSince = w.now
			}
			return w.problem() == "" || w.now-stalledSince > 15*time.Second
		})
		if w.problem() == "" {
			return
		}
		if !justified(w, w.plan.Reason) || w.Planned && w.plan.Reason != topology.RestartWouldLoseData {
			break
		}
		w.override()
	}
	w.fail("no convergence: %s; %s: %s", w.problem(), w.plan.Reason, w.plan.Message)
}

func (w *world) override() {
	for _, x := range w.writes {
		x.expendable, x.isDurable = true, false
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

// problem says why the group is not healthy, from the model's own state.
func (w *world) problem() string {
	primary := w.route
	if primary == nil || !w.accepts(primary) {
		return "the route leads to no writable server"
	}
	for _, p := range w.members() {
		isWanted := p.ordinal < w.size && p.revision == w.revision
		switch {
		case !isWanted || p.terminating() || !p.promotable():
			return fmt.Sprint(p, " is not as the spec asks")
		case p != primary && p.source != primary.server:
			return fmt.Sprint(p, " is not linked to the primary")
		case p.fence != w.wantedFence(p):
			return fmt.Sprint(p, " has the wrong fence")
		case p != primary && !p.lease.Report().AllowsPromotion():
			return fmt.Sprint(p, " is no successor")
		}
	}
	if slices.ContainsFunc(w.sentinels, func(s *sentinel) bool { return s.names != primary }) {
		return "a Sentinel names another primary"
	}
	if w.Synchronous && (len(w.quorum.Current) != w.size || !primary.passedUnder.Equal(quorum.Rule{Current: w.quorum.Current})) {
		return "the gate does not go by the pods of the spec"
	}
	hasWork := w.plan.Reason != "" || len(w.plan.Actions) > 0
	if hasWork || w.force != "" || len(w.state.Behind) > 0 {
		return "the operator is not at rest"
	}
	return ""
}

func (w *world) wantedFence(p *pod) int {
	if p.isPrimary && w.isLeased() {
		return 0
	}
	return w.size / 2
}
