//go:build faults

package faults

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/tests/faults/chaos"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

const (
	// wholePeriod is longer than pollPeriod because the check competes for the cores with the healing that it waits for.
	wholePeriod = 500 * time.Millisecond
	// mostRestarts is how often a container may have restarted before a round. The kubelet delays the next restart by
	// 10 s then, and doubles that with each further one.
	mostRestarts = 1
)

// subject is a topology of a chaos run. Its instance is replaced after a round that it did not recover from.
type subject struct {
	chaos.Topology
	*instance
	// tags has a hash tag for each shard.
	tags []string
	// judgedUntil is where the history of the next round begins.
	judgedUntil time.Time
	// survivors are the writes of the last round that were there after it. Going back to an older copy would lose these too.
	survivors []load.Write
	// earlierSets are the acknowledged writes to the register, up to the last round.
	earlierSets []load.Write
	faults      uint64

	mutex sync.Mutex
	// outdated are the pods that a rollout has to replace.
	outdated []corev1.Pod
}

func (r *chaosRun) playRound(number uint64) {
	r.clearBackOffs()
	must(r.t, r.writers.route(r.subjects))
	leaderNode := awaitLeader(r.t).Spec.NodeName
	histories := make([]chaos.History, len(r.subjects))
	for i, s := range r.subjects {
		histories[i] = chaos.History{Members: s.members(), LeaderNode: leaderNode}
	}

	began := time.Now()
	fmt.Printf("\nRound %d at %s, with the leading operator on %s\n", number, clock(began), leaderNode)
	events := r.injectAll(r.schedule.Round(number))
	undone := time.Now()
	var waits sync.WaitGroup
	for i, s := range r.subjects {
		histories[i].Events = slices.DeleteFunc(slices.Clone(events), func(e chaos.Event) bool { return !e.Hits(s.Name) })
		s.faults += uint64(len(histories[i].Events))
		waits.Go(func() { r.awaitRecovery(s, &histories[i], undone) })
	}
	waits.Wait()
	if interrupted.Err() != nil {
		r.t.Fatal("interrupted")
	}

	logs, err := r.logs.readNew()
	must(r.t, err)
	for i, s := range r.subjects {
		r.report(number, s, histories[i], undone, logs)
		if histories[i].NotWhole != "" {
			s.remove(r.t)
			s.instance = nil
		}
	}
}

// clearBackOffs deletes the pods that would be slow to restart. That is planned work under load, and the round's
// history includes it.
func (r *chaosRun) clearBackOffs() {
	var waits sync.WaitGroup
	for _, s := range r.subjects {
		worn := slices.DeleteFunc(slices.Concat(s.servers, s.sentinels), func(pod corev1.Pod) bool { return restarts(pod) <= mostRestarts })
		for _, pod := range worn {
			fmt.Printf("%s Replacing %s, which has restarted %d times\n", clock(time.Now()), pod.Name, restarts(pod))
		}
		must(r.t, deletePods(worn...))
		// An instance that does not recover from this is reported after the round.
		waits.Go(func() { _ = pollEvery(wholePeriod, patience, s.checkWhole) })
	}
	waits.Wait()
}

// awaitRecovery completes the history, once the instance is whole and its writes are read back, or patience has run out.
func (r *chaosRun) awaitRecovery(s *subject, history *chaos.History, undone time.Time) {
	var writes, lost []load.Write
	err := pollEvery(wholePeriod, patience, func() (err error) {
		if err := r.checkRecovered(s, undone); err != nil {
			return err
		}
		if _, history.LeaderSince, err = currentLeader(); err != nil {
			return err
		}
		history.To = time.Now()
		taken, err := r.writers.take(s, history)
		writes = append(writes, taken...)
		if err == nil {
			lost, err = s.findLost(slices.Concat(s.survivors, writes))
		}
		return err
	})
	if err != nil {
		_, history.LeaderSince, _ = currentLeader() // The round has failed whether or not there is a leader.
		history.To = time.Now()
		taken, takeErr := r.writers.take(s, history)
		writes, history.NotWhole = append(writes, taken...), errors.Join(err, takeErr).Error()
	}
	named := chaos.NameServersBehindGates(slices.Concat(writes, lost))
	history.From, history.Writes, history.Lost = s.judgedUntil, named[:len(writes)], named[len(writes):]
	history.EarlierSets = s.earlierSets
	s.earlierSets = append(s.earlierSets, slices.DeleteFunc(inOrder(history.Accesses), func(entry load.Write) bool { return entry.Access.IsRead })...)
	history.Pods, history.Ready = r.writers.podsByHost(), r.watch.readySpans(s.instance, history.Span)
	isLost := map[load.Write]bool{}
	for _, write := range lost {
		isLost[write] = true
	}
	s.survivors = slices.DeleteFunc(slices.Clone(writes), func(write load.Write) bool { return isLost[write] })
	s.judgedUntil, s.outdated = history.To, nil
}

// checkRecovered asks the cheap questions first.
func (r *chaosRun) checkRecovered(s *subject, undone time.Time) error {
	if err := r.writers.checkFlowing(s, undone); err != nil {
		return err
	}
	if err := checkGone(s.outdated...); err != nil {
		return fmt.Errorf("the rollout has not ended: %w", err)
	}
	if err := s.checkNoSwitchoverPending(); err != nil {
		return err
	}
	if err := s.checkWhole(); err != nil {
		return err
	}
	return s.checkCaughtUp()
}

// checkCaughtUp fails while a replica lags, which would carry a fault into the next round. It asks the primary first.
func (s *subject) checkCaughtUp() error {
	for _, group := range s.groups() {
		var written int64
		for _, role := range []string{"master", "slave"} {
			for _, pod := range group {
				if pod.Labels[v1beta2.LabelRedisRole] != role {
					continue
				}
				state, err := call(clients, load.InspectServer, serverAddress(pod))
				switch {
				case err != nil:
					return err
				case state.Primary:
					written = state.Offset
				case state.Offset < written:
					return fmt.Errorf("%s lags by %d bytes", pod.Name, written-state.Offset)
				}
			}
		}
	}
	return nil
}

func (s *subject) findLost(writes []load.Write) (lost []load.Write, err error) {
	values := map[string][]byte{}
	for _, write := range writes {
		value, known := values[write.Key]
		if !known {
			target := load.Target{Address: serverAddress(s.primary), Cluster: s.topology == sharded}
			if value, err = call(clients, load.Get, load.Key{Target: target, Name: write.Key}); err != nil {
				return nil, err
			}
			values[write.Key] = value
		}
		if !write.IsIn(value) {
			lost = append(lost, write)
		}
	}
	return lost, nil
}

func (s *subject) members() (members []chaos.Member) {
	for shard, group := range s.groups() {
		for _, pod := range group {
			members = append(members, chaos.Member{Pod: pod.Name, Node: pod.Spec.NodeName, Shard: shard})
		}
	}
	return members
}
