// Package k8sutils builds the Kubernetes objects of an instance and applies them. The builders do no I/O.
package k8sutils

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// Platform holds what is the same for every instance.
type Platform struct {
	AgentImage string
	DNSDomain  string
	// ClaimTemplateName names the data claim template of new StatefulSets, if it is set.
	ClaimTemplateName string
	// AssignsIDs means admission gives pods their user and group, as on OpenShift.
	AssignsIDs bool
}

// PodSet describes one StatefulSet and the objects around it. Every kind converts to this, so that an option is built
// once for all of them.
type PodSet struct {
	Platform
	v1beta2.CommonSpec
	v1beta2.DataSpec
	v1beta2.Placement
	v1beta2.Probes

	Owner     v1beta2.Instance
	OwnerKind string

	Name       string
	Headless   string
	BudgetName string
	Mode       agentapi.Mode
	// Role is the value of the role label.
	Role     string
	Port     int32
	Replicas int32
	PDB      *v1beta2.PodDisruptionBudget

	Storage *v1beta2.Storage
	// Durable means the pods get a data claim.
	Durable bool
	Extra   v1beta2.ExtraVolumes

	// RoleConfig overrides RedisConfig, and NodeConf is the template of the claim for nodes.conf, in a Cluster.
	RoleConfig  *v1beta2.RedisConfig
	NodeConf    *corev1.PersistentVolumeClaim
	HostNetwork bool

	// Watch is set for Sentinels that monitor a replication, and Embedded if they are part of it.
	Watch    *Watch
	Embedded bool
}

// Watch is what a set of Sentinels monitors, and how.
type Watch struct {
	v1beta2.SentinelConfig
	Group       string
	Replication string
}

// ByHostname reports whether the Sentinels know servers by their DNS names.
func (w *Watch) ByHostname() bool { return w != nil && w.ResolvesHostnames() && w.AnnouncesHostnames() }

// Describe converts a defaulted resource. The set that holds data, if there is one, comes first.
func Describe(instance v1beta2.Instance, platform Platform) []PodSet {
	var sets []PodSet
	switch resource := instance.(type) {
	case *v1beta2.Redis:
		sets = []PodSet{standalone(resource)}
	case *v1beta2.RedisReplication:
		sets = replication(resource)
	case *v1beta2.RedisSentinel:
		sets = []PodSet{sentinels(resource)}
	case *v1beta2.RedisCluster:
		sets = cluster(resource)
	}
	for i := range sets {
		sets[i].Platform, sets[i].Owner, sets[i].OwnerKind = platform, instance, KindOf(instance)
		sets[i].Headless = cmp.Or(sets[i].Headless, v1beta2.HeadlessServiceName(sets[i].Name))
		sets[i].Role = cmp.Or(sets[i].Role, string(sets[i].Mode))
	}
	return sets
}

func standalone(r *v1beta2.Redis) PodSet {
	spec := r.Spec
	return PodSet{
		CommonSpec: spec.CommonSpec, DataSpec: spec.DataSpec, Placement: spec.Placement, Probes: spec.Probes,
		Name: r.StatefulSetName(), Mode: agentapi.Standalone, Port: v1beta2.RedisPort, Replicas: 1,
		Storage: spec.Storage, Durable: spec.Storage.Persistent(), Extra: spec.Storage.Extra(),
	}
}

func replication(r *v1beta2.RedisReplication) []PodSet {
	spec := r.Spec
	servers := PodSet{
		CommonSpec: spec.CommonSpec, DataSpec: spec.DataSpec, Placement: spec.Placement, Probes: spec.Probes,
		Name: r.StatefulSetName(), Mode: agentapi.Replication, Port: v1beta2.RedisPort, Replicas: spec.ClusterSize,
		Storage: spec.Storage, Durable: spec.Storage.Persistent(), Extra: spec.Storage.Extra(),
		BudgetName: r.BudgetName(), PDB: spec.PDB,
	}
	embedded := spec.Sentinel
	if !embedded.IsEnabled() {
		return []PodSet{servers}
	}
	return []PodSet{servers, {
		CommonSpec: v1beta2.CommonSpec{
			KubernetesConfig:   embedded.KubernetesConfig,
			TLS:                spec.TLS,
			PodSecurityContext: embedded.PodSecurityContext,
			PriorityClassName:  embedded.PriorityClassName,
			ServiceAccountName: embedded.ServiceAccountName,
		},
		Placement: embedded.Placement,
		Name:      r.SentinelStatefulSetName(), Headless: r.SentinelServiceName(), BudgetName: r.SentinelStatefulSetName(),
		Mode: agentapi.Sentinel, Port: v1beta2.SentinelPort, Replicas: embedded.Size, Embedded: true,
		Watch: &Watch{SentinelConfig: embedded.SentinelConfig, Group: v1beta2.EmbeddedGroupName, Replication: r.Name},
	}}
}

func sentinels(r *v1beta2.RedisSentinel) PodSet {
	spec := r.Spec
	set := PodSet{
		CommonSpec: spec.CommonSpec, Placement: spec.Placement, Probes: spec.Probes,
		Name: r.StatefulSetName(), Mode: agentapi.Sentinel, Port: v1beta2.SentinelPort, Replicas: spec.ClusterSize,
		Extra: spec.VolumeMount, BudgetName: r.StatefulSetName(), PDB: spec.PDB,
	}
	if config := spec.RedisSentinelConfig; config != nil {
		set.Watch = &Watch{SentinelConfig: config.SentinelConfig, Group: config.MasterGroupName, Replication: config.RedisReplicationName}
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

// IsSentinel reports whether the pods are Sentinels.
func (s PodSet) IsSentinel() bool { return s.Mode == agentapi.Sentinel }

// Container returns the name of the server's container.
func (s PodSet) Container() string {
	if s.Embedded {
		return v1beta2.ContainerEmbeddedSentinel
	}
	return s.Name
}

// ServiceHost returns the DNS name of a Service in the set's namespace.
func (s PodSet) ServiceHost(service string) string {
	return fmt.Sprintf("%s.%s.svc.%s", service, s.Owner.GetNamespace(), s.DNSDomain)
}

// PodHost returns the DNS name of one of the set's pods.
func (s PodSet) PodHost(pod string) string { return pod + "." + s.ServiceHost(s.Headless) }

// Adopted reports whether the Opstree operator made the instance. The defaults for new ones then do not apply.
func (s PodSet) Adopted() bool { return s.Owner.Common().Adoption != nil }

// ConfigMapNames returns the names of the user's ConfigMaps, the one that wins last.
func (s PodSet) ConfigMapNames() []string {
	names := []string{ptr.Deref(s.Watch, Watch{}).AdditionalSentinelConfig, s.RedisConfig.ConfigMapName(), s.RoleConfig.ConfigMapName()}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// ConfigKey returns the key that holds the config in those ConfigMaps. It has a slash if spec.env names another file.
func (s PodSet) ConfigKey() string {
	for _, variable := range s.Env {
		if variable.Name == v1beta2.EnvExternalConfig {
			return cmp.Or(strings.TrimPrefix(variable.Value, v1beta2.MountExternalConfig+"/"), "/")
		}
	}
	if s.IsSentinel() {
		return "redis-sentinel-additional.conf"
	}
	return "redis-additional.conf"
}
