package provision

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
)

// RetainError means that a PersistentVolume might not outlive its claim.
type RetainError struct {
	Volume string
	Cause  error
}

func (e *RetainError) Error() string {
	return fmt.Sprintf("the operator cannot make sure that PersistentVolume %s is kept (%v)", e.Volume, e.Cause)
}

// RetainVolume gives a claim's PersistentVolume the reclaim policy Retain, and a label by which to find it. If it returns nil,
// the API server has confirmed that policy, and the claim can be deleted without harm to the data. A failure that is no
// conflict with another write is a *RetainError.
func (p Provisioner) RetainVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	err := p.retainVolume(ctx, claim)
	if err == nil || apierrors.IsConflict(err) {
		return err
	}
	return &RetainError{Volume: claim.Spec.VolumeName, Cause: err}
}

func (p Provisioner) retainVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	volume := &corev1.PersistentVolume{}
	if err := p.Reader.Uncached.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume); err != nil {
		return err
	}
	if volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID != claim.UID {
		return errors.New("it is not bound to " + claim.Name)
	}
	if volume.DeletionTimestamp != nil {
		return errors.New("it has been deleted, and only its PersistentVolumeClaim holds it")
	}

	retained := status.Clone(volume)
	retained.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	metav1.SetMetaDataLabel(&retained.ObjectMeta, v1beta2.LabelKeptFrom, claim.Namespace)
	err := p.Client.Patch(ctx, retained, status.LockedTo(volume))
	if apierrors.IsForbidden(err) && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain {
		return nil // Only the label is missing.
	} else if err != nil {
		return err
	}
	// retained is now the stored object, which an admission webhook may have changed.
	if policy := retained.Spec.PersistentVolumeReclaimPolicy; policy != corev1.PersistentVolumeReclaimRetain {
		return fmt.Errorf("its reclaim policy was set back to %s", policy)
	}
	return nil
}

// DeleteClaim deletes a claim, and fails if another has taken its name.
func (p Provisioner) DeleteClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	return p.Client.Delete(ctx, claim, client.Preconditions{UID: &claim.UID})
}

// RemovePod deletes a pod without waiting for its kubelet. Its containers may go on running until that hears of it.
func (p Provisioner) RemovePod(ctx context.Context, pod inventory.Pod) error {
	return p.Client.Delete(ctx, pod.Object, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.Object.UID})
}
