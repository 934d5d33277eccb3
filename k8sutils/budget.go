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

// Budgets returns the set's disruption budgets, given all that exist in its namespace. With no pdb in the spec there is
// a default one, unless another budget selects the pods: two budgets on one pod make every eviction fail.
func (s PodSet) Budgets(existing []policyv1.PodDisruptionBudget) []*policyv1.PodDisruptionBudget {
	budget := s.budget(s.BudgetName, copyWithout(s.Selector(), v1beta2.LabelSetupType))
	switch r, _ := s.Owner.(*v1beta2.RedisCluster); {
	case s.PDB.IsEnabled() && s.PDB.MaxUnavailable != nil:
		budget.Spec.MaxUnavailable = ptr.To(intstr.FromInt32(*s.PDB.MaxUnavailable))
	case s.PDB.IsEnabled():
		budget.Spec.MinAvailable = ptr.To(intstr.FromInt32(ptr.Deref(s.PDB.MinAvailable, s.Replicas/2+1)))
	case s.Adopted() || s.Role == RoleFollower:
		return nil
	case s.Role == RoleLeader:
		return s.shardBudgets(r, existing)
	case s.PDB == nil && s.Replicas > 1 && !slices.ContainsFunc(existing, s.isRivalBudget):
		budget.Spec.MaxUnavailable = ptr.To(intstr.FromInt32(1))
	default:
		return nil
	}
	return []*policyv1.PodDisruptionBudget{budget}
}

func (s PodSet) budget(name string, selector map[string]string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "PodDisruptionBudget"},
		ObjectMeta: s.objectMeta(name),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: selector},
			// A pod that serves nobody must not block a drain.
			UnhealthyPodEvictionPolicy: ptr.To(policyv1.AlwaysAllow),
		},
	}
}

func (s PodSet) isRivalBudget(budget policyv1.PodDisruptionBudget) bool {
	if metav1.IsControlledBy(&budget, s.Owner) {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	return budget.Name == s.BudgetName || err == nil && slices.ContainsFunc([]string{RolePrimary, RoleReplica}, func(role string) bool {
		return selector.Matches(labels.Set(merge(s.labels(), map[string]string{v1beta2.LabelRedisRole: role})))
	})
}
