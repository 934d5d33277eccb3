package provision

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// markOutdatedClaims marks the claims that cannot follow a change of their template's class or size. Only such a change
// does that: a claim that a person has grown or made by hand stays as it is.
func (p Provisioner) markOutdatedClaims(ctx context.Context, w *inventory.Workload) error {
	if w.Live == nil {
		return nil
	}
	earlier := w.Live.Spec.VolumeClaimTemplates
	for _, template := range w.ClaimTemplates() {
		i := slices.IndexFunc(earlier, func(old corev1.PersistentVolumeClaim) bool { return old.Name == template.Name })
		shape := k8sutils.ClaimShape(&template)
		if i < 0 || k8sutils.ClaimShape(&earlier[i]) == shape {
			continue
		}
		for _, claim := range w.ClaimsOf(template.Name) {
			isOutdated, err := p.cannotFollow(ctx, claim, &earlier[i], &template)
			if err != nil {
				return err
			}
			if !isOutdated || claim.Annotations[k8sutils.AnnotationReplaceFor] == shape {
				continue
			}
			marked := status.Clone(claim)
			metav1.SetMetaDataAnnotation(&marked.ObjectMeta, k8sutils.AnnotationReplaceFor, shape)
			if err := p.Client.Patch(ctx, marked, client.MergeFrom(claim)); err != nil {
				return err
			}
		}
	}
	return nil
}

// cannotFollow reports whether it takes a new claim to go from the earlier template to the present one.
func (p Provisioner) cannotFollow(ctx context.Context, claim, earlier, template *corev1.PersistentVolumeClaim) (bool, error) {
	_, wasMarked := claim.Annotations[k8sutils.AnnotationReplaceFor]
	class, size := template.Spec.StorageClassName, template.Spec.Resources.Requests.Storage()
	classChanges := wasMarked || !ptr.Equal(class, earlier.Spec.StorageClassName)
	// A template with no class leaves it open, so it only replaces a claim that has got no volume.
	classMatters := class != nil || claim.Spec.VolumeName == ""
	if classMatters && classChanges && !ptr.Equal(class, claim.Spec.StorageClassName) {
		return true, nil
	}
	switch order := claim.Spec.Resources.Requests.Storage().Cmp(*size); {
	case order > 0:
		return wasMarked || size.Cmp(*earlier.Spec.Resources.Requests.Storage()) < 0, nil
	case order == 0:
		return false, nil
	case claim.Status.Phase != corev1.ClaimBound:
		return claim.Spec.VolumeName == "", nil
	}
	// A quota refuses with Forbidden too, and would refuse the new claim as well.
	err := p.grow(ctx, claim, *size, client.DryRunAll)
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return strings.Contains(err.Error(), "must support resize"), nil
	}
	return false, err
}

// ReplaceVolume deletes a pod's outdated claims and then the pod, so that its StatefulSet makes them all anew. It fails if a
// claim has changed since it was read, as one that has just been bound has.
func (p Provisioner) ReplaceVolume(ctx context.Context, pod inventory.Pod) (report status.Report, err error) {
	if pod.Exists() && p.Cache.deleted[pod.Name] == pod.Object.UID { // The manager's cache does not show the deletion yet.
		return report, nil
	}
	for _, claim := range pod.OutdatedClaims() {
		if claim.DeletionTimestamp != nil {
			continue
		}
		if err := p.Client.Delete(ctx, claim, client.Preconditions{UID: &claim.UID, ResourceVersion: &claim.ResourceVersion}); err != nil {
			return report, err
		}
		report.Event(v1beta2.ReasonRestarting, fmt.Sprintf("Replacing PersistentVolumeClaim %s", claim.Name))
	}
	if !pod.Exists() || pod.IsTerminating() {
		return report, nil
	}
	restarted, err := p.RestartPod(ctx, pod, "a new volume")
	report.Merge(restarted)
	return report, err
}
