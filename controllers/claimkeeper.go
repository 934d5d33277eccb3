package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// claimKeeper keeps Argo CD from deleting PersistentVolumeClaims that were not made from one of today's claim templates.
// It is apart from the instances' reconcilers because it must also reach the claims of a paused or deleted instance.
type claimKeeper struct {
	client client.Client
	events events.EventRecorder
}

func (k claimKeeper) setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.PersistentVolumeClaim{}).Complete(k)
}

// Reconcile implements reconcile.Reconciler. The manager's cache holds only the claims of Redis instances.
func (k claimKeeper) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	claim := &corev1.PersistentVolumeClaim{}
	if err := k.client.Get(ctx, request.NamespacedName, claim); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	kept := status.Clone(claim)
	if !k8sutils.KeepFromArgoCD(kept) {
		return ctrl.Result{}, nil
	}
	err := k.client.Patch(ctx, kept, client.MergeFrom(claim))
	status.RecordFailure(ctx, k.events, claim, nil, err)
	return ctrl.Result{}, client.IgnoreNotFound(err)
}
