package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// scheduleReconciler creates RedisBackups and marks old ones as expired. A schedule is not their owner in Kubernetes, so
// they outlive it.
type scheduleReconciler struct {
	// client reads from the cache, and uncached from the API server.
	client   client.Client
	uncached client.Reader
	events   events.EventRecorder
	platform k8sutils.Platform
	polls    *archiverPolls
}

// Reconcile implements reconcile.Reconciler.
func (r scheduleReconciler) Reconcile(parent context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithTimeout(parent, status.ReconcileTimeout)
	defer cancel()
	stored := &v1beta2.RedisBackupSchedule{}
	err := r.client.Get(ctx, request.NamespacedName, stored)
	if apierrors.IsNotFound(err) || stored.DeletionTimestamp != nil {
		forgetMetrics(request.NamespacedName)
		r.polls.forget(request.NamespacedName)
		return ctrl.Result{}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	schedule := stored.DeepCopy()
	now := time.Now()
	backups, err := r.backupsOf(ctx, schedule)
	if err != nil {
		return ctrl.Result{}, err
	}

	err = r.reconcile(ctx, schedule, backups, now)
	publishMetrics(schedule)
	if !equality.Semantic.DeepEqual(stored.Status, schedule.Status) {
		err = errors.Join(err, r.client.Status().Update(ctx, schedule))
	}
	status.RecordFailure(parent, r.events, stored, stored.Status.Conditions, err)
	// An overdue backup needs no timer: it waits for the one before it, whose end starts a reconcile.
	var requeueAfter time.Duration
	if next := schedule.Status.NextScheduleTime; next != nil && next.After(now) {
		requeueAfter = max(status.AfterAction, time.Until(next.Time))
	}
	if poll := archivePollInterval(schedule); poll > 0 {
		requeueAfter = min(cmp.Or(requeueAfter, poll), poll)
	}
	return status.Result(parent, requeueAfter, err)
}

// reconcile fills in the schedule's status, starts a backup if one is due, and expires at most one. own are the
// schedule's backups, newest first.
func (r scheduleReconciler) reconcile(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, own []v1beta2.RedisBackup, now time.Time) error {
	// The backups of an earlier source may be the last that it has, so retention leaves them alone.
	backups := slices.DeleteFunc(slices.Clone(own), func(b v1beta2.RedisBackup) bool { return b.Spec.Source != schedule.Spec.Source })
	schedule.Status.ObservedGeneration = schedule.Generation
	schedule.Status.NextScheduleTime = nil
	schedule.Status.Kept = listKept(backups)
	if latest := latestComplete(backups); latest != nil {
		schedule.Status.LastSuccessTime = latest.Status.CompletionTime
		schedule.Status.LastSuccessfulBackup = latest.Name
	} else if lastSuccessIsOfOtherSource(schedule, own) {
		schedule.Status.LastSuccessTime, schedule.Status.LastSuccessfulBackup = nil, ""
	}
	reportVerification(schedule, backups)

	conditions := scheduleConditions(schedule)
	nextAfter, errs := schedule.Spec.Timetable()
	if len(errs) > 0 {
		conditions.SetNotReady(status.Stalled(v1beta2.ReasonInvalidSpec, "%v", errs.ToAggregate()))
		return nil
	}
	retention, horizon := effectiveRetention(schedule, backups, now)
	archive, archiveErr := r.reconcileArchive(ctx, schedule, horizon, now)
	if schedule.Spec.Suspend {
		conditions.SetReady(v1beta2.ReasonSuspended, "No backup is started or deleted")
		return archiveErr
	}
	return errors.Join(archiveErr, r.reconcileBackups(ctx, schedule, backupPlan{
		own: own, backups: backups, retention: retention, archive: archive, nextAfter: nextAfter, now: now,
	}))
}

// lastSuccessIsOfOtherSource reports whether the status would make a new source look backed up.
func lastSuccessIsOfOtherSource(schedule *v1beta2.RedisBackupSchedule, own []v1beta2.RedisBackup) bool {
	return slices.ContainsFunc(own, func(b v1beta2.RedisBackup) bool {
		return b.Name == schedule.Status.LastSuccessfulBackup && b.Spec.Source != schedule.Spec.Source
	})
}

// backupPlan is what a schedule in force needs to start and expire backups.
type backupPlan struct {
	// own are all its backups, and backups those of its present source. Both are newest first.
	own, backups []v1beta2.RedisBackup
	retention    *v1beta2.BackupRetention
	archive      archiveState
	nextAfter    func(time.Time) time.Time
	now          time.Time
}

func (r scheduleReconciler) reconcileBackups(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, plan backupPlan) error {
	own, backups, now := plan.own, plan.backups, plan.now
	conditions := scheduleConditions(schedule)
	if err := r.keepLastBeforeLoss(ctx, schedule, backups); err != nil {
		return err
	}
	schedule.Status.Kept = listKept(backups)
	if problem := cmp.Or(scheduleProblem(backups), verificationProblem(schedule), plan.archive.problem); problem != nil {
		conditions.SetNotReady(problem)
	} else {
		conditions.SetReady(v1beta2.ReasonScheduled, "Backups are started on schedule"+describeKept(schedule.Status.Kept))
	}

	for i := range own {
		if waitsWithOldSpec(schedule, own[i]) {
			return r.replaceWaiting(ctx, schedule, &own[i], backups, now)
		}
	}
	lastDue := schedule.Status.LastScheduleTime
	if err := r.startIfDue(ctx, schedule, backups, plan.nextAfter, now); err != nil {
		return err
	}
	startedOne := !lastDue.Equal(schedule.Status.LastScheduleTime)
	if due, hasCome := extraBaseDue(plan.archive.needsBaseSince, backups, now); hasCome && !startedOne {
		return r.startExtraBase(ctx, schedule, backups, due)
	}
	if old := nextToExpire(backups, plan.retention, now); old != nil {
		return r.markExpired(ctx, old)
	}
	return nil
}

// markExpired hands a backup to the backupReconciler for deletion. It is no longer Ready, so no restore starts from it.
func (r scheduleReconciler) markExpired(ctx context.Context, backup *v1beta2.RedisBackup) error {
	backup.Status.Expired = true
	if backup.Completed() {
		backupConditions(backup).SetNotReady(status.Waiting(v1beta2.ReasonBackupExpired, "Retention is deleting this backup"))
	}
	return r.client.Status().Update(ctx, backup)
}

// backupsOf returns the schedule's own backups, newest first.
func (r scheduleReconciler) backupsOf(ctx context.Context, schedule *v1beta2.RedisBackupSchedule) ([]v1beta2.RedisBackup, error) {
	list := &v1beta2.RedisBackupList{}
	err := r.client.List(ctx, list, client.InNamespace(schedule.Namespace), client.MatchingLabels{v1beta2.LabelSchedule: schedule.Name})
	own := slices.DeleteFunc(list.Items, func(backup v1beta2.RedisBackup) bool {
		return backup.DeletionTimestamp != nil || !madeBy(schedule, &backup)
	})
	slices.SortFunc(own, func(a, b v1beta2.RedisBackup) int { return strings.Compare(b.Name, a.Name) })
	return own, err
}

// madeBy reports whether a backup that has the schedule's label is the schedule's own. It goes by the status, since
// whoever creates a backup chooses its name and labels.
func madeBy(schedule *v1beta2.RedisBackupSchedule, backup *v1beta2.RedisBackup) bool {
	switch backup.Status.Origin {
	case v1beta2.OriginScheduled:
		return true
	case v1beta2.OriginReapplied:
		// Files in the folder of another namespace belong to the schedule there.
		isInOwnFolder := strings.HasPrefix(backup.Status.Folder, backup.ParentFolder(backup.Namespace)+"/")
		looksOwn := hasScheduledName(backup) && backup.Spec.S3 == schedule.Spec.S3
		wasFound := backup.Completed() || backup.Status.Expired
		return isInOwnFolder && looksOwn && wasFound
	case "": // Release 0.1.0 began it, or else it has no status yet.
		return backup.Status.Folder != "" && hasScheduledName(backup)
	default:
		return false
	}
}

// hasScheduledName reports whether the backup is named after the schedule in its label and a due time.
func hasScheduledName(backup *v1beta2.RedisBackup) bool {
	due, prefixed := strings.CutPrefix(backup.Name, backup.Labels[v1beta2.LabelSchedule]+"-")
	_, err := time.Parse(backupapi.DueFormat, due)
	return prefixed && err == nil
}

func isUnfinished(backup v1beta2.RedisBackup) bool {
	return !backup.Completed() && !backup.Failed() && !backup.Status.Expired
}

// waitsWithOldSpec reports whether a backup has not begun, and the schedule has been changed since it made it. Such a
// backup may be waiting for a misspelt name, and its spec cannot be corrected.
func waitsWithOldSpec(schedule *v1beta2.RedisBackupSchedule, backup v1beta2.RedisBackup) bool {
	isWaiting := isUnfinished(backup) && backup.Status.StartTime == nil
	return isWaiting && !equality.Semantic.DeepEqual(backup.Spec, schedule.Spec.RedisBackupSpec)
}

// replaceWaiting deletes a backup that has stored nothing, and starts one with the present spec unless another is under way.
func (r scheduleReconciler) replaceWaiting(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, old *v1beta2.RedisBackup, backups []v1beta2.RedisBackup, now time.Time) error {
	if err := r.client.Delete(ctx, old, client.Preconditions{UID: &old.UID, ResourceVersion: &old.ResourceVersion}); err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(backups), func(b v1beta2.RedisBackup) bool { return b.UID == old.UID })
	if slices.ContainsFunc(others, isUnfinished) {
		return nil
	}
	return r.start(ctx, schedule, others, now.Truncate(time.Second))
}

// startIfDue sets the next due time in the status, and starts a backup if that has come and no other is under way. One
// backup stands for all the due times that were missed.
func (r scheduleReconciler) startIfDue(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, backups []v1beta2.RedisBackup, nextAfter func(time.Time) time.Time, now time.Time) error {
	last := schedule.CreationTimestamp
	if schedule.Status.LastScheduleTime != nil {
		last = *schedule.Status.LastScheduleTime
	}
	due := nextAfter(last.Time)
	schedule.Status.NextScheduleTime = &metav1.Time{Time: due}
	if due.After(now) || slices.ContainsFunc(backups, isUnfinished) {
		return nil
	}
	for later := nextAfter(due); !later.IsZero() && !later.After(now); later = nextAfter(later) {
		due = later
	}
	if err := r.start(ctx, schedule, backups, due); err != nil {
		return err
	}
	schedule.Status.NextScheduleTime = &metav1.Time{Time: nextAfter(due)}
	return nil
}

// newBackup returns the schedule's backup for a due time.
func newBackup(schedule *v1beta2.RedisBackupSchedule, backups []v1beta2.RedisBackup, due time.Time) *v1beta2.RedisBackup {
	backup := &v1beta2.RedisBackup{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: schedule.Namespace, Name: schedule.Name + "-" + due.UTC().Format(backupapi.DueFormat),
			Labels: map[string]string{v1beta2.LabelSchedule: schedule.Name}, Annotations: k8sutils.UserAnnotations(schedule),
		},
		Spec: *schedule.Spec.RedisBackupSpec.DeepCopy(),
	}
	backup.Annotations[v1beta2.AnnotationPeakKeys] = strconv.FormatInt(peakKeys(backups), 10)
	return backup
}

// start makes the backup for a due time, unless the schedule has it already.
func (r scheduleReconciler) start(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, backups []v1beta2.RedisBackup, due time.Time) error {
	backup := newBackup(schedule, backups, due)
	// createScheduled may have added a suffix to the name.
	exists := slices.ContainsFunc(backups, func(b v1beta2.RedisBackup) bool { return strings.HasPrefix(b.Name, backup.Name) })
	if !exists {
		if err := r.createScheduled(ctx, backup, due); err != nil {
			scheduleConditions(schedule).SetNotReady(status.CallFailure(fmt.Errorf("starting a backup: %w", err)))
			return err
		}
	}
	schedule.Status.LastScheduleTime = &metav1.Time{Time: due}
	return nil
}

// createScheduled creates the backup, and marks it as a schedule's own. It can be repeated after a failure.
func (r scheduleReconciler) createScheduled(ctx context.Context, backup *v1beta2.RedisBackup, due time.Time) error {
	err := r.client.Create(ctx, backup)
	if apierrors.IsAlreadyExists(err) {
		existing := &v1beta2.RedisBackup{}
		if err = r.uncached.Get(ctx, client.ObjectKeyFromObject(backup), existing); err != nil {
			return err
		}
		if isEarlierTry(existing, backup, due) {
			backup = existing
		} else {
			// Somebody else has taken the name.
			backup.GenerateName = backup.Name + "-"
			backup.Name = ""
			err = r.client.Create(ctx, backup)
		}
	}
	if err != nil {
		return err
	}
	const mark = `{"status": {"origin": "` + v1beta2.OriginScheduled + `"}}`
	return r.client.Status().Patch(ctx, backup, client.RawPatch(types.MergePatchType, []byte(mark)))
}

// clockSkew is how far the API server's clock may be behind the operator's.
const clockSkew = 5 * time.Second

// isEarlierTry reports whether an existing backup is as good as the one that the schedule wants for a due time.
func isEarlierTry(existing, wanted *v1beta2.RedisBackup, due time.Time) bool {
	isAlike := equality.Semantic.DeepEqual(existing.Spec, wanted.Spec) && existing.Labels[v1beta2.LabelSchedule] == wanted.Labels[v1beta2.LabelSchedule]
	isFresh := existing.CreationTimestamp.After(due.Add(-clockSkew)) && existing.Status.Origin != v1beta2.OriginReapplied
	return isAlike && isFresh
}

// scheduleProblem reports a backup since the last complete one that waits or has failed, or else an expired one that
// cannot be deleted.
func scheduleProblem(backups []v1beta2.RedisBackup) *status.Problem {
	for _, backup := range backups {
		if backup.Completed() {
			break
		}
		ready := readyCondition(&backup)
		if backup.Failed() {
			return status.Stalled(v1beta2.ReasonBackupFailed, "%s: %s", backup.Name, ready.Message)
		}
		isWaiting := ready.Reason != "" && ready.Reason != v1beta2.ReasonBackupRunning
		if isUnfinished(backup) && isWaiting {
			return status.Waiting(ready.Reason, "%s: %s", backup.Name, ready.Message)
		}
	}
	for _, backup := range backups {
		if ready := readyCondition(&backup); ready.Reason == v1beta2.ReasonRetentionFailed {
			return status.Stalled(ready.Reason, "%s", ready.Message)
		}
	}
	return nil
}
