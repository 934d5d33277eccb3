// Package simulation runs the operator's loop, heal.Group, against a model of servers, agents, Sentinels and clients.
//
// The model assumes that Gone is true when observed, that one operator runs at a time, that a call which fails has no
// later effect, that a reconcile takes a few seconds at most, that a pod keeps its address, and that an agent records each
// timeline as it begins. Its agent and Sentinel are written from their behaviour, and share no code with the real ones.
//
// It does not cover deleted keys, a fence or a role that the user sets, forcing a primary during a fault, an AOF that
// loses its tail unnoticed, an agent that hangs, or a primary that is frozen and out of reach at once.
//
// Scenarios run with the lease on all pods, on some or on none. Where all take part, Sentinel is held to one writer too, and
// nobody may promote a replica that is known to be behind. These cases lie outside those promises:
//
//   - A replica that gets no beats over a working link exempts itself, and the weaker promises of the fence apply.
//   - Agents store nothing. If a replica falls behind out of the operator's sight, and those that know then restart, the
//     operator may promote it.
//   - A failover does not wait for a replica that seems dead. One that came back after the last beat may have a write more.
//
// To search further: go test ./internal/topology/simulation -rapid.seed=0 -rapid.checks=100000
package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/lease/leasetest"
	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/group"
)

const (
	tick       = 250 * time.Millisecond
	maxPods    = 5
	shownTrace = 30
)

type reporter interface {
	Fatalf(format string, args ...any)
}

type world struct {
	setup
	t      reporter
	random *rand.Rand
	now    time.Duration
	timers []timer
	trace  []traceLine

	pods      []*pod
	sentinels []*sentinel
	writes    []*write
	timelines int
	processes int
	// isCovered means that no pod has stood outside the lease yet, so that its stronger promises hold.
	isCovered bool
	net       *leasetest.Network
	// disturbedAt is the time of the latest event.
	disturbedAt time.Duration

	// What the API server holds. size is the spec's, and replicas the StatefulSet's.
	size, replicas    int
	resizedAt         time.Duration
	revision          int
	force, switchover string
	state             group.FailoverState
	route             *pod
	// quorum is the rule in the agents' Secret.
	quorum quorum.Rule

	operatorAwayUntil time.Duration
	lastSeen          []topology.Member
	plan              group.Plan
}

// brokenRevision never starts.
const brokenRevision = -1

type timer struct {
	at  time.Duration
	run func()
}

type traceLine struct {
	at     time.Duration
	format string
	args   []any
}

func newWorld(t reporter, s setup) *world {
	w := &world{setup: s, t: t, random: rand.New(rand.NewPCG(s.Seed, 0)), size: s.Size, replicas: s.Size, now: time.Minute}
	w.net = leasetest.NewNetwork(s.Seed, w.now)
	w.net.Route, w.net.Log, w.isCovered = w.routeBetweenAgents, w.log, s.Lease == leasetest.AllPods
	for i := range maxPods {
		w.pods = append(w.pods, &pod{name: fmt.Sprint("pod-", i), ordinal: i})
	}
	if s.Sentinel {
		for i := range 3 {
			w.sentinels = append(w.sentinels, &sentinel{name: fmt.Sprint("sentinel-", i)})
			w.startWitness(w.sentinels[i])
		}
	}
	return w
}

// step lets everything but the operator run for one tick.
func (w *world) step() {
	w.now += tick
	w.net.RunUntil(w.now)
	for len(w.timers) > 0 && w.timers[0].at <= w.now {
		due := w.timers[0]
		w.timers = w.timers[1:]
		due.run()
	}
	for _, p := range w.pods {
		w.runKubelet(p)
		runLease(w, p)
		if p.responsive() {
			w.replicate(p)
			runAgent(w, p)
		}
	}
	for _, s := range w.sentinels {
		runSentinel(w, s)
	}
	w.runClients()
	if w.Synchronous {
		runGates(w)
	}
}

func (w *world) after(delay time.Duration, run func()) {
	w.timers = append(w.timers, timer{w.now + delay, run})
	slices.SortStableFunc(w.timers, func(a, b timer) int { return int(a.at - b.at) })
}

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

// within returns a time in the near future.
func (w *world) within(limit time.Duration) time.Duration {
	return w.now + time.Duration(w.random.Int64N(int64(limit)))
}

// members returns the pods that the operator observes.
func (w *world) members() []*pod {
	return where(w.pods, func(p *pod) bool { return p.exists || p.ordinal < w.replicas })
}

func (w *world) pod(name string) *pod {
	if i := slices.IndexFunc(w.pods, func(p *pod) bool { return p.name == name }); i >= 0 {
		return w.pods[i]
	}
	return nil
}

func (w *world) sentinel(name string) *sentinel {
	return w.sentinels[slices.IndexFunc(w.sentinels, func(s *sentinel) bool { return s.name == name })]
}

func (w *world) log(format string, args ...any) {
	w.trace = append(w.trace, traceLine{w.now, format, args})
}

func (w *world) fail(format string, args ...any) {
	var story strings.Builder
	for _, line := range w.trace[max(0, len(w.trace)-shownTrace):] {
		fmt.Fprintf(&story, "%7.2f %s\n", line.at.Seconds(), fmt.Sprintf(line.format, line.args...))
	}
	for _, p := range w.members() {
		m := w.describe(p)
		fmt.Fprintf(&story, "%s %s primary=%t follows=%q fence=%d promotable=%t %+v\n\t%s\n",
			p, m.State, m.IsPrimary, m.Follows, m.Fence, m.Promotable, m.Copy, p.lease)
	}
	w.t.Fatalf("%s\n%+v\n%s", fmt.Sprintf(format, args...), w.setup, &story)
}

func where[T any](items []T, test func(T) bool) []T {
	matches := make([]T, 0, len(items))
	for _, item := range items {
		if test(item) {
			matches = append(matches, item)
		}
	}
	return matches
}
