package provision

import (
	"context"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// liveObject returns the object of that name, or nil. The cache holds only ours, so a miss is checked with the server.
func (p Provisioner) liveObject(ctx context.Context, desired client.Object) (client.Object, error) {
	key := client.ObjectKeyFromObject(desired)
	live := reflect.New(reflect.TypeOf(desired).Elem()).Interface().(client.Object)
	if _, isSecret := desired.(*corev1.Secret); isSecret {
		if secret, err := p.Reader.Secret(ctx, key.Name); secret != nil || err != nil {
			return secret, err
		}
	} else if err := p.Reader.Cached.Get(ctx, key, live); !apierrors.IsNotFound(err) {
		return live, err
	}
	if err := p.Reader.Uncached.Get(ctx, key, live); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

// nameConflict says why the live object, which may be nil, stands in the way of the desired one.
func nameConflict(instance v1beta2.Instance, desired, live client.Object) *status.Problem {
	if live == nil {
		return nil
	}
	kind, name, owner := kindOf(desired), live.GetName(), metav1.GetControllerOf(live)
	switch {
	case live.GetDeletionTimestamp() == nil && inventory.BelongsTo(live, instance):
		return nil
	case live.GetDeletionTimestamp() != nil || isPredecessor(owner, instance):
		return status.Waiting(v1beta2.ReasonApplying, "Waiting for the old %s %s to be deleted", kind, name)
	case owner != nil:
		return status.Stalled(v1beta2.ReasonNameConflict, "%s %s belongs to %s %s; give this resource another name", kind, name, owner.Kind, owner.Name)
	default:
		return status.Stalled(v1beta2.ReasonNameConflict, "%s %s exists and was not made for this resource; delete it, or give this resource another name", kind, name)
	}
}

// isPredecessor reports whether an owner is a deleted resource of the instance's kind and name.
func isPredecessor(owner *metav1.OwnerReference, instance v1beta2.Instance) bool {
	return owner != nil && owner.Kind == k8sutils.KindOf(instance) && owner.Name == instance.GetName()
}

// apply makes one object match the desired one. live is nil if it does not exist.
func (p Provisioner) apply(ctx context.Context, desired, live client.Object) (report status.Report, err error) {
	if running, ok := live.(*appsv1.StatefulSet); ok && !k8sutils.CanUpdateInPlace(desired.(*appsv1.StatefulSet), running) {
		return p.replace(ctx, status.Clone(desired), running)
	}
	if live != nil && !k8sutils.WasApplied(live) {
		if err := p.takeOverFields(ctx, live); err != nil {
			return report, err
		}
	}
	kind := kindOf(desired)
	written, err := k8sutils.Apply(ctx, p.Client, desired, live)
	if !written {
		return report, err
	}
	isSecret := kind == inventory.KindSecret
	if isSecret {
		p.Reader.Cache.Remember(kind, desired)
		if desired.(*corev1.Secret).Type == k8sutils.SecretTypeConnection { // No pod of the instance reads it.
			return report, nil
		}
	}
	// The pods were judged by the objects as they were before, so the instance is not Ready until it has been seen again.
	if live == nil || isSecret || desired.GetGeneration() != live.GetGeneration() {
		report.NotReady(status.Waiting(v1beta2.ReasonApplying, "Applying %s %s", kind, desired.GetName()))
		report.RequeueIn(status.WhileWorking)
	}
	return report, nil
}

// replace takes a step toward deleting a StatefulSet whose immutable fields must change. Its pods and claims stay, and the
// successor that a later reconcile creates takes them over.
func (p Provisioner) replace(ctx context.Context, successor client.Object, live *appsv1.StatefulSet) (report status.Report, err error) {
	// The API server checks the name last, so "already exists" means that it would accept the successor.
	if err := client.IgnoreAlreadyExists(p.Client.Create(ctx, successor, client.DryRunAll)); err != nil {
		return report, err
	}
	report.NotReady(status.Waiting(v1beta2.ReasonApplying, "Replacing StatefulSet %s; its pods keep running", live.Name))

	// The claims must first be released from a StatefulSet that would take them along.
	policy := live.Spec.PersistentVolumeClaimRetentionPolicy
	if policy != nil && policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		retaining := status.Clone(live)
		retaining.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted = appsv1.RetainPersistentVolumeClaimRetentionPolicyType
		return report, p.Client.Patch(ctx, retaining, status.LockedTo(live))
	}
	if live.Status.ObservedGeneration != live.Generation {
		return report, nil
	}
	if err := p.keepPodsFromArgoCD(ctx, live); err != nil {
		return report, err
	}
	return report, p.Client.Delete(ctx, live, client.PropagationPolicy(metav1.DeletePropagationOrphan), client.Preconditions{UID: &live.UID})
}

// keepPodsFromArgoCD prepares a StatefulSet's pods for having no owner, during which Argo CD would prune all of them at once.
func (p Provisioner) keepPodsFromArgoCD(ctx context.Context, set *appsv1.StatefulSet) error {
	pods := &corev1.PodList{}
	if err := p.Reader.Cached.List(ctx, pods, client.InNamespace(set.Namespace), client.MatchingLabels(set.Spec.Selector.MatchLabels)); err != nil {
		return err
	}
	for i := range pods.Items {
		_, err := p.patchPod(ctx, inventory.Pod{Object: &pods.Items[i]}, func(metadata *metav1.ObjectMeta) { k8sutils.KeepFromArgoCD(metadata) })
		if err != nil {
			return err
		}
	}
	return nil
}

// takeOverFields makes the fields that an object's creator set ours, so that a server-side apply can remove them.
func (p Provisioner) takeOverFields(ctx context.Context, cached client.Object) error {
	live := status.Clone(cached) // The cache drops managedFields.
	if err := p.Reader.Uncached.Get(ctx, client.ObjectKeyFromObject(cached), live); err != nil {
		return err
	}
	creators := sets.New[string]()
	ownership := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "ownerReferences"))
	for _, entry := range csaupgrade.FindFieldsOwners(live.GetManagedFields(), metav1.ManagedFieldsOperationUpdate, ownership) {
		creators.Insert(entry.Manager)
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, creators, k8sutils.FieldManager)
	if patch == nil || err != nil {
		return err
	}
	return p.Client.Patch(ctx, live, client.RawPatch(types.JSONPatchType, patch))
}
