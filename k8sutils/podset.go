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

// The values of the role label in a Cluster. They name the StatefulSet, not what the server is now.
const (
	RoleLeader   = "leader"
	RoleFollower = "follower"
)

// Platform holds what is the same for every instance.
type Platform struct {
	AgentImage string
	DNSDomain  string
	// OperatorNamespace is where the operator's pods run.
	OperatorNamespace string
	// ClaimTemplateName names the data volume claim template of new StatefulSets, if it is set.
	ClaimTemplateName string
	// AssignsIDs means admission gives pods their user and group, as on OpenShift.
	AssignsIDs bool
	// DropsAffinityLabelKeys means that the API server drops matchLabelKeys from a pod's affinity, as before Kubernetes 1.31.
	DropsAffinityLabelKeys bool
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

	// Name is that of the StatefulSet, HeadlessService that of its headless Service, and PDBName that of its PodDisruptionBudget.
	Name            string
	HeadlessService string
	PDBName         string
	Mode            agentapi.Mode
	// Role is the value of the role label.
	Role     string
	Port     int32
	Replicas int32
	PDB      *v1beta2.PodDisruptionBudget

	Storage *v1beta2.Storage
	// Durable means the pods get a PersistentVolumeClaim for their data.
	Durable bool
	Extra   v1beta2.ExtraVolumes

	// TLSStage is the one that the pods are to be at now. Unless it is Disabled, TLS names their Secret, whatever the
	// spec says by now. Issuer names the resource whose reconciler generates that Secret, if one does.
	TLSStage       v1beta2.TLSStage
	Issuer         string
	ExternalAccess *v1beta2.ExternalAccess

	// Failover is nil for the defaults, and for the kinds that have no such field.
	Failover *v1beta2.Failover

	// Synchronous means that the spec asks for synchronous durability.
	Synchronous bool

	// ReplicaOf is the external server that a replication imports from.
	ReplicaOf *v1beta2.ReplicaOf

	// RoleConfig overrides RedisConfig, and NodeConf is the template of the PVC for nodes.conf, in a Cluster.
	RoleConfig  *v1beta2.RedisConfig
	NodeConf    *corev1.PersistentVolumeClaim
	HostNetwork bool

	// Monitor is set for Sentinels that monitor a replication, and Embedded if they are part of it.
	Monitor  *Monitor
	Embedded bool
}

// Monitor is what a set of Sentinels monitors, and how.
type Monitor struct {
	v1beta2.SentinelConfig
	Group       string
	Replication string
}

// ByHostname reports whether the Sentinels know servers by their DNS names.
func (m *Monitor) ByHostname() bool {
	return m != nil && m.ResolvesHostnames() && m.AnnouncesHostnames()
}

// IsSentinel reports whether the pods are Sentinels.
func (s PodSet) IsSentinel() bool { return s.Mode == agentapi.Sentinel }

// MountsOwnPVC reports whether the user has mounted a PersistentVolumeClaim of their own at /data.
func (s PodSet) MountsOwnPVC() bool { return s.Extra.DataClaimName() != "" }

// KeepsData reports whether a pod's data outlasts the pod.
func (s PodSet) KeepsData() bool { return s.Durable || s.MountsOwnPVC() }

// ContainerName returns the name of the server's container.
func (s PodSet) ContainerName() string {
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
func (s PodSet) PodHost(pod string) string { return pod + "." + s.ServiceHost(s.HeadlessService) }

// Adopted reports whether the Opstree operator made the instance. The defaults for new ones then do not apply.
func (s PodSet) Adopted() bool { return s.Owner.Common().Adoption != nil }

// ConfigMapNames returns the names of the user's ConfigMaps. A later one overrides an earlier one.
func (s PodSet) ConfigMapNames() []string {
	names := []string{ptr.Deref(s.Monitor, Monitor{}).AdditionalSentinelConfig, s.RedisConfig.ConfigMapName(), s.RoleConfig.ConfigMapName()}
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

// Hibernates reports whether the set is to have no pods. Replicas is then how many it wakes with.
func (s PodSet) Hibernates() bool { return s.Owner.Hibernates() && s.Owner.Common().Hibernation != nil }

// IsCluster reports whether the pods are Cluster nodes.
func (s PodSet) IsCluster() bool { return s.Mode == agentapi.Cluster }

func busPort(s PodSet) int32 { return s.Port + v1beta2.ClusterBusOffset }
