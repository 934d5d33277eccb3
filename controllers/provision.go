package controllers

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// provision makes the Kubernetes objects match the spec.
func (p *pass) provision(ctx context.Context) error {
	desired, err := p.desiredObjects(ctx)
	if err != nil {
		return err
	}
	// Every name is checked before anything is written, so that a collision leaves nothing half made.
	live := make([]client.Object, len(desired))
	for i, object := range desired {
		if live[i], err = p.liveObject(ctx, object); err != nil {
			return err
		}
		if h := p.conflict(object, live[i]); h != nil {
			p.hinder(h)
			if !h.stalls { // Other people's objects are not watched.
				p.dueIn(2 * whileWorking)
			}
			return nil
		}
	}
	untouched := slices.ContainsFunc(p.workloads, (*workload).untouched)
	for i, object := range desired {
		if untouched && p.spares(object, live[i]) {
			continue
		}
		if err := p.apply(ctx, object, live[i]); apierrors.IsInvalid(err) {
			p.hinder(stalled(v1beta2.ReasonInvalidSpec, "%v", err))
			return nil
		} else if err != nil {
			return err
		}
	}
	if slices.ContainsFunc(p.workloads, (*workload).foreign) { // The old objects select by every label, so not even those may change.
		return nil
	}
	errs := []error{p.prune(ctx, desired)}
	for _, w := range p.workloads {
		errs = append(errs, p.copyMetadata(ctx, w), p.growClaims(ctx, w))
	}
	return errors.Join(errs...)
}

// desiredObjects lists each StatefulSet after what its pods need, and a Service before the loss of a password.
func (p *pass) desiredObjects(ctx context.Context) ([]client.Object, error) {
	budgets := &policyv1.PodDisruptionBudgetList{}
	if err := p.client.List(ctx, budgets, client.InNamespace(p.key.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var objects, extras []client.Object
	for _, w := range p.workloads {
		if !w.mayShrink {
			w.desired.Spec.Replicas = ptr.To(max(w.Replicas, w.liveSize()))
		}
		p.carryOver(w)
		objects = append(objects, w.Secret(*w.wanted), w.desired)
		running := w.PodSet
		running.Replicas = *w.desired.Spec.Replicas // A surplus pod keeps its Services until it goes.
		for _, service := range running.Services(*w.wanted) {
			extras = append(extras, service)
		}
		for _, budget := range w.Budgets(budgets.Items) {
			extras = append(extras, budget)
		}
	}
	return append(extras, objects...), nil
}

// liveObject returns the object of that name, or nil. The cache holds only ours, so a miss is checked with the server.
func (p *pass) liveObject(ctx context.Context, desired client.Object) (client.Object, error) {
	key := client.ObjectKeyFromObject(desired)
	live := reflect.New(reflect.TypeOf(desired).Elem()).Interface().(client.Object)
	if _, isSecret := desired.(*corev1.Secret); isSecret {
		if secret, err := p.secret(ctx, key.Name); secret != nil || err != nil {
			return secret, err
		}
	} else if err := p.client.Get(ctx, key, live); !apierrors.IsNotFound(err) {
		return live, err
	}
	if err := p.uncached.Get(ctx, key, live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

// mayManage reports whether an object is the resource's, or was until a namesake was deleted with --cascade=orphan.
func mayManage(object client.Object, owner v1beta2.Instance) bool {
	if metav1.GetControllerOf(object) != nil {
		return metav1.IsControlledBy(object, owner)
	}
	return k8sutils.WasApplied(object) && object.GetAnnotations()[v1beta2.AnnotationInstance] == owner.GetName()
}

func (p *pass) conflict(desired, live client.Object) *hindrance {
	if live == nil {
		return nil
	}
	kind, owner := desired.GetObjectKind().GroupVersionKind().Kind, metav1.GetControllerOf(live)
	switch {
	case mayManage(live, p.instance) && live.GetDeletionTimestamp() == nil:
		return nil
	case live.GetDeletionTimestamp() != nil || owner != nil && owner.Kind == p.key.kind && owner.Name == p.key.Name:
		return waiting(v1beta2.ReasonApplying, "Waiting for the old %s %s to be deleted", kind, live.GetName())
	case owner != nil:
		return stalled(v1beta2.ReasonNameConflict, "%s %s belongs to %s %s; give this resource another name", kind, live.GetName(), owner.Kind, owner.Name)
	default:
		return stalled(v1beta2.ReasonNameConflict, "%s %s exists and was not made for this resource; delete it, or give this resource another name", kind, live.GetName())
	}
}

func (p *pass) apply(ctx context.Context, desired, live client.Object) error {
	if running, ok := live.(*appsv1.StatefulSet); ok && !k8sutils.FitTo(desired.(*appsv1.StatefulSet), running) {
		return p.replace(ctx, clone(desired), running)
	}
	if live != nil && !k8sutils.WasApplied(live) {
		if err := p.inherit(ctx, live); err != nil {
			return err
		}
	}
	kind := desired.GetObjectKind().GroupVersionKind().Kind
	written, err := k8sutils.Apply(ctx, p.client, desired, live)
	if written && kind == kindSecret {
		p.memorize(kindSecret, desired)
	}
	// The pods were judged by the objects as they were before.
	if written && (live == nil || kind == kindSecret || desired.GetGeneration() != live.GetGeneration()) {
		p.hinder(waiting(v1beta2.ReasonApplying, "Applying %s %s", kind, desired.GetName()))
		p.dueIn(whileWorking)
	}
	return err
}

// replace deletes a StatefulSet whose immutable fields must change, leaving its pods and claims for the next.
func (p *pass) replace(ctx context.Context, successor client.Object, live *appsv1.StatefulSet) error {
	// The name is checked last, so that answer means that the rest would be accepted.
	if err := client.IgnoreAlreadyExists(p.client.Create(ctx, successor, client.DryRunAll)); err != nil {
		return err
	}
	p.hinder(waiting(v1beta2.ReasonApplying, "Replacing StatefulSet %s; its pods keep running", live.Name))
	if policy := live.Spec.PersistentVolumeClaimRetentionPolicy; policy != nil && policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		retaining := clone(live)
		retaining.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = appsv1.RetainPersistentVolumeClaimRetentionPolicyType
		return p.client.Patch(ctx, retaining, lockedTo(live))
	}
	if live.Status.ObservedGeneration != live.Generation {
		return nil
	}
	return p.client.Delete(ctx, live, client.PropagationPolicy(metav1.DeletePropagationOrphan), client.Preconditions{UID: &live.UID})
}

// prune deletes what the spec no longer asks for.
func (p *pass) prune(ctx context.Context, desired []client.Object) error {
	wanted := map[string]bool{}
	for _, object := range desired {
		kind, err := p.client.GroupVersionKindFor(object)
		if err != nil {
			return err
		}
		wanted[reference(kind.Kind, object.GetName())] = true
	}
	for kind, list := range map[string]client.ObjectList{
		"StatefulSet": &appsv1.StatefulSetList{}, "Service": &corev1.ServiceList{}, "PodDisruptionBudget": &policyv1.PodDisruptionBudgetList{},
		kindSecret: &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}},
	} {
		if err := p.client.List(ctx, list, client.InNamespace(p.key.Namespace), client.MatchingFields{indexOwner: string(p.instance.GetUID())}); err != nil {
			return err
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			if wanted[reference(kind, object.GetName())] || object.GetDeletionTimestamp() != nil {
				return nil
			}
			return client.IgnoreNotFound(p.client.Delete(ctx, object, client.Preconditions{UID: ptr.To(object.GetUID())}))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) copyMetadata(ctx context.Context, w *workload) error {
	var errs []error
	for _, s := range w.slots {
		errs = append(errs, p.patchPod(ctx, s, w.CopyMetadata))
	}
	return errors.Join(errs...)
}

// patchPod changes a pod's labels or annotations, if the pod exists and the change is one.
func (p *pass) patchPod(ctx context.Context, s slot, change func(*metav1.ObjectMeta)) error {
	if s.pod == nil {
		return nil
	}
	changed := clone(s.pod)
	change(&changed.ObjectMeta)
	if maps.Equal(changed.Labels, s.pod.Labels) && maps.Equal(changed.Annotations, s.pod.Annotations) {
		return nil
	}
	// With the UID in the patch, it fails on a successor of the same name.
	base := clone(s.pod)
	base.UID = ""
	err := p.client.Patch(ctx, changed, client.MergeFrom(base))
	if overtaken(err) || apierrors.IsInvalid(err) && strings.Contains(err.Error(), "metadata.uid") {
		p.dueIn(afterAction)
		return nil
	}
	if err == nil {
		s.pod.Labels, s.pod.Annotations = changed.Labels, changed.Annotations
	}
	return err
}
