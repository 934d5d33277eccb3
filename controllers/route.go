package controllers

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// route keeps the redis-role labels, by which the -master and -replica Services select, true. The new primary goes
// first, so that its Service is never empty between the two patches.
func (p *pass) route(ctx context.Context, o observation) error {
	if p.key.kind != kindReplication {
		return nil
	}
	primary := find(o.data, cmp.Or(o.plan.Primary, o.plan.Successor))
	for _, giver := range o.data {
		if next := (redis.Address{Host: giver.status.Successor, Port: giver.address().Port}); primary == nil && next.Host != "" {
			primary = find(o.data, nameAt(o.data, next))
		}
	}
	var errs []error
	if primary != nil {
		errs = append(errs, p.setRole(ctx, primary, k8sutils.RolePrimary))
	}
	for _, s := range o.data {
		if s.pod == nil || s == primary {
			continue
		}
		role := s.pod.Labels[v1beta2.LabelRedisRole]
		switch {
		case primary == nil && (role != k8sutils.RolePrimary || !o.plan.Unroute):
		case primary != nil && s.member.State == topology.Up:
			role = k8sutils.RoleReplica
		case role == k8sutils.RolePrimary || !slices.ContainsFunc(primary.info.Replicas, func(r redis.Replica) bool { return r.Acking() && s.at(r.Address) }):
			role = "" // Its node may be lost, and its pod would read as ready for another minute.
		}
		if role != k8sutils.RolePrimary {
			errs = append(errs, s.dismissClients(ctx))
		}
		errs = append(errs, p.setRole(ctx, s, role))
	}
	return errors.Join(errs...)
}

// dismissClients frees those that the route took to a successor which was not promoted after all.
func (s *server) dismissClients(ctx context.Context) error {
	if s.pod.Labels[v1beta2.LabelRedisRole] != k8sutils.RolePrimary || s.member.State != topology.Up || s.member.IsPrimary || s.member.Bare {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	return s.agent().Post(ctx, agentapi.PathDismiss, agentapi.Request{Process: s.status.Process})
}

// routeCluster keeps the redis-role labels true, and the shard labels by which the budgets select.
func (p *pass) routeCluster(ctx context.Context, servers []*server, shards []topology.Shard) error {
	labels := map[string]map[string]string{}
	for _, shard := range shards {
		for _, member := range shard.Members {
			role := k8sutils.RoleReplica
			if member.Pod == shard.Primary {
				role = k8sutils.RolePrimary
			}
			labels[member.Pod] = map[string]string{v1beta2.LabelShard: shard.Name, v1beta2.LabelRedisRole: role}
		}
	}
	var errs []error
	for _, s := range servers {
		own := labels[s.name]
		cluster := p.key.Name
		if s.set.foreign() { // An old selector may hold the resource's own label of this name.
			cluster = cmp.Or(s.set.live.Spec.Template.Labels[v1beta2.LabelCluster], cluster)
		}
		errs = append(errs, p.setLabels(ctx, s, map[string]string{
			v1beta2.LabelShard: own[v1beta2.LabelShard], v1beta2.LabelRedisRole: own[v1beta2.LabelRedisRole], v1beta2.LabelCluster: cluster,
		}))
	}
	return errors.Join(errs...)
}

func (p *pass) setRole(ctx context.Context, s *server, role string) error {
	return p.setLabels(ctx, s, map[string]string{v1beta2.LabelRedisRole: role})
}

// setLabels removes the labels whose value is empty.
func (p *pass) setLabels(ctx context.Context, s *server, labels map[string]string) error {
	return p.patchPod(ctx, s.slot, func(pod *metav1.ObjectMeta) {
		maps.Copy(pod.Labels, labels)
		maps.DeleteFunc(pod.Labels, func(key, value string) bool {
			_, ours := labels[key]
			return ours && value == ""
		})
	})
}
