// Package backup holds the reconcilers of RedisBackup, RedisBackupSchedule and RedisRestore. They never talk to S3
// themselves: a Job saves, finds, downloads or deletes each backup, and reports in its termination message.
package backup

import (
	"context"
	"errors"
	"maps"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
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
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Options configure the reconcilers.
type Options struct {
	Platform k8sutils.Platform
	// MaxConcurrentReconciles applies to backups. Schedules are reconciled one at a time.
	MaxConcurrentReconciles int
}

// Setup adds the reconcilers to the manager.
func Setup(mgr ctrl.Manager, options Options) error {
	recorder := mgr.GetEventRecorder(k8sutils.FieldManager)
	ignoreProgress := builder.WithPredicates(predicate.Funcs{UpdateFunc: changesMoreThanProgress})
	specOrAnnotations := builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))

	backups := backupReconciler{client: mgr.GetClient(), uncached: mgr.GetAPIReader(), events: recorder, platform: options.Platform}
	backupErr := ctrl.NewControllerManagedBy(mgr).
		For(&v1beta2.RedisBackup{}, ignoreProgress).
		Owns(&batchv1.Job{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(backupOfPod)).
		WithOptions(controller.Options{MaxConcurrentReconciles: options.MaxConcurrentReconciles, EnableWarmup: new(true)}).
		Complete(backups)

	scheduleErr := ctrl.NewControllerManagedBy(mgr).
		For(&v1beta2.RedisBackupSchedule{}, specOrAnnotations).
		Watches(&v1beta2.RedisBackup{}, handler.EnqueueRequestsFromMapFunc(scheduleInLabel), ignoreProgress).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(scheduleInLabel)).
		Complete(scheduleReconciler{
			client: mgr.GetClient(), uncached: mgr.GetAPIReader(), events: recorder, platform: options.Platform, polls: &archiverPolls{},
		})

	return errors.Join(backupErr, scheduleErr, setupRestores(mgr, backups, options.MaxConcurrentReconciles))
}

// changesMoreThanProgress filters out the updates in which a running backup only reports its progress. Each of those
// would otherwise start the reconcile that writes the next.
func changesMoreThanProgress(update event.UpdateEvent) bool {
	before := update.ObjectOld.(*v1beta2.RedisBackup)
	after := update.ObjectNew.(*v1beta2.RedisBackup)
	sameStage := readyCondition(before).Reason == readyCondition(after).Reason && before.Status.Expired == after.Status.Expired
	sameStage = sameStage && before.Verification().Reason == after.Verification().Reason
	sameMetadata := maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations)
	sameOrigin := before.Status.Origin == after.Status.Origin
	return !sameStage || !sameMetadata || !sameOrigin
}

func backupOfPod(_ context.Context, pod client.Object) []reconcile.Request {
	return requestIfNamed(pod.GetNamespace(), pod.GetAnnotations()[k8sutils.AnnotationBackup])
}

// scheduleInLabel returns the schedule of a backup or of an archiver's pod.
func scheduleInLabel(_ context.Context, object client.Object) []reconcile.Request {
	return requestIfNamed(object.GetNamespace(), object.GetLabels()[v1beta2.LabelSchedule])
}

func requestIfNamed(namespace, name string) []reconcile.Request {
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
}

func backupConditions(backup *v1beta2.RedisBackup) status.Conditions {
	return status.Conditions{List: &backup.Status.Conditions, Generation: backup.Generation}
}

func scheduleConditions(schedule *v1beta2.RedisBackupSchedule) status.Conditions {
	return status.Conditions{List: &schedule.Status.Conditions, Generation: schedule.Generation}
}

// readyCondition returns the zero condition for a backup that has not been reconciled yet.
func readyCondition(backup *v1beta2.RedisBackup) metav1.Condition {
	return backupConditions(backup).Get(v1beta2.ConditionReady)
}
