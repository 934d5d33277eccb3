// Package specgen generates resources for property tests. Each optional field
// comes absent, empty or set. Every result fits the CRD and, once defaulted,
// passes validation. Results have a name and no namespace.
package specgen

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// Instance generates resources of all four kinds.
func Instance() *rapid.Generator[v1beta2.Instance] {
	return rapid.OneOf(asInstance(Redis()), asInstance(RedisReplication()), asInstance(RedisSentinel()), asInstance(RedisCluster()))
}

func asInstance[T v1beta2.Instance](generator *rapid.Generator[T]) *rapid.Generator[v1beta2.Instance] {
	return rapid.Map(generator, func(instance T) v1beta2.Instance { return instance })
}

// Redis generates single servers.
func Redis() *rapid.Generator[*v1beta2.Redis] {
	return rapid.Custom(func(t *rapid.T) *v1beta2.Redis {
		return &v1beta2.Redis{ObjectMeta: objectMeta(t, 52), Spec: v1beta2.RedisSpec{
			CommonSpec: commonSpec(t),
			DataSpec:   dataSpec(t),
			Placement:  placement(t),
			Probes:     probes(t),
			Storage:    optional(t, storage),
		}}
	})
}

// RedisReplication generates replications, with and without embedded Sentinels.
func RedisReplication() *rapid.Generator[*v1beta2.RedisReplication] {
	return rapid.Custom(func(t *rapid.T) *v1beta2.RedisReplication {
		spec := v1beta2.RedisReplicationSpec{
			ClusterSize:         number(t, 1, v1beta2.MaxReplicationSize),
			CommonSpec:          commonSpec(t),
			DataSpec:            dataSpec(t),
			Placement:           placement(t),
			Probes:              probes(t),
			Storage:             optional(t, storage),
			PDB:                 optional(t, budget),
			PodManagementPolicy: podManagement(t),
			Sentinel:            optional(t, embeddedSentinel),
		}
		if spec.RestoreFrom == nil {
			spec.ReplicaOf = maybe(t, replicaOf(t))
		}
		longest := 52
		if spec.Sentinel.IsEnabled() {
			longest = 50
		}
		return &v1beta2.RedisReplication{ObjectMeta: objectMeta(t, longest), Spec: spec}
	})
}

// RedisSentinel generates groups of Sentinels.
func RedisSentinel() *rapid.Generator[*v1beta2.RedisSentinel] {
	return rapid.Custom(func(t *rapid.T) *v1beta2.RedisSentinel {
		return &v1beta2.RedisSentinel{ObjectMeta: objectMeta(t, 43), Spec: v1beta2.RedisSentinelSpec{
			ClusterSize:         number(t, 0, v1beta2.MaxSentinels), // 0 is sent as absent.
			CommonSpec:          commonSpec(t),
			Placement:           placement(t),
			Probes:              probes(t),
			RedisSentinelConfig: maybe(t, monitoredGroup(t)),
			VolumeMount:         extraVolumes(t),
			PDB:                 optional(t, budget),
			PodManagementPolicy: podManagement(t),
		}}
	})
}

// RedisCluster generates Clusters.
func RedisCluster() *rapid.Generator[*v1beta2.RedisCluster] {
	return rapid.Custom(func(t *rapid.T) *v1beta2.RedisCluster {
		spec := v1beta2.RedisClusterSpec{
			ClusterSize:         number(t, 1, v1beta2.MaxClusterShards),
			CommonSpec:          commonSpec(t),
			DataSpec:            dataSpec(t),
			PodManagementPolicy: podManagement(t),
			Port:                pick[int32](t, 0, 6379, 7000),
			ClusterVersion:      pick(t, "", "v6", "v7", "8", "v8.0.1"),
			Storage:             optional(t, clusterStorage),
			Resources:           optional(t, resources),
			RedisLeader:         clusterRole(t, 1, v1beta2.MaxClusterShards),
			RedisFollower:       clusterRole(t, 0, v1beta2.MaxClusterFollowers),
		}
		if storage := spec.Storage.Base(); storage != nil && storage.Extra().DataVolumeName() == "" {
			spec.PersistenceEnabled = storage.Persistent() || flip(t)
		}
		spec.HostNetwork = flip(t) && spec.HostPort == 0
		return &v1beta2.RedisCluster{ObjectMeta: objectMeta(t, 43), Spec: spec}
	})
}

func objectMeta(t *rapid.T, longestName int) metav1.ObjectMeta {
	const letters = "abcdefghijklmnopqrstuvwxyz-0123456789-abcdefghijklmn"
	return metav1.ObjectMeta{
		Name: pick(t, "redis", "a", "my-cache-2", letters[:longestName]),
		Labels: pick(t, nil, map[string]string{}, map[string]string{"team": "shop", "helm.sh/chart": "redis-0.16.9"},
			map[string]string{"app": "shop", "role": "cache", "redis_setup_type": "mine", "redis-role": "master", "cluster": "eu"}),
		Annotations: pick(t, nil, map[string]string{}, map[string]string{"example.com/note": "two\nlines", "example.com/ignored": "x"},
			map[string]string{v1beta2.AnnotationAllowUnauthenticated: "true", v1beta2.AnnotationRestart: "1"}),
	}
}

func clusterRole(t *rapid.T, fewest, most int32) v1beta2.ClusterRole {
	if flip(t) {
		return v1beta2.ClusterRole{}
	}
	return v1beta2.ClusterRole{
		Replicas:    maybe(t, number(t, fewest, most)),
		Resources:   optional(t, resources),
		RedisConfig: optional(t, redisConfig),
		PDB:         optional(t, budget),
		Placement:   placement(t),
		Probes:      probes(t),
	}
}

func podManagement(t *rapid.T) appsv1.PodManagementPolicyType {
	return pick(t, "", appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)
}

// optional returns nil, an empty block or one from generate.
func optional[T any](t *rapid.T, generate func(*rapid.T) T) *T {
	switch pick(t, "absent", "set", "empty") {
	case "absent":
		return nil
	case "empty":
		return new(T)
	default:
		return new(generate(t))
	}
}

// maybe is optional for values whose empty form is not valid.
func maybe[T any](t *rapid.T, value T) *T { return pick(t, nil, &value) }

// list returns nil, an empty list or the items.
func list[T any](t *rapid.T, items ...T) []T { return pick(t, nil, items, []T{}) }

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func flip(t *rapid.T) bool { return rapid.Bool().Draw(t, "flag") }

func number(t *rapid.T, low, high int32) int32 { return rapid.Int32Range(low, high).Draw(t, "number") }
