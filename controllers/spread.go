package controllers

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/cluster"
)

const (
	// spreadDelay is how long every pod must have been ready before a Cluster is spread. It keeps primaries off a node that
	// comes and goes, and out of the way of a drain that goes from node to node.
	spreadDelay = 30 * time.Second
	// switchoverHold is how long all primaries stay where they are after a switchover that the user asked for. Holding only
	// that shard would not do: another primary would fill the node that the user has just emptied.
	switchoverHold = time.Hour
)

// readMachines returns the node of each pod, by the pod's name.
func readMachines(ctx context.Context, in healInput) (map[string]inventory.Node, error) {
	machines := map[string]inventory.Node{}
	for _, pod := range in.snapshot.DataPods() {
		node, err := in.reader.Node(ctx, pod.NodeName())
		if err != nil {
			return nil, err
		}
		machines[pod.Name] = node
	}
	return machines, nil
}

// locateNodes adds what is known of their machines to the observed nodes.
func (e *clusterEnvironment) locateNodes() {
	for i := range e.nodes {
		machine := e.machines[e.nodes[i].Name]
		e.nodes[i].Zone, e.nodes[i].MachineIsLeaving = machine.Zone, machine.Cordoned || machine.IsAway()
	}
}

// allowedSpread returns what may be changed now in order to spread the Cluster, and how soon more may be.
func allowedSpread(resource *v1beta2.RedisCluster, pods []inventory.Pod, now time.Time) (allowed cluster.Spread, wait time.Duration) {
	if !v1beta2.AllowsSpreading(resource) {
		return allowed, 0
	}
	for _, pod := range pods {
		wait = max(wait, pod.ReadinessChanged().Add(spreadDelay).Sub(now))
	}
	if wait > 0 {
		return allowed, wait
	}
	if last := resource.Status.LastSwitchover; last != nil {
		wait = last.Add(switchoverHold).Sub(now)
	}
	return cluster.Spread{Primaries: wait <= 0, Replicas: mayExchangeReplicas(resource, pods)}, wait
}

func mayExchangeReplicas(resource *v1beta2.RedisCluster, pods []inventory.Pod) bool {
	// Required anti-affinity is between the pods of one ordinal, and protects a shard only while those stay in it.
	if v1beta2.RequiresAntiAffinity(resource) {
		return false
	}
	// A replica has its old shard's data until it has synced, and the agent of an earlier release lets it be elected so.
	return !slices.ContainsFunc(pods, func(pod inventory.Pod) bool { return pod.Exists() && len(pod.Workload.MissingFixes(pod.Object)) > 0 })
}

// recordSwitchover notes the time of a handover that the user has asked for. It is stored before the handover begins.
func (e *clusterEnvironment) recordSwitchover(plan cluster.Plan) {
	for _, action := range plan.Actions {
		if action.Verb == topology.HandOver && action.Targets[0] == e.requests.Switchover {
			e.status.LastSwitchover = new(metav1.Now().Rfc3339Copy())
		}
	}
}

// reportSharedNodes keeps the CopiesShareNode condition. It changes only while the Cluster is healthy, since a pod that is
// being replaced has no node.
func reportSharedNodes(plan cluster.Plan) (report status.Report) {
	switch {
	case plan.Reason != "":
	case len(plan.OnOneMachine) == 0:
		report.ClearCondition(v1beta2.ConditionCopiesShareNode)
	default:
		report.SetCondition(v1beta2.ConditionCopiesShareNode, v1beta2.ReasonCopiesShareNode, "These primaries are on one node with all "+
			"their replicas: "+status.ListNames(plan.OnOneMachine)+". If that lasts and another node has room, delete a replica's pod, "+
			"and its PersistentVolumeClaims too if their volumes are tied to the node.")
	}
	return report
}
