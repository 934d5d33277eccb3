package controllers

import (
	"context"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// instanceKey names a resource of any kind.
type instanceKey struct {
	kind string
	client.ObjectKey
}

// probe is one agent, and a second resource that its changes concern, if there is one.
type probe struct {
	agent agentapi.Client
	also  instanceKey
}

// prober starts a pass when an agent's answer changes or stops. It holds one waiting call per pod, so a settled
// instance costs no polling.
type prober struct {
	mutex sync.Mutex
	// background ends when the manager stops.
	background context.Context //nolint:containedctx // Probes outlive the pass that starts them.
	queues     map[string]workqueue.TypedInterface[reconcile.Request]
	running    map[instanceKey]map[probe]context.CancelFunc
	// witnesses counts the replicas of each instance whose primary has gone silent.
	witnesses map[instanceKey]int
}

func newProber() *prober {
	return &prober{
		queues:    map[string]workqueue.TypedInterface[reconcile.Request]{},
		running:   map[instanceKey]map[probe]context.CancelFunc{},
		witnesses: map[instanceKey]int{},
	}
}

func (p *prober) source(kind string) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.background, p.queues[kind] = ctx, queue
		return nil
	})
}

// track makes these the probes of an instance.
func (p *prober) track(instance instanceKey, probes []probe) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	previous, next := p.running[instance], map[probe]context.CancelFunc{}
	for _, wanted := range probes {
		if next[wanted] != nil {
			continue
		}
		if next[wanted] = previous[wanted]; next[wanted] == nil {
			var ctx context.Context
			ctx, next[wanted] = context.WithCancel(p.background)
			go p.run(ctx, instance, wanted)
		}
		delete(previous, wanted)
	}
	for _, stop := range previous {
		stop()
	}
	if p.running[instance] = next; len(next) == 0 {
		delete(p.running, instance)
	}
}

func (p *prober) run(ctx context.Context, instance instanceKey, target probe) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, time.Second
	var version int64
	var silent bool
	defer func() { p.testify(instance, silent, false) }()
	for ctx.Err() == nil {
		status, err := target.agent.Watch(ctx, version)
		p.testify(instance, silent, status.PrimarySilent)
		silent = status.PrimarySilent
		if status.Version != version && ctx.Err() == nil {
			version = status.Version
			p.wake(instance, target.also)
		}
		if err == nil {
			pauses.Reset()
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(pauses.NextBackOff()):
		}
	}
}

func (p *prober) testify(instance instanceKey, before, now bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if before {
		p.witnesses[instance]--
	}
	if now {
		p.witnesses[instance]++
	}
	if p.witnesses[instance] == 0 {
		delete(p.witnesses, instance)
	}
}

// hearsNoPrimary reports whether a replica has already waited for the primary in vain, so that a pass need not.
func (p *prober) hearsNoPrimary(instance instanceKey) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.witnesses[instance] > 0
}

func (p *prober) wake(instances ...instanceKey) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, instance := range instances {
		if queue := p.queues[instance.kind]; queue != nil {
			queue.Add(reconcile.Request{NamespacedName: instance.ObjectKey})
		}
	}
}
