package health

import (
	"slices"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/status"
)

// Durability sets the condition that says from when no acknowledged write is lost, and holds Ready back until then.
func Durability(snapshot inventory.Snapshot, servers observe.Servers) (report status.Report) {
	w := snapshot.Main
	if !w.Synchronous {
		report.ClearCondition(v1beta2.ConditionSynchronous)
		return report
	}
	isRouted := !w.RoutedQuorum().IsZero()
	hasBegun := status.ConditionsOf(snapshot.Instance).IsTrue(v1beta2.ConditionSynchronous)
	hasPassed := servers.Any(func(s *observe.Server) bool { return s.Status.Gate.HasPassed })
	hasOtherRoute := servers.Any(func(s *observe.Server) bool { return s.Status.Settings != "" && !s.Status.Gate.IsOnlyRoute })
	isOnlyRoute := hasPassed && !hasOtherRoute

	var wait string
	switch old := slices.IndexFunc(w.Pods, inventory.Pod.LacksAccessAgent); {
	case isRouted && (hasBegun || isOnlyRoute):
		report.SetCondition(v1beta2.ConditionSynchronous, v1beta2.ReasonMajorityConfirms,
			"Since this condition became true, a majority of the pods has had each write that "+w.EntryServiceName()+" acknowledged")
		return report
	case old >= 0:
		wait = w.Pods[old].Name + " has no gate until it is restarted; see the conditions PodsOutdated and Adopted"
	case isRouted && hasPassed:
		wait = "Waiting for the clients of " + w.EntryServiceName() + " to move to the gate"
	default:
		wait = "Waiting for a majority of the pods to confirm writes"
	}
	report.ClearCondition(v1beta2.ConditionSynchronous)
	report.NotReady(status.Waiting(v1beta2.ReasonBecomingSynchronous, "%s", wait))
	return report
}
