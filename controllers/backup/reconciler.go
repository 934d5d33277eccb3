package backup

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// progressInterval is how often an unfinished backup is reconciled.
const progressInterval = 2 * time.Second

// backupReconciler takes each RedisBackup once, and removes those that a schedule has marked as expired.
type backupReconciler struct {
	// client reads from the cache, and uncached from the API server.
	client   client.Client
	uncached client.Reader
	events   events.EventRecorder
	platform k8sutils.Platform
}

// Reconcile implements reconcile.Reconciler.
func (r backupReconciler) Reconcile(parent context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithTimeout(parent, status.ReconcileTimeout)
	defer cancel()
	stored := &v1beta2.RedisBackup{}
	if err := r.client.Get(ctx, request.NamespacedName, stored); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if stored.DeletionTimestamp != nil {
		return ctrl.Result{}, nil
	}
	requeueAfter, err := r.reconcile(ctx, stored)
	status.RecordFailure(parent, r.events, stored, stored.Status.Conditions, err)
	return status.Result(parent, requeueAfter, err)
}

// reconcile takes the backup one step further.
func (r backupReconciler) reconcile(ctx context.Context, stored *v1beta2.RedisBackup) (requeueAfter time.Duration, err error) {
	backup := stored.DeepCopy()
	if backup.Status.Folder == "" {
		assignFolder(backup)
	}
	// The folder is recorded before anything is written to it. That change starts the next reconcile.
	if stored.Annotations[v1beta2.AnnotationBackupFolder] != backup.Status.Folder {
		return 0, annotate(ctx, r.client, stored, v1beta2.AnnotationBackupFolder, backup.Status.Folder)
	}
	command := backupapi.Save
	if backup.Status.Origin == v1beta2.OriginReapplied {
		command = backupapi.Find
	}

	switch {
	case stored.Status.Expired:
		return 0, r.expire(ctx, stored)
	case stored.Completed():
		// The Job goes only once the cache shows the backup as complete. A reconcile that read an older status would
		// otherwise find no Job, and create another.
		if err := r.deleteJob(ctx, stored, command); err != nil || !stored.Spec.Verify {
			return 0, err
		}
		return r.verify(ctx, stored)
	case stored.Failed():
		// Its Job stays, for the logs.
		return 0, nil
	}

	problem, err := r.advance(ctx, backup, command)
	if err != nil {
		return 0, err
	}
	return progressInterval, r.saveStatus(ctx, stored, backup, problem)
}

// advance starts or follows the Job that runs command. It returns no problem once the backup is complete.
func (r backupReconciler) advance(ctx context.Context, backup *v1beta2.RedisBackup, command string) (*status.Problem, error) {
	if errs := backup.Spec.Validate(); len(errs) > 0 {
		return status.Stalled(v1beta2.ReasonInvalidSpec, "%v", errs.ToAggregate()), nil
	}
	run, err := r.observeJob(ctx, backup, command)
	if err != nil {
		return nil, err
	}
	if command == backupapi.Find {
		return r.find(ctx, backup, run)
	}
	return r.save(ctx, backup, run)
}

// setProgress copies the figures of a Job's report into the status.
func setProgress(backup *v1beta2.RedisBackup, report backupapi.Report) {
	backup.Status.Bytes = report.Bytes
	backup.Status.Keys = report.Keys
	backup.Status.Keyspaces = report.Keyspaces
	backup.Status.Engine = report.Engine
	backup.Status.Shards = report.Shards
	backup.Status.ShardsDone = report.ShardsDone
	backup.Status.Size = ""
	if report.Bytes > 0 {
		backup.Status.Size = humanize.IBytes(uint64(report.Bytes))
	}
	if report.Duration > 0 {
		backup.Status.Duration = &metav1.Duration{Duration: report.Duration.Round(time.Millisecond)}
	}
}

// saveStatus writes the status if it differs from the stored one, with an event if the backup has ended. With no
// problem, the backup is complete.
func (r backupReconciler) saveStatus(ctx context.Context, stored, backup *v1beta2.RedisBackup, problem *status.Problem) error {
	var ending status.Event
	if problem == nil {
		message := fmt.Sprintf("Stored in s3://%s/%s", backup.Spec.S3.Bucket, backup.Status.Folder)
		backupConditions(backup).SetReady(v1beta2.ReasonBackupCompleted, message)
		ending = status.Event{Type: corev1.EventTypeNormal, Reason: v1beta2.ReasonBackupCompleted, Message: message}
	} else {
		backupConditions(backup).SetNotReady(problem)
		ending = status.Event{Type: corev1.EventTypeWarning, Reason: problem.Reason, Message: problem.Message}
	}
	hasEnded := problem == nil || problem.NeedsPerson
	if hasEnded && backup.Status.CompletionTime == nil {
		backup.Status.CompletionTime = new(metav1.Now())
	}
	backup.Status.ObservedGeneration = backup.Generation

	if equality.Semantic.DeepEqual(stored.Status, backup.Status) {
		return nil
	}
	if err := r.client.Status().Update(ctx, backup); err != nil {
		return err
	}
	if hasEnded {
		status.RecordEvents(ctx, r.events, backup, ending)
	}
	return nil
}

// expire deletes the backup's files in S3, and then the resource.
func (r backupReconciler) expire(ctx context.Context, stored *v1beta2.RedisBackup) error {
	run, err := r.observeJob(ctx, stored, backupapi.Delete)
	if err != nil {
		return err
	}
	// A failed backup that never started has no files. If one cannot be deleted, S3 most likely refused the upload for
	// the same reason.
	hasNoFiles := stored.Failed() && (stored.Status.StartTime == nil || run.failed)
	switch {
	case run.succeeded || hasNoFiles:
		return client.IgnoreNotFound(r.client.Delete(ctx, stored, client.Preconditions{UID: &stored.UID}))
	case run.job == nil:
		source, err := r.sourceOf(ctx, stored)
		if err != nil {
			return err
		}
		return client.IgnoreAlreadyExists(r.client.Create(ctx, k8sutils.DeleteJob(stored, source, r.platform)))
	case run.failed:
		problem := status.Waiting(v1beta2.ReasonRetentionFailed,
			"Cannot delete the expired backup %s: %s. This is tried again every hour; delete the RedisBackup to give up.", stored.Name, run.failure)
		return r.saveStatus(ctx, stored, stored.DeepCopy(), problem)
	}
	return nil
}

// annotate sets an annotation, unless the resource has changed since it was read.
func annotate(ctx context.Context, writer client.Writer, resource client.Object, key, value string) error {
	patch := status.LockedTo(status.Clone(resource))
	resource.SetAnnotations(labels.Merge(resource.GetAnnotations(), labels.Set{key: value}))
	return writer.Patch(ctx, resource, patch)
}
