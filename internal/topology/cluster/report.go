package cluster

import "github.com/redis-operator/redis-operator/internal/topology"

// reportHealth names what keeps the Cluster from being healthy. A plan keeps the first reason that it is given, so this
// runs after the steps that repair the Cluster, and goes from the most specific causes to the most general.
func reportHealth(s *clusterState, plan *Plan) {
	for _, n := range s.nodes {
		switch {
		case n.Terminating:
			plan.Report(topology.WaitingForPods, "%s is stopping", n.Name)
		case n.ScalingIn:
			plan.Report(topology.ScalingIn, "Removing %s", n.Name)
		case n.State == topology.Unreadable:
			plan.ReportAwaited([]topology.Member{n.Member}, "")
		case !n.IsUp():
			plan.Report(topology.WaitingForPods, "Waiting for %s: %s", n.Name, n.Detail)
		}
	}
	for _, n := range s.nodes {
		switch {
		case !n.joined || !n.shard.kept:
			plan.Report(topology.Forming, "%s has not joined a shard yet", n.Name)
		case !n.shard.isHealthyMember(n):
			plan.Report(topology.Syncing, "%s is not yet in sync and ready", n.Name)
		}
	}
	if !s.allSlotsServed() {
		plan.Report(topology.Forming, "Not every slot has an owner yet")
	}
	if len(s.views) > 1 || s.anyNode(func(n *node) bool { return !n.hasView() }) {
		plan.Report(topology.Forming, "The nodes do not agree on the Cluster yet")
		return
	}
	for _, view := range s.views {
		for _, n := range s.nodes {
			if view[n.id].Failing {
				plan.Report(topology.Forming, "The other nodes hold %s to be failing", n.Name)
			}
		}
	}
}
