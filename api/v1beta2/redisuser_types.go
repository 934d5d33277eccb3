package v1beta2

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RedisUserSpec is the desired state of a RedisUser.
// +kubebuilder:validation:XValidation:rule="has(self.username) == has(oldSelf.username) && (!has(self.username) || self.username == oldSelf.username)",message="cannot change; create another RedisUser",fieldPath=".username"
type RedisUserSpec struct {
	// The instance that the user logs in to, in the same namespace. It may be created later.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change; create another RedisUser"
	// +required
	Instance InstanceReference `json:"instance"`

	// The name to log in with. Defaults to that of this resource. It cannot be
	// "default", or start with "redis-operator".
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[!-~]+$`
	// +optional
	Username string `json:"username,omitempty"`

	// ACL rules, such as "~orders:*" or "+@read", which apply in their order to a user
	// with no rights. An item may hold several. Rules about passwords are refused.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=1024
	// +required
	Rules []string `json:"rules"`

	// The Secret with the password. If absent, one is generated, and kept in the connection Secret.
	// +optional
	PasswordSecret *PasswordSecret `json:"passwordSecret,omitempty"`

	// How long the old password stays valid after a change. Defaults to "5m".
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(ms|s|m|h)){1,4}$`
	// +kubebuilder:validation:Type=string
	// +optional
	RotationOverlap *metav1.Duration `json:"rotationOverlap,omitempty"`
}

// InstanceReference names an instance that holds data.
type InstanceReference struct {
	// Redis, RedisReplication or RedisCluster. The users of a RedisReplication can
	// also ask its Sentinels where the servers are.
	// +kubebuilder:validation:Enum=Redis;RedisReplication;RedisCluster
	// +required
	Kind string `json:"kind"`

	// Name of the resource.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +required
	Name string `json:"name"`
}

// PasswordSecret names one key of a Secret in the resource's namespace.
type PasswordSecret struct {
	// Name of the Secret.
	// +kubebuilder:validation:MinLength=1
	// +required
	Name string `json:"name"`

	// Key in the Secret. Defaults to "password".
	// +optional
	Key string `json:"key,omitempty"`
}

// RedisUserStatus is the observed state of a RedisUser.
type RedisUserStatus struct {
	// The generation of the spec that this status describes; -1 until the
	// operator has seen the resource.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready: the servers take the login, with these rules. Reconciling: the operator
	// is working on it. Stalled: it needs a person, and the message says why.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// The Secret with all that a client needs in order to connect as this user.
	// +optional
	Binding *Binding `json:"binding,omitempty"`

	// Present while a replaced password still works.
	// +optional
	Rotation *RotationStatus `json:"rotation,omitempty"`
}

// RedisUser is one application's login to an instance. Deleting it ends its connections.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=redisusers,singular=redisuser,shortName=ruser,categories=redis-operator
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Instance,type=string,JSONPath=`.spec.instance.name`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Secret,type=string,JSONPath=`.status.binding.name`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 128",message="metadata.name must have at most 128 characters"
// +kubebuilder:validation:XValidation:rule="!(has(self.spec.username) ? self.spec.username : self.metadata.name).matches('^(default$|redis-operator)')",message="the username, which defaults to metadata.name, cannot be default or start with redis-operator"
type RedisUser struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state.
	// +required
	Spec RedisUserSpec `json:"spec"`

	// The state that the operator last saw.
	// +kubebuilder:default={}
	// +optional
	Status RedisUserStatus `json:"status,omitzero"`
}

// RedisUserList is a list of RedisUser resources.
// +kubebuilder:object:root=true
type RedisUserList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RedisUser `json:"items"`
}

// Username returns the name to log in with.
func (u *RedisUser) Username() string { return cmp.Or(u.Spec.Username, u.Name) }

// Rules returns the rules one by one.
func (u *RedisUser) Rules() []string { return strings.Fields(strings.Join(u.Spec.Rules, " ")) }

// PasswordRef returns the Secret that the spec names for the password, or nil.
func (u *RedisUser) PasswordRef() *SecretKey {
	if u.Spec.PasswordSecret == nil {
		return nil
	}
	return &SecretKey{Name: u.Spec.PasswordSecret.Name, Key: cmp.Or(u.Spec.PasswordSecret.Key, defaultPasswordKey)}
}

// Overlap returns how long a replaced password stays valid.
func (u *RedisUser) Overlap() time.Duration {
	return (&SecretKey{RotationOverlap: u.Spec.RotationOverlap}).Overlap()
}

// ConnectionSecretName returns the name of the user's connection Secret.
func (u *RedisUser) ConnectionSecretName() string { return ConnectionSecretName(u.Name + "-user") }
