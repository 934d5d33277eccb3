//go:build faults

package faults

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/tests/faults/chaos"
)

// The size of a run, in faults on each topology.
const (
	fullChaosFaults  = 300
	shortChaosFaults = 12
)

type chaosOptions struct {
	schedule   chaos.Schedule
	faults     uint64
	firstRound uint64
	// folder gets the evidence of violations.
	folder string
}

// chaosRun is one run of random faults on an instance of each topology.
type chaosRun struct {
	chaosOptions
	t        *testing.T
	subjects []*subject
	watch    *watch
	logs     *podLogs
	writers  *chaosWriters
	tally    tally
}

// TestChaos plays rounds of random faults until each topology has had its number. A violation fails it, but does not end it.
func TestChaos(t *testing.T) {
	if os.Getenv("CHAOS_OUTPUT") == "" {
		t.Skip("make chaos runs this test")
	}
	options, err := readChaosOptions()
	must(t, err)
	run := &chaosRun{chaosOptions: options, t: t, watch: startWatch(t), logs: followLogs(t), tally: newTally()}
	fmt.Println("To replay this schedule:", run.replayCommand(run.firstRound, run.faults, run.schedule.Topologies...))
	run.writers = startChaosWriters(t, run.watch)
	for _, topology := range run.schedule.Topologies {
		run.subjects = append(run.subjects, &subject{Topology: topology})
	}
	defer run.removeInstances()
	run.provideInstances()

	defer run.printSummary(time.Now())
	needsMore := func(s *subject) bool { return s.faults < run.faults }
	for round := run.firstRound; slices.ContainsFunc(run.subjects, needsMore); round++ {
		if round-run.firstRound > 2*run.faults {
			t.Fatal("most faults could not be injected")
		}
		run.provideInstances()
		run.playRound(round)
	}
}

func readChaosOptions() (chaosOptions, error) {
	options := chaosOptions{faults: fullChaosFaults, firstRound: 1, schedule: chaos.Schedule{Seed: settings.seed, Nodes: allNodes}}
	topologies := []topology{alone, synchronous, embedded, separate, sharded}
	if testing.Short() {
		options.faults, topologies = shortChaosFaults, []topology{alone, synchronous, embedded, sharded}
	}
	if list := os.Getenv("CHAOS_TOPOLOGIES"); list != "" {
		topologies = nil
		for name := range strings.SplitSeq(list, ",") {
			topologies = append(topologies, topology(name))
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(topologies))) {
		s, shards := chaosShape(name), 1
		switch name {
		case alone, synchronous, embedded, separate:
		case sharded:
			shards = int(s.size)
		default:
			return options, fmt.Errorf("CHAOS_TOPOLOGIES has %q, which is none of %s, %s, %s, %s and %s", name, alone, synchronous, embedded, separate, sharded)
		}
		options.schedule.Topologies = append(options.schedule.Topologies, chaos.Topology{Name: string(name), Shards: shards, HasSentinel: s.hasSentinel()})
	}
	var err error
	if options.schedule.Kinds, err = chaos.ParseKinds(os.Getenv("CHAOS_KINDS")); err != nil {
		return options, fmt.Errorf("CHAOS_KINDS: %w", err)
	}
	err = errors.Join(readNumber("CHAOS_FAULTS", &options.faults), readNumber("CHAOS_ROUND", &options.firstRound))
	options.folder = filepath.Join(os.Getenv("CHAOS_OUTPUT"), fmt.Sprintf("%s-seed-%d", time.Now().UTC().Format("20060102-150405"), options.schedule.Seed))
	return options, err
}

func chaosShape(of topology) shape { return shape{topology: of, size: 3, volumes: true} }

func (o chaosOptions) replayCommand(round, faults uint64, topologies ...chaos.Topology) string {
	var names []string
	for _, topology := range topologies {
		names = append(names, topology.Name)
	}
	line := fmt.Sprintf("make chaos FAULT_SEED=%d CHAOS_ROUND=%d CHAOS_FAULTS=%d CHAOS_TOPOLOGIES=%s",
		o.schedule.Seed, round, faults, strings.Join(names, ","))
	if kinds := os.Getenv("CHAOS_KINDS"); kinds != "" {
		line += " CHAOS_KINDS=" + kinds
	}
	return line
}

// provideInstances makes an instance for each topology that has none, and returns once all take writes.
func (r *chaosRun) provideInstances() {
	lacking := slices.DeleteFunc(slices.Clone(r.subjects), func(s *subject) bool { return s.instance != nil })
	if len(lacking) == 0 {
		return
	}
	awaitOperator(r.t)
	for _, s := range lacking {
		s.instance = newInstance(r.t, chaosShape(topology(s.Name)))
		s.apply()
	}
	for _, s := range lacking {
		s.awaitWhole()
		s.fill(s.dataset())
		s.tags, s.survivors, s.earlierSets, s.outdated = s.shardTags(), nil, nil, nil
	}
	must(r.t, r.writers.route(r.subjects))
	for _, s := range lacking {
		s.await("the first writes", func() error { return r.writers.checkFlowing(s, time.Time{}) })
		s.judgedUntil = time.Now()
	}
}

func (r *chaosRun) removeInstances() {
	for _, s := range r.subjects {
		if s.instance != nil {
			s.remove(r.t)
		}
	}
}
