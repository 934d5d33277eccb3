package controllers

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// progressInterval is how often an unfinished backup is looked at.
const progressInterval = 2 * time.Second

// backupReconciler takes each RedisBackup once, and removes those that a schedule has marked as expired.
type backupReconciler struct{ *operator }

// changedStage passes all but a backup's reports of progress, each of which would start the pass that writes the next.
var changedStage = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
	before, now := update.ObjectOld.(*v1beta2.RedisBackup), update.ObjectNew.(*v1beta2.RedisBackup)
	return readiness(before).Reason != readiness(now).Reason || before.Status.Expired != now.Status.Expired ||
		before.Labels[v1beta2.LabelSchedule] != now.Labels[v1beta2.LabelSchedule]
}})

func readiness(backup *v1beta2.RedisBackup) metav1.Condition {
	if ready := meta.FindStatusCondition(backup.Status.Conditions, v1beta2.ConditionReady); ready != nil {
		return *ready
	}
	return metav1.Condition{}
}

func (r backupReconciler) setup(mgr ctrl.Manager, workers int) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1beta2.RedisBackup{}, changedStage).
		Owns(&batchv1.Job{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []reconcile.Request {
			return requestFor(pod.GetNamespace(), pod.GetAnnotations()[k8sutils.AnnotationBackup])
		})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, EnableWarmup: new(true)}).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r backupReconciler) Reconcile(parent context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithTimeout(parent, passLimit)
	defer cancel()
	stored := &v1beta2.RedisBackup{}
	if err := r.client.Get(ctx, request.NamespacedName, stored); err != nil || stored.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	switch {
	case stored.Status.Expired:
		return settle(parent, 0, r.expire(ctx, stored))
	case stored.Completed(): // Only now, or a pass on an older status would find no Job and make another.
		return settle(parent, 0, r.dropJob(ctx, stored, backupapi.Save))
	case stored.Failed(): // Its Job stays, for the logs.
		return ctrl.Result{}, nil
	}
	backup := clone(stored)
	backup.Status.Folder = backup.Location().Prefix
	h, err := r.save(ctx, backup)
	if err == nil {
		err = r.report(ctx, stored, backup, h)
	}
	return settle(parent, progressInterval, err)
}

// settle turns the outcome of a pass into a result.
func settle(ctx context.Context, wait time.Duration, err error) (ctrl.Result, error) {
	switch {
	case err == nil:
		return ctrl.Result{RequeueAfter: wait}, nil
	case overtaken(err):
		return ctrl.Result{RequeueAfter: 4 * afterAction}, nil
	case ctx.Err() != nil || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return ctrl.Result{}, nil
	default:
		return ctrl.Result{}, err
	}
}

// save starts or follows the Job. It returns nil once the backup is complete.
func (r backupReconciler) save(ctx context.Context, backup *v1beta2.RedisBackup) (*hindrance, error) {
	if errs := backup.Spec.Validate(); len(errs) > 0 {
		return stalled(v1beta2.ReasonInvalidSpec, "%v", errs.ToAggregate()), nil
	}
	run, err := r.observeJob(ctx, backup, backupapi.Save)
	if err != nil {
		return nil, err
	}
	source, err := r.sourceOf(ctx, backup)
	switch {
	case err != nil:
		return nil, err
	case run.succeeded:
		showProgress(&backup.Status, run.report)
		return nil, nil
	case resharding(source): // It goes first, and would use up the Job's attempts.
		showProgress(&backup.Status, backupapi.Report{})
		return waiting(v1beta2.ReasonSourceNotReady, "Waiting for the reshard of %s to end", backup.Spec.Source.Name), r.dropJob(ctx, backup, backupapi.Save)
	case run.failed:
		return stalled(v1beta2.ReasonBackupFailed, "The backup failed: %s", run.problem), nil
	case run.job == nil:
		return r.start(ctx, backup, source)
	}
	backup.Status.StartTime = &run.job.CreationTimestamp
	if run.host != "" {
		if progress, err := backupapi.Progress(ctx, run.host); err == nil {
			showProgress(&backup.Status, progress)
		}
	}
	if run.problem != "" {
		return waiting(v1beta2.ReasonBackupRunning, "Job %s is still trying: %s", run.job.Name, run.problem), nil
	}
	return waiting(v1beta2.ReasonBackupRunning, "Job %s is running", run.job.Name), nil
}

func (r backupReconciler) start(ctx context.Context, backup *v1beta2.RedisBackup, source []k8sutils.PodSet) (*hindrance, error) {
	if h, err := r.awaitSource(ctx, backup, source); h != nil || err != nil {
		return h, err
	}
	if name := backup.Spec.S3.CredentialsSecret; name != "" {
		if err := r.client.Get(ctx, client.ObjectKey{Namespace: backup.Namespace, Name: name}, metadataOf(kindSecret)); err != nil {
			return waiting(v1beta2.ReasonSecretMissing, "Secret %q does not exist", name), client.IgnoreNotFound(err)
		}
	}
	job := k8sutils.SaveJob(backup, source)
	switch err := r.client.Create(ctx, job); {
	case apierrors.IsInvalid(err) || apierrors.IsForbidden(err):
		return stalled(v1beta2.ReasonBackupFailed, "The backup failed: %v", err), nil
	case err != nil && !apierrors.IsAlreadyExists(err):
		return nil, err
	}
	backup.Status.StartTime = new(metav1.Now().Rfc3339Copy())
	return waiting(v1beta2.ReasonBackupRunning, "Job %s is running", job.Name), nil
}

// sourceOf returns nothing if the instance does not exist.
func (r backupReconciler) sourceOf(ctx context.Context, backup *v1beta2.RedisBackup) ([]k8sutils.PodSet, error) {
	for _, k := range kinds() {
		if instance := k.new(); k8sutils.KindOf(instance) == backup.Spec.Source.Kind {
			if err := r.client.Get(ctx, client.ObjectKey{Namespace: backup.Namespace, Name: backup.Spec.Source.Name}, instance); err != nil {
				return nil, client.IgnoreNotFound(err)
			}
			instance.Default()
			return k8sutils.Describe(instance, r.platform), nil
		}
	}
	return nil, nil
}

func resharding(source []k8sutils.PodSet) bool {
	return len(source) > 0 && source[0].IsCluster() && source[0].Owner.(*v1beta2.RedisCluster).Status.Reshard != nil
}

// awaitSource does not ask for Ready: an instance in trouble needs its backup most.
func (r backupReconciler) awaitSource(ctx context.Context, backup *v1beta2.RedisBackup, source []k8sutils.PodSet) (*hindrance, error) {
	name := backup.Spec.Source.Kind + " " + backup.Spec.Source.Name
	if len(source) == 0 {
		return waiting(v1beta2.ReasonSourceMissing, "%s does not exist", name), nil
	}
	pods := &corev1.PodList{}
	if err := r.client.List(ctx, pods, client.InNamespace(backup.Namespace), client.MatchingLabels(source[0].InstanceSelector())); err != nil {
		return nil, err
	}
	serving := false
	for i := range pods.Items {
		s := slot{pod: &pods.Items[i]}
		if serving = serving || s.readyFor(0); s.bare() {
			return waiting(v1beta2.ReasonSourceNotReady, "%s still runs pods of the Opstree operator. Set its annotation %s to replace them.", name, v1beta2.AnnotationRestart), nil
		}
	}
	if !serving || source[0].Restores() {
		return waiting(v1beta2.ReasonSourceNotReady, "Waiting for %s to serve", name), nil
	}
	return nil, nil
}

func showProgress(status *v1beta2.RedisBackupStatus, report backupapi.Report) {
	status.Bytes, status.Keys, status.Engine, status.Size = report.Bytes, report.Keys, report.Engine, ""
	status.Shards, status.ShardsDone = report.Shards, report.ShardsDone
	if report.Bytes > 0 {
		status.Size = humanize.IBytes(uint64(report.Bytes))
	}
	if report.Duration > 0 {
		status.Duration = &metav1.Duration{Duration: report.Duration.Round(time.Millisecond)}
	}
}

// report writes the status if it has changed, with an event when the backup has ended.
func (r backupReconciler) report(ctx context.Context, stored, backup *v1beta2.RedisBackup, h *hindrance) error {
	status, eventType, ready := &backup.Status, corev1.EventTypeWarning, h == nil
	if ready {
		eventType, h = corev1.EventTypeNormal, waiting(v1beta2.ReasonBackupCompleted, "Stored in s3://%s/%s", backup.Spec.S3.Bucket, status.Folder)
	}
	if ready || h.stalls {
		status.CompletionTime = new(metav1.Now())
	}
	status.ObservedGeneration = backup.Generation
	setReadiness(&status.Conditions, backup.Generation, ready, h)
	if equality.Semantic.DeepEqual(stored.Status, backup.Status) {
		return nil
	}
	if err := r.client.Status().Update(ctx, backup); err != nil {
		return err
	}
	if ready || h.stalls {
		r.events.Eventf(backup, nil, eventType, h.reason, h.reason, "%s", shorten(h.message))
		ctrl.LoggerFrom(ctx).Info(h.message, "reason", h.reason)
	}
	return nil
}

// setReadiness sets the three conditions of a backup or a schedule, as a pass does those of an instance.
func setReadiness(conditions *[]metav1.Condition, generation int64, ready bool, h *hindrance) {
	set := func(kind string, holds bool) {
		condition := metav1.Condition{Type: kind, Status: metav1.ConditionFalse, Reason: h.reason, ObservedGeneration: generation}
		if holds {
			condition.Status = metav1.ConditionTrue
		}
		if holds || kind == v1beta2.ConditionReady {
			condition.Message = shorten(h.message)
		}
		meta.SetStatusCondition(conditions, condition)
	}
	set(v1beta2.ConditionReady, ready)
	set(v1beta2.ConditionReconciling, !ready && !h.stalls)
	set(v1beta2.ConditionStalled, h.stalls)
}

// expire deletes the stored backup and then the resource. That of a failed backup goes even if the store refuses, most
// likely as it refused the backup.
func (r backupReconciler) expire(ctx context.Context, stored *v1beta2.RedisBackup) error {
	run, err := r.observeJob(ctx, stored, backupapi.Delete)
	switch {
	case err != nil:
		return err
	case run.succeeded || stored.Failed() && (run.failed || stored.Status.StartTime == nil):
		return client.IgnoreNotFound(r.client.Delete(ctx, stored, client.Preconditions{UID: &stored.UID}))
	case run.job == nil:
		source, err := r.sourceOf(ctx, stored)
		if err != nil {
			return err
		}
		return client.IgnoreAlreadyExists(r.client.Create(ctx, k8sutils.DeleteJob(stored, source, r.platform)))
	case run.failed:
		message := fmt.Sprintf("Cannot delete the expired backup %s: %s. This is tried again every hour; delete the RedisBackup to give up.", stored.Name, run.problem)
		return r.report(ctx, stored, clone(stored), &hindrance{reason: v1beta2.ReasonRetentionFailed, message: message})
	}
	return nil
}
