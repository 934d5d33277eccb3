package v1beta2

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RedisReplicationSpec is the desired state of a RedisReplication.
// +kubebuilder:validation:XValidation:rule="self.clusterSize > 0 || has(self.storage)",message="0 hibernates the instance, which would lose data that has no volume",fieldPath=".clusterSize"
// +kubebuilder:validation:XValidation:rule="!has(self.durability) || self.durability != 'Synchronous' || !(self.clusterSize in [1, 2])",message="synchronous durability needs 3 or more pods, so that a majority is left when one fails",fieldPath=".clusterSize"
type RedisReplicationSpec struct {
	// Number of pods, the primary included. 0 hibernates the instance.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=32
	// +required
	ClusterSize int32 `json:"clusterSize"`

	CommonSpec `json:",inline"`
	DataSpec   `json:",inline"`
	Placement  `json:",inline"`
	Probes     `json:",inline"`

	// Volumes of the pods. With no data volume, the data lives as long as one pod does.
	// +optional
	Storage *Storage `json:"storage,omitempty"`

	// Disruption budget of the pods. If absent, the operator keeps a default one
	// unless another budget selects them.
	// +optional
	PDB *PodDisruptionBudget `json:"pdb,omitempty"`

	// Accepted for compatibility. Pods always start in parallel, and the operator
	// orders their restarts itself.
	// +kubebuilder:validation:Enum=OrderedReady;Parallel
	// +optional
	PodManagementPolicy appsv1.PodManagementPolicyType `json:"podManagementPolicy,omitempty"`

	// Synchronous acknowledges a write through "<name>-master" only once a majority of the
	// pods has it, so that no failover loses it. It needs 3 or more pods, no Sentinel and
	// no replicaOf, and can change while the instance runs. Defaults to Asynchronous.
	// +kubebuilder:validation:Enum=Asynchronous;Synchronous
	// +optional
	Durability Durability `json:"durability,omitempty"`

	// How long a failure lasts before it is acted on.
	// +optional
	Failover *Failover `json:"failover,omitempty"`

	// A Service for each pod, embedded Sentinels included, so that clients outside Kubernetes can follow Sentinel.
	// Replication stays inside.
	// +optional
	ExternalAccess *ExternalAccess `json:"externalAccess,omitempty"`

	// Sentinels that watch this replication under the name "mymaster", and tell
	// clients where its primary is. Their pods inherit no placement, resources or password from the servers.
	// +optional
	Sentinel *EmbeddedSentinel `json:"sentinel,omitempty"`

	// Makes the instance a read-only copy of an outside Redis. Removing it ends the
	// import and lets clients write. On an instance that holds data, it needs standby.
	// +optional
	ReplicaOf *ReplicaOf `json:"replicaOf,omitempty"`

	// Promotes a standby whose replicaOf is removed. It is status.replicaOf.demotionToken
	// of the other site, and has no further effect after the promotion.
	// +optional
	PromotionToken string `json:"promotionToken,omitempty"`
}

// Durability says when a write is acknowledged.
type Durability string

// The durabilities.
const (
	Asynchronous Durability = "Asynchronous"
	Synchronous  Durability = "Synchronous"
)

// RedisReplicationStatus is the observed state of a RedisReplication.
type RedisReplicationStatus struct {
	CommonStatus `json:",inline"`
	ScaleStatus  `json:",inline"`

	// Name of the primary's pod; empty while there is none.
	// +optional
	MasterNode string `json:"masterNode,omitempty"`

	// Where clients connect.
	// +optional
	ConnectionInfo *ConnectionInfo `json:"connectionInfo,omitempty"`

	// The operator's own record of role changes. It is a lock and a hint, never
	// evidence of which pod holds the data.
	// +optional
	Failover *FailoverRecord `json:"failover,omitempty"`

	// The import, from when it begins until the instance is promoted.
	// +optional
	ReplicaOf *ReplicaOfStatus `json:"replicaOf,omitempty"`
}

// ConnectionInfo tells clients where to connect.
type ConnectionInfo struct {
	// DNS name of the primary's Service or, with embedded Sentinels, of theirs.
	// +optional
	Host string `json:"host,omitempty"`

	// 6379, or 26379 with embedded Sentinels.
	// +optional
	Port int32 `json:"port,omitempty"`

	// The name to ask embedded Sentinels for; absent without them.
	// +optional
	MasterName string `json:"masterName,omitempty"`
}

// FailoverRecord is what the operator writes down before it changes a role.
type FailoverRecord struct {
	// The pod last chosen or seen as primary.
	// +optional
	Primary string `json:"primary,omitempty"`

	// Replication IDs that a newer history replaced.
	// +optional
	Retired []string `json:"retired,omitempty"`

	// Pods that may lack acknowledged writes.
	// +optional
	Behind []string `json:"behind,omitempty"`

	// With synchronous durability: the pods of which a majority has every acknowledged write.
	// +optional
	Quorum []string `json:"quorum,omitempty"`

	// The pods that are about to take their place.
	// +optional
	NextQuorum []string `json:"nextQuorum,omitempty"`

	// Why the primary last changed.
	// +optional
	Cause string `json:"cause,omitempty"`

	// Start of the role change that is under way; absent when none is.
	// +optional
	Since *metav1.MicroTime `json:"since,omitempty"`
}

// RedisReplication is a primary with replicas and automatic failover. The Service
// "<name>-master" leads to the primary and "<name>-replica" to the replicas.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=redisreplications,singular=redisreplication,shortName=rrepl,categories=redis-operator
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.clusterSize,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name=Master,type=string,JSONPath=`.status.masterNode`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Size,type=integer,JSONPath=`.spec.clusterSize`
// +kubebuilder:printcolumn:name=ReadyPods,type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:validation:XValidation:rule="has(self.status) || size(self.metadata.name) <= 52",message="metadata.name must have at most 52 characters, because the names of the StatefulSets, pods and Services are made from it"
// +kubebuilder:validation:XValidation:rule="has(self.status) || self.metadata.name.matches('^[a-z][-a-z0-9]*$')",message="metadata.name must start with a letter and hold no dots, because the names of the Services are made from it"
type RedisReplication struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state.
	// +required
	Spec RedisReplicationSpec `json:"spec"`

	// The state that the operator last saw.
	// +kubebuilder:default={}
	// +optional
	Status RedisReplicationStatus `json:"status,omitzero"`
}

// RedisReplicationList is a list of RedisReplication resources.
// +kubebuilder:object:root=true
type RedisReplicationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RedisReplication `json:"items"`
}
