package health

import (
	"slices"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/topology/group"
)

// GroupDataset returns the next status.dataset of a group or a lone server, and reports a loss. The result must be stored
// before the plan is carried out, since no later reconcile could tell that data was lost.
func GroupDataset(recorded string, plan group.Plan, servers observe.Servers) (dataset string, report status.Report) {
	dataset, replaced := followDataset(recorded, servers.Named(plan.Primary))
	if plan.DataLost || plan.Importing {
		dataset = "" // The next primary names it.
	}
	if plan.DataLost || replaced {
		report = dataLost()
	}
	return dataset, report
}

// ShardDatasets returns a Cluster's shards with their datasets filled in, and its next status.dataset. before is the status
// as it was stored, and planLosesData what the plan says. The Cluster's own identity is that of its first shard when it
// was formed, so that a reshard does not change it.
func ShardDatasets(before v1beta2.RedisClusterStatus, shards []v1beta2.ShardStatus, planLosesData bool, servers observe.Servers) ([]v1beta2.ShardStatus, string, status.Report) {
	old := map[string]v1beta2.ShardStatus{}
	for _, shard := range before.Shards {
		old[shard.Name] = shard
	}
	shards = slices.Clone(shards)
	var replacement string
	for i := range shards {
		shard := &shards[i]
		if shard.Slots == "" {
			continue
		}
		previous := old[shard.Name]
		// The plan tells of a loss in a failover. A replica behind a node port does not know its primary's identity.
		failedOver := previous.Primary != shard.Primary && max(len(previous.Members), len(shard.Members)) > 1
		if failedOver || planLosesData {
			previous.Dataset = ""
		}
		var replaced bool
		if shard.Dataset, replaced = followDataset(previous.Dataset, servers.Named(shard.Primary)); replaced {
			replacement = shard.Dataset
		}
	}

	dataset := before.Dataset
	if planLosesData || replacement != "" {
		if dataset != "" { // The first shard may be intact, so its identity would not show the loss.
			dataset = agentapi.Hash([]byte(dataset + replacement))
		}
		return shards, dataset, dataLost()
	}
	if dataset == "" && len(shards) > 0 {
		dataset = shards[0].Dataset
	}
	return shards, dataset, status.Report{}
}

// followDataset returns the identity to store for the data that a primary serves, and whether that data has replaced the
// recorded one. An identity is the same on every copy, so it changes only if no copy was left or another was forced.
func followDataset(recorded string, primary *observe.Server) (dataset string, replaced bool) {
	if primary == nil || !primary.IsUp() || !primary.Member.IsPrimary {
		return recorded, false
	}
	member, held := primary.Member, primary.Status.Copy
	hasNothingToLose := !member.Durable && held.Keys == 0
	isAboutToRestart := member.Outdated || member.Terminating
	if member.Agentless || (hasNothingToLose && isAboutToRestart) {
		return "", false
	}
	// The agents of 0.1.0 forget the start of a full history, and with it the identity.
	mayHaveForgotten := held.Timelines.IsFull()
	hasChanged := recorded != "" && held.Dataset() != recorded
	return held.Dataset(), hasChanged && !mayHaveForgotten
}

func dataLost() (report status.Report) {
	const message = "A primary started without the data that the instance had before, because no copy of it was left or another was forced"
	report.SetCondition(v1beta2.ConditionDataLost, v1beta2.ReasonDataLost, message)
	report.Warning(v1beta2.ReasonDataLost, message)
	return report
}
