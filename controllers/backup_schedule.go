package controllers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

const (
	// dueFormat ends the name of a scheduled backup.
	dueFormat = "20060102-150405"
	// failuresKept is how many failed backups stay to be read.
	failuresKept = 3
)

var (
	lastBackupSuccess = promauto.With(ctrlmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "redis_operator_backup_last_success_timestamp_seconds",
		Help: "When a schedule's latest backup was completed or, until one is, when the schedule was created.",
	}, []string{"namespace", "schedule"})
	nextBackup = promauto.With(ctrlmetrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "redis_operator_backup_schedule_next_timestamp_seconds",
		Help: "When a schedule's next backup is due. Absent while it is suspended or invalid.",
	}, []string{"namespace", "schedule"})
)

// scheduleReconciler makes RedisBackups and marks old ones as expired. It does not own them, so they outlive it.
type scheduleReconciler struct{ *operator }

func (r scheduleReconciler) setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1beta2.RedisBackupSchedule{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1beta2.RedisBackup{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, backup client.Object) []reconcile.Request {
			return requestFor(backup.GetNamespace(), backup.GetLabels()[v1beta2.LabelSchedule])
		}), changedStage).
		Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r scheduleReconciler) Reconcile(parent context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithTimeout(parent, passLimit)
	defer cancel()
	stored := &v1beta2.RedisBackupSchedule{}
	if err := r.client.Get(ctx, request.NamespacedName, stored); apierrors.IsNotFound(err) || stored.DeletionTimestamp != nil {
		lastBackupSuccess.DeleteLabelValues(request.Namespace, request.Name)
		nextBackup.DeleteLabelValues(request.Namespace, request.Name)
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	schedule, now := clone(stored), time.Now()
	backups, err := r.backupsOf(ctx, schedule)
	if err != nil {
		return ctrl.Result{}, err
	}
	err = r.tend(ctx, schedule, backups, now)
	publishSchedule(schedule)
	if !equality.Semantic.DeepEqual(stored.Status, schedule.Status) {
		err = errors.Join(err, r.client.Status().Update(ctx, schedule))
	}
	// A backup that is overdue waits for the one before, whose end starts a pass.
	var wait time.Duration
	if next := schedule.Status.NextScheduleTime; next != nil && next.After(now) {
		wait = max(afterAction, time.Until(next.Time))
	}
	return settle(parent, wait, err)
}

// backupsOf returns the schedule's own backups, newest first. A label alone may have been copied by hand, and those of
// an earlier source may be the last that it has.
func (r scheduleReconciler) backupsOf(ctx context.Context, schedule *v1beta2.RedisBackupSchedule) ([]v1beta2.RedisBackup, error) {
	list := &v1beta2.RedisBackupList{}
	err := r.client.List(ctx, list, client.InNamespace(schedule.Namespace), client.MatchingLabels{v1beta2.LabelSchedule: schedule.Name})
	own := slices.DeleteFunc(list.Items, func(backup v1beta2.RedisBackup) bool {
		due, prefixed := strings.CutPrefix(backup.Name, schedule.Name+"-")
		_, err := time.Parse(dueFormat, due)
		return !prefixed || err != nil || backup.Spec.Source != schedule.Spec.Source || backup.DeletionTimestamp != nil
	})
	slices.SortFunc(own, func(a, b v1beta2.RedisBackup) int { return strings.Compare(b.Name, a.Name) })
	return own, err
}

func (r scheduleReconciler) tend(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, backups []v1beta2.RedisBackup, now time.Time) error {
	status := &schedule.Status
	status.ObservedGeneration, status.NextScheduleTime = schedule.Generation, nil
	if i := slices.IndexFunc(backups, func(b v1beta2.RedisBackup) bool { return b.Completed() }); i >= 0 {
		status.LastSuccessTime, status.LastSuccessfulBackup = backups[i].Status.CompletionTime, backups[i].Name
	}
	next, errs := schedule.Spec.Timetable()
	switch {
	case len(errs) > 0:
		setReadiness(&status.Conditions, schedule.Generation, false, stalled(v1beta2.ReasonInvalidSpec, "%v", errs.ToAggregate()))
		return nil
	case schedule.Spec.Suspend:
		setReadiness(&status.Conditions, schedule.Generation, true, waiting(v1beta2.ReasonSuspended, "No backup is started or deleted"))
		return nil
	}
	if h := troubleOf(backups); h != nil {
		setReadiness(&status.Conditions, schedule.Generation, false, h)
	} else {
		setReadiness(&status.Conditions, schedule.Generation, true, waiting(v1beta2.ReasonScheduled, "Backups are started on schedule"))
	}
	if err := r.startIfDue(ctx, schedule, backups, next, now); err != nil {
		return err
	}
	if old := nextToExpire(backups, schedule.Spec.Retention, now); old != nil {
		if old.Status.Expired = true; old.Completed() {
			setReadiness(&old.Status.Conditions, old.Generation, false, waiting(v1beta2.ReasonBackupExpired, "Retention is deleting this backup"))
		}
		return r.client.Status().Update(ctx, old)
	}
	return nil
}

func unfinished(backup v1beta2.RedisBackup) bool {
	return !backup.Completed() && !backup.Failed() && !backup.Status.Expired
}

// startIfDue makes one backup for all the times that were missed.
func (r scheduleReconciler) startIfDue(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, backups []v1beta2.RedisBackup, next func(time.Time) time.Time, now time.Time) error {
	status, last := &schedule.Status, schedule.CreationTimestamp
	if status.LastScheduleTime != nil {
		last = *status.LastScheduleTime
	}
	due := next(last.Time)
	if status.NextScheduleTime = &(metav1.Time{Time: due}); due.After(now) || slices.ContainsFunc(backups, unfinished) {
		return nil
	}
	for later := next(due); !later.IsZero() && !later.After(now); later = next(later) {
		due = later
	}
	// The name makes a repeat harmless.
	err := r.client.Create(ctx, &v1beta2.RedisBackup{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: schedule.Namespace, Name: schedule.Name + "-" + due.UTC().Format(dueFormat),
			Labels: map[string]string{v1beta2.LabelSchedule: schedule.Name}, Annotations: k8sutils.UserAnnotations(schedule),
		},
		Spec: schedule.Spec.RedisBackupSpec,
	})
	if client.IgnoreAlreadyExists(err) != nil {
		setReadiness(&status.Conditions, schedule.Generation, false, waiting(v1beta2.ReasonCallFailed, "Cannot start a backup: %v", err))
		return err
	}
	status.LastScheduleTime, status.NextScheduleTime = &metav1.Time{Time: due}, &metav1.Time{Time: next(due)}
	return nil
}

// troubleOf names a latest backup that waits or has failed, or an old one that cannot be deleted.
func troubleOf(backups []v1beta2.RedisBackup) *hindrance {
	for _, backup := range backups {
		ready := readiness(&backup)
		if backup.Completed() {
			break
		} else if backup.Failed() {
			return stalled(v1beta2.ReasonBackupFailed, "%s: %s", backup.Name, ready.Message)
		} else if unfinished(backup) && ready.Reason != "" && ready.Reason != v1beta2.ReasonBackupRunning {
			return waiting(ready.Reason, "%s: %s", backup.Name, ready.Message)
		}
	}
	for _, backup := range backups {
		if ready := readiness(&backup); ready.Reason == v1beta2.ReasonRetentionFailed {
			return stalled(ready.Reason, "%s", ready.Message)
		}
	}
	return nil
}

// nextToExpire returns the oldest of the backups, given newest first, that is to go. They go one at a time, so that a
// store which refuses deletions leaves the others ready.
func nextToExpire(backups []v1beta2.RedisBackup, retention *v1beta2.BackupRetention, now time.Time) (oldest *v1beta2.RedisBackup) {
	var complete, failed int32
	for i := range backups {
		switch backup := &backups[i]; {
		case backup.Status.Expired:
			return nil
		case backup.Failed():
			if failed++; failed > failuresKept {
				oldest = backup
			}
		case backup.Completed():
			if complete++; complete > 1 && retention.Excludes(complete, now.Sub(backup.CreationTimestamp.Time)) {
				oldest = backup
			}
		}
	}
	return oldest
}

func publishSchedule(schedule *v1beta2.RedisBackupSchedule) {
	last := schedule.CreationTimestamp
	if schedule.Status.LastSuccessTime != nil {
		last = *schedule.Status.LastSuccessTime
	}
	lastBackupSuccess.WithLabelValues(schedule.Namespace, schedule.Name).Set(float64(last.Unix()))
	if next := schedule.Status.NextScheduleTime; next != nil {
		nextBackup.WithLabelValues(schedule.Namespace, schedule.Name).Set(float64(next.Unix()))
	} else {
		nextBackup.DeleteLabelValues(schedule.Namespace, schedule.Name)
	}
}
