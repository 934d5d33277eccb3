package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// actionLimit bounds one call to a server.
const actionLimit = 2 * time.Second

// act runs the plan's actions. A server that fails one has usually just changed, so that is reported, not an error.
func (p *pass) act(ctx context.Context, o *observation) error {
	servers := slices.Concat(o.data, o.sentinels)
	next := afterAction
	defer func() {
		if len(o.plan.Actions) > 0 {
			p.dueIn(next)
		}
	}()
	for _, action := range o.plan.Actions {
		target := find(servers, action.On)
		if action.Verb == topology.Restart {
			if err := p.restart(ctx, target); err != nil {
				return err
			}
			continue
		}
		err := o.call(ctx, action, target)
		if err == nil {
			ctrl.LoggerFrom(ctx).Info("Acted", "action", action.Verb, "pod", action.On, "primary", o.plan.Primary)
			continue
		}
		p.hinder(waiting(v1beta2.ReasonCallFailed, "Cannot %s %s: %s", action.Verb, action.On, cause(err)))
		next = whileWorking / 4
		if action.On == o.plan.Primary && o.plan.Has(topology.Promote) {
			o.plan.Primary, o.plan.DataLost = "", false
			return nil
		}
	}
	return nil
}

func (o observation) call(ctx context.Context, action topology.Action, s *server) error {
	ctx, cancel := context.WithTimeout(ctx, actionLimit)
	defer cancel()
	request := agentapi.Request{Process: s.status.Process}
	switch action.Verb {
	case topology.Promote:
		if err := s.conn.Promote(ctx); err != nil {
			return err
		}
		_, _ = s.agent().Status(ctx) // Makes the agent record the new era now, before any client can write to it.
		return nil
	case topology.Follow:
		return s.conn.Follow(ctx, find(o.data, o.plan.Primary).address())
	case topology.Park:
		if err := s.conn.Park(ctx); err != nil {
			return err
		}
		_, _ = s.agent().Status(ctx) // Starts the agent's clock for the fence.
		return nil
	case topology.SetFence:
		return s.conn.SetFence(ctx, action.Fence)
	case topology.Kill:
		return s.agent().Post(ctx, agentapi.PathKill, request)
	case topology.SetAside:
		return s.agent().Post(ctx, agentapi.PathSetAside, request)
	case topology.HandOver:
		for _, name := range action.Targets {
			target := find(o.data, name)
			request.Targets = append(request.Targets, target.ip(), target.hostname())
		}
		return s.agent().Post(ctx, agentapi.PathHandover, request)
	default:
		return o.direct(ctx, action.Verb, s, find(o.data, o.plan.Primary))
	}
}

func (p *pass) restart(ctx context.Context, s *server) error {
	if p.memory.restarted == s.pod.UID { // The cache does not show the deletion yet.
		return nil
	}
	if err := p.client.Delete(ctx, s.pod, client.Preconditions{UID: &s.pod.UID}); err != nil {
		return err
	}
	p.memory.restarted = s.pod.UID
	p.announce(ctx, corev1.EventTypeNormal, "Restarting", fmt.Sprintf("Restarting %s for the new spec", s.name))
	return nil
}

// route keeps the redis-role labels, by which the -master and -replica Services select, true. The new primary goes
// first, so that its Service is never empty between the two patches.
func (p *pass) route(ctx context.Context, o observation) error {
	if p.key.kind != kindReplication {
		return nil
	}
	primary := find(o.data, o.plan.Primary)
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
		errs = append(errs, p.setRole(ctx, s, role))
	}
	return errors.Join(errs...)
}

func (p *pass) setRole(ctx context.Context, s *server, role string) error {
	return p.patchPod(ctx, s.slot, func(pod *metav1.ObjectMeta) {
		if pod.Labels[v1beta2.LabelRedisRole] = role; role == "" {
			delete(pod.Labels, v1beta2.LabelRedisRole)
		}
	})
}

// refreshInterval is how often a pod with old settings is touched again, in case its kubelet had not seen the new ones.
const refreshInterval = 5 * time.Second

// awaitSettings holds back readiness until every agent runs on the stored settings.
func (p *pass) awaitSettings(ctx context.Context, servers []*server) error {
	var errs []error
	for _, s := range servers {
		switch {
		case s.status.Settings == "" || s.status.Settings == s.set.storedHash || s.member.Leaving:
			continue
		case s.status.SettingsError != "":
			p.hinder(stalled(v1beta2.ReasonInvalidConfig, "%s keeps its old settings: %s", s.name, s.status.SettingsError))
		default:
			p.hinder(waiting(v1beta2.ReasonApplying, "Waiting for %s to apply the new settings", s.name))
		}
		p.dueIn(refreshInterval)
		errs = append(errs, p.patchPod(ctx, s.slot, func(pod *metav1.ObjectMeta) {
			metav1.SetMetaDataAnnotation(pod, k8sutils.AnnotationRefresh, time.Now().UTC().Truncate(refreshInterval).Format(time.RFC3339))
		}))
	}
	return errors.Join(errs...)
}
