package v1beta2

import (
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
	ReasonBackupKept      = "BackupKept"
	ReasonRestoring       = "Restoring"
	ReasonScheduled       = "Scheduled"
	ReasonSuspended       = "Suspended"
	ReasonRetentionFailed = "RetentionFailed"

	ReasonArchiving          = "Archiving"
	ReasonArchiverNotRunning = "ArchiverNotRunning"
	ReasonArchiveLagging     = "ArchiveLagging"
	ReasonArchiveGap         = "ArchiveGap"
	ReasonWaitingForBase     = "WaitingForBase"
)

// AnnotationBackupFolder repeats status.folder, so that a RedisBackup which is applied again without its status finds
// its files.
const AnnotationBackupFolder = "redis.opstreelabs.in/folder"

// BackupOrigin says how a RedisBackup came to be.
type BackupOrigin string

// The origins of a RedisBackup.
const (
	OriginManual    BackupOrigin = "Manual"
	OriginScheduled BackupOrigin = "Scheduled"
	OriginReapplied BackupOrigin = "Reapplied"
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

	// Settings for the Jobs that take, find and delete the backup.
	// +optional
	Job *BackupJob `json:"job,omitempty"`

	// Loads each complete backup in a throwaway server of the instance's image, and compares
	// the key counts. That takes a pod with the memory of one server. The condition Verified
	// has the result.
	// +optional
	Verify bool `json:"verify,omitempty"`
}

// BackupJob holds the settings in which a backup's Jobs differ from the defaults.
type BackupJob struct {
	// More labels for the Jobs and their pods. Setting them needs the right to create Jobs.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Replaces the default, which requests 100m CPU and 64Mi, with limits of one CPU and 256Mi.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// The pods' service account, and so their cloud identity. Defaults to the instance's.
	// Setting it needs the right to create Jobs.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
}

// RedisBackupStatus is how far a backup has come.
type RedisBackupStatus struct {
	// The generation of the spec that this status describes; -1 until the
	// operator has seen the resource.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready: the backup is complete. Reconciling: it is waiting or running. Stalled: it
	// has failed for good, and the message says why. Verified, with spec.verify: a server
	// has loaded it.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// The backup's folder within the bucket, which is the prefix to restore from.
	// +optional
	Folder string `json:"folder,omitempty"`

	// Manual; Scheduled, if a RedisBackupSchedule made it; or Reapplied, if it stands
	// for a backup that was taken earlier. Empty if release 0.1.0 began it.
	// +optional
	Origin BackupOrigin `json:"origin,omitempty"`

	// The status.dataset of the source. Empty if that was unknown, or changed during the backup.
	// +optional
	Dataset string `json:"dataset,omitempty"`

	// When the backup was begun.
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
	Keys int64 `json:"keys"`

	// The same by "SHARD/DATABASE". Left out if there are more than 150 of those.
	// +optional
	Keyspaces map[string]int64 `json:"keyspaces,omitempty"`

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
// +kubebuilder:printcolumn:name=Verified,type=string,JSONPath=`.status.conditions[?(@.type=="Verified")].status`
// +kubebuilder:printcolumn:name=Keys,type=integer,JSONPath=`.status.keys`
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

// Location returns the backup's own folder. Its path holds the UID, so that a backup never overwrites an earlier one of
// the same name.
func (b *RedisBackup) Location() S3Location {
	location := b.Spec.S3
	if location.Prefix = b.Status.Folder; location.Prefix == "" {
		run := b.CreationTimestamp.UTC().Format("20060102T150405Z") + "-" + b.ShortUID()
		location.Prefix = path.Join(b.ParentFolder(b.Namespace), run)
	}
	return location
}

// ParentFolder returns the folder that holds the backups which have had this name in a namespace.
func (b *RedisBackup) ParentFolder(namespace string) string {
	return strings.TrimPrefix(path.Join("/", b.Spec.S3.Prefix, namespace, b.Name), "/")
}

// ShortUID returns the first part of the UID, which distinguishes backups that have had the same name.
func (b *RedisBackup) ShortUID() string {
	short, _, _ := strings.Cut(string(b.UID), "-")
	return short
}
