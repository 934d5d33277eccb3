package k8sutils

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

const (
	// listDeadline and listTTL remove a Job whose plugin was killed before it could.
	listDeadline = time.Hour
	listTTL      = 5 * time.Minute
)

// ListJob returns the Job that lists what is below spec.S3.Prefix. Its pod is like those that take backups with this
// spec, and so reaches the store as they do. owner has the namespace and the annotations, and a UID that names the Job.
// source is empty if the instance is gone.
func ListJob(owner metav1.ObjectMeta, spec v1beta2.RedisBackupSpec, source []PodSet, platform Platform) *batchv1.Job {
	owner.Name = "redis-backups"
	// With no folder in its status, a backup would get a new one.
	standIn := &v1beta2.RedisBackup{ObjectMeta: owner, Spec: spec, Status: v1beta2.RedisBackupStatus{Folder: "/" + spec.S3.Prefix}}
	job := s3Job(standIn, backupapi.List, source, platform, listTTL)
	job.OwnerReferences = nil
	delete(job.Spec.Template.Annotations, AnnotationBackup)
	job.Spec.BackoffLimit = ptr.To[int32](0)
	job.Spec.ActiveDeadlineSeconds = ptr.To(int64(listDeadline.Seconds()))
	return job
}
