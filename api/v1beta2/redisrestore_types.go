package v1beta2

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reasons that only a RedisRestore has.
const (
	ReasonTargetMissing   = "TargetMissing"
	ReasonTargetNotReady  = "TargetNotReady"
	ReasonAnotherRestore  = "AnotherRestore"
	ReasonAlreadyRestored = "AlreadyRestored"
)

// The operator sets these on a RedisRestore, so that it recognises a copy which is applied again without its status.
const (
	// AnnotationRestoreUID holds the UID that the RedisRestore had when the operator first saw it.
	AnnotationRestoreUID = "redis.opstreelabs.in/first-uid"
	// AnnotationRestoredAt holds the time at which it was completed.
	AnnotationRestoredAt = "redis.opstreelabs.in/restored-at"
)

// RestoreStep is what a RedisRestore is doing.
type RestoreStep string

// The steps, in order. Until StepSwitching the instance keeps its data.
const (
	StepWaiting     RestoreStep = "Waiting"
	StepDownloading RestoreStep = "Downloading"
	StepStopping    RestoreStep = "Stopping"
	StepVerifying   RestoreStep = "Verifying"
	StepSwitching   RestoreStep = "Switching"
	StepStarting    RestoreStep = "Starting"
	StepDone        RestoreStep = "Done"
)

// IsPartOfSwitch reports whether the instance's servers are stopped in this step, or about to be.
func (s RestoreStep) IsPartOfSwitch() bool {
	return s == StepStopping || s == StepVerifying || s == StepSwitching
}

// InPlaceRestoreStatus is an instance's record of its latest RedisRestore.
type InPlaceRestoreStatus struct {
	// Name of the RedisRestore.
	// +required
	Name string `json:"name"`

	// Its UID.
	// +required
	UID string `json:"uid"`

	// A digest of its name and source.
	// +required
	ID string `json:"id"`

	// How many shards it restores.
	// +required
	Shards int32 `json:"shards"`

	// Stopping, Verifying, Switching or Done. From Switching on, the old data does not come back.
	// +required
	Step RestoreStep `json:"step"`

	// When that step began.
	// +required
	Since metav1.Time `json:"since"`

	// Since when a pod has given no answer.
	// +optional
	SilentSince *metav1.Time `json:"silentSince,omitempty"`

	// Why it was given up in that step.
	// +optional
	Failure string `json:"failure,omitempty"`

	// The status.dataset that it replaces. Once it is done, a volume that returns with that data has it set aside.
	// +optional
	ReplacedDataset string `json:"replacedDataset,omitempty"`

	// The IDs of the latest restores that were carried out. None is carried out again.
	// +optional
	Committed []string `json:"committed,omitempty"`
}

// IsSwitching reports whether the restore keeps the servers stopped. It accepts nil.
func (s *InPlaceRestoreStatus) IsSwitching() bool {
	return s != nil && s.Failure == "" && s.Step.IsPartOfSwitch()
}

// RedisRestoreSpec says what to restore, and into which instance.
type RedisRestoreSpec struct {
	// The running instance whose data is replaced.
	// +required
	Target BackupSource `json:"target"`

	// The backup, or the moment of a continuous archive.
	// +required
	From RestoreSource `json:"from"`

	// Settings for the Job that downloads the data.
	// +optional
	Job *BackupJob `json:"job,omitempty"`
}

// RedisRestoreStatus is how far a restore has come.
type RedisRestoreStatus struct {
	// The generation of the spec that this status describes; -1 until the
	// operator has seen the resource.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready: the instance serves the restored data. Reconciling: the restore is waiting
	// or running. Stalled: it has failed for good, and the message says why.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Waiting, Downloading, Stopping, Verifying, Switching, Starting or Done. The instance
	// serves no client from Stopping until it has a primary in Starting. A failed restore keeps
	// the step that failed.
	// +optional
	Step RestoreStep `json:"step,omitempty"`

	// The folder, and for an archive the moment, that the data came from.
	// +optional
	RestoredFrom string `json:"restoredFrom,omitempty"`

	// How many bytes have been downloaded so far.
	// +optional
	Bytes int64 `json:"bytes,omitempty"`

	// The same, for people.
	// +optional
	Size string `json:"size,omitempty"`

	// How many shards the backup has.
	// +optional
	Shards int32 `json:"shards,omitempty"`

	// How many of them are downloaded.
	// +optional
	ShardsDone int32 `json:"shardsDone,omitempty"`

	// How many keys the restored data had when it was verified.
	// +optional
	Keys int64 `json:"keys,omitempty"`

	// Where the primaries' data from before the restore is, each as POD:FOLDER.
	// +optional
	SetAside []string `json:"setAside,omitempty"`

	// When the download was begun.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// When the restore was completed, or failed.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
}

// RedisRestore replaces the data of a running instance, once, and sets the present data aside.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=redisrestores,singular=redisrestore,shortName=rrs,categories=redis-operator
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Target,type=string,JSONPath=`.spec.target.name`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Step,type=string,JSONPath=`.status.step`
// +kubebuilder:printcolumn:name=Keys,type=integer,JSONPath=`.status.keys`
// +kubebuilder:printcolumn:name=Size,type=string,JSONPath=`.status.size`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type RedisRestore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to restore, and into which instance.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a restore cannot be changed: create another"
	// +required
	Spec RedisRestoreSpec `json:"spec"`

	// The state that the operator last saw.
	// +kubebuilder:default={}
	// +optional
	Status RedisRestoreStatus `json:"status,omitzero"`
}

// RedisRestoreList is a list of RedisRestore resources.
// +kubebuilder:object:root=true
type RedisRestoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []RedisRestore `json:"items"`
}

// Completed reports whether the data has been restored.
func (r *RedisRestore) Completed() bool {
	return meta.IsStatusConditionTrue(r.Status.Conditions, ConditionReady)
}

// Failed reports whether the restore has been given up.
func (r *RedisRestore) Failed() bool {
	return meta.IsStatusConditionTrue(r.Status.Conditions, ConditionStalled)
}

// HasEnded reports whether the restore has been completed, given up or deleted.
func (r *RedisRestore) HasEnded() bool {
	return r.Completed() || r.Failed() || r.DeletionTimestamp != nil
}
