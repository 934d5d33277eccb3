package k8sutils

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// StatefulSet returns the set's StatefulSet. Its pods start in parallel, since one that waits for a role would hold up
// the pod that can give it one, and only the operator restarts them.
func (s PodSet) StatefulSet(settings agentapi.Settings) *appsv1.StatefulSet {
	retention := s.KubernetesConfig.PersistentVolumeClaimRetentionPolicy.DeepCopy()
	if retention != nil && s.Storage.KeepsVolumesExplicitly() {
		retention.WhenDeleted = appsv1.RetainPersistentVolumeClaimRetentionPolicyType
	}
	return &appsv1.StatefulSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"},
		ObjectMeta: s.objectMeta(s.Name),
		Spec: appsv1.StatefulSetSpec{
			Replicas:                             ptr.To(s.Replicas),
			ServiceName:                          s.Headless,
			Selector:                             &metav1.LabelSelector{MatchLabels: s.Selector()},
			PodManagementPolicy:                  appsv1.ParallelPodManagement,
			UpdateStrategy:                       appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			MinReadySeconds:                      s.KubernetesConfig.MinReadySeconds,
			PersistentVolumeClaimRetentionPolicy: retention,
			Template:                             s.podTemplate(settings),
			VolumeClaimTemplates:                 s.ClaimTemplates(),
		},
	}
}

// HeldBack reports whether the user's update strategy keeps the pod with this ordinal from being restarted.
func (s PodSet) HeldBack(ordinal int32) bool {
	strategy := s.KubernetesConfig.UpdateStrategy
	return strategy.Type == appsv1.OnDeleteStatefulSetStrategyType ||
		strategy.RollingUpdate != nil && ordinal < ptr.Deref(strategy.RollingUpdate.Partition, 0)
}

// FitTo gives desired the claim templates of the live StatefulSet where they differ only in metadata, and reports
// whether the live one can be updated to it. If not, it has to be made again.
func FitTo(desired, live *appsv1.StatefulSet) bool {
	sameClaims := slices.EqualFunc(desired.Spec.VolumeClaimTemplates, live.Spec.VolumeClaimTemplates,
		func(a, b corev1.PersistentVolumeClaim) bool {
			a.Spec.VolumeMode = ptr.To(ptr.Deref(a.Spec.VolumeMode, corev1.PersistentVolumeFilesystem))
			return a.Name == b.Name && comparison.DeepEqual(a.Spec, b.Spec)
		})
	if sameClaims {
		for i, template := range live.Spec.VolumeClaimTemplates {
			desired.Spec.VolumeClaimTemplates[i].ObjectMeta = template.ObjectMeta
		}
	}
	// Applying over the Opstree operator's template would merge the two.
	return sameClaims && HasAgent(&live.Spec.Template.ObjectMeta) && desired.Spec.PodManagementPolicy == live.Spec.PodManagementPolicy &&
		desired.Spec.ServiceName == live.Spec.ServiceName && comparison.DeepEqual(desired.Spec.Selector, live.Spec.Selector)
}
