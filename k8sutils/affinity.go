package k8sutils

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// affinity prefers to spread the copies of the data over nodes and zones, unless the user says how they should be spread.
func (s PodSet) affinity() *corev1.Affinity {
	affinity := cmp.Or(s.Affinity, &corev1.Affinity{}).DeepCopy()
	spread := s.Mode != agentapi.Standalone && !s.Adopted() && affinity.PodAntiAffinity == nil && len(s.TopologySpreadConstraints) == 0
	required := s.IsCluster() && v1beta2.RequiresAntiAffinity(s.Owner)
	if !spread && !required {
		return s.Affinity
	}
	apart := cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{})
	if spread {
		apart.PreferredDuringSchedulingIgnoredDuringExecution = s.spread()
	}
	if required {
		apart.RequiredDuringSchedulingIgnoredDuringExecution = append(apart.RequiredDuringSchedulingIgnoredDuringExecution, s.shardMates(corev1.LabelHostname))
	}
	affinity.PodAntiAffinity = apart
	return affinity
}

func (s PodSet) spread() []corev1.WeightedPodAffinityTerm {
	sameSet := func(topologyKey string) corev1.PodAffinityTerm {
		return corev1.PodAffinityTerm{LabelSelector: &metav1.LabelSelector{MatchLabels: s.Selector()}, TopologyKey: topologyKey}
	}
	if !s.IsCluster() {
		return []corev1.WeightedPodAffinityTerm{
			{Weight: 100, PodAffinityTerm: sameSet(corev1.LabelHostname)}, {Weight: 50, PodAffinityTerm: sameSet(corev1.LabelTopologyZone)},
		}
	}
	return []corev1.WeightedPodAffinityTerm{
		{Weight: 100, PodAffinityTerm: s.shardMates(corev1.LabelHostname)}, {Weight: 50, PodAffinityTerm: s.shardMates(corev1.LabelTopologyZone)},
		// So that one node does not take a majority of the primaries with it.
		{Weight: 25, PodAffinityTerm: sameSet(corev1.LabelHostname)},
	}
}
