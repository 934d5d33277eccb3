package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/k8sutils"
)

func tendCluster(ctx context.Context, p *pass) error {
	leaders, followers, status := p.workloads[0], p.workloads[1], &p.instance.(*v1beta2.RedisCluster).Status
	status.ScaleStatus = leaders.scaleStatus()
	status.ReadyLeaderReplicas, status.ReadyFollowerReplicas = status.ReadyReplicas, followers.scaleStatus().ReadyReplicas
	if !leaders.running() || leaders.Replicas == 0 {
		return nil
	}
	o := p.observeCluster(ctx, status)
	if o.plan.NeedsSecondLook() {
		first := o.plan
		p.closeConnections()
		o = p.observeCluster(ctx, status)
		o.plan = o.plan.ConfirmedBy(first)
	}
	p.reportShards(ctx, status, o.plan)
	p.reportReshard(ctx, status, o.plan)
	p.noteDataLoss(ctx, o.plan.Plan)
	if len(o.plan.Actions) > 0 {
		if err := p.saveStatus(ctx); err != nil {
			return fmt.Errorf("recording the next step: %w", err)
		}
	}
	_, err := p.act(ctx, o.plan.Actions, o.servers, func(ctx context.Context, action topology.Action, s *server) error {
		return p.callCluster(ctx, o, action, s)
	})
	return errors.Join(err, p.routeCluster(ctx, o.servers, o.plan.Shards), p.conclude(ctx, o.plan.Plan, o.servers))
}

func recordedShards(status *v1beta2.RedisClusterStatus) (shards []topology.Shard) {
	for _, stored := range status.Shards {
		shard := topology.Shard{Name: stored.Name, Primary: stored.Primary}
		shard.Slots, _ = clustermap.ParseSlots(stored.Slots) // It is only a hint.
		for _, member := range stored.Members {
			shard.Members = append(shard.Members, topology.Identity{Pod: member.Pod, ID: member.NodeID})
		}
		shards = append(shards, shard)
	}
	return shards
}

// reportShards publishes the shards, with an event for each new primary.
func (p *pass) reportShards(ctx context.Context, status *v1beta2.RedisClusterStatus, plan topology.ClusterPlan) {
	before := map[string]v1beta2.ShardStatus{}
	for _, shard := range status.Shards {
		before[shard.Name] = shard
	}
	status.Shards = nil
	for _, shard := range plan.Shards {
		stored := v1beta2.ShardStatus{Name: shard.Name, Primary: shard.Primary, Slots: shard.Slots.String()}
		for _, member := range shard.Members {
			stored.Members = append(stored.Members, v1beta2.ShardMember{Pod: member.Pod, NodeID: member.ID})
		}
		status.Shards = append(status.Shards, stored)

		old, known := before[shard.Name]
		change := p.memory.changes[shard.Name]
		switch {
		case known && shard.Primary != "" && shard.Primary != old.Primary:
			change.cause, change.previous = cmp.Or(change.cause, plan.Cause), cmp.Or(old.Primary, change.previous)
			p.announcePrimary(ctx, shard.Primary, change)
			delete(p.memory.changes, shard.Name)
		case shard.Primary == "" || plan.Cause != "":
			p.memory.changes[shard.Name] = primaryChange{
				cause: cmp.Or(plan.Cause, change.cause), since: cmp.Or(change.since, time.Now()), previous: cmp.Or(old.Primary, change.previous),
			}
		default:
			delete(p.memory.changes, shard.Name)
		}
	}
}

func (p *pass) reportReshard(ctx context.Context, status *v1beta2.RedisClusterStatus, plan topology.ClusterPlan) {
	before, left := status.Reshard, int32(plan.SlotsLeft)
	switch {
	case !plan.Resharding && before != nil:
		status.Reshard = nil
		p.announce(ctx, corev1.EventTypeNormal, "Resharded", fmt.Sprintf("Moved %d slots", before.SlotsMoved+before.SlotsLeft))
	case left == 0:
	case before == nil:
		status.Reshard = &v1beta2.ReshardStatus{SlotsLeft: left}
		p.announce(ctx, corev1.EventTypeNormal, string(topology.Resharding), fmt.Sprintf("Moving %d slots", left))
	default:
		status.Reshard = &v1beta2.ReshardStatus{SlotsMoved: before.SlotsMoved + max(0, before.SlotsLeft-left), SlotsLeft: left}
	}
}

// clusterState returns the words that scripts written for the Opstree operator wait for.
func clusterState(cluster *v1beta2.RedisCluster, h *hindrance) (v1beta2.ClusterState, string) {
	switch status := cluster.Status; {
	case h == nil:
		return v1beta2.ClusterReady, "RedisCluster is ready"
	case h.stalls || slices.Contains([]topology.Reason{topology.FailingOver, topology.PrimaryUnreachable}, topology.Reason(h.reason)):
		return v1beta2.ClusterFailed, "RedisCluster has unhealthy nodes"
	case status.ReadyLeaderReplicas < cluster.Spec.Leaders():
		return v1beta2.ClusterInitializing, "RedisCluster is initializing leaders"
	case status.ReadyFollowerReplicas < cluster.Spec.Followers():
		return v1beta2.ClusterInitializing, "RedisCluster is initializing followers"
	default:
		return v1beta2.ClusterBootstrap, "RedisCluster is bootstrapping"
	}
}

// nodePorts returns the ports that the pods' own Services have been given so far.
func (p *pass) nodePorts(ctx context.Context, w *workload) (map[string]agentapi.NodePorts, error) {
	if !w.IsCluster() || w.KubernetesConfig.Service.AdditionalType() != corev1.ServiceTypeNodePort {
		return nil, nil
	}
	all := map[string]agentapi.NodePorts{}
	for _, s := range w.slots {
		service := &corev1.Service{}
		if err := p.client.Get(ctx, p.keyOf(s.name), service); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if ports, ok := k8sutils.NodePortsOf(service); ok && mayManage(service, w.Owner) {
			all[s.name] = ports
		}
	}
	return all, nil
}
