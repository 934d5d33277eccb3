package controllers

import (
	"context"
	"slices"
	"sync"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/reshard"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// clusterObservation is a Cluster at one moment, with the step that follows from it. nodes has the order of servers.
type clusterObservation struct {
	servers []*server
	nodes   []topology.Node
	plan    topology.ClusterPlan
}

func (p *pass) observeCluster(ctx context.Context, status *v1beta2.RedisClusterStatus) clusterObservation {
	o := clusterObservation{servers: p.observe(ctx, p.workloads...)}
	for i, member := range members(o.servers) {
		s := o.servers[i]
		node := topology.Node{
			Member: member, Leader: s.set.Role == k8sutils.RoleLeader, Ordinal: int(s.ordinal), Self: s.status.Node,
			FollowsHost: s.info.Follows.Host, Memory: s.info.Memory, DataMemory: s.info.DataMemory, MaxMemory: s.info.MaxMemory,
		}
		if s.pod != nil {
			node.Machine = s.pod.Spec.NodeName
		}
		o.nodes = append(o.nodes, node)
	}
	o.fetchViews(ctx, status.Reshard != nil)
	o.plan = topology.DecideCluster(topology.Cluster{
		Nodes: o.nodes, WantShards: int(p.workloads[0].Replicas), Shards: recordedShards(status), Resharding: status.Reshard != nil,
		SpecBlocked: p.workloads[0].wanted == nil,
		IdleVolumes: slices.ContainsFunc(p.workloads, (*workload).hasIdleVolumes),
		Force:       p.request(v1beta2.AnnotationForcePrimary), Switchover: p.request(v1beta2.AnnotationSwitchover),
	})
	return o
}

func (w *workload) hasIdleVolumes() bool {
	mounted := slices.DeleteFunc(slices.Clone(w.slots), func(s slot) bool { return s.claim == nil })
	return len(w.claimsOf(w.DataClaimTemplate())) > len(mounted)
}

// fetchViews asks one node for each view that the agents report. Asking all would take time quadratic in their number.
func (o clusterObservation) fetchViews(ctx context.Context, resharding bool) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	var calls sync.WaitGroup
	speakers := map[string]int{}
	for i, s := range o.servers {
		if _, known := speakers[s.status.ViewDigest]; s.member.State == topology.Up && !known {
			speakers[s.status.ViewDigest] = i
			calls.Go(func() { o.fetchView(ctx, i) })
		}
	}
	calls.Wait()
	for i, s := range o.servers {
		if s.member.State != topology.Up {
			continue
		}
		node, speaker := &o.nodes[i], speakers[s.status.ViewDigest]
		shared := i != speaker && !s.member.Bare && o.nodes[speaker].Digest == s.status.ViewDigest
		if shared {
			node.View, node.Digest = o.nodes[speaker].View, s.status.ViewDigest
		}
		calls.Go(func() {
			if i != speaker && !shared {
				o.fetchView(ctx, i)
			}
			if resharding && s.info.IsPrimary {
				transfers, err := s.conn.Transfers(ctx, s.info.Engine)
				// An agent that is handing over withdraws the right to ask.
				node.Transferring, node.TransferError = transfers.Active || err != nil && !s.member.Leaving, transfers.Failure
			}
		})
	}
	calls.Wait()
	for i, s := range o.servers {
		if node := &o.nodes[i]; node.State == topology.Up && (node.View == nil || node.Self.IsPrimary() != s.info.IsPrimary) {
			node.State, node.Detail, node.View = topology.Busy, roleChanging, nil
			s.member = node.Member
		}
	}
}

func (o clusterObservation) fetchView(ctx context.Context, i int) {
	if self, view, err := o.servers[i].conn.Nodes(ctx); err == nil {
		o.nodes[i].Self, o.nodes[i].View, o.nodes[i].Digest = self, view, view.Digest()
	}
}

func (o clusterObservation) side(name string) reshard.Side {
	i := slices.IndexFunc(o.servers, func(s *server) bool { return s.name == name })
	s := o.servers[i]
	return reshard.Side{Conn: s.conn, Address: s.address(), Node: o.nodes[i].Self, Engine: s.info.Engine, Keys: s.info.Keys}
}

func (p *pass) callCluster(ctx context.Context, o clusterObservation, action topology.Action, s *server) error {
	move := func() reshard.Move {
		return reshard.Move{Source: o.side(s.name), Target: o.side(action.Targets[0]), Login: s.set.login()}
	}
	switch action.Verb {
	case topology.Meet:
		var peers []redis.Address
		for _, name := range action.Targets {
			peers = append(peers, o.side(name).Address)
		}
		return s.conn.Meet(ctx, peers)
	case topology.Forget:
		return s.conn.Forget(ctx, action.Targets)
	case topology.Number:
		return s.conn.SetEpoch(ctx, action.Epoch)
	case topology.Follow:
		return s.conn.Replicate(ctx, o.side(action.Targets[0]).Node.ID)
	case topology.Claim:
		return s.conn.Claim(ctx, action.Slots)
	case topology.Elect:
		return s.conn.Failover(ctx, redis.Force)
	case topology.Promote:
		if s.conn.Failover(ctx, redis.Force) == nil {
			return nil
		}
		return s.conn.Failover(ctx, redis.Takeover)
	case topology.TakeOver:
		return s.conn.Failover(ctx, redis.Takeover)
	case topology.Move:
		return move().Step(ctx, action.Slots)
	case topology.Resume:
		return move().KeyByKey(ctx, action.Slots)
	case topology.Close:
		return s.conn.SetSlots(ctx, action.Slots, redis.Stable, "")
	default:
		return p.callAgent(ctx, action, s, o.servers)
	}
}
