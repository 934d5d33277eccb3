package v1beta2

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ExternalAccess gives each pod a Service of its own, to which clients outside Kubernetes are sent.
type ExternalAccess struct {
	// Type of the Services. With no password they also need the annotation
	// redis.opstreelabs.in/allow-unauthenticated-access: "true".
	// +kubebuilder:validation:Enum=LoadBalancer;NodePort
	// +required
	Type corev1.ServiceType `json:"type"`

	// Sends clients to <pod>.<domain>, in place of the address of the load balancer
	// or the node. Each Service is annotated with its name for ExternalDNS.
	// +optional
	Domain string `json:"domain,omitempty"`

	// Annotations of the Services.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// The address ranges from which the load balancers take connections.
	// +optional
	LoadBalancerSourceRanges []string `json:"loadBalancerSourceRanges,omitempty"`
}

// NetworkPolicy describes the NetworkPolicy of an instance.
type NetworkPolicy struct {
	// Creates it. The instance's pods, its Sentinels and the operator may then use
	// every port, and the pods of backups and restores those of the server and its agent.
	// Nobody else may use the internal ones.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Who else may use the ports of the server, the exporter and the sidecars.
	// If it is empty, everyone may.
	// +optional
	From []networkingv1.NetworkPolicyPeer `json:"from,omitempty"`
}

// IsEnabled reports whether the instance gets a NetworkPolicy. It accepts nil.
func (p *NetworkPolicy) IsEnabled() bool { return p != nil && p.Enabled }

// Binding names a connection Secret, as the Service Binding specification expects.
type Binding struct {
	// Name of the Secret, in the same namespace.
	// +required
	Name string `json:"name"`
}

// RotationStatus describes a change of password that is under way.
type RotationStatus struct {
	// When the last of the replaced passwords stops working.
	// +required
	EndsAt metav1.Time `json:"endsAt"`
}

// DomainName returns the domain in lower case and with no dot at its end.
func (a *ExternalAccess) DomainName() string {
	return strings.ToLower(strings.TrimSuffix(a.Domain, "."))
}
