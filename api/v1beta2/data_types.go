package v1beta2

import corev1 "k8s.io/api/core/v1"

// DataSpec holds the options of servers that hold data, which Sentinels do not.
type DataSpec struct {
	// Settings of the Redis server.
	// +optional
	RedisConfig *RedisConfig `json:"redisConfig,omitempty"`

	// Where the ACL file comes from. Absent or empty means no ACL file.
	// +optional
	ACL *ACLConfig `json:"acl,omitempty"`

	// A backup to start from. It is read once, when the instance is new, and never
	// replaces data that a volume already holds.
	// +optional
	RestoreFrom *RestoreSource `json:"restoreFrom,omitempty"`
}

// RedisConfig holds settings of the Redis server. A change applies live where Redis
// allows that, and through a rollout where not.
type RedisConfig struct {
	// Name of a ConfigMap, not config text. Its key "redis-additional.conf"
	// overrides the generated settings.
	// +optional
	AdditionalRedisConfig string `json:"additionalRedisConfig,omitempty"`

	// Settings, each a parameter, a space and its value, such as
	// "maxmemory-policy allkeys-lru". They override additionalRedisConfig.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=4096
	// +kubebuilder:validation:items:XValidation:rule="!self.matches(r'\\p{Cc}')",message="must not hold control characters such as a line break or tab"
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^ *[^ ]+ ')",message="must be a parameter, a space and a value, such as 'maxmemory-policy allkeys-lru'"
	// +optional
	DynamicConfig []string `json:"dynamicConfig,omitempty"`

	// Sets maxmemory to this percentage of the server container's memory limit.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	MaxMemoryPercentOfLimit *int32 `json:"maxMemoryPercentOfLimit,omitempty"`
}

// ACLConfig names the source of the file user.acl.
// +kubebuilder:validation:XValidation:rule="!(has(self.secret) && has(self.secret.secretName) && size(self.secret.secretName) > 0 && has(self.persistentVolumeClaim) && size(self.persistentVolumeClaim) > 0)",message="set secret or persistentVolumeClaim, not both"
type ACLConfig struct {
	// A Secret that yields the file user.acl.
	// +optional
	Secret *corev1.SecretVolumeSource `json:"secret,omitempty"`

	// Name of an existing volume claim with user.acl at its root, shared by all pods.
	// +optional
	PersistentVolumeClaim string `json:"persistentVolumeClaim,omitempty"`
}

// Storage describes the volumes of the pods.
type Storage struct {
	// Template of each pod's data volume, mounted at /data. On a Redis or
	// RedisReplication, persistence is on when its spec sets accessModes,
	// resources.requests, storageClassName or volumeName. The size defaults to 1Gi
	// and the access mode to ReadWriteOnce. Labels and annotations reach the claims.
	// +optional
	VolumeClaimTemplate corev1.PersistentVolumeClaim `json:"volumeClaimTemplate,omitzero"`

	// Whether the PersistentVolumeClaims outlive this resource, so that applying it again
	// brings the data back. If unset they do, unless persistentVolumeClaimRetentionPolicy
	// has whenDeleted: Delete.
	// +optional
	KeepAfterDelete *bool `json:"keepAfterDelete,omitempty"`

	// Extra volumes and their mounts.
	// +optional
	VolumeMount ExtraVolumes `json:"volumeMount,omitzero"`
}

// ClusterStorage describes the volumes of a RedisCluster's pods.
type ClusterStorage struct {
	Storage `json:",inline"`

	// Keeps nodes.conf, the node's identity, on a volume of its own at /node-conf.
	// Otherwise it lives beside the data.
	// +kubebuilder:default=false
	// +optional
	NodeConfVolume bool `json:"nodeConfVolume,omitempty"`

	// Template of that volume. The size defaults to 1Gi and the access mode to ReadWriteOnce.
	// +optional
	NodeConfVolumeClaimTemplate corev1.PersistentVolumeClaim `json:"nodeConfVolumeClaimTemplate,omitzero"`
}

// ExtraVolumes adds volumes to the pods.
type ExtraVolumes struct {
	// Extra volumes. Their names must differ from those that the operator generates.
	// +optional
	Volumes []corev1.Volume `json:"volume,omitempty"`

	// Extra mounts of the server, the exporter and the init container. With no
	// data volume claim, a mount at /data holds the data.
	// +optional
	Mounts []corev1.VolumeMount `json:"mountPath,omitempty"`
}
