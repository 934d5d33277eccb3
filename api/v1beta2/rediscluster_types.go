package v1beta2

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RedisClusterSpec is the desired state of a RedisCluster.
// +kubebuilder:validation:XValidation:rule="self.clusterSize > 0 || has(self.storage)",message="0 hibernates the instance, which would lose data that has no volume",fieldPath=".clusterSize"
type RedisClusterSpec struct {
	// Number of shards and also of followers, so 3 means 6 pods, unless
	// redisLeader.replicas or redisFollower.replicas says otherwise. 0 hibernates the Cluster.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +required
	ClusterSize int32 `json:"clusterSize"`

	CommonSpec `json:",inline"`
	DataSpec   `json:",inline"`

	// Accepted for compatibility. Pods always start in parallel, and the operator
	// orders their restarts itself.
	// +kubebuilder:validation:Enum=OrderedReady;Parallel
	// +optional
	PodManagementPolicy appsv1.PodManagementPolicyType `json:"podManagementPolicy,omitempty"`

	// Client port. The cluster bus uses this port plus 10000.
	// +kubebuilder:default=6379
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=55535
	// +optional
	Port int32 `json:"port,omitempty"`

	// Accepted for compatibility. Each pod finds out the version of its own server.
	// +kubebuilder:default=v7
	// +optional
	ClusterVersion string `json:"clusterVersion,omitempty"`

	// Gives each pod a data volume, made from storage.volumeClaimTemplate. A new
	// instance is refused if it has this and no storage, or a template and not this.
	// +optional
	PersistenceEnabled bool `json:"persistenceEnabled,omitempty"`

	// Volumes of the pods. The data volume also needs persistenceEnabled.
	// +optional
	Storage *ClusterStorage `json:"storage,omitempty"`

	// Runs the pods in the network of their nodes.
	// +optional
	HostNetwork bool `json:"hostNetwork,omitempty"`

	// Resources of the server containers where neither the role nor kubernetesConfig sets any.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// How long a failure lasts before it is acted on.
	// +optional
	Failover *Failover `json:"failover,omitempty"`

	// A Service for each pod, so that clients outside Kubernetes can follow redirects.
	// Replication stays inside.
	// +optional
	ExternalAccess *ExternalAccess `json:"externalAccess,omitempty"`

	// The pods of the "-leader" StatefulSet, one per shard. They start as
	// primaries; after a failover some are replicas.
	// +optional
	RedisLeader ClusterRole `json:"redisLeader,omitzero"`

	// The pods of the "-follower" StatefulSet. They start as replicas; after a
	// failover some are primaries.
	// +optional
	RedisFollower ClusterRole `json:"redisFollower,omitzero"`
}

// ClusterRole holds the options of a RedisCluster's leader or follower pods.
type ClusterRole struct {
	// Overrides clusterSize. For leaders it is the number of shards, 1 to 100. For
	// followers it is the total over all shards, and may be 0.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=500
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// Replaces kubernetesConfig.resources as a whole for these pods.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// Settings of these servers. They override those of spec.redisConfig.
	// +optional
	RedisConfig *RedisConfig `json:"redisConfig,omitempty"`

	// PodDisruptionBudget of these pods. Enabling it replaces the default, which is one for
	// each shard unless another PodDisruptionBudget selects the pods.
	// +optional
	PDB *PodDisruptionBudget `json:"pdb,omitempty"`

	Placement `json:",inline"`
	Probes    `json:",inline"`
}

// ClusterState sums up a RedisCluster in one word.
type ClusterState string

// The values of status.state.
const (
	ClusterInitializing ClusterState = "Initializing"
	ClusterBootstrap    ClusterState = "Bootstrap"
	ClusterReady        ClusterState = "Ready"
	ClusterFailed       ClusterState = "Failed"
)

// RedisClusterStatus is the observed state of a RedisCluster.
type RedisClusterStatus struct {
	CommonStatus `json:",inline"`
	ScaleStatus  `json:",inline"`

	// Initializing, Bootstrap, Ready or Failed. The conditions say more.
	// +optional
	State ClusterState `json:"state,omitempty"`

	// A sentence that explains the state.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Ready pods of the "-leader" StatefulSet, whatever their role is now.
	// +kubebuilder:default=0
	// +optional
	ReadyLeaderReplicas int32 `json:"readyLeaderReplicas,omitempty"`

	// Ready pods of the "-follower" StatefulSet, whatever their role is now.
	// +kubebuilder:default=0
	// +optional
	ReadyFollowerReplicas int32 `json:"readyFollowerReplicas,omitempty"`

	// The shards as last seen, from when every slot first had an owner.
	// +optional
	Shards []ShardStatus `json:"shards,omitempty"`

	// Pods that may lack acknowledged writes of their shard, and so are not promoted in an ordinary failover.
	// +optional
	Behind []string `json:"behind,omitempty"`

	// The reshard that is under way; absent when none is.
	// +optional
	Reshard *ReshardStatus `json:"reshard,omitempty"`

	// When the last switchover that a user asked for began. For an hour from then,
	// no primary is moved in order to spread them.
	// +optional
	LastSwitchover *metav1.Time `json:"lastSwitchover,omitempty"`
}

// ShardStatus describes a primary and its replicas.
type ShardStatus struct {
	// The value of its pods' label redis.opstreelabs.in/shard: as a rule, the ordinal of its leader pod.
	// +required
	Name string `json:"name"`

	// Name of the primary's pod; empty while there is none.
	// +optional
	Primary string `json:"primary,omitempty"`

	// The slots that it owns, such as "0-5460 8000".
	// +optional
	Slots string `json:"slots,omitempty"`

	// Identity of the data that its primary serves.
	// +optional
	Dataset string `json:"dataset,omitempty"`

	// Its pods, those that are away too.
	// +optional
	Members []ShardMember `json:"members,omitempty"`
}

// ShardMember is one pod of a shard.
type ShardMember struct {
	// Name of the pod.
	// +required
	Pod string `json:"pod"`

	// The node ID that it had when it last answered.
	// +optional
	NodeID string `json:"nodeID,omitempty"`
}

// ReshardStatus counts the slots of a reshard.
type ReshardStatus struct {
	// Slots that have reached their final owner.
	// +required
	SlotsMoved int32 `json:"slotsMoved"`

	// Slots still to move.
	// +required
	SlotsLeft int32 `json:"slotsLeft"`
}

// RedisCluster is a Redis Cluster: keys are spread over shards, each a primary with replicas.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=redisclusters,singular=rediscluster,shortName=rclus,categories=redis-operator
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.clusterSize,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name=ClusterSize,type=integer,JSONPath=`.spec.clusterSize`
// +kubebuilder:printcolumn:name=ReadyLeaderReplicas,type=integer,JSONPath=`.status.readyLeaderReplicas`
// +kubebuilder:printcolumn:name=ReadyFollowerReplicas,type=integer,JSONPath=`.status.readyFollowerReplicas`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.state`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`,priority=1
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.reason`,priority=1
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:validation:XValidation:rule="has(self.status) || size(self.metadata.name) <= 43",message="metadata.name must have at most 43 characters, because the names of the StatefulSets, pods and Services are made from it"
// +kubebuilder:validation:XValidation:rule="has(self.status) || self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="metadata.name must start with a letter and hold no dots, because the names of the Services are made from it"
type RedisCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state.
	// +required
	Spec RedisClusterSpec `json:"spec"`

	// The state that the operator last saw.
	// +kubebuilder:default={}
	// +optional
	Status RedisClusterStatus `json:"status,omitzero"`
}

// RedisClusterList is a list of RedisCluster resources.
// +kubebuilder:object:root=true
type RedisClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RedisCluster `json:"items"`
}
