package desired

import (
	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/status"
)

// gateSettings returns nil unless the workload has synchronous durability. rule is what healing has recorded.
//
// The primary's Service leads to the gate once the rule is in force, and in a new instance from the start.
func gateSettings(w *inventory.Workload, rule quorum.Rule) *agentapi.Gate {
	if !w.Synchronous {
		return nil
	}
	if rule.IsZero() {
		rule = w.RoutedQuorum()
	}
	if !rule.IsZero() {
		return &agentapi.Gate{Quorum: rule, IsRouted: len(rule.Current) > 0}
	}
	var all quorum.Set
	for ordinal := range w.Replicas {
		all = append(all, v1beta2.PodName(w.Name, ordinal))
	}
	if hasRun(w) {
		return &agentapi.Gate{Quorum: quorum.Rule{Next: all}}
	}
	return &agentapi.Gate{Quorum: quorum.Rule{Current: all}, IsRouted: true}
}

// refuseSentinelsWithGate keeps apart a RedisSentinel and synchronous durability, by stalling whichever comes second.
func refuseSentinelsWithGate(snapshot inventory.Snapshot) *status.Problem {
	const reason = "Sentinel would send clients past the gate, and promote replicas that lack writes"
	if snapshot.Main.Synchronous && len(snapshot.Monitors) > 0 {
		return status.Stalled(v1beta2.ReasonInvalidSpec, "spec.durability cannot be Synchronous while RedisSentinel %s monitors the instance: %s. "+
			"Delete the RedisSentinel first.", snapshot.Monitors[0].Owner.GetName(), reason)
	}
	servers := snapshot.Monitored
	if servers == nil || !servers.Synchronous {
		return nil
	}
	if servers.HasGate() || snapshot.Main.Current == nil {
		return status.Stalled(v1beta2.ReasonInvalidSpec, "RedisReplication %s has synchronous durability, and cannot have Sentinels: %s.", servers.Name, reason)
	}
	return nil
}
