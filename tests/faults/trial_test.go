//go:build faults

package faults

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// measuredWriters is how many streams, at the start of each load, count toward the stall.
const measuredWriters = 4

// trial is one run of a scenario on one instance.
type trial struct {
	*instance
	id       string
	scenario scenario
	stop     func() ([]load.Record, error)
	// former is the primary's pod when the load started.
	former corev1.Pod
	// replicated are keys that every server had before the fault.
	replicated []load.Keys
	// partition is set if a load ran on the cut-off side too.
	partition *partition
	// stopDirect is set if a load runs on each server's own address too.
	stopDirect func() ([]load.Record, error)
	// note goes into the table of results.
	note string
}

func startTrial(in *instance, s scenario) *trial {
	tr := &trial{instance: in, id: "load" + nextNumber(), scenario: s, former: in.primary}
	spec := load.Spec{ID: tr.id}
	add := func(kind load.Kind, target load.Target) {
		name := fmt.Sprintf("%s-%d", tr.id, len(spec.Streams))
		spec.Streams = append(spec.Streams, load.Stream{Name: name, Kind: kind, Target: target, Period: s.period})
	}
	for range measuredWriters {
		add(load.Plain, in.entrance())
	}
	if in.hasSentinel() {
		add(load.Plain, in.primaryService())
	}
	if s.promise == everyWrite {
		add(load.Counter, in.entrance())
	} else if len(in.servers) > 1 && in.topology != sharded {
		add(load.Confirmed, in.entrance())
	}
	if s.watched {
		spec.Hold = in.primaryService().Address
		if in.hasSentinel() {
			spec.Subscribe = in.entrance().Address
		}
	}
	tr.stop = in.startLoad(clients, spec)
	if s.direct {
		tr.startDirectLoad()
	}
	return tr
}

// startDirectLoad has a load of its own, since nothing waits for a replica to acknowledge a write.
func (tr *trial) startDirectLoad() {
	spec := load.Spec{ID: tr.id + "-direct"}
	for _, pod := range tr.servers {
		spec.Streams = append(spec.Streams, load.Stream{Name: spec.ID + "-" + pod.Name, Kind: load.Plain, Target: load.Target{Address: serverAddress(pod)}})
	}
	tr.stopDirect = tr.startLoad(clients, spec)
}

func (in *instance) startLoad(pod writerPod, spec load.Spec) (stop func() ([]load.Record, error)) {
	// The held connection needs kube-proxy to have caught up with the last change of primary.
	in.await("the load to start", func() error {
		_, err := call(pod, load.Start, spec)
		return err
	})
	stop = sync.OnceValues(func() ([]load.Record, error) { return call(pod, load.Stop, spec.ID) })
	in.t.Cleanup(func() { _, _ = stop() }) // Only a test that has already failed leaves a load running.
	return stop
}

// steadyTime is how far past the start of a wait the writes must go, so that a fault always lands among writes.
const steadyTime = 250 * time.Millisecond

// warmUp keeps out of the stall the time that the route takes to catch up with what came before the fault.
func (tr *trial) warmUp() {
	tr.awaitWrites()
	_, err := call(clients, load.ResetStall, tr.id)
	tr.must(err)
}

// awaitWrites waits until every stream gets a new write acknowledged.
func (tr *trial) awaitWrites() {
	tr.t.Helper()
	tr.awaitStreams(clients, tr.id, func(load.Stream) bool { return true })
}

// awaitService is awaitWrites for an instance that is not whole, and so may have no replica to confirm a write.
func (tr *trial) awaitService() {
	tr.t.Helper()
	tr.awaitStreams(clients, tr.id, func(s load.Stream) bool { return s.Kind != load.Confirmed })
}

// awaitSentinelClients is awaitService without the Service of the primary, which only the operator moves.
func (tr *trial) awaitSentinelClients() {
	tr.t.Helper()
	tr.awaitStreams(clients, tr.id, func(s load.Stream) bool {
		return s.Kind != load.Confirmed && (s.Target.Group != "" || s.Target.Cluster)
	})
}

func (in *instance) awaitStreams(pod writerPod, id string, counts func(load.Stream) bool) {
	in.t.Helper()
	since := time.Now().Add(steadyTime) // The local cluster's pods share this machine's clock.
	in.await("writes to be acknowledged", func() error {
		progress, err := call(pod, load.Peek, id)
		for _, s := range progress.Streams {
			if counts(s.Stream) && s.LastSent.Before(since) {
				return fmt.Errorf("the %s writer through %s has had none since %s; last error: %s",
					s.Kind, s.Target.Address, clock(s.LastSent), s.LastError)
			}
		}
		return err
	})
}

// finish stops the load and reads everything back.
func (tr *trial) finish() outcome {
	records, err := tr.stop()
	tr.must(err)
	if tr.stopDirect != nil {
		direct, err := tr.stopDirect()
		tr.must(err)
		records = append(records, direct...)
	}
	tr.awaitWhole()
	o := outcome{note: tr.note}
	for i, record := range records {
		o.acknowledged += len(record.Acks)
		o.lost += tr.countLost(record)
		tr.checkErrors(record)
		if i < measuredWriters && record.Stall > o.stall {
			o.stall, o.stallStart, o.errors = record.Stall, record.StallStart, record.Errors
		}
	}
	if limit := tr.scenario.longestStall; limit > 0 && o.stall > limit {
		tr.errorf("a write waited %.2f s from %s, and may wait %v; errors: %v", o.stall.Seconds(), clock(o.stallStart), limit, o.errors)
	}
	if tr.partition != nil {
		o.partition = tr.judgePartition(records)
	}
	for _, keys := range slices.Concat([]load.Keys{tr.dataset()}, tr.replicated) {
		if missing := tr.findMissing(keys); len(missing) > 0 {
			o.lost += len(missing)
			tr.errorf("lost %d of the %d %s keys that every server had", len(missing), keys.Count, keys.Prefix)
		}
	}
	tr.awaitEqualCopies()
	for _, keys := range tr.replicated {
		tr.erase(keys)
	}
	return o
}

func (tr *trial) checkErrors(record load.Record) {
	if tr.scenario.harmless == nil {
		return
	}
	for message, count := range record.Errors {
		if !slices.ContainsFunc(tr.scenario.harmless, func(words string) bool { return strings.Contains(message, words) }) {
			tr.errorf("the %s writer through %s got %q %d times", record.Kind, record.Target.Address, message, count)
		}
	}
}

// countLost fails the test if a lost write was promised to survive. It then erases the stream's keys, so that
// every run starts with the same dataset.
func (tr *trial) countLost(record load.Record) int {
	if record.Kind == load.Counter {
		return tr.countUndone(record)
	}
	keys := load.Keys{Prefix: record.Name, Count: len(record.Acks), ValueSize: load.ValueSize}
	missing := tr.findMissing(keys)
	confirmationHolds := record.Kind == load.Confirmed && !tr.hasSentinel()
	promised := tr.scenario.promise == everyWrite || tr.scenario.promise == confirmedWrites && confirmationHolds
	isGated := tr.topology == synchronous && record.Target == tr.entrance()
	if len(missing) > 0 && (promised || isGated) {
		first, last := record.Acks[missing[0]], record.Acks[missing[len(missing)-1]]
		tr.errorf("lost %d %s writes through %s, acknowledged from %s to %s; errors: %v",
			len(missing), record.Kind, record.Target.Address, clock(first.Answered), clock(last.Answered), record.Errors)
	}
	tr.erase(keys)
	return len(missing)
}

func (tr *trial) countUndone(record load.Record) int {
	reply, err := call(clients, load.Send, load.Command{
		Address: serverAddress(tr.primary), Cluster: tr.topology == sharded, Args: []string{"incrby", record.Name, "0"},
	})
	tr.must(err)
	count, err := strconv.ParseInt(reply, 10, 64)
	tr.must(err)
	undone := record.Undone + max(0, record.Count-count)
	if undone > 0 {
		tr.errorf("the counter fell back by %d; errors: %v", undone, record.Errors)
	}
	return int(undone)
}

func (in *instance) findMissing(keys load.Keys) []int {
	missing, err := call(clients, load.FindMissing, in.locate(keys))
	in.must(err)
	return missing
}

func (in *instance) erase(keys load.Keys) {
	_, err := call(clients, load.Erase, in.locate(keys))
	in.must(err)
}
