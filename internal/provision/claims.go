package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// growthRetryInterval is how soon a claim that may not grow is tried again. Storage classes and quotas are not watched.
const growthRetryInterval = time.Minute

const replacementNotice = "Claims of another storage class or size are replaced one by one, each once its pod is a replica in sync " +
	"with no set-aside data. A server that has no replica keeps its PersistentVolumeClaim."

// DeleteClaims deletes all claims that were made from a workload's templates.
func (p Provisioner) DeleteClaims(ctx context.Context, w *inventory.Workload) error {
	var errs []error
	for _, template := range w.ClaimTemplates() {
		for _, claim := range w.ClaimsOf(template.Name) {
			errs = append(errs, client.IgnoreNotFound(p.Client.Delete(ctx, claim, client.Preconditions{UID: &claim.UID})))
		}
	}
	return errors.Join(errs...)
}

// growClaims brings existing claims to their template's size, and reports what it cannot change, once for each template.
func (p Provisioner) growClaims(ctx context.Context, w *inventory.Workload) (report status.Report, err error) {
	for _, template := range w.ClaimTemplates() {
		wanted, class := template.Spec.Resources.Requests.Storage(), template.Spec.StorageClassName
		var unapplied, expansion string
		for _, claim := range w.ClaimsOf(template.Name) {
			expansion = cmp.Or(expansion, unfinishedExpansion(claim))
			order := claim.Spec.Resources.Requests.Storage().Cmp(*wanted)
			isMarked := claim.Annotations[k8sutils.AnnotationReplaceFor] == k8sutils.ClaimShape(&template)
			isTooSmall := order < 0 && claim.Status.Phase == corev1.ClaimBound
			hasOtherClass := class != nil && claim.Spec.StorageClassName != nil && *claim.Spec.StorageClassName != *class
			// A class may come to allow expansion, which spares the claim its replacement.
			growthWouldDo := isTooSmall && !hasOtherClass
			switch {
			case isMarked && !growthWouldDo:
				unapplied = replacementNotice
			case order > 0:
				unapplied = fmt.Sprintf("Claims larger than %s keep their size, as they were not made smaller through the spec.", wanted)
			case isTooSmall:
				err := p.grow(ctx, claim, *wanted)
				if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
					unapplied = fmt.Sprintf("Claims cannot grow to %s: %v.", wanted, err)
					if isMarked {
						unapplied += " " + replacementNotice
					}
					report.RequeueIn(growthRetryInterval)
				} else if err != nil {
					return report, err
				}
			case hasOtherClass:
				unapplied = fmt.Sprintf("Existing PersistentVolumeClaims keep their storage class; only new ones use %q.", *class)
			}
		}
		report.NotApplied(unapplied)
		report.NotApplied(expansion)
	}
	return report, nil
}

func (p Provisioner) grow(ctx context.Context, claim *corev1.PersistentVolumeClaim, size resource.Quantity, options ...client.PatchOption) error {
	grown := status.Clone(claim)
	grown.Spec.Resources.Requests[corev1.ResourceStorage] = size
	delete(grown.Annotations, k8sutils.AnnotationReplaceFor)
	return p.Client.Patch(ctx, grown, client.MergeFrom(claim), options...)
}

// expansionConditions are those by which a claim explains why it has not grown, the most serious first.
var expansionConditions = []corev1.PersistentVolumeClaimConditionType{
	corev1.PersistentVolumeClaimControllerResizeError,
	corev1.PersistentVolumeClaimNodeResizeError,
	corev1.PersistentVolumeClaimFileSystemResizePending,
}

// unfinishedExpansion describes a claim whose volume is smaller than it asks for, and returns "" for any other.
func unfinishedExpansion(claim *corev1.PersistentVolumeClaim) string {
	has, wanted := claim.Status.Capacity.Storage(), claim.Spec.Resources.Requests.Storage()
	if has.IsZero() || has.Cmp(*wanted) >= 0 {
		return ""
	}
	text := fmt.Sprintf("PersistentVolumeClaim %s has %s of the %s that it asks for", claim.Name, has, wanted)
	for _, conditionType := range expansionConditions {
		i := slices.IndexFunc(claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
			return c.Type == conditionType && c.Status == corev1.ConditionTrue
		})
		if i >= 0 {
			return fmt.Sprintf("%s (%s: %s).", text, conditionType, claim.Status.Conditions[i].Message)
		}
	}
	return text + "; if that lasts, its events say why the expansion fails."
}
