package k8sutils

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// StatefulSet returns the set's StatefulSet. Its pods start in parallel, since one that waits for a role would hold up
// the pod that can give it one. Its update strategy is OnDelete, so that only the operator restarts pods.
func (s PodSet) StatefulSet(settings agentapi.Settings) *appsv1.StatefulSet {
	retention := s.KubernetesConfig.PersistentVolumeClaimRetentionPolicy.DeepCopy()
	if retention != nil && s.Storage.KeepsVolumesExplicitly() {
		retention.WhenDeleted = appsv1.RetainPersistentVolumeClaimRetentionPolicyType
	}
	if retention != nil && s.Owner.Common().Hibernation != nil { // Kubernetes treats hibernation as a scale-in.
		retention.WhenScaled = appsv1.RetainPersistentVolumeClaimRetentionPolicyType
	}
	return &appsv1.StatefulSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"},
		ObjectMeta: statefulSetMeta(s),
		Spec: appsv1.StatefulSetSpec{
			Replicas:                             ptr.To(s.Replicas),
			ServiceName:                          s.HeadlessService,
			Selector:                             &metav1.LabelSelector{MatchLabels: s.Selector()},
			PodManagementPolicy:                  appsv1.ParallelPodManagement,
			UpdateStrategy:                       appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			MinReadySeconds:                      s.KubernetesConfig.MinReadySeconds,
			PersistentVolumeClaimRetentionPolicy: retention,
			Template:                             podTemplate(s, settings),
			VolumeClaimTemplates:                 s.ClaimTemplates(),
		},
	}
}

// HeldBack reports whether the user's update strategy keeps the pod with this ordinal from being restarted.
func (s PodSet) HeldBack(ordinal int32) bool {
	strategy := s.KubernetesConfig.UpdateStrategy
	if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return true
	}
	return strategy.RollingUpdate != nil && ordinal < ptr.Deref(strategy.RollingUpdate.Partition, 0)
}

// CanUpdateInPlace reports whether the live StatefulSet can be updated to desired. If not, it has to be deleted and created again.
//
// It also changes desired: volume claim templates are immutable, so those that differ only in their metadata get the
// live metadata.
func CanUpdateInPlace(desired, live *appsv1.StatefulSet) bool {
	if !SameClaimTemplates(desired, live) {
		return false
	}
	for i, template := range live.Spec.VolumeClaimTemplates {
		desired.Spec.VolumeClaimTemplates[i].ObjectMeta = template.ObjectMeta
	}
	if !HasAgent(&live.Spec.Template.ObjectMeta) {
		// Applying over the Opstree operator's pod template would merge the two.
		return false
	}
	samePolicy := desired.Spec.PodManagementPolicy == live.Spec.PodManagementPolicy
	sameService := desired.Spec.ServiceName == live.Spec.ServiceName
	sameSelector := comparison.DeepEqual(desired.Spec.Selector, live.Spec.Selector)
	return samePolicy && sameService && sameSelector
}

// SameClaimTemplates reports whether both StatefulSets would make the same claims.
func SameClaimTemplates(desired, live *appsv1.StatefulSet) bool {
	return slices.EqualFunc(desired.Spec.VolumeClaimTemplates, live.Spec.VolumeClaimTemplates, samePVCTemplate)
}

// samePVCTemplate compares the name and the spec, allowing for the volume mode that the API server fills in.
func samePVCTemplate(desired, live corev1.PersistentVolumeClaim) bool {
	desired.Spec.VolumeMode = ptr.To(ptr.Deref(desired.Spec.VolumeMode, corev1.PersistentVolumeFilesystem))
	return desired.Name == live.Name && comparison.DeepEqual(desired.Spec, live.Spec)
}

func statefulSetMeta(s PodSet) metav1.ObjectMeta {
	meta := objectMeta(s, s.Name)
	if s.Adopted() {
		meta.Annotations[v1beta2.AnnotationAdopted] = AdoptionRecord(s.Owner)
	}
	return meta
}
