package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TLSConfig names the certificate that servers present to clients and to each other.
// +kubebuilder:validation:XValidation:rule="has(self.secret) || (has(self.generate) && self.generate)",message="name the Secret with the certificate, set generate: true, or leave TLS out",fieldPath=".secret",reason=FieldValueRequired
type TLSConfig struct {
	// Has the operator issue and renew a CA and a certificate, in place of secret.
	// A RedisSentinel shares those of its RedisReplication.
	// +optional
	Generate bool `json:"generate,omitempty"`

	// Lets clients with no TLS in too, on the same port, for as long as it is set.
	// +optional
	AllowPlaintext bool `json:"allowPlaintext,omitempty"`

	// The Secret with the certificate, mounted at /tls.
	// +optional
	Secret corev1.SecretVolumeSource `json:"secret,omitzero"`

	// Key of the certificate in the Secret. Defaults to "tls.crt".
	// +optional
	Cert string `json:"cert,omitempty"`

	// Key of the private key in the Secret. Defaults to "tls.key".
	// +optional
	Key string `json:"key,omitempty"`

	// Key of the CA certificate in the Secret. If empty, "ca.crt" is used where the Secret has it.
	// +optional
	CA string `json:"ca,omitempty"`
}

// TLSStage is a step between no TLS and only TLS. Pods that are one stage apart can talk to each other.
type TLSStage string

// The stages, in their order.
const (
	// TLSDisabled takes only plaintext.
	TLSDisabled TLSStage = "Disabled"
	// TLSAllowed takes both, and the pods use plaintext among themselves.
	TLSAllowed TLSStage = "Allowed"
	// TLSPreferred takes both, and the pods use TLS among themselves.
	TLSPreferred TLSStage = "Preferred"
	// TLSRequired takes only TLS.
	TLSRequired TLSStage = "Required"
)

// TLSStatus is what the operator writes down before it takes the pods to a stage.
type TLSStatus struct {
	// Disabled, Allowed, Preferred or Required. In the middle two, the server port
	// takes clients with and without TLS.
	// +required
	Stage TLSStage `json:"stage"`

	// In the stage Preferred: until when, at least, both kinds of client work.
	// +optional
	OverlapEnds *metav1.Time `json:"overlapEnds,omitempty"`

	// The last spec.TLS that was applied, which serves until TLS is off.
	// +optional
	InUse *TLSConfig `json:"inUse,omitempty"`
}

// FinalStage returns the stage that the block asks for. It accepts nil.
func (c *TLSConfig) FinalStage() TLSStage {
	switch {
	case c == nil:
		return TLSDisabled
	case c.AllowPlaintext:
		return TLSPreferred
	default:
		return TLSRequired
	}
}

// IsGenerated reports whether the operator issues the certificate. It accepts nil.
func (c *TLSConfig) IsGenerated() bool { return c != nil && c.Generate }

// TakesBoth reports whether the server port takes clients with and without TLS.
func (s TLSStage) TakesBoth() bool { return s == TLSAllowed || s == TLSPreferred }

// PeersUseTLS reports whether the operator and the pods connect with TLS.
func (s TLSStage) PeersUseTLS() bool { return s == TLSPreferred || s == TLSRequired }
