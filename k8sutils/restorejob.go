package k8sutils

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// fixRestore is the fix that brings an agent which takes part in a restore in place.
const fixRestore = "restore"

// CanRestoreInPlace reports whether a pod's agent knows the calls of a RedisRestore.
func (s PodSet) CanRestoreInPlace(pod *corev1.Pod) bool {
	return HasAgent(&pod.ObjectMeta) && !lacksFix(s, pod, fixRestore)
}

// RestoreAsBackup returns a RedisBackup that stands for a restore, so that its Job is built and named like that of a
// backup.
func RestoreAsBackup(restore *v1beta2.RedisRestore, from v1beta2.S3Location) *v1beta2.RedisBackup {
	return &v1beta2.RedisBackup{
		ObjectMeta: restore.ObjectMeta,
		Spec:       v1beta2.RedisBackupSpec{Source: restore.Spec.Target, S3: from, Job: restore.Spec.Job},
	}
}

// SendJob returns the Job that downloads a restore's data onto the pods of the instance's main set.
func SendJob(restore *v1beta2.RedisRestore, id string, main PodSet, from v1beta2.S3Location, moment backupapi.Moment) *batchv1.Job {
	target := backupapi.Target{UID: string(restore.UID), RestoreID: id, Cluster: main.IsCluster(), Moment: moment}
	receivers := int32(1)
	if main.IsCluster() {
		receivers = main.Replicas
	}
	for ordinal := range receivers {
		name := v1beta2.PodName(main.Name, ordinal)
		target.Pods = append(target.Pods, backupapi.Pod{Name: name, Server: redis.Address{Host: main.PodHost(name) + ".", Port: int(main.Port)}})
	}
	job := jobAt(main, RestoreAsBackup(restore, from), from, backupapi.Send, backupapi.Request{Target: target})
	mountLogins(&job.Spec.Template.Spec, main)
	delete(job.Spec.Template.Annotations, AnnotationBackup)
	job.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(restore, v1beta2.GroupVersion.WithKind(v1beta2.KindRedisRestore))}
	return job
}
