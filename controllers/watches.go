package controllers

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/k8sutils"
)

func (r *reconciler[T]) setup(mgr ctrl.Manager, workers int) error {
	// A reconcile is started by an edit, not by its own status.
	edited := builder.WithPredicates(predicate.Or[client.Object](
		predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	enqueue := handler.EnqueueRequestsFromMapFunc
	b := ctrl.NewControllerManagedBy(mgr).
		For(r.kind.newResource(), edited).
		Owns(&appsv1.StatefulSet{}).
		Owns(&corev1.Service{}).
		Owns(&networkingv1.NetworkPolicy{}).
		Watches(&v1beta2.RedisUser{}, enqueue(r.byUser), specChanged).
		Watches(&v1beta2.RedisRestore{}, enqueue(r.byRestore)).
		Watches(&corev1.Pod{}, enqueue(r.byOwnInstance)).
		Watches(&corev1.PersistentVolumeClaim{}, enqueue(r.byOwnInstance)).
		Watches(&policyv1.PodDisruptionBudget{}, enqueue(r.byBudget), specChanged).
		WatchesMetadata(&corev1.Secret{}, enqueue(r.byReference(inventory.KindSecret))).
		WatchesMetadata(&corev1.ConfigMap{}, enqueue(r.byReference(inventory.KindConfigMap))).
		WatchesRawSource(r.agents.source(k8sutils.KindOf(r.kind.newResource()))).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			EnableWarmup:            new(true), // A standby has its caches filled when it gets the lease.
			LogConstructor: func(request *reconcile.Request) logr.Logger {
				log := mgr.GetLogger().WithValues("kind", k8sutils.KindOf(r.kind.newResource()))
				if request != nil {
					log = log.WithValues("namespace", request.Namespace, "name", request.Name)
				}
				return log
			},
			// The default backs off to 16 minutes, and healing cannot wait for a failing write to come right.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, 10*time.Second),
		})
	r.watchNodes(b)
	r.kind.watchRelated(b, r.byReference)
	return b.Complete(r)
}

// byOwnInstance wakes no worker for the object of another kind's instance. A resource that is not in the cache yet gets a
// reconcile when it arrives.
func (r *reconciler[T]) byOwnInstance(ctx context.Context, object client.Object) []reconcile.Request {
	return slices.DeleteFunc(byInstanceAnnotation(ctx, object), func(request reconcile.Request) bool {
		return apierrors.IsNotFound(r.client.Get(ctx, request.NamespacedName, r.kind.newResource(), client.UnsafeDisableDeepCopy))
	})
}

// byInstanceAnnotation may name a resource of another kind, which costs one look into the cache.
func byInstanceAnnotation(_ context.Context, object client.Object) []reconcile.Request {
	return requestFor(object.GetNamespace(), object.GetAnnotations()[v1beta2.AnnotationInstance])
}

func (r *reconciler[T]) byUser(_ context.Context, object client.Object) []reconcile.Request {
	if instance := object.(*v1beta2.RedisUser).Spec.Instance; instance.Kind == k8sutils.KindOf(r.kind.newResource()) {
		return requestFor(object.GetNamespace(), instance.Name)
	}
	return nil
}

// byBudget wakes the whole namespace for someone else's budget, which may select any instance's pods.
func (r *reconciler[T]) byBudget(ctx context.Context, budget client.Object) []reconcile.Request {
	if ownerOf(budget) != nil {
		return r.byOwnInstance(ctx, budget)
	}
	return r.matching(ctx, client.InNamespace(budget.GetNamespace()))
}

func (r *reconciler[T]) byReference(kind string) handler.MapFunc {
	return func(ctx context.Context, object client.Object) []reconcile.Request {
		return r.matching(ctx, client.InNamespace(object.GetNamespace()),
			client.MatchingFields{inventory.IndexReferences: inventory.Reference(kind, object.GetName())})
	}
}

func (r *reconciler[T]) matching(ctx context.Context, options ...client.ListOption) (requests []reconcile.Request) {
	list := r.kind.newList()
	err := r.client.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(item.(client.Object))})
			return nil
		})
	}
	if err != nil && ctx.Err() == nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list the resources that an event concerns")
	}
	return requests
}

func requestFor(namespace, name string) []reconcile.Request {
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
}
