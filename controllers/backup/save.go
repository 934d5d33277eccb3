package backup

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// save starts or follows the Job that takes the backup. It returns no problem once the backup is complete.
func (r backupReconciler) save(ctx context.Context, backup *v1beta2.RedisBackup, run jobRun) (*status.Problem, error) {
	source, err := r.sourceOf(ctx, backup)
	if err != nil {
		return nil, err
	}
	switch {
	case run.succeeded:
		setProgress(backup, run.report)
		backup.Status.Dataset = datasetOfBackup(run.datasetAtStart(), source)
		return nil, nil
	case isResharding(source):
		// A Job would fail for as long as slots move, and use up its attempts. A new one starts after the reshard.
		setProgress(backup, backupapi.Report{})
		problem := status.Waiting(v1beta2.ReasonSourceNotReady, "Waiting for the reshard of %s to end", backup.Spec.Source.Name)
		return problem, r.deleteJob(ctx, backup, backupapi.Save)
	case run.failed:
		return status.Stalled(v1beta2.ReasonBackupFailed, "The backup failed: %s", run.failure), nil
	case run.job == nil:
		return r.startSaveJob(ctx, backup, source)
	}

	backup.Status.StartTime = &run.job.CreationTimestamp
	if run.podIP != "" {
		if progress, err := backupapi.Progress(ctx, run.podIP); err == nil {
			setProgress(backup, progress)
		}
	}
	if run.failure != "" {
		return status.Waiting(v1beta2.ReasonBackupRunning, "Job %s is still trying: %s", run.job.Name, run.failure), nil
	}
	return status.Waiting(v1beta2.ReasonBackupRunning, "Job %s is running", run.job.Name), nil
}

func (r backupReconciler) startSaveJob(ctx context.Context, backup *v1beta2.RedisBackup, source []k8sutils.PodSet) (*status.Problem, error) {
	if problem, err := r.checkSource(ctx, backup, source); problem != nil || err != nil {
		return problem, err
	}
	if problem, err := r.checkCredentials(ctx, backup); problem != nil || err != nil {
		return problem, err
	}
	job := k8sutils.SaveJob(backup, source)
	err := client.IgnoreAlreadyExists(r.client.Create(ctx, job))
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return status.Stalled(v1beta2.ReasonBackupFailed, "The backup failed: %v", err), nil
	}
	if err != nil {
		return nil, err
	}
	backup.Status.StartTime = new(metav1.Now().Rfc3339Copy())
	return status.Waiting(v1beta2.ReasonBackupRunning, "Job %s is running", job.Name), nil
}

// checkSource returns a problem until the source has a ready pod, and has finished any restore. It does not ask for the
// Ready condition, because an instance in trouble needs its backup most.
func (r backupReconciler) checkSource(ctx context.Context, backup *v1beta2.RedisBackup, source []k8sutils.PodSet) (*status.Problem, error) {
	name := backup.Spec.Source.Kind + " " + backup.Spec.Source.Name
	if len(source) == 0 {
		return status.Waiting(v1beta2.ReasonSourceMissing, "%s does not exist", name), nil
	}
	pods := &corev1.PodList{}
	if err := r.client.List(ctx, pods, client.InNamespace(backup.Namespace), client.MatchingLabels(source[0].InstanceSelector())); err != nil {
		return nil, err
	}
	hasReadyPod := false
	for i := range pods.Items {
		pod := inventory.Pod{Object: &pods.Items[i]}
		if pod.IsAgentless() {
			return status.Waiting(v1beta2.ReasonSourceNotReady,
				"%s still runs pods of the Opstree operator. Set its annotation %s to replace them.", name, v1beta2.AnnotationRestart), nil
		}
		if pod.IsReady() {
			hasReadyPod = true
		}
	}
	if !hasReadyPod || source[0].Restores() {
		return status.Waiting(v1beta2.ReasonSourceNotReady, "Waiting for %s to serve", name), nil
	}
	return nil, nil
}

// checkCredentials returns a problem while the Secret with the S3 keys is missing.
func (r backupReconciler) checkCredentials(ctx context.Context, backup *v1beta2.RedisBackup) (*status.Problem, error) {
	name := backup.Spec.S3.CredentialsSecret
	if name == "" {
		return nil, nil
	}
	err := r.client.Get(ctx, client.ObjectKey{Namespace: backup.Namespace, Name: name}, inventory.MetadataOf(inventory.KindSecret))
	if apierrors.IsNotFound(err) {
		return status.Waiting(v1beta2.ReasonSecretMissing, "Secret %q does not exist", name), nil
	}
	return nil, err
}

// sourceOf describes the instance that the backup is of. It returns nothing if there is no such instance.
func (r backupReconciler) sourceOf(ctx context.Context, backup *v1beta2.RedisBackup) ([]k8sutils.PodSet, error) {
	return describeSource(ctx, r.client, backup.Namespace, backup.Spec.Source, r.platform)
}

// describeSource returns nothing if there is no such instance.
func describeSource(ctx context.Context, reader client.Client, namespace string, source v1beta2.BackupSource, platform k8sutils.Platform) ([]k8sutils.PodSet, error) {
	object, err := reader.Scheme().New(v1beta2.GroupVersion.WithKind(source.Kind))
	if err != nil && !runtime.IsNotRegisteredError(err) {
		return nil, err
	}
	instance, isInstance := object.(v1beta2.Instance)
	if !isInstance {
		return nil, nil
	}
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: source.Name}, instance); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	instance.Default()
	return k8sutils.Describe(instance, platform), nil
}

func isResharding(source []k8sutils.PodSet) bool {
	if len(source) == 0 {
		return false
	}
	cluster, isCluster := source[0].Owner.(*v1beta2.RedisCluster)
	return isCluster && cluster.Status.Reshard != nil
}

// datasetOfBackup returns the identity of the data in a backup that has just ended. It is unknown, and so empty, if the
// source's has changed since the start, because the snapshot may be from either side of the change.
func datasetOfBackup(atStart string, source []k8sutils.PodSet) string {
	if len(source) == 0 {
		return atStart
	}
	atEnd := source[0].Owner.Common().Dataset
	if atStart == "" || atStart == atEnd {
		return atEnd
	}
	return ""
}
