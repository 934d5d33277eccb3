package v1beta2

import (
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reasons that concern backups, schedules and restores.
const (
	ReasonSourceMissing   = "SourceMissing"
	ReasonSourceNotReady  = "SourceNotReady"
	ReasonBackupRunning   = "Running"
	ReasonBackupCompleted = "Completed"
	ReasonBackupFailed    = "BackupFailed"
	ReasonBackupExpired   = "Expired"
	ReasonRestoring       = "Restoring"
	ReasonScheduled       = "Scheduled"
	ReasonSuspended       = "Suspended"
	ReasonRetentionFailed = "RetentionFailed"
)

// BackupSource names an instance in the same namespace.
type BackupSource struct {
	// Kind of the instance.
	// +kubebuilder:validation:Enum=Redis;RedisReplication;RedisCluster
	// +required
	Kind string `json:"kind"`

	// Name of the instance.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +required
	Name string `json:"name"`
}

// RedisBackupSpec says what to back up, and where to.
type RedisBackupSpec struct {
	// The instance to back up.
	// +required
	Source BackupSource `json:"source"`

	// The store. Each backup gets a folder of its own below the prefix.
	// +required
	S3 S3Location `json:"s3"`
}

// RedisBackupStatus is how far a backup has come.
type RedisBackupStatus struct {
	// The generation of the spec that this status describes; -1 until the
	// operator has seen the resource.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready: the backup is complete. Reconciling: it is waiting or running. Stalled: it
	// has failed for good, and the message says why.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// The backup's folder within the bucket, which is the prefix to restore from.
	// +optional
	Folder string `json:"folder,omitempty"`

	// When the Job was made.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// When the backup was completed, or failed.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// How long the successful attempt took.
	// +optional
	Duration *metav1.Duration `json:"duration,omitempty"`

	// How many bytes have been read so far; in the end, the size of the backup.
	// +optional
	Bytes int64 `json:"bytes,omitempty"`

	// The same, for people.
	// +optional
	Size string `json:"size,omitempty"`

	// How many keys the shards stored so far held when their snapshots began.
	// +optional
	Keys int64 `json:"keys,omitempty"`

	// How many shards the backup has. Only that of a RedisCluster has more than one.
	// +optional
	Shards int32 `json:"shards,omitempty"`

	// How many of them are stored.
	// +optional
	ShardsDone int32 `json:"shardsDone,omitempty"`

	// The release that wrote the data, such as "Redis 8.2".
	// +optional
	Engine string `json:"engine,omitempty"`

	// Whether its schedule's retention is deleting the backup.
	// +optional
	Expired bool `json:"expired,omitempty"`
}

// RedisBackup is one copy of an instance's data in an S3-compatible store. Deleting it leaves the copy.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=redisbackups,singular=redisbackup,shortName=rbk,categories=redis-operator
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Source,type=string,JSONPath=`.spec.source.name`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Size,type=string,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name=Duration,type=string,JSONPath=`.status.duration`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type RedisBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to back up, and where to.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a backup cannot be changed: create another"
	// +required
	Spec RedisBackupSpec `json:"spec"`

	// The state that the operator last saw.
	// +kubebuilder:default={}
	// +optional
	Status RedisBackupStatus `json:"status,omitzero"`
}

// RedisBackupList is a list of RedisBackup resources.
// +kubebuilder:object:root=true
type RedisBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RedisBackup `json:"items"`
}

// Completed reports whether the backup can be restored.
func (b *RedisBackup) Completed() bool {
	return meta.IsStatusConditionTrue(b.Status.Conditions, ConditionReady)
}

// Failed reports whether the backup has been given up.
func (b *RedisBackup) Failed() bool {
	return meta.IsStatusConditionTrue(b.Status.Conditions, ConditionStalled)
}

// Location returns the backup's own folder. It holds the UID, so that no backup overwrites a namesake's.
func (b *RedisBackup) Location() S3Location {
	location := b.Spec.S3
	if location.Prefix = b.Status.Folder; location.Prefix == "" {
		run := b.CreationTimestamp.UTC().Format("20060102T150405Z") + "-" + b.ShortUID()
		location.Prefix = strings.TrimPrefix(path.Join("/", b.Spec.S3.Prefix, b.Namespace, b.Name, run), "/")
	}
	return location
}

// ShortUID tells the backup from others that have had its name.
func (b *RedisBackup) ShortUID() string {
	short, _, _ := strings.Cut(string(b.UID), "-")
	return short
}
