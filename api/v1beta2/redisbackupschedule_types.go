package v1beta2

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LabelSchedule holds the name of the schedule that made a RedisBackup. Removing it exempts the backup from retention.
const LabelSchedule = "redis.opstreelabs.in/schedule"

// AnnotationKeep exempts a RedisBackup from retention, and its value says why. A schedule sets it on the last backup
// before a loss of data. The value "false" lets that backup go; on a schedule, it stops the setting.
const AnnotationKeep = "redis.opstreelabs.in/keep"

// AnnotationPeakKeys is on each backup that a schedule makes. It holds the highest key count of the earlier backups
// since the last collapse, so that a gradual fall is noticed after they have expired.
const AnnotationPeakKeys = "redis.opstreelabs.in/peak-keys"

// AnnotationExtraBase is on a backup that a continuous schedule made out of turn, because its archive had none to start
// from. It does not count toward retention.count.
const AnnotationExtraBase = "redis.opstreelabs.in/extra-base"

// ConditionArchiving is on a continuous schedule. It is true while the last seconds can be restored.
const ConditionArchiving = "Archiving"

// RedisBackupScheduleSpec says what to back up, when, and for how long to keep it.
type RedisBackupScheduleSpec struct {
	RedisBackupSpec `json:",inline"`

	// A cron expression of five fields, such as "0 3 * * *", or one of @hourly, @daily,
	// @weekly, @monthly and "@every 6h".
	// +kubebuilder:validation:MinLength=1
	// +required
	Schedule string `json:"schedule"`

	// The IANA time zone of the expression, such as "Europe/Berlin". Defaults to UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// Also archives every write to the store, so that any moment since the oldest backup
	// can be restored. It runs one more pod.
	// +optional
	Continuous bool `json:"continuous,omitempty"`

	// Starts no backup, deletes none, and stops a continuous archive. A backup that is
	// running goes on.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// When this schedule's backups are deleted from the store. Without it, complete ones
	// never are. The newest complete one always stays, and so does the last one before a
	// loss of data.
	// +optional
	Retention *BackupRetention `json:"retention,omitempty"`
}

// BackupRetention deletes a backup that is past either limit.
type BackupRetention struct {
	// How many complete backups to keep.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Count int32 `json:"count,omitempty"`

	// How many days to keep a backup.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=36500
	// +optional
	Days int32 `json:"days,omitempty"`
}

// Excludes reports whether the nth newest complete backup, of this age, is past a limit. It accepts nil.
func (r *BackupRetention) Excludes(nth int32, age time.Duration) bool {
	if r == nil {
		return false
	}
	tooMany := r.Count > 0 && nth > r.Count
	tooOld := r.Days > 0 && age > time.Duration(r.Days)*24*time.Hour
	return tooMany || tooOld
}

// RedisBackupScheduleStatus is the observed state of a RedisBackupSchedule.
type RedisBackupScheduleStatus struct {
	// The generation of the spec that this status describes; -1 until the
	// operator has seen the resource.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready: the schedule is in force, or suspended, and its latest backup did not fail.
	// Stalled: it needs a person, and the message says why. Archiving, if continuous: the
	// store has all writes but those of the last seconds, and a backup to apply them to.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// When the backup that was last started was due.
	// +optional
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`

	// When the next one is due.
	// +optional
	NextScheduleTime *metav1.Time `json:"nextScheduleTime,omitempty"`

	// When a backup was last completed.
	// +optional
	LastSuccessTime *metav1.Time `json:"lastSuccessTime,omitempty"`

	// The name of that RedisBackup.
	// +optional
	LastSuccessfulBackup string `json:"lastSuccessfulBackup,omitempty"`

	// The newest 20 of the backups that are exempt from retention. To let one go, set its
	// annotation redis.opstreelabs.in/keep to "false".
	// +listType=atomic
	// +optional
	Kept []KeptBackup `json:"kept,omitempty"`

	// The folder of the continuous archive within the bucket, which is the prefix to
	// restore from when the schedule is gone.
	// +optional
	ArchiveFolder string `json:"archiveFolder,omitempty"`

	// The newest 20 spans of time that the archive can restore, oldest first. The last has
	// no end while the archive keeps up: it then reaches to within 10 s of the present.
	// +listType=atomic
	// +optional
	Recoverable []RecoverableSpan `json:"recoverable,omitempty"`

	// When the last FLUSHALL or FLUSHDB in the archive was made.
	// +optional
	LastFlushTime *metav1.MicroTime `json:"lastFlushTime,omitempty"`
}

// RecoverableSpan is a stretch of time of which any moment can be restored.
type RecoverableSpan struct {
	// The first moment.
	// +required
	From metav1.Time `json:"from"`

	// The last moment. It is absent while the span still grows.
	// +optional
	To *metav1.Time `json:"to,omitempty"`
}

// KeptBackup is a backup that retention does not delete.
type KeptBackup struct {
	// Name of the RedisBackup.
	// +required
	Name string `json:"name"`

	// Why it is kept.
	// +required
	Reason string `json:"reason"`
}

// RedisBackupSchedule makes RedisBackups at set times, and deletes old ones. Deleting it leaves them all.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=redisbackupschedules,singular=redisbackupschedule,shortName=rbs,categories=redis-operator
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Source,type=string,JSONPath=`.spec.source.name`
// +kubebuilder:printcolumn:name=Schedule,type=string,JSONPath=`.spec.schedule`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Verified,type=string,JSONPath=`.status.conditions[?(@.type=="Verified")].status`
// +kubebuilder:printcolumn:name=Last Success,type=date,JSONPath=`.status.lastSuccessTime`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must have at most 63 characters, because it is a label of the backups"
type RedisBackupSchedule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state.
	// +required
	Spec RedisBackupScheduleSpec `json:"spec"`

	// The state that the operator last saw.
	// +kubebuilder:default={}
	// +optional
	Status RedisBackupScheduleStatus `json:"status,omitzero"`
}

// RedisBackupScheduleList is a list of RedisBackupSchedule resources.
// +kubebuilder:object:root=true
type RedisBackupScheduleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RedisBackupSchedule `json:"items"`
}
