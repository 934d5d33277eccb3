package controllers

import (
	"context"
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/heal"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/metrics"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// clusterKind heals a RedisCluster. Its main workload is the leaders, whose number is that of the shards.
type clusterKind struct {
	defaultKind[*v1beta2.RedisCluster]
}

func (clusterKind) newResource() *v1beta2.RedisCluster { return &v1beta2.RedisCluster{} }

func (clusterKind) newList() client.ObjectList { return &v1beta2.RedisClusterList{} }

// isServing goes by the shards, which are first recorded when every slot has an owner.
func (clusterKind) isServing(draft *v1beta2.RedisCluster, _ inventory.Snapshot) bool {
	return len(draft.Status.Shards) > 0
}

func (clusterKind) countPods(draft *v1beta2.RedisCluster, snapshot inventory.Snapshot) {
	draft.Status.ScaleStatus = snapshot.Main.ScaleStatus()
	draft.Status.ReadyLeaderReplicas = draft.Status.ReadyReplicas
	for _, w := range snapshot.Workloads {
		if w.Role == k8sutils.RoleFollower {
			draft.Status.ReadyFollowerReplicas = w.ScaleStatus().ReadyReplicas
		}
	}
}

func (clusterKind) forgetData(draft *v1beta2.RedisCluster) {
	draft.Status.Shards, draft.Status.Behind, draft.Status.Reshard = nil, nil, nil
}

func (clusterKind) heal(ctx context.Context, draft *v1beta2.RedisCluster, in healInput) (healOutcome, error) {
	if leaders := in.snapshot.Main; !leaders.IsStarted() || leaders.Replicas == 0 {
		return healOutcome{}, nil
	}
	machines, err := readMachines(ctx, in)
	if err != nil {
		return healOutcome{}, err
	}
	h, err := newHealer(ctx, in, in.snapshot.Workloads)
	if err != nil {
		return healOutcome{}, err
	}
	spread, wait := allowedSpread(draft, in.snapshot.DataPods(), time.Now())
	env := &clusterEnvironment{healer: h, status: &draft.Status, machines: machines, spread: spread}
	result, err := heal.Cluster(ctx, env)
	if result.Plan.SpreadIsWithheld {
		h.outcome.report.RequeueIn(wait)
	}
	if result.Executed {
		h.reportActions(ctx, result.Acted, result.Failures)
		err = errors.Join(err, h.reportData(ctx, h.servers, result.Plan.Step, env.leavesNothingToForce(result.Plan)))
		err = errors.Join(err, h.replaceLostPods(ctx, draft.Spec.Failover, env.replacementObstacles))
	}
	return h.finish(), err
}

// summarize sets the words that scripts written for the Opstree operator wait for.
func (clusterKind) summarize(draft *v1beta2.RedisCluster, problem *status.Problem) {
	failures := []string{v1beta2.ReasonFailingOver, v1beta2.ReasonPrimaryUnreachable}
	switch own := &draft.Status; {
	case problem == nil:
		own.State, own.Reason = v1beta2.ClusterReady, "RedisCluster is ready"
	case problem.IsIntended:
		own.State, own.Reason = v1beta2.ClusterInitializing, "RedisCluster is hibernated"
	case problem.NeedsPerson || slices.Contains(failures, problem.Reason):
		own.State, own.Reason = v1beta2.ClusterFailed, "RedisCluster has unhealthy nodes"
	case own.ReadyLeaderReplicas < draft.Spec.Leaders():
		own.State, own.Reason = v1beta2.ClusterInitializing, "RedisCluster is initializing leaders"
	case own.ReadyFollowerReplicas < draft.Spec.Followers():
		own.State, own.Reason = v1beta2.ClusterInitializing, "RedisCluster is initializing followers"
	default:
		own.State, own.Reason = v1beta2.ClusterBootstrap, "RedisCluster is bootstrapping"
	}
}

func (clusterKind) shards(stored *v1beta2.RedisCluster, state *metrics.State) (shards []shardPods) {
	if reshard := stored.Status.Reshard; reshard != nil {
		state.Resharding, state.SlotsLeft = true, int(reshard.SlotsLeft)
	}
	state.HasPrimary = len(stored.Status.Shards) > 0
	for _, shard := range stored.Status.Shards {
		if shard.Slots != "" && shard.Primary == "" {
			state.HasPrimary = false
		}
		state.Members += len(shard.Members)
		shards = append(shards, shardPods{primary: shard.Primary, has: func(pod string) bool {
			return slices.ContainsFunc(shard.Members, func(member v1beta2.ShardMember) bool { return member.Pod == pod })
		}})
	}
	return shards
}
