package k8sutils

import (
	"cmp"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// Describe converts a defaulted resource. The set that holds data, if there is one, comes first.
func Describe(instance v1beta2.Instance, platform Platform) []PodSet {
	var sets []PodSet
	switch resource := instance.(type) {
	case *v1beta2.Redis:
		sets = []PodSet{describeStandalone(resource)}
	case *v1beta2.RedisReplication:
		sets = describeReplication(resource)
	case *v1beta2.RedisSentinel:
		sets = []PodSet{describeSentinel(resource)}
	case *v1beta2.RedisCluster:
		sets = describeCluster(resource)
	}
	for i := range sets {
		sets[i].Platform = platform
		sets[i].Owner = instance
		sets[i].OwnerKind = KindOf(instance)
		sets[i].HeadlessService = cmp.Or(sets[i].HeadlessService, v1beta2.HeadlessServiceName(sets[i].Name))
		sets[i].Role = cmp.Or(sets[i].Role, string(sets[i].Mode))
		followTLSStage(&sets[i])
		if hibernation := instance.Common().Hibernation; hibernation != nil {
			sets[i].Replicas = max(sets[i].Replicas, hibernation.Sizes[sets[i].Name])
		}
	}
	return sets
}

func describeStandalone(r *v1beta2.Redis) PodSet {
	spec := r.Spec
	return PodSet{
		CommonSpec: spec.CommonSpec, DataSpec: spec.DataSpec, Placement: spec.Placement, Probes: spec.Probes,
		Name: r.StatefulSetName(), Mode: agentapi.Standalone, Port: v1beta2.RedisPort, Replicas: 1,
		Storage: spec.Storage, Durable: spec.Storage.Persistent(), Extra: spec.Storage.Extra(),
	}
}

func describeReplication(r *v1beta2.RedisReplication) []PodSet {
	spec := r.Spec
	servers := PodSet{
		CommonSpec: spec.CommonSpec, DataSpec: spec.DataSpec, Placement: spec.Placement, Probes: spec.Probes,
		Name: r.StatefulSetName(), Mode: agentapi.Replication, Port: v1beta2.RedisPort, Replicas: spec.ClusterSize,
		Storage: spec.Storage, Durable: spec.Storage.Persistent(), Extra: spec.Storage.Extra(),
		PDBName: r.PDBName(), PDB: spec.PDB, ReplicaOf: spec.ReplicaOf, Failover: spec.Failover, ExternalAccess: spec.ExternalAccess,
		Synchronous: spec.Durability == v1beta2.Synchronous,
	}
	embedded := spec.Sentinel
	if !embedded.IsEnabled() {
		return []PodSet{servers}
	}
	return []PodSet{servers, {
		CommonSpec: v1beta2.CommonSpec{
			KubernetesConfig:   embedded.KubernetesConfig,
			TLS:                spec.TLS,
			NetworkPolicy:      spec.NetworkPolicy,
			PodSecurityContext: embedded.PodSecurityContext,
			PriorityClassName:  embedded.PriorityClassName,
			ServiceAccountName: embedded.ServiceAccountName,
		},
		Placement: embedded.Placement, ExternalAccess: spec.ExternalAccess,
		Name: r.SentinelStatefulSetName(), HeadlessService: r.SentinelServiceName(), PDBName: r.SentinelStatefulSetName(),
		Mode: agentapi.Sentinel, Port: v1beta2.SentinelPort, Replicas: embedded.Size, Embedded: true,
		Monitor: &Monitor{SentinelConfig: embedded.SentinelConfig, Group: v1beta2.EmbeddedGroupName, Replication: r.Name},
	}}
}

func describeSentinel(r *v1beta2.RedisSentinel) PodSet {
	spec := r.Spec
	set := PodSet{
		CommonSpec: spec.CommonSpec, Placement: spec.Placement, Probes: spec.Probes,
		Name: r.StatefulSetName(), Mode: agentapi.Sentinel, Port: v1beta2.SentinelPort, Replicas: spec.ClusterSize,
		Extra: spec.VolumeMount, PDBName: r.StatefulSetName(), PDB: spec.PDB, ExternalAccess: spec.ExternalAccess,
	}
	if config := spec.RedisSentinelConfig; config != nil {
		set.Monitor = &Monitor{SentinelConfig: config.SentinelConfig, Group: config.MasterGroupName, Replication: config.RedisReplicationName}
	}
	return set
}

// KindOf returns a resource's kind, which objects read through a typed client do not carry.
func KindOf(instance v1beta2.Instance) string {
	switch instance.(type) {
	case *v1beta2.Redis:
		return v1beta2.KindRedis
	case *v1beta2.RedisReplication:
		return v1beta2.KindRedisReplication
	case *v1beta2.RedisSentinel:
		return v1beta2.KindRedisSentinel
	default:
		return v1beta2.KindRedisCluster
	}
}

func describeCluster(r *v1beta2.RedisCluster) []PodSet {
	spec := &r.Spec
	describe := func(name, role string, own *v1beta2.ClusterRole, replicas int32) PodSet {
		set := PodSet{
			CommonSpec: spec.CommonSpec, DataSpec: spec.DataSpec, Placement: own.Placement, Probes: own.Probes,
			Name: name, Role: role, PDBName: name, PDB: own.PDB, Mode: agentapi.Cluster, Port: spec.Port, Replicas: replicas,
			Failover: spec.Failover, ExternalAccess: spec.ExternalAccess,
			Storage: spec.Storage.Base(), Durable: spec.Persistent(), Extra: spec.Storage.Base().Extra(),
			RoleConfig: own.RedisConfig, HostNetwork: spec.HostNetwork,
		}
		set.KubernetesConfig.Resources = spec.ResourcesOf(own)
		if spec.Storage.HasNodeConfVolume() {
			set.NodeConf = &spec.Storage.NodeConfVolumeClaimTemplate
		}
		return set
	}
	return []PodSet{
		describe(r.LeaderStatefulSetName(), RoleLeader, &spec.RedisLeader, leadersOf(r)),
		describe(r.FollowerStatefulSetName(), RoleFollower, &spec.RedisFollower, spec.Followers()),
	}
}

// leadersOf returns how many leaders a Cluster needs: during a restore, one for each of the backup's shards.
func leadersOf(r *v1beta2.RedisCluster) int32 {
	if restore := r.Status.Restore; restore.Pending() {
		return max(r.Spec.Leaders(), restore.Shards)
	}
	return r.Spec.Leaders()
}
