package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/metrics"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// pass is one reconcile of one resource.
type pass struct {
	*operator
	key    instanceKey
	memory *memory
	// stored is the resource as the API server has it. instance is a defaulted copy, in which the new status is built.
	stored   v1beta2.Instance
	instance v1beta2.Instance

	// workloads are the resource's own. watchers are those of the RedisSentinels that monitor it.
	workloads []*workload
	watchers  []*workload
	// blocker keeps the spec from being applied. Healing goes on.
	blocker *hindrance

	// hindrance is why the instance is not ready, and omissions are parts of the spec that it runs without.
	hindrance *hindrance
	omissions []string
	// wait is how soon the next pass is due, if something asked for one.
	wait time.Duration

	// announced holds the changes of primary that this pass saw, by the new primary.
	announced map[string]metrics.Change

	used        map[string]bool
	connections []*redis.Conn
}

// hindrance is a reason for not being ready. As an error, it blocks the spec.
type hindrance struct {
	reason  string
	message string
	// stalls means a person is needed.
	stalls bool
}

func (h *hindrance) Error() string { return h.message }

func waiting(reason, format string, args ...any) *hindrance {
	return &hindrance{reason: reason, message: fmt.Sprintf(format, args...)}
}

func stalled(reason, format string, args ...any) *hindrance {
	return &hindrance{reason: reason, message: fmt.Sprintf(format, args...), stalls: true}
}

func (o *operator) newPass(key instanceKey, cached v1beta2.Instance, m *memory) *pass {
	stored := cached
	if m.written != nil && !atLeastAsNew(cached, m.written) {
		stored = m.written
	} else {
		m.written = nil
	}
	instance := clone(stored)
	instance.Default()
	return &pass{operator: o, key: key, memory: m, stored: stored, instance: instance, used: map[string]bool{}}
}

// run heals before it applies, so that no failing write can hold up a failover.
func (p *pass) run(ctx context.Context, tend func(context.Context, *pass) error) error {
	if err := p.adopt(ctx); err != nil {
		return err
	}
	for _, set := range k8sutils.Describe(p.instance, p.platform) {
		w, err := p.load(ctx, set)
		if err != nil {
			return err
		}
		p.workloads = append(p.workloads, w)
	}
	if err := p.loadWatchers(ctx); err != nil {
		return err
	}
	if err := p.trackRestore(ctx); err != nil {
		return err
	}
	designErr := p.generatePasswords(ctx)
	if designErr == nil {
		designErr = p.design(ctx)
	}
	if errors.As(designErr, &p.blocker) {
		p.hinder(p.blocker)
		designErr = nil
	}
	blocked := p.blocker != nil || designErr != nil
	for _, w := range p.workloads {
		if blocked {
			w.keepAsItIs()
		} else if w.untouched() {
			w.keepSize()
		}
	}
	p.reportAdoption()
	p.prober.track(p.key, p.probes())
	errs := []error{designErr, p.afterRestore(ctx, tend), p.keepFinalizer(ctx)}
	if !blocked {
		errs = append(errs, p.provision(ctx))
		p.keepPodMonitor(ctx)
	}
	errs = append(errs, p.admit(ctx))
	p.awaitServices()
	p.forgetUnused()
	return errors.Join(errs...)
}

// hinder keeps the first reason given, unless a later one needs a person.
func (p *pass) hinder(h *hindrance) {
	if h != nil && (p.hindrance == nil || h.stalls && !p.hindrance.stalls) {
		p.hindrance = h
	}
}

func (p *pass) omit(omission string) {
	if !slices.Contains(p.omissions, omission) {
		p.omissions = append(p.omissions, omission)
	}
}

// dataSlots returns the pods that hold data.
func (p *pass) dataSlots() (slots []slot) {
	for _, w := range p.workloads {
		if !w.IsSentinel() {
			slots = append(slots, w.slots...)
		}
	}
	return slots
}

func (p *pass) dueIn(wait time.Duration) {
	if wait > 0 {
		p.wait = min(cmp.Or(p.wait, wait), wait)
	}
}

func (p *pass) nextPass() time.Duration {
	if p.hindrance != nil {
		p.dueIn(whileStalled)
	}
	return p.wait
}

func (p *pass) keyOf(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: p.key.Namespace, Name: name}
}

func (p *pass) closeConnections() {
	for _, conn := range p.connections {
		conn.Close()
	}
	p.connections = nil
}

// patchResource changes the resource's metadata under an optimistic lock.
func (p *pass) patchResource(ctx context.Context, change func(v1beta2.Instance)) error {
	changed := clone(p.stored)
	change(changed)
	if err := p.client.Patch(ctx, changed, lockedTo(p.stored)); err != nil {
		return err
	}
	p.stored, p.memory.written = changed, changed
	return nil
}

func lockedTo(read client.Object) client.Patch {
	return client.MergeFromWithOptions(read, client.MergeFromWithOptimisticLock{})
}

func clone[T client.Object](object T) T { return object.DeepCopyObject().(T) }
