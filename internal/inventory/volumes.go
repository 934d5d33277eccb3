package inventory

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/k8sutils"
)

// LacksVolume reports whether the pod was made before the spec had a data volume.
func (p Pod) LacksVolume() bool { return p.Workload.Durable && p.isVolumeless }

// IsBehindVolumelessPod reports whether a pod of a lower ordinal LacksVolume, and is not on its way out. The StatefulSet
// controller goes through the pods in their order, and gives up at the first that does not fit its claim templates. So it
// would not make this pod again.
func (p Pod) IsBehindVolumelessPod() bool {
	return p.Workload.HasPod(func(other Pod) bool {
		return other.Ordinal < p.Ordinal && other.LacksVolume() && !other.IsTerminating()
	})
}

// IsHeldBack reports whether the pod must not be restarted now, whatever the servers say.
func (p Pod) IsHeldBack() bool { return p.Workload.HeldBack(p.Ordinal) || p.IsBehindVolumelessPod() }

// OutdatedClaims returns the pod's claims that are to be replaced by ones from the present templates.
func (p Pod) OutdatedClaims() (claims []*corev1.PersistentVolumeClaim) {
	w := p.Workload
	for i := range w.Claims {
		claim := &w.Claims[i]
		shape, isMarked := claim.Annotations[k8sutils.AnnotationReplaceFor]
		if !isMarked {
			continue
		}
		for _, template := range w.ClaimTemplates() {
			if claim.Name == template.Name+"-"+p.Name && shape == k8sutils.ClaimShape(&template) {
				claims = append(claims, claim)
			}
		}
	}
	return claims
}

// SizeByClaims returns how many pods it takes to mount every data claim.
func (w *Workload) SizeByClaims() (size int32) {
	for _, claim := range w.ClaimsOf(w.DataClaimTemplate()) {
		ordinal, _ := ordinalOf(claim.Name, w.DataClaimTemplate()+"-"+w.Name)
		size = max(size, ordinal+1)
	}
	return size
}
