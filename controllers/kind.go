package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/heal"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/metrics"
	"github.com/redis-operator/redis-operator/internal/status"
)

// kind is all that differs between the reconcilers. A method that takes a draft may change its status.
type kind[T v1beta2.Instance] interface {
	newResource() T
	newList() client.ObjectList
	// watchRelated adds watches on the other kinds that concern this one. byReference finds the instances that name one.
	watchRelated(b *builder.Builder, byReference func(kind string) handler.MapFunc)

	// loadRelated adds to a snapshot what relates the instance to other resources or servers.
	loadRelated(ctx context.Context, reader inventory.Reader, draft T, snapshot inventory.Snapshot) (inventory.Snapshot, error)
	// isServing reports whether clients can reach the data, which ends a restore.
	isServing(draft T, snapshot inventory.Snapshot) bool
	// countPods fills in the status's numbers of pods.
	countPods(draft T, snapshot inventory.Snapshot)
	// heal observes the servers, takes one step, and fills in what the status says of their roles.
	heal(ctx context.Context, draft T, in healInput) (healOutcome, error)
	// forgetPrimary takes the primary out of the status of an instance that hibernates.
	forgetPrimary(draft T)
	// forgetData takes all that describes the old data out of the status, when a restore replaces that.
	forgetData(draft T)
	// summarize fills in the fields that repeat the conditions. problem is nil if the instance is Ready.
	summarize(draft T, problem *status.Problem)

	// shards returns the instance's primaries with their replicas, for the metrics, and adds its own figures to state.
	shards(stored T, state *metrics.State) []shardPods
}

// healInput is what healing works from. wanted is nil while the spec cannot be applied.
type healInput struct {
	scope
	snapshot inventory.Snapshot
	wanted   desired.State
}

// healOutcome is what healing found.
type healOutcome struct {
	report   status.Report
	progress desired.ProgressByWorkload
	changes  primaryChanges
}

// primaryChanges are the changes of primary that have ended in one reconcile.
type primaryChanges []heal.PrimaryChange

// defaultKind has the methods of kind for which doing nothing special is right for most.
type defaultKind[T v1beta2.Instance] struct{}

func (defaultKind[T]) watchRelated(*builder.Builder, func(string) handler.MapFunc) {}

func (defaultKind[T]) loadRelated(_ context.Context, _ inventory.Reader, _ T, snapshot inventory.Snapshot) (inventory.Snapshot, error) {
	return snapshot, nil
}

func (defaultKind[T]) isServing(_ T, snapshot inventory.Snapshot) bool {
	return snapshot.Main.HasPod(inventory.Pod.IsReady)
}

func (defaultKind[T]) countPods(T, inventory.Snapshot) {}

func (defaultKind[T]) forgetPrimary(T) {}

func (defaultKind[T]) forgetData(T) {}

func (defaultKind[T]) summarize(T, *status.Problem) {}

func (defaultKind[T]) shards(T, *metrics.State) []shardPods { return nil }
