package controllers

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// How soon a pass follows without an event.
const (
	afterAction  = 25 * time.Millisecond
	whileWorking = time.Second
	whileStalled = 10 * time.Second
)

// passLimit bounds a pass against an API server that has stopped answering.
const passLimit = 30 * time.Second

// reconciler runs the passes of one kind.
type reconciler struct {
	*operator
	kind kind

	mutex    sync.Mutex
	memories map[client.ObjectKey]*memory
}

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(parent context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithTimeout(parent, passLimit)
	defer cancel()
	stored := r.kind.new()
	key := instanceKey{k8sutils.KindOf(stored), request.NamespacedName}
	if err := r.client.Get(ctx, key.ObjectKey, stored); err != nil {
		if apierrors.IsNotFound(err) {
			r.forget(key)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	p := r.newPass(key, stored, r.remember(stored))
	defer p.closeConnections()

	var err error
	switch {
	case p.stored.GetDeletionTimestamp() != nil:
		r.forget(key)
		err = p.finalize(ctx)
	case p.stored.Paused():
		r.prober.track(key, nil)
		err = errors.Join(p.keepFinalizer(ctx), p.reportPaused(ctx))
		p.publishMetrics()
	default:
		err = p.run(ctx, r.kind.tend)
		err = errors.Join(err, p.reportStatus(ctx, err))
		p.publishMetrics()
	}
	switch {
	case err == nil:
		return ctrl.Result{RequeueAfter: p.nextPass()}, nil
	case overtaken(err):
		return ctrl.Result{RequeueAfter: 4 * afterAction}, nil
	case parent.Err() != nil || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return ctrl.Result{}, nil
	default:
		return ctrl.Result{}, err
	}
}

// overtaken reports whether a write failed only because the object has changed or gone since it was read. That is the
// optimistic lock doing its job, and the next pass starts from the newer state.
func overtaken(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

func (r *reconciler) remember(instance v1beta2.Instance) *memory {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	key := client.ObjectKeyFromObject(instance)
	if r.memories == nil {
		r.memories = map[client.ObjectKey]*memory{}
	}
	if known := r.memories[key]; known == nil || known.uid != instance.GetUID() {
		r.memories[key] = newMemory(instance.GetUID())
	}
	return r.memories[key]
}

func (r *reconciler) forget(key instanceKey) {
	r.prober.track(key, nil)
	instanceMetrics.Forget(key.metricsKey())
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.memories, key.ObjectKey)
}
