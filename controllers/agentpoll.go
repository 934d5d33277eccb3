package controllers

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// agentPoll waits for each new version of one agent's status. A call that fails returns version 0, so that counts as a
// change too.
type agentPoll struct {
	watcher  *agentWatcher
	instance instanceKey
	agent    watchedAgent
	pauses   *backoff.ExponentialBackOff

	// These are from the last answer.
	version              int64
	suspects, wasPrimary bool
}

func newAgentPoll(watcher *agentWatcher, instance instanceKey, agent watchedAgent) *agentPoll {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, time.Second
	return &agentPoll{watcher: watcher, instance: instance, agent: agent, pauses: pauses}
}

// begin sends the next request, and leaves the wait to a new goroutine, which in turn calls begin until ctx ends. A loop
// would keep the stack that the TLS handshake has grown, for every pod and for as long as nothing changes.
func (p *agentPoll) begin(ctx context.Context) {
	for ctx.Err() == nil {
		pending, err := p.agent.client.BeginWatch(ctx, p.version)
		if err == nil {
			go func() {
				pending.Wait()
				p.finish(ctx, pending)
			}()
			return
		}
		p.take(ctx, agentapi.Status{}, err)
	}
	p.watcher.countSuspicion(p.instance, p.suspects, false)
}

func (p *agentPoll) finish(ctx context.Context, pending *agentapi.Pending[agentapi.Status]) {
	status, err := pending.Reply()
	p.take(ctx, status, err)
	p.begin(ctx)
}

// take starts a reconcile if the status has changed, and pauses after a call that has failed.
func (p *agentPoll) take(ctx context.Context, status agentapi.Status, err error) {
	isStalled := status.State == agentapi.Suspended || status.State == agentapi.Busy
	// A replica that the lease has dropped gets no beats, which says nothing about the primary.
	suspectsPrimary := status.PrimarySilent && status.Lease.AllowsPromotion()
	primaryIsSilent := suspectsPrimary || status.IsPrimary && isStalled
	p.watcher.countSuspicion(p.instance, p.suspects, primaryIsSilent)

	isServing := status.IsPrimary && status.State == agentapi.Up
	priority := priorityRoutine
	stopsServing := p.wasPrimary && !isServing
	if primaryIsSilent || stopsServing || status.HandingOver {
		priority = priorityFailover
	}
	if status.Version != p.version && ctx.Err() == nil {
		p.version = status.Version
		p.watcher.enqueue(priority, p.instance, p.agent.replication)
	}
	p.suspects, p.wasPrimary = primaryIsSilent, status.IsPrimary

	if err == nil {
		p.pauses.Reset()
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(p.pauses.NextBackOff()):
	}
}
