package inventory

import (
	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/quorum"
)

// QuorumIn returns the rule that a resource's status records, which is zero if it has none.
func QuorumIn(resource v1beta2.Instance) quorum.Rule {
	replication, isReplication := resource.(*v1beta2.RedisReplication)
	if !isReplication || replication.Status.Failover == nil {
		return quorum.Rule{}
	}
	return quorum.Rule{Current: replication.Status.Failover.Quorum, Next: replication.Status.Failover.NextQuorum}
}

// RoutedQuorum returns the rule of the agents' settings if clients come through the gate. It stands in for a status that
// has none, because it is new or has been lost.
func (w *Workload) RoutedQuorum() quorum.Rule {
	if !w.HasGate() || !w.Current.Gate.IsRouted {
		return quorum.Rule{}
	}
	return w.Current.Gate.Quorum
}

// HasGate reports whether the agents' settings ask for the gate of synchronous durability.
func (w *Workload) HasGate() bool { return w.Current != nil && w.Current.Gate != nil }
