package v1beta2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CommonStatus is the part of the status that every kind has.
type CommonStatus struct {
	// The generation of the spec that this status describes; -1 until the
	// operator has seen the resource.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready: the instance matches its spec and serves clients. Reconciling: the
	// operator is working on it. Stalled: it needs a person, and the message says why.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Identity of the data that the instance serves. It stays through failovers and
	// restarts, and changes when the instance comes up without its data.
	// +optional
	Dataset string `json:"dataset,omitempty"`

	// The latest force-primary request.
	// +optional
	ForcePrimary *ForcePrimaryStatus `json:"forcePrimary,omitempty"`

	// Fingerprint of the PodMonitor that was last written; empty if there is none.
	// +optional
	PodMonitor string `json:"podMonitor,omitempty"`

	// Present if the instance was taken over from the Opstree operator.
	// +optional
	Adoption *AdoptionStatus `json:"adoption,omitempty"`

	// Progress of spec.restoreFrom.
	// +optional
	Restore *RestoreStatus `json:"restore,omitempty"`

	// The latest RedisRestore that has stopped the servers.
	// +optional
	InPlaceRestore *InPlaceRestoreStatus `json:"inPlaceRestore,omitempty"`

	// The Secret with all that a client needs in order to connect.
	// +optional
	Binding *Binding `json:"binding,omitempty"`

	// Present while a replaced password still works.
	// +optional
	Rotation *RotationStatus `json:"rotation,omitempty"`

	// How far the instance is between no TLS and only TLS.
	// +optional
	TLS *TLSStatus `json:"TLS,omitempty"`

	// Where clients outside Kubernetes reach each pod, as host:port by the pod's name.
	// +optional
	ExternalAddresses map[string]string `json:"externalAddresses,omitempty"`

	// Present from when the instance is told to hibernate until its pods are back.
	// +optional
	Hibernation *HibernationStatus `json:"hibernation,omitempty"`
}

// HibernationStatus remembers which volumes hold the data of an instance that has no pods.
type HibernationStatus struct {
	// The number of pods that each StatefulSet had. All of them start again,
	// and only then is the instance scaled in to a smaller clusterSize.
	// +optional
	Sizes map[string]int32 `json:"sizes,omitempty"`
}

// ForcePrimaryStatus records a force-primary request, so that it takes effect at most once.
type ForcePrimaryStatus struct {
	// The pod that the request named.
	Pod string `json:"pod"`

	// True while the request is being carried out.
	// +optional
	InProgress bool `json:"inProgress,omitempty"`
}

// ScaleStatus backs the scale subresource.
type ScaleStatus struct {
	// How many of the pods that clusterSize counts exist; on a RedisCluster, the leader pods.
	// +kubebuilder:default=0
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// How many of those pods are ready.
	// +kubebuilder:default=0
	// +optional
	ReadyReplicas int32 `json:"readyReplicas,omitempty"`

	// Label selector of those pods.
	// +optional
	Selector string `json:"selector,omitempty"`
}
