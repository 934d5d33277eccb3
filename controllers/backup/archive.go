package backup

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// This file turns an archiver's reports into the status of its schedule.

const (
	// maxLag is how far an archive may be behind before its condition says so. A failover stays below it.
	maxLag = 30 * time.Second
	// steadyStream is how long a stream must have lasted after a gap before it gets a backup. It outlasts the pauses
	// between the moves of a reshard.
	steadyStream = 5 * time.Second
	// How often an archiver is asked while all is well, and while not.
	pollWhileArchiving = 10 * time.Second
	pollWhileNot       = 2 * time.Second
)

// archiveState is what a schedule's backups need to know of its archive.
type archiveState struct {
	// problem is nil if the archive keeps up, or if there is none.
	problem *status.Problem
	// needsBaseSince is set while the newest stream has no backup to start from.
	needsBaseSince time.Time
}

// archiverPolls remembers when each archive was last known to be complete. The status leaves that out, so that it is
// not written while all is well.
type archiverPolls struct {
	mutex         sync.Mutex
	completeUntil map[client.ObjectKey]time.Time
}

// note records a time unless it is zero, and returns the last one. With none, as after a restart, that is otherwise.
func (p *archiverPolls) note(schedule client.ObjectKey, completeUntil, otherwise time.Time) time.Time {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.completeUntil == nil {
		p.completeUntil = map[client.ObjectKey]time.Time{}
	}
	if !completeUntil.IsZero() {
		p.completeUntil[schedule] = completeUntil
	} else if _, isKnown := p.completeUntil[schedule]; !isKnown {
		p.completeUntil[schedule] = otherwise
	}
	return p.completeUntil[schedule]
}

func (p *archiverPolls) forget(schedule client.ObjectKey) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.completeUntil, schedule)
}

// archivePollInterval returns 0 for a schedule that runs no archiver.
func archivePollInterval(schedule *v1beta2.RedisBackupSchedule) time.Duration {
	archiving := scheduleConditions(schedule).Get(v1beta2.ConditionArchiving)
	switch {
	case !schedule.Spec.Continuous || schedule.Spec.Suspend:
		return 0
	case archiving.Status == metav1.ConditionTrue || time.Since(archiving.LastTransitionTime.Time) > 5*time.Minute:
		return pollWhileArchiving
	default:
		return pollWhileNot
	}
}

// reconcileArchive runs or stops the archiver, and reports on it. horizon is for the archiver.
func (r scheduleReconciler) reconcileArchive(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, horizon string, now time.Time) (archiveState, error) {
	if !schedule.Spec.Continuous || schedule.Spec.Suspend {
		return archiveState{}, r.endArchive(ctx, schedule, now)
	}
	schedule.Status.ArchiveFolder = k8sutils.ArchiveLocation(schedule).Prefix
	podIP, problem, err := r.ensureArchiver(ctx, schedule, horizon)
	if err != nil {
		problem = status.CallFailure(err)
	}
	var report backupapi.ArchiveReport
	if podIP != "" {
		var pollErr error
		if report, pollErr = backupapi.ArchiveProgress(ctx, podIP); pollErr != nil {
			problem = status.Waiting(v1beta2.ReasonArchiverNotRunning, "The pod of Deployment %s does not answer on port %d",
				k8sutils.ArchiverName(schedule), backupapi.ProgressPort)
		} else {
			problem = archiveProblem(report)
		}
	}

	var completeUntil time.Time
	if report.HasReadStore {
		r.reportGap(ctx, schedule, report)
		completeUntil = setSpans(&schedule.Status, report, now)
	}
	completeUntil = r.polls.note(client.ObjectKeyFromObject(schedule), completeUntil, lastKnownComplete(schedule, now))
	lag := now.Sub(completeUntil)
	publishArchiveMetrics(schedule, lag)

	conditions := scheduleConditions(schedule)
	// A new archiver carries on from the servers' backlog, so a short absence costs nothing.
	isBriefAbsence := !report.HasReadStore && conditions.IsTrue(v1beta2.ConditionArchiving) && lag <= maxLag
	if problem == nil || isBriefAbsence {
		conditions.Set(v1beta2.ConditionArchiving, metav1.ConditionTrue, v1beta2.ReasonArchiving, archivingMessage(report))
		return archiveState{}, err
	}
	closeLastSpan(&schedule.Status, completeUntil)
	conditions.Set(v1beta2.ConditionArchiving, metav1.ConditionFalse, problem.Reason, problem.Message)
	state := archiveState{problem: problem}
	if mayEndAgain := report.Gap != "" && now.Sub(report.NeedsBaseSince) < steadyStream; !mayEndAgain {
		state.needsBaseSince = report.NeedsBaseSince
	}
	return state, err
}

func archivingMessage(report backupapi.ArchiveReport) string {
	if report.PruningProblem != "" {
		return "Every write is archived within seconds, but nothing old is deleted: " + report.PruningProblem
	}
	return "Every write is archived within seconds"
}

// endArchive stops the archiver. The status goes on listing the spans only if retention keeps their bases.
func (r scheduleReconciler) endArchive(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, now time.Time) error {
	if err := r.stopArchiver(ctx, schedule); err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(schedule)
	closeLastSpan(&schedule.Status, r.polls.note(key, time.Time{}, lastKnownComplete(schedule, now)))
	r.polls.forget(key)
	forgetArchiveMetrics(key)
	if conditions := scheduleConditions(schedule); schedule.Spec.Continuous {
		conditions.Set(v1beta2.ConditionArchiving, metav1.ConditionFalse, v1beta2.ReasonSuspended, "The schedule is suspended")
	} else {
		conditions.Remove(v1beta2.ConditionArchiving)
		schedule.Status.Recoverable = nil
	}
	return nil
}

// archiveProblem returns nil if the report shows that the last seconds can be restored.
func archiveProblem(report backupapi.ArchiveReport) *status.Problem {
	cause := ""
	if report.Problem != "" {
		cause = ": " + report.Problem
	}
	switch {
	case !report.HasReadStore:
		return status.Waiting(v1beta2.ReasonArchiverNotRunning, "The archiver has not read the bucket yet%s", cause)
	case report.Lag > maxLag:
		return status.Waiting(v1beta2.ReasonArchiveLagging, "The archive is more than %s behind%s", maxLag, cause)
	case !report.NeedsBaseSince.IsZero() && report.Gap != "":
		return status.Waiting(v1beta2.ReasonArchiveGap, "The archive has a gap, because %s. It goes on after the next backup%s", report.Gap, cause)
	case report.IsBetweenGenerations:
		return status.Waiting(v1beta2.ReasonArchiveGap, "The archive has a gap, because %s%s", report.Gap, cause)
	case !report.NeedsBaseSince.IsZero() || len(report.Spans) == 0:
		return status.Waiting(v1beta2.ReasonWaitingForBase, "The archive needs a backup to start from%s", cause)
	default:
		return nil
	}
}

// reportGap emits an event when a report first shows that the growing span has ended for good.
func (r scheduleReconciler) reportGap(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, report backupapi.ArchiveReport) {
	problem := archiveProblem(report)
	wasReported := scheduleConditions(schedule).Get(v1beta2.ConditionArchiving).Reason == v1beta2.ReasonArchiveGap
	if problem == nil || problem.Reason != v1beta2.ReasonArchiveGap || wasReported {
		return
	}
	message := fmt.Sprintf("Times from now until the next backup cannot be restored, because %s", report.Gap)
	status.RecordEvents(ctx, r.events, schedule, status.Event{Type: corev1.EventTypeWarning, Reason: v1beta2.ReasonArchiveGap, Message: message})
}

// setSpans copies a report into the status, and leaves the last span open. It returns the newest moment that can be
// restored, or the zero time.
func setSpans(target *v1beta2.RedisBackupScheduleStatus, report backupapi.ArchiveReport, now time.Time) (newest time.Time) {
	target.LastFlushTime = nil
	if !report.LastFlush.IsZero() {
		target.LastFlushTime = &metav1.MicroTime{Time: report.LastFlush}
	}
	target.Recoverable = nil
	for i, span := range report.Spans {
		entry := v1beta2.RecoverableSpan{From: metav1.NewTime(span.From)}
		if i < len(report.Spans)-1 {
			entry.To = new(metav1.NewTime(span.To))
		}
		target.Recoverable = append(target.Recoverable, entry)
		newest = span.To
	}
	if newest.After(now) { // The archiver's clock is ahead.
		return now
	}
	return newest
}

func closeLastSpan(target *v1beta2.RedisBackupScheduleStatus, end time.Time) {
	if last := len(target.Recoverable) - 1; last >= 0 && target.Recoverable[last].To == nil {
		target.Recoverable[last].To = new(metav1.NewTime(end).Rfc3339Copy())
	}
}

// lastKnownComplete returns what the status alone says of the newest moment that can be restored. With no span, that is
// when the archive was begun.
func lastKnownComplete(schedule *v1beta2.RedisBackupSchedule, now time.Time) time.Time {
	spans := schedule.Status.Recoverable
	archiving := scheduleConditions(schedule).Get(v1beta2.ConditionArchiving)
	switch {
	case len(spans) > 0 && spans[len(spans)-1].To != nil:
		return spans[len(spans)-1].To.Time
	case archiving.Status == metav1.ConditionFalse:
		return archiving.LastTransitionTime.Time
	default:
		return now.Add(-pollWhileArchiving)
	}
}
