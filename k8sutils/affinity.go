package k8sutils

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// podAffinity returns the pods' affinity. It prefers to spread the copies of the data over nodes and zones, unless the user
// says how they should be spread.
func podAffinity(s PodSet) *corev1.Affinity {
	affinity := cmp.Or(s.Affinity, &corev1.Affinity{}).DeepCopy()
	userSpreads := affinity.PodAntiAffinity != nil || len(s.TopologySpreadConstraints) > 0
	preferred := s.Mode != agentapi.Standalone && !s.Adopted() && !userSpreads
	required := s.IsCluster() && v1beta2.RequiresAntiAffinity(s.Owner)
	if !preferred && !required {
		return s.Affinity
	}
	anti := cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	if preferred {
		anti.PreferredDuringSchedulingIgnoredDuringExecution = preferredSpread(s)
	}
	if required {
		anti.RequiredDuringSchedulingIgnoredDuringExecution = append(anti.RequiredDuringSchedulingIgnoredDuringExecution, sameShardTerm(s, corev1.LabelHostname))
	}
	affinity.PodAntiAffinity = anti
	return affinity
}

func preferredSpread(s PodSet) []corev1.WeightedPodAffinityTerm {
	sameSet := func(topologyKey string) corev1.PodAffinityTerm {
		return corev1.PodAffinityTerm{LabelSelector: &metav1.LabelSelector{MatchLabels: s.Selector()}, TopologyKey: topologyKey}
	}
	if !s.IsCluster() {
		return []corev1.WeightedPodAffinityTerm{
			{Weight: 100, PodAffinityTerm: sameSet(corev1.LabelHostname)},
			{Weight: 50, PodAffinityTerm: sameSet(corev1.LabelTopologyZone)},
		}
	}
	return []corev1.WeightedPodAffinityTerm{
		{Weight: 100, PodAffinityTerm: sameShardTerm(s, corev1.LabelHostname)},
		{Weight: 50, PodAffinityTerm: sameShardTerm(s, corev1.LabelTopologyZone)},
		// So that one node does not take a majority of the primaries with it.
		{Weight: 25, PodAffinityTerm: sameSet(corev1.LabelHostname)},
	}
}

// sameShardTerm selects the pod of the other role with the same ordinal, which the operator puts in the same shard.
func sameShardTerm(s PodSet, topologyKey string) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{
		LabelSelector:  &metav1.LabelSelector{MatchLabels: s.InstanceSelector()},
		MatchLabelKeys: []string{appsv1.PodIndexLabel}, TopologyKey: topologyKey,
	}
}

// withoutLabelKeys returns the affinity without matchLabelKeys, as an API server before 1.31 stores it. With them, the
// stored object would never match, and would be applied again in every reconcile.
func withoutLabelKeys(given *corev1.Affinity) *corev1.Affinity {
	if given == nil || given.PodAntiAffinity == nil {
		return given
	}
	affinity := given.DeepCopy()
	anti := affinity.PodAntiAffinity
	for i := range anti.RequiredDuringSchedulingIgnoredDuringExecution {
		anti.RequiredDuringSchedulingIgnoredDuringExecution[i].MatchLabelKeys = nil
	}
	for i := range anti.PreferredDuringSchedulingIgnoredDuringExecution {
		anti.PreferredDuringSchedulingIgnoredDuringExecution[i].PodAffinityTerm.MatchLabelKeys = nil
	}
	return affinity
}

// nodeAffinityOnly returns the set's node affinity without its pod affinities, or nil if it has none. It is for Jobs that
// run the servers' image, which may work on only some nodes.
func nodeAffinityOnly(s PodSet) *corev1.Affinity {
	if s.Affinity == nil || s.Affinity.NodeAffinity == nil {
		return nil
	}
	return &corev1.Affinity{NodeAffinity: s.Affinity.NodeAffinity}
}
