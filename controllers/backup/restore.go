package backup

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// restoreReconciler takes each RedisRestore through its steps, once. It has a Job download the data, and then only follows
// the switch, which the instance's own reconciler makes. So a RedisRestore can be deleted at any time.
type restoreReconciler struct {
	// jobs runs the Job as it does those of backups.
	jobs backupReconciler
}

func setupRestores(mgr ctrl.Manager, jobs backupReconciler, workers int) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1beta2.RedisRestore{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&batchv1.Job{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, EnableWarmup: new(true)}).
		Complete(restoreReconciler{jobs})
}

// Reconcile implements reconcile.Reconciler.
func (r restoreReconciler) Reconcile(parent context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithTimeout(parent, status.ReconcileTimeout)
	defer cancel()
	stored := &v1beta2.RedisRestore{}
	if err := r.jobs.client.Get(ctx, request.NamespacedName, stored); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	requeueAfter, err := r.reconcile(ctx, stored)
	status.RecordFailure(parent, r.jobs.events, stored, stored.Status.Conditions, err)
	return status.Result(parent, requeueAfter, err)
}

func (r restoreReconciler) reconcile(ctx context.Context, stored *v1beta2.RedisRestore) (requeueAfter time.Duration, err error) {
	if stored.HasEnded() {
		return 0, r.tidyUp(ctx, stored)
	}
	if stored.Annotations[v1beta2.AnnotationRestoreUID] == "" {
		return status.AfterAction, annotate(ctx, r.jobs.client, stored, v1beta2.AnnotationRestoreUID, string(stored.UID))
	}
	restore := stored.DeepCopy()
	if restore.Status.Step == "" {
		restore.Status.Step = v1beta2.StepWaiting
	}
	outcome, err := r.advance(ctx, restore)
	if problem := status.AsProblem(err); problem != nil {
		restoreConditions(restore).SetNotReady(problem)
		outcome = status.Event{Type: corev1.EventTypeWarning, Reason: problem.Reason, Message: problem.Message}
	} else if err != nil {
		return 0, err
	} else {
		restore.Status.Step = v1beta2.StepDone
		restoreConditions(restore).SetReady(outcome.Reason, outcome.Message)
	}

	requeueAfter = status.WhileWorking
	if restore.Status.Step == v1beta2.StepWaiting {
		requeueAfter = 2 * progressInterval
	}
	return requeueAfter, r.saveStatus(ctx, stored, restore, outcome)
}

// saveStatus writes the status if it differs from the stored one, and records the outcome if the restore has ended.
func (r restoreReconciler) saveStatus(ctx context.Context, stored, restore *v1beta2.RedisRestore, outcome status.Event) error {
	restore.Status.ObservedGeneration = restore.Generation
	if restore.HasEnded() {
		restore.Status.CompletionTime = new(metav1.Now())
	}
	if equality.Semantic.DeepEqual(stored.Status, restore.Status) {
		return nil
	}
	if err := r.jobs.client.Status().Update(ctx, restore); err != nil {
		return err
	}
	if restore.HasEnded() {
		status.RecordEvents(ctx, r.jobs.events, restore, outcome)
	}
	return nil
}

// tidyUp marks a completed restore for its copies, and removes its Job. That of a failed one stays for the logs, unless it
// is still trying.
func (r restoreReconciler) tidyUp(ctx context.Context, stored *v1beta2.RedisRestore) error {
	if stored.DeletionTimestamp != nil {
		return nil
	}
	if stored.Completed() && stored.Annotations[v1beta2.AnnotationRestoredAt] == "" {
		at := ptr.Deref(stored.Status.CompletionTime, stored.CreationTimestamp).UTC().Format(time.RFC3339)
		if err := annotate(ctx, r.jobs.client, stored, v1beta2.AnnotationRestoredAt, at); err != nil {
			return err
		}
	}
	job, err := r.jobs.getJob(ctx, jobOwner(stored), backupapi.Send)
	if err != nil || job == nil || finalCondition(job).Type == batchv1.JobFailed {
		return err
	}
	return r.jobs.deleteJob(ctx, jobOwner(stored), backupapi.Send)
}

// jobOwner returns the restore in the form by which its Job is found.
func jobOwner(restore *v1beta2.RedisRestore) *v1beta2.RedisBackup {
	return k8sutils.RestoreAsBackup(restore, v1beta2.S3Location{})
}

func restoreConditions(restore *v1beta2.RedisRestore) status.Conditions {
	return status.Conditions{List: &restore.Status.Conditions, Generation: restore.Generation}
}
