package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// claimsFinalizer is set only while there are claims to delete, so that no other deletion waits for the operator.
const claimsFinalizer = "redis.opstreelabs.in/delete-volumes"

func (p *pass) deletesClaims() bool {
	return slices.ContainsFunc(k8sutils.Describe(p.instance, p.platform), func(s k8sutils.PodSet) bool { return s.Storage.DeletesVolumes() })
}

func (p *pass) keepFinalizer(ctx context.Context) error {
	if wanted := p.deletesClaims(); wanted != controllerutil.ContainsFinalizer(p.stored, claimsFinalizer) || p.hasOpstreeFinalizer() {
		return p.setFinalizer(ctx, wanted)
	}
	return nil
}

func (p *pass) setFinalizer(ctx context.Context, present bool) error {
	return p.patchResource(ctx, func(resource v1beta2.Instance) {
		for _, finalizer := range append(v1beta2.OpstreeFinalizers(), claimsFinalizer) {
			controllerutil.RemoveFinalizer(resource, finalizer)
		}
		if present && resource.GetDeletionTimestamp() == nil {
			controllerutil.AddFinalizer(resource, claimsFinalizer)
		}
	})
}

func (p *pass) finalize(ctx context.Context) error {
	if !controllerutil.ContainsFinalizer(p.stored, claimsFinalizer) && !p.hasOpstreeFinalizer() {
		return nil
	}
	if p.deletesClaims() && !controllerutil.ContainsFinalizer(p.stored, metav1.FinalizerOrphanDependents) {
		// A deletion that the Opstree operator left pending needs its selector to find the claims.
		if err := p.adopt(ctx); err != nil {
			return err
		}
		for _, set := range k8sutils.Describe(p.instance, p.platform) {
			if err := p.deleteClaims(ctx, set); err != nil {
				return err
			}
		}
	}
	return p.setFinalizer(ctx, false)
}

func (p *pass) deleteClaims(ctx context.Context, set k8sutils.PodSet) error {
	w, err := p.load(ctx, set)
	// Without its StatefulSet, the resource may never have used the claims, or was deleted with its pods orphaned.
	// Foreground deletion is the exception: there the StatefulSet goes first.
	if err != nil || w.live == nil && !controllerutil.ContainsFinalizer(p.stored, metav1.FinalizerDeleteDependents) {
		return err
	}
	var errs []error
	for _, template := range w.ClaimTemplates() {
		for _, claim := range w.claimsOf(template.Name) {
			errs = append(errs, client.IgnoreNotFound(p.client.Delete(ctx, claim, client.Preconditions{UID: &claim.UID})))
		}
	}
	return errors.Join(errs...)
}

// claimsOf returns the claims made from a template, those left by a scale-in too. Labels and name must both match.
func (w *workload) claimsOf(template string) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for i := range w.claims {
		if _, ok := ordinalOf(w.claims[i].Name, template+"-"+w.Name); ok && w.claims[i].DeletionTimestamp == nil {
			claims = append(claims, &w.claims[i])
		}
	}
	return claims
}

// growthRetry is how soon a claim that may not grow is tried again. Storage classes and quotas are not watched.
const growthRetry = time.Minute

// growClaims brings existing claims to the template's size, and notes what it cannot change.
func (p *pass) growClaims(ctx context.Context, w *workload) error {
	for _, template := range w.ClaimTemplates() {
		wanted, class := template.Spec.Resources.Requests.Storage(), template.Spec.StorageClassName
		var omission string
		for _, claim := range w.claimsOf(template.Name) {
			order := claim.Spec.Resources.Requests.Storage().Cmp(*wanted)
			switch {
			case order > 0:
				omission = fmt.Sprintf("Claims larger than %s keep their size, as volumes cannot shrink.", wanted)
			case order < 0 && claim.Status.Phase == corev1.ClaimBound:
				grown := clone(claim)
				grown.Spec.Resources.Requests[corev1.ResourceStorage] = *wanted
				if err := p.client.Patch(ctx, grown, client.MergeFrom(claim)); apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
					omission = fmt.Sprintf("Claims cannot grow to %s: %v.", wanted, err)
					p.dueIn(growthRetry)
				} else if err != nil {
					return err
				}
			case class != nil && claim.Spec.StorageClassName != nil && *claim.Spec.StorageClassName != *class:
				omission = fmt.Sprintf("Existing claims keep their storage class; only new ones use %q.", *class)
			}
		}
		if omission != "" {
			p.omit(omission)
		}
	}
	return nil
}
