package v1beta2

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RedisSentinelSpec is the desired state of a RedisSentinel.
type RedisSentinelSpec struct {
	// Number of Sentinels. Use an odd number, at least 3. 0 hibernates them.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=15
	// +required
	ClusterSize int32 `json:"clusterSize,omitempty"`

	CommonSpec `json:",inline"`
	Placement  `json:",inline"`
	Probes     `json:",inline"`

	// What the Sentinels watch. If absent, they start and watch nothing.
	// +optional
	RedisSentinelConfig *RedisSentinelConfig `json:"redisSentinelConfig,omitempty"`

	// A Service for each pod, through which clients outside Kubernetes are given the
	// outside addresses of the servers. The RedisReplication needs externalAccess too.
	// +optional
	ExternalAccess *ExternalAccess `json:"externalAccess,omitempty"`

	// Extra volumes and their mounts.
	// +optional
	VolumeMount ExtraVolumes `json:"volumeMount,omitzero"`

	// Disruption budget of the pods. If absent, the operator keeps a default one
	// unless another budget selects them.
	// +optional
	PDB *PodDisruptionBudget `json:"pdb,omitempty"`

	// Accepted for compatibility. Pods always start in parallel, and the operator
	// orders their restarts itself.
	// +kubebuilder:validation:Enum=OrderedReady;Parallel
	// +optional
	PodManagementPolicy appsv1.PodManagementPolicyType `json:"podManagementPolicy,omitempty"`
}

// RedisSentinelStatus is the observed state of a RedisSentinel.
type RedisSentinelStatus struct {
	CommonStatus `json:",inline"`
	ScaleStatus  `json:",inline"`
}

// RedisSentinel is a group of Sentinels that watch a RedisReplication, reached on
// port 26379 of the Service "<name>-sentinel".
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=redissentinels,singular=redissentinel,shortName=rsent,categories=redis-operator
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.clusterSize,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name=Replication,type=string,JSONPath=`.spec.redisSentinelConfig.redisReplicationName`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Size,type=integer,JSONPath=`.spec.clusterSize`
// +kubebuilder:printcolumn:name=ReadyPods,type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:validation:XValidation:rule="has(self.status) || size(self.metadata.name) <= 43",message="metadata.name must have at most 43 characters, because the names of the StatefulSets, pods and Services are made from it"
// +kubebuilder:validation:XValidation:rule="has(self.status) || self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="metadata.name must start with a letter and hold no dots, because the names of the Services are made from it"
type RedisSentinel struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state.
	// +required
	Spec RedisSentinelSpec `json:"spec"`

	// The state that the operator last saw.
	// +kubebuilder:default={}
	// +optional
	Status RedisSentinelStatus `json:"status,omitzero"`
}

// RedisSentinelList is a list of RedisSentinel resources.
// +kubebuilder:object:root=true
type RedisSentinelList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RedisSentinel `json:"items"`
}
