// Package inplace is the operator's part in a restore into a running instance, which is a two-phase commit among the
// instance's agents. Decide has the rules and does no I/O. The instance's status.inPlaceRestore is the log: it is stored
// before any call that follows from it.
package inplace

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
)

// callTimeout leaves an agent the time to write a small file to a busy disk.
const callTimeout = 5 * time.Second

// Pod is one of the instance's data pods, with its agent's answer.
type Pod struct {
	Name string
	// Shard is the number of the shard that the pod gets, if the backup has that many. It is negative for a follower.
	Shard   int
	Answers bool
	Status  agentapi.Status
	Agent   agentapi.Client
}

// Receives reports whether the pod gets one of a backup's shards. The others start empty.
func (p Pod) Receives(shards int32) bool { return p.Shard >= 0 && p.Shard < int(shards) }

// Ask asks the agents of all data pods at once.
func Ask(ctx context.Context, snapshot inventory.Snapshot) []Pod {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	known := snapshot.DataPods()
	pods := make([]Pod, len(known))
	var calls sync.WaitGroup
	for i, pod := range known {
		pods[i] = Pod{Name: pod.Name, Shard: -1}
		if pod.Workload.Name == snapshot.Main.Name {
			pods[i].Shard = int(pod.Ordinal)
		}
		if pod.IP() == "" || pod.Workload.Current == nil {
			continue
		}
		pods[i].Agent = pod.Workload.Current.Client(pod.Endpoint().Address())
		calls.Go(func() {
			if status, err := pods[i].Agent.Status(ctx); err == nil && status.Restore.IsKnown {
				pods[i].Status, pods[i].Answers = status, true
			}
		})
	}
	calls.Wait()
	return pods
}

// Call is a request to one agent.
type Call struct {
	Pod     Pod
	Path    string
	Attempt agentapi.RestoreAttempt
	// ExpectsShard means that the pod is one of those that have got data.
	ExpectsShard bool
}

// Send makes the calls at once, so that no replica outlives its primary for long.
func Send(ctx context.Context, calls []Call) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	errs := make([]error, len(calls))
	var running sync.WaitGroup
	for i, call := range calls {
		running.Go(func() {
			request := agentapi.Request{Process: call.Pod.Status.Process, Restore: call.Attempt, ExpectsShard: call.ExpectsShard}
			if err := call.Pod.Agent.Post(ctx, call.Path, request); err != nil {
				errs[i] = fmt.Errorf("%s: %w", call.Pod.Name, err)
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

// AttemptOf returns how the agents know a RedisRestore. One with the same name and source is the same restore.
func AttemptOf(restore *v1beta2.RedisRestore) agentapi.RestoreAttempt {
	return agentapi.RestoreAttempt{UID: string(restore.UID), ID: agentapi.Hash([]byte(restore.Name + " " + restore.Spec.From.String()))}
}
