package v1beta2

import corev1 "k8s.io/api/core/v1"

// ServiceConfig shapes the Services of a StatefulSet.
type ServiceConfig struct {
	// Type of the "-additional" Service. On a RedisCluster, NodePort also gives each
	// pod a Service of its own. With no password, NodePort and LoadBalancer also need
	// the annotation redis.opstreelabs.in/allow-unauthenticated-access: "true".
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	// +optional
	ServiceType corev1.ServiceType `json:"serviceType,omitempty"`

	// Annotations of the "-additional" Service.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// RedisCluster only: adds the bus port to the "-leader" and "-follower" Services.
	// +optional
	IncludeBusPort bool `json:"includeBusPort,omitempty"`

	// The headless Service, which gives the pods their DNS names. It always
	// exists, whatever its type and enabled say.
	// +optional
	Headless *ServiceOptions `json:"headless,omitempty"`

	// The "-additional" Service, the one that can be reached from outside the cluster.
	// +optional
	Additional *ServiceOptions `json:"additional,omitempty"`
}

// ServiceOptions shapes one Service.
type ServiceOptions struct {
	// Type of the "-additional" Service when serviceType is not set.
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	// +kubebuilder:default=ClusterIP
	// +optional
	Type corev1.ServiceType `json:"type,omitempty"`

	// Whether the "-additional" Service exists.
	// +kubebuilder:default=true
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// Annotations of this Service.
	// +optional
	AdditionalAnnotations map[string]string `json:"additionalAnnotations,omitempty"`

	// RedisCluster only: adds the bus port to this Service.
	// +optional
	IncludeBusPort bool `json:"includeBusPort,omitempty"`
}
