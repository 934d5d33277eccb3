package k8sutils

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// PodDisruptionBudgets returns the set's PodDisruptionBudgets, given those that may stand in their way. With no pdb in the spec there is
// a default one, unless another already selects the pods: two on one pod make every eviction fail.
func (s PodSet) PodDisruptionBudgets(existing []policyv1.PodDisruptionBudget) []*policyv1.PodDisruptionBudget {
	pdb := newPDB(s, s.PDBName, copyWithout(s.Selector(), v1beta2.LabelSetupType))
	if hasOwnAppLabel := pdb.Labels[v1beta2.LabelApp] != s.Name; !hasOwnAppLabel && !s.Embedded {
		pdb.Labels[v1beta2.LabelApp] = s.Owner.GetName() // As the Opstree operator labels it.
	}
	switch {
	case s.PDB.IsEnabled() && s.PDB.MaxUnavailable != nil:
		pdb.Spec.MaxUnavailable = ptr.To(intstr.FromInt32(*s.PDB.MaxUnavailable))
	case s.PDB.IsEnabled():
		majority := s.Replicas/2 + 1
		pdb.Spec.MinAvailable = ptr.To(intstr.FromInt32(ptr.Deref(s.PDB.MinAvailable, majority)))
	case s.Adopted() || s.Role == RoleFollower:
		return nil
	case s.Role == RoleLeader: // These cover the followers too.
		return shardPDBs(s, s.Owner.(*v1beta2.RedisCluster), existing)
	case s.PDB == nil && s.Replicas > 1 && !hasConflictingPDB(s, existing):
		pdb.Spec.MaxUnavailable = ptr.To(intstr.FromInt32(1))
	default:
		return nil
	}
	return []*policyv1.PodDisruptionBudget{pdb}
}

func newPDB(s PodSet, name string, selector map[string]string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
		ObjectMeta: objectMeta(s, name),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: selector},
			// A pod that serves nobody must not block a drain.
			UnhealthyPodEvictionPolicy: ptr.To(policyv1.AlwaysAllow),
		},
	}
}

// hasConflictingPDB reports whether a PodDisruptionBudget that the instance does not own has the name of the set's, or
// selects its pods.
func hasConflictingPDB(s PodSet, existing []policyv1.PodDisruptionBudget) bool {
	for _, pdb := range existing {
		if metav1.IsControlledBy(&pdb, s.Owner) {
			continue
		}
		if pdb.Name == s.PDBName || selectsPodsOf(s, pdb.Spec.Selector) {
			return true
		}
	}
	return false
}

// selectsPodsOf reports whether a selector matches the set's primaries or its replicas.
func selectsPodsOf(s PodSet, labelSelector *metav1.LabelSelector) bool {
	selector, err := metav1.LabelSelectorAsSelector(labelSelector)
	if err != nil {
		return false
	}
	return slices.ContainsFunc([]string{RolePrimary, RoleReplica}, func(role string) bool {
		return selector.Matches(labels.Set(merge(objectLabels(s), map[string]string{v1beta2.LabelRedisRole: role})))
	})
}

// shardPDBs returns a PodDisruptionBudget for each shard, so that a drain takes at most one of its members, and never
// the only copy of data that has no volume. They select by a label that the operator keeps, since followers change shards.
func shardPDBs(s PodSet, cluster *v1beta2.RedisCluster, existing []policyv1.PodDisruptionBudget) []*policyv1.PodDisruptionBudget {
	bothRolesConfigured := cluster.Spec.RedisLeader.PDB != nil && cluster.Spec.RedisFollower.PDB != nil
	if bothRolesConfigured {
		return nil
	}
	for _, set := range Describe(cluster, s.Platform) {
		if set.PDB.IsEnabled() || hasConflictingPDB(set, existing) {
			return nil
		}
	}

	var pdbs []*policyv1.PodDisruptionBudget
	plannedMembers := 1 + cluster.Spec.Followers()/max(1, cluster.Spec.Leaders())
	for _, shard := range cluster.Status.Shards {
		members := max(plannedMembers, int32(len(shard.Members)))
		if members == 1 && s.Durable {
			continue
		}
		selector := merge(s.InstanceSelector(), map[string]string{v1beta2.LabelShard: shard.Name})
		pdb := newPDB(s, v1beta2.ShardPDBName(cluster.Name, shard.Name), selector)
		// With maxUnavailable, Kubernetes would count the pods of both whole StatefulSets as expected.
		pdb.Spec.MinAvailable = ptr.To(intstr.FromInt32(max(1, members-1)))
		pdbs = append(pdbs, pdb)
	}
	return pdbs
}
