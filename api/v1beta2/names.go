package v1beta2

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// Ports of the generated pods.
const (
	RedisPort           = 6379
	SentinelPort        = 26379
	DefaultExporterPort = 9121
	// ClusterBusOffset is the distance from a Cluster node's client port to its bus port.
	ClusterBusOffset = 10000
	// AgentPortOffset is the distance from a server's port to that of its agent.
	AgentPortOffset = 3000
)

// Names of generated containers. The server's has the name of its StatefulSet,
// except for embedded Sentinels; see also InitContainerName.
const (
	ContainerExporter         = "redis-exporter"
	ContainerAgentInit        = "init-agent"
	ContainerRestore          = "init-restore"
	ContainerEmbeddedSentinel = "sentinel"
)

// Names of generated volumes. The data claim template has the name of its StatefulSet.
const (
	// VolumeData holds /data where neither a claim template nor a user's mount does.
	VolumeData           = "data"
	VolumeAgent          = "agent"
	VolumeAgentSettings  = "agent-settings"
	VolumeConfig         = "config"
	VolumeExternalConfig = "external-config"
	VolumeTLS            = "tls-certs"
	VolumeACLSecret      = "acl-secret"
	VolumeACLPVC         = "acl-pvc"
	VolumeNodeConf       = "node-conf"
)

// Where the generated volumes are mounted.
const (
	MountData           = "/data"
	MountConfig         = "/etc/redis"
	MountExternalConfig = "/etc/redis/external.conf.d"
	MountTLS            = "/tls"
	MountACLSecret      = "/etc/redis/user.acl"
	MountACLPVC         = "/data/redis"
	MountNodeConf       = "/node-conf"
	MountAgent          = "/opt/redis-agent"
	MountAgentSettings  = "/etc/redis-agent"
)

// AgentEnvPrefix starts the names of the variables that configure the agent.
const AgentEnvPrefix = "REDIS_AGENT_"

// Names under which Sentinels know their primary.
const (
	// DefaultGroupName is the default of a RedisSentinel's masterGroupName.
	DefaultGroupName = "myMaster"
	// EmbeddedGroupName is the name that embedded Sentinels always use.
	EmbeddedGroupName = "mymaster"
)

// StatefulSetName returns the name of the server's StatefulSet.
func (r *Redis) StatefulSetName() string { return r.Name }

// StatefulSetName returns the name of the servers' StatefulSet.
func (r *RedisReplication) StatefulSetName() string { return r.Name }

// PDBName returns the name of the servers' PodDisruptionBudget. Those of the other kinds are named after their
// StatefulSet.
func (r *RedisReplication) PDBName() string { return r.Name + "-replication" }

// SentinelStatefulSetName returns the name of the embedded Sentinels' StatefulSet.
func (r *RedisReplication) SentinelStatefulSetName() string { return r.Name + "-s" }

// SentinelServiceName returns the name of the embedded Sentinels' headless Service.
func (r *RedisReplication) SentinelServiceName() string { return r.Name + "-s-hl" }

// StatefulSetName returns the name of the Sentinels' StatefulSet.
func (r *RedisSentinel) StatefulSetName() string { return r.Name + "-sentinel" }

// LeaderStatefulSetName returns the name of the leaders' StatefulSet.
func (r *RedisCluster) LeaderStatefulSetName() string { return r.Name + "-leader" }

// FollowerStatefulSetName returns the name of the followers' StatefulSet.
func (r *RedisCluster) FollowerStatefulSetName() string { return r.Name + "-follower" }

// ShardPDBName returns the name of the default PodDisruptionBudget of a RedisCluster's shard.
func ShardPDBName(resource, shard string) string { return resource + "-shard-" + shard }

// PrimaryServiceName returns the name of the Service that leads to a resource's primaries.
func PrimaryServiceName(resource string) string { return resource + "-master" }

// ReplicaServiceName returns the name of the Service that leads to a resource's replicas.
func ReplicaServiceName(resource string) string { return resource + "-replica" }

// HeadlessServiceName returns the name of the Service that gives pods their DNS names.
func HeadlessServiceName(statefulSet string) string { return statefulSet + "-headless" }

// PeersServiceName returns the name of the Service that declares the pods' internal ports to a service mesh.
func PeersServiceName(statefulSet string) string { return statefulSet + "-peers" }

// AdditionalServiceName returns the name of the Service that can be exposed.
func AdditionalServiceName(statefulSet string) string { return statefulSet + "-additional" }

// MetricsServiceName returns the name of the exporter's Service.
func MetricsServiceName(statefulSet string) string { return statefulSet + "-metrics" }

// AgentSecretName returns the name of the Secret with the agents' settings and credentials.
func AgentSecretName(statefulSet string) string { return statefulSet + "-agent" }

// ConnectionSecretName returns the name of a resource's connection Secret. For a RedisSentinel, pass that of its StatefulSet.
func ConnectionSecretName(resource string) string { return resource + "-connection" }

// GeneratedTLSSecretName returns the name of the Secret with the certificate of TLS.generate, which the pods mount.
func GeneratedTLSSecretName(resource string) string { return resource + "-generated-tls" }

// GeneratedCASecretName returns the name of the Secret with the CA of TLS.generate and its key, which no pod mounts.
func GeneratedCASecretName(resource string) string { return resource + "-generated-ca" }

// ExternalServiceName returns the name of the Service that externalAccess gives a pod.
func ExternalServiceName(pod string) string { return pod + "-ext" }

// InitContainerName returns the name of the user's init container.
func InitContainerName(statefulSet string) string { return "init" + statefulSet }

// PodName returns the name of a StatefulSet's pod, and of that pod's own Service.
func PodName(statefulSet string, ordinal int32) string {
	return statefulSet + "-" + strconv.Itoa(int(ordinal))
}

// ObjectName identifies a generated object within its namespace.
// +kubebuilder:object:generate=false
type ObjectName struct {
	Kind string
	Name string
}

// String returns the kind and the name, for messages.
func (o ObjectName) String() string { return o.Kind + " " + o.Name }

const (
	kindStatefulSet = "StatefulSet"
	kindService     = "Service"
	kindSecret      = "Secret"
	kindPDB         = "PodDisruptionBudget"
)

// ObjectNames lists the objects that the spec generates.
func (r *Redis) ObjectNames() []ObjectName {
	return r.Spec.objectNames(r.StatefulSetName())
}

// ObjectNames lists the objects that the spec generates.
func (r *RedisReplication) ObjectNames() []ObjectName {
	names := append(r.Spec.objectNames(r.StatefulSetName()),
		ObjectName{kindService, PrimaryServiceName(r.Name)},
		ObjectName{kindService, ReplicaServiceName(r.Name)},
		ObjectName{kindPDB, r.PDBName()},
	)
	if !r.Spec.Sentinel.IsEnabled() {
		return names
	}
	sentinels := r.SentinelStatefulSetName()
	names = append(names,
		ObjectName{kindStatefulSet, sentinels},
		ObjectName{kindSecret, AgentSecretName(sentinels)},
		ObjectName{kindService, r.SentinelServiceName()},
		ObjectName{kindService, PeersServiceName(sentinels)},
		ObjectName{kindPDB, sentinels},
	)
	if r.Spec.Sentinel.HasAdditionalService() {
		names = append(names, ObjectName{kindService, AdditionalServiceName(sentinels)})
	}
	return names
}

// ObjectNames lists the objects that the spec generates.
func (r *RedisSentinel) ObjectNames() []ObjectName {
	return append(r.Spec.objectNames(r.StatefulSetName()), ObjectName{kindPDB, r.StatefulSetName()})
}

// ObjectNames lists the objects that the spec generates.
func (r *RedisCluster) ObjectNames() []ObjectName {
	names := r.roleObjectNames(r.LeaderStatefulSetName(), r.Spec.Leaders())
	names = append(names, r.roleObjectNames(r.FollowerStatefulSetName(), r.Spec.Followers())...)
	return append(names, ObjectName{kindService, PrimaryServiceName(r.Name)})
}

func (r *RedisCluster) roleObjectNames(statefulSet string, pods int32) []ObjectName {
	names := append(r.Spec.objectNames(statefulSet), ObjectName{kindPDB, statefulSet})
	if r.Spec.KubernetesConfig.Service.AdditionalType() == corev1.ServiceTypeNodePort {
		// A stored object can be past the limit, and then gets no pods.
		for ordinal := range min(pods, MaxClusterFollowers) {
			names = append(names, ObjectName{kindService, PodName(statefulSet, ordinal)})
		}
	}
	return names
}

func (s *CommonSpec) objectNames(statefulSet string) []ObjectName {
	names := []ObjectName{
		{kindStatefulSet, statefulSet},
		{kindSecret, AgentSecretName(statefulSet)},
		{kindService, statefulSet},
		{kindService, HeadlessServiceName(statefulSet)},
		{kindService, PeersServiceName(statefulSet)},
	}
	if s.KubernetesConfig.Service.AdditionalEnabled() {
		names = append(names, ObjectName{kindService, AdditionalServiceName(statefulSet)})
	}
	if s.RedisExporter.IsEnabled() {
		names = append(names, ObjectName{kindService, MetricsServiceName(statefulSet)})
	}
	return names
}
