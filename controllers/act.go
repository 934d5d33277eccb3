package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// actionLimit bounds one action on a server.
const actionLimit = 5 * time.Second

// act runs actions through call. A server that fails one has usually just changed, so that is reported, not an error.
// It returns false if it stopped at a failure to promote.
func (p *pass) act(ctx context.Context, actions []topology.Action, servers []*server, call func(context.Context, topology.Action, *server) error) (bool, error) {
	next := afterAction
	defer func() {
		if len(actions) > 0 {
			p.dueIn(next)
		}
	}()
	for i, action := range actions {
		target := find(servers, action.On)
		if action.Verb == topology.Restart {
			if err := p.restart(ctx, target); err != nil {
				return true, err
			}
			continue
		}
		limited, cancel := context.WithTimeout(ctx, actionLimit)
		err := call(limited, action, target)
		cancel()
		if err == nil {
			ctrl.LoggerFrom(ctx).V(1).Info("Acted", "action", action.Verb, "pod", action.On, "targets", action.Targets)
			continue
		}
		if failure := fmt.Sprint(action.Verb, action.On, redis.Cause(err)); failure != p.memory.lastFailure {
			p.memory.lastFailure = failure
			ctrl.LoggerFrom(ctx).Info("An action failed", "action", action.Verb, "pod", action.On, "cause", err.Error())
		}
		p.hinder(waiting(v1beta2.ReasonCallFailed, "Cannot %s %s: %s", action.Verb, action.On, redis.Cause(err)))
		next = whileWorking / 4
		if slices.ContainsFunc(actions[i:], func(a topology.Action) bool { return a.On == action.On && a.Verb == topology.Promote }) {
			return false, nil
		}
	}
	return true, nil
}

// callAgent carries out the actions that are the same for a group and a Cluster.
func (p *pass) callAgent(ctx context.Context, action topology.Action, s *server, servers []*server) error {
	request := agentapi.Request{Process: s.status.Process}
	if action.Verb == topology.HandOver {
		for _, name := range action.Targets {
			target := find(servers, name)
			request.Targets = append(request.Targets, target.ip(), target.hostname())
		}
		if s.member.Bare {
			return p.handOverBare(ctx, s, servers, request.Targets)
		}
	}
	if action.Verb == topology.SetAside {
		p.announce(ctx, corev1.EventTypeNormal, "DataSetAside", s.name+" starts empty, and keeps its old files in a set-aside folder of its volume")
	}
	return s.agent().Post(ctx, agentPaths[action.Verb], request)
}

var agentPaths = map[topology.Verb]string{
	topology.Kill: agentapi.PathKill, topology.SetAside: agentapi.PathSetAside, topology.HandOver: agentapi.PathHandover,
	topology.Release: agentapi.PathRelease, topology.CutOver: agentapi.PathCutOver,
}

func (p *pass) callGroup(ctx context.Context, o *observation, action topology.Action, s *server) error {
	// Makes the agent record a new era before any client can write to it, and start its clock for the fence.
	tellAgent := func(err error) error {
		if err == nil && !s.member.Bare {
			_, _ = s.agent().Status(ctx)
		}
		return err
	}
	if action.Verb == topology.HandOver && s.member.Bare {
		defer func() { o.plan.Primary = "" }() // It is over by then, and has moved the routes.
	}
	switch action.Verb {
	case topology.Promote:
		return tellAgent(s.conn.Promote(ctx))
	case topology.Park:
		return tellAgent(s.conn.Park(ctx))
	case topology.Follow:
		return s.conn.Follow(ctx, find(o.data, o.plan.Primary).address())
	case topology.FollowOutside:
		return s.conn.Follow(ctx, s.outside())
	case topology.SetFence:
		return s.conn.SetFence(ctx, action.Fence)
	case topology.Monitor, topology.Announce, topology.Configure, topology.ForgetGhosts:
		return o.direct(ctx, action.Verb, s, find(o.data, o.plan.Primary))
	default:
		return p.callAgent(ctx, action, s, o.data)
	}
}

func (p *pass) restart(ctx context.Context, s *server) error {
	if p.memory.restarted[s.name] == s.pod.UID { // The cache does not show the deletion yet.
		return nil
	}
	if err := p.client.Delete(ctx, s.pod, client.Preconditions{UID: &s.pod.UID}); err != nil {
		return err
	}
	p.memory.restarted[s.name] = s.pod.UID
	reason := cmp.Or(strings.Join(s.status.RestartFor, ", "), "the new spec")
	p.announce(ctx, corev1.EventTypeNormal, "Restarting", fmt.Sprintf("Restarting %s for %s", s.name, reason))
	return nil
}
