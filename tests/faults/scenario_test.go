//go:build faults

package faults

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"
)

// How often a scenario runs, unless FAULT_RUNS says otherwise.
const (
	plannedRuns   = 10
	unplannedRuns = 3
)

// promise says which acknowledged writes must survive. Preloaded keys always must.
type promise int

const (
	everyWrite promise = iota
	// confirmedWrites are those that WAIT 1 confirmed. They are promised only where the operator decides.
	confirmedWrites
	preloadedKeys
)

// target is the stall to stay under, by topology. Zero means that none is set.
type target struct{ alone, sentinel, cluster time.Duration }

var (
	plannedTarget    = target{1500 * time.Millisecond, 1500 * time.Millisecond, 500 * time.Millisecond}
	killTarget       = target{time.Second, time.Second, time.Second}
	lostNodeTarget   = target{3 * time.Second, 3 * time.Second, 3 * time.Second}
	freezeTarget     = target{6 * time.Second, 7 * time.Second, 7 * time.Second}
	lostLeaderTarget = target{15 * time.Second, 15 * time.Second, 15 * time.Second}
	everyPodTarget   = target{15 * time.Second, 15 * time.Second, 15 * time.Second}
	startupTarget    = target{15 * time.Second, 20 * time.Second, 20 * time.Second}
)

func (t target) of(s shape) time.Duration {
	switch {
	case s.topology == sharded:
		return t.cluster
	case s.size == 1: // There is nobody to hand over to.
		return 0
	case s.topology == synchronous && t == plannedTarget:
		return t.cluster
	case s.hasSentinel():
		return t.sentinel
	default:
		return t.alone
	}
}

type scenario struct {
	name string
	// runs is 0 for a scenario that runs once whatever FAULT_RUNS says.
	runs    uint64
	promise promise
	target  target
	// losesVictim is true if the victim node fails. A run that finds the leading operator there has a row and a target of its own.
	losesVictim bool
	// longestStall, if set, fails a run that stalls for longer.
	longestStall time.Duration
	// harmless, if set, has the words of the only errors that a client may get.
	harmless []string
	// period, if set, slows the writers down.
	period time.Duration
	// direct adds a writer for each server's own address to the load.
	direct bool
	// watched adds a held connection and a +switch-master subscriber to the load.
	watched bool
	// prepare runs before the load starts.
	prepare func(*testing.T, []*instance)
	// fault breaks the instances under load, and undoes what they cannot mend themselves.
	fault func(*testing.T, []*trial)
}

func (s scenario) runCount() uint64 {
	if s.runs == 0 || testing.Short() {
		return 1
	}
	return cmp.Or(settings.runs, s.runs)
}

// each makes a step for several instances from a step for one.
func each[T any](step func(T)) func(*testing.T, []T) {
	return func(_ *testing.T, all []T) {
		for _, one := range all {
			step(one)
		}
	}
}

// fleet is the instances that each fault hits together. They are made on first use, and again after a failure.
type fleet struct {
	shapes    []shape
	instances []*instance
}

// play runs the scenarios in turn on one instance of each shape.
func play(t *testing.T, shapes []shape, scenarios ...scenario) {
	f := &fleet{shapes: shapes}
	defer f.remove(t)
	for _, s := range scenarios {
		if interrupted.Err() != nil {
			t.Fatal("interrupted")
		}
		if !t.Run(s.name, func(t *testing.T) { f.repeat(t, s) }) {
			f.remove(t)
		}
	}
}

func (f *fleet) repeat(t *testing.T, s scenario) {
	defer f.describeIfFailed(t, s) // Before the cleanups, so that it shows the state that failed.
	f.provide(t)
	for run := uint64(1); run <= s.runCount() && !t.Failed(); run++ {
		f.runOnce(t, s, run)
	}
}

func (f *fleet) provide(t *testing.T) {
	for _, in := range f.instances {
		in.t = t
	}
	if f.instances != nil {
		return
	}
	awaitOperator(t)
	for _, s := range f.shapes {
		in := newInstance(t, s)
		f.instances = append(f.instances, in)
		in.apply()
	}
	for _, in := range f.instances {
		in.awaitWhole()
		in.fill(in.dataset())
	}
}

func (f *fleet) remove(t *testing.T) {
	for _, in := range f.instances {
		in.remove(t)
	}
	f.instances = nil
}

func (f *fleet) runOnce(t *testing.T, s scenario, run uint64) {
	each((*instance).awaitWhole)(t, f.instances)
	if s.prepare != nil {
		s.prepare(t, f.instances)
	}
	if s.losesVictim && awaitLeader(t).Spec.NodeName == victimNode {
		s.name, s.target = s.name+"-with-leader", lostLeaderTarget
	}
	var trials []*trial
	for _, in := range f.instances {
		if s.promise != everyWrite { // A failover is measured from rest, not from the wake of the last one.
			in.awaitInformedSentinels()
		}
		trials = append(trials, startTrial(in, s))
	}
	each((*trial).warmUp)(t, trials)
	began := time.Now()
	s.fault(t, trials)
	for _, tr := range trials {
		tr.awaitWhole()
		tr.awaitWrites()
	}
	for _, tr := range trials {
		o := tr.finish()
		results.add(s, tr.shape, o)
		t.Logf("run %d on %v from %s, %.0f s: %v", run, tr.instance, clock(began), time.Since(began).Seconds(), o)
	}
}

func (f *fleet) describeIfFailed(t *testing.T, s scenario) {
	if !t.Failed() {
		return
	}
	blamed := slices.ContainsFunc(f.instances, func(in *instance) bool { return in.failed })
	for _, in := range f.instances {
		if in.failed || !blamed {
			results.fail(s, in.shape)
			fmt.Fprintln(t.Output(), in.describe())
		}
	}
}
