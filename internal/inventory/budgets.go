package inventory

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NoOwner is the value of IndexOwner for a PodDisruptionBudget that belongs to no instance.
const NoOwner = "none"

// RivalBudgets returns the PodDisruptionBudgets that may stand in the way of an instance's own. Those of other instances
// select only their own pods, and so matter only if they have taken a name. The caller must not change the result.
func (r Reader) RivalBudgets(ctx context.Context, snapshot Snapshot) ([]policyv1.PodDisruptionBudget, error) {
	budgets := &policyv1.PodDisruptionBudgetList{}
	err := r.Cached.List(ctx, budgets, client.InNamespace(r.Namespace), client.MatchingFields{IndexOwner: NoOwner}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	for _, w := range snapshot.Workloads {
		var namesake policyv1.PodDisruptionBudget
		if err := r.Cached.Get(ctx, r.Key(w.PDBName), &namesake, client.UnsafeDisableDeepCopy); err == nil {
			budgets.Items = append(budgets.Items, namesake)
		} else if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return budgets.Items, nil
}
