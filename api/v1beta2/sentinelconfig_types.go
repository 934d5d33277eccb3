package v1beta2

import corev1 "k8s.io/api/core/v1"

// SentinelConfig holds the settings of a group of Sentinels.
type SentinelConfig struct {
	// How many Sentinels must agree that the primary is down. A number above that
	// of the Sentinels counts as all of them.
	// +kubebuilder:default="2"
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0*[1-9][0-9]{0,8})?$')",message="must be a whole number from 1 to 999999999, with no unit"
	// +optional
	Quorum string `json:"quorum,omitempty"`

	// How many replicas turn to a new primary at once.
	// +kubebuilder:default="1"
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0*[1-9][0-9]{0,8})?$')",message="must be a whole number from 1 to 999999999, with no unit"
	// +optional
	ParallelSyncs string `json:"parallelSyncs,omitempty"`

	// Milliseconds that a failover may take before Sentinel gives it up.
	// +kubebuilder:default="10000"
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0*[1-9][0-9]{0,8})?$')",message="must be a whole number from 1 to 999999999, with no unit"
	// +optional
	FailoverTimeout string `json:"failoverTimeout,omitempty"`

	// Milliseconds without an answer after which a Sentinel holds a server to be down.
	// +kubebuilder:default="5000"
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0*[1-9][0-9]{0,8})?$')",message="must be a whole number from 1 to 999999999, with no unit"
	// +optional
	DownAfterMilliseconds string `json:"downAfterMilliseconds,omitempty"`

	// "yes" makes the Sentinels know servers by DNS name instead of IP address.
	// +kubebuilder:default="no"
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)(yes|no|true|false)?$')",message="must be yes or no"
	// +optional
	ResolveHostnames string `json:"resolveHostnames,omitempty"`

	// "yes" makes the Sentinels give clients DNS names instead of IP addresses.
	// It needs resolveHostnames.
	// +kubebuilder:default="no"
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)(yes|no|true|false)?$')",message="must be yes or no"
	// +optional
	AnnounceHostnames string `json:"announceHostnames,omitempty"`

	// Name of a ConfigMap, not config text. Its key
	// "redis-sentinel-additional.conf" overrides the generated settings.
	// +optional
	AdditionalSentinelConfig string `json:"additionalSentinelConfig,omitempty"`
}

// EmbeddedSentinel describes Sentinels that belong to a RedisReplication.
type EmbeddedSentinel struct {
	// Number of Sentinels; 0 turns them off. Use an odd number, at least 3.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=15
	// +required
	Size int32 `json:"size"`

	KubernetesConfig `json:",inline"`
	SentinelConfig   `json:",inline"`
	Placement        `json:",inline"`

	// Security context of the Sentinel pods. If absent, new pods meet the
	// restricted Pod Security profile.
	// +optional
	PodSecurityContext *corev1.PodSecurityContext `json:"podSecurityContext,omitempty"`

	// Priority class of the Sentinel pods.
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`

	// An existing service account for the Sentinel pods.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
}

// RedisSentinelConfig says what a RedisSentinel watches, and how.
type RedisSentinelConfig struct {
	// Name of the RedisReplication to watch, in the same namespace. It may be created later.
	// +required
	RedisReplicationName string `json:"redisReplicationName"`

	// The name under which clients ask for the primary. Note the capital M of the default.
	// +kubebuilder:default=myMaster
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="!self.matches(r'[\\p{Cc}\\p{Z}\\x22\\x27\\x5c,]')",message="must not hold control characters, spaces, quotes, backslashes or commas"
	// +optional
	MasterGroupName string `json:"masterGroupName,omitempty"`

	// Port of the watched servers. A RedisReplication always listens on 6379, so
	// another value has no effect.
	// +kubebuilder:default="6379"
	// +optional
	RedisPort string `json:"redisPort,omitempty"`

	// Accepted for compatibility. The operator gives the Sentinels a credential of
	// their own for the RedisReplication.
	// +optional
	RedisReplicationPassword *corev1.EnvVarSource `json:"redisReplicationPassword,omitempty"`

	SentinelConfig `json:",inline"`
}
