// Package provision writes an instance's Kubernetes objects: it applies what internal/desired asks for, prunes the rest,
// and changes or deletes single pods and claims.
package provision

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
)

// Provisioner writes for one instance.
type Provisioner struct {
	Client client.Client
	// Discovery is never cached.
	Discovery *discovery.DiscoveryClient
	Reader    inventory.Reader
	Cache     *Cache
}

// Cache keeps what one reconcile of an instance has tried for the next. It only saves requests.
type Cache struct {
	// deleted holds the UID of each pod that was deleted, by name, for as long as the manager's cache may not show that.
	deleted map[string]types.UID
	// skipped holds the optional objects that could not be made, by their inventory.Reference.
	skipped    map[string]retryState
	podMonitor retryState
}

// NewCache returns an empty cache.
func NewCache() *Cache {
	return &Cache{deleted: map[string]types.UID{}, skipped: map[string]retryState{}}
}

// retryInterval is how often an object that the instance can do without is tried again. What stands in its way, such as a
// quota, an admission policy or a missing CRD, is not watched.
const retryInterval = 30 * time.Second

// retryState is a failed attempt to write such an object.
type retryState struct {
	// version says which version of the spec the attempt was for. Another is tried at once.
	version string
	message string
	retryAt time.Time
}

func (s retryState) isWaiting(version string) bool {
	return s.version == version && time.Now().Before(s.retryAt)
}

func (s retryState) report() (report status.Report) {
	report.NotApplied(s.message)
	report.RequeueIn(max(status.AfterAction, time.Until(s.retryAt)))
	return report
}

// Limits hold back part of the work, for an instance whose objects another operator made.
type Limits struct {
	// Keep, if set, reports whether an object stays as it is. live is nil if it does not exist.
	Keep func(desired, live client.Object) bool
	// OnlyApply leaves out all that follows applying: pruning, the pods' metadata and the growth of claims.
	OnlyApply bool
}

// Sync makes the instance's objects match the desired ones.
func (p Provisioner) Sync(ctx context.Context, snapshot inventory.Snapshot, objects []client.Object, limits Limits) (status.Report, error) {
	pairs, report, err := p.pairWithLive(ctx, snapshot, objects)
	if conflict := status.AsProblem(err); conflict != nil {
		report.NotReady(conflict)
		if !conflict.NeedsPerson { // Other people's objects are not watched.
			report.RequeueIn(2 * status.WhileWorking)
		}
		return report, nil
	} else if err != nil {
		return report, err
	}

	for _, w := range snapshot.Workloads { // The StatefulSet's old templates show what has changed, and are about to go.
		if err := p.markOutdatedClaims(ctx, w); err != nil {
			return report, err
		}
	}
	applied, err := p.applyAll(ctx, snapshot, pairs, limits)
	report.Merge(applied)
	if apierrors.IsInvalid(err) {
		report.NotReady(status.Stalled(v1beta2.ReasonInvalidSpec, "%v", err))
		return report, nil
	}
	if err != nil || limits.OnlyApply {
		return report, err
	}

	errs := []error{p.prune(ctx, snapshot.Instance, objects)}
	for _, w := range snapshot.Workloads {
		copied, copyErr := p.copyMetadata(ctx, w)
		grown, growErr := p.growClaims(ctx, w)
		report.Merge(copied, grown)
		errs = append(errs, copyErr, growErr)
	}
	return report, errors.Join(errs...)
}

// objectPair is a desired object and the one of its name that exists, or nil.
type objectPair struct{ desired, live client.Object }

// pairWithLive checks every name before anything is written, so that a collision leaves nothing half made. It returns
// a *status.Problem for a collision, and leaves out the optional objects that cannot be made.
func (p Provisioner) pairWithLive(ctx context.Context, snapshot inventory.Snapshot, objects []client.Object) (pairs []objectPair, report status.Report, err error) {
	for _, object := range objects {
		if skipped, isSkipped := p.stillSkipped(snapshot.Instance, object); isSkipped {
			report.Merge(skipped)
			continue
		}
		live, err := p.liveObject(ctx, object)
		if err != nil {
			return nil, report, err
		}
		switch conflict := nameConflict(snapshot.Instance, object, live); {
		case conflict == nil:
			pairs = append(pairs, objectPair{desired: object, live: live})
		case conflict.NeedsPerson && desired.IsOptional(snapshot, object):
			report.Merge(p.skip(snapshot.Instance, object, conflict))
		default:
			return nil, report, conflict
		}
	}
	return pairs, report, nil
}

// creationBudget is how long a reconcile goes on creating optional objects. The API server gives out the addresses of
// Services one at a time, so many new instances would otherwise hold every worker while a failover waits for one.
const creationBudget = time.Second

// applyAll applies the objects in order, and goes on past those that the pods can do without.
func (p Provisioner) applyAll(ctx context.Context, snapshot inventory.Snapshot, pairs []objectPair, limits Limits) (report status.Report, err error) {
	began := time.Now()
	for _, pair := range pairs {
		if limits.Keep != nil && limits.Keep(pair.desired, pair.live) {
			continue
		}
		isOptional := desired.IsOptional(snapshot, pair.desired)
		if mayWait := isOptional && pair.live == nil; mayWait && time.Since(began) > creationBudget {
			report.NotReady(status.Waiting(v1beta2.ReasonApplying, "Applying %s %s", kindOf(pair.desired), pair.desired.GetName()))
			report.RequeueIn(status.WhileWorking)
			continue
		}
		applied, err := p.apply(ctx, pair.desired, pair.live)
		report.Merge(applied)
		if err == nil {
			continue
		}
		switch {
		case status.IsStaleWrite(err) || !mayGoOnWithout(pair, isOptional):
			return report, err
		case isOptional:
			report.Merge(p.skip(snapshot.Instance, pair.desired, err))
		case apierrors.IsInvalid(err):
			return report, err
		default:
			report.NotReady(status.CallFailure(err))
		}
	}
	return report, nil
}

// mayGoOnWithout reports whether the later objects may be applied although this one was refused. That is not so for a
// Service that exists, because its update may be the one which must precede the loss of a password.
func mayGoOnWithout(pair objectPair, isOptional bool) bool {
	switch pair.desired.(type) {
	case *policyv1.PodDisruptionBudget:
		return true
	case *corev1.Service:
		return pair.live == nil
	default:
		return isOptional
	}
}
