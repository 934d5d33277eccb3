package backup

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// This file decides which backups a continuous archive needs as its bases. Every list of backups is newest first.

const (
	// noticeTime is how long an archiver may take to find a new backup in the store.
	noticeTime = 15 * time.Second
	// promptExtraBases is how many extra bases an hour start at once. Each further one waits twice as long as the last,
	// since a backup makes a server fork.
	promptExtraBases = 3
	longestBaseDelay = 30 * time.Minute
)

func isExtraBase(backup *v1beta2.RedisBackup) bool {
	return metav1.HasAnnotation(backup.ObjectMeta, v1beta2.AnnotationExtraBase)
}

// effectiveRetention returns the retention to apply. For a continuous schedule it also returns the name of the oldest
// backup that stays, once a limit has been reached: extra bases do not count, and the newest backup past the limit of days
// stays, as the times just within that limit start from it.
func effectiveRetention(schedule *v1beta2.RedisBackupSchedule, backups []v1beta2.RedisBackup, now time.Time) (retention *v1beta2.BackupRetention, horizon string) {
	if !schedule.Spec.Continuous {
		return schedule.Spec.Retention, ""
	}
	var complete, counted int32
	for i := range backups {
		backup := &backups[i]
		if !backup.Completed() {
			continue
		}
		complete++
		if !isGood(backup) { // The stream stays from a backup that is known to load.
			continue
		}
		if !isExtraBase(backup) {
			counted++
		}
		if schedule.Spec.Retention.Excludes(counted+1, now.Sub(takenAt(backup))) {
			return &v1beta2.BackupRetention{Count: complete}, backup.Name
		}
	}
	return nil, ""
}

// extraBaseDue returns when to start a backup out of turn, for a stream that has had none since a time, and whether that
// has come. The time names the backup, so a reconcile that has not seen it yet starts no second one.
func extraBaseDue(needsBaseSince time.Time, backups []v1beta2.RedisBackup, now time.Time) (due time.Time, hasCome bool) {
	if needsBaseSince.IsZero() || slices.ContainsFunc(backups, isUnfinished) {
		return due, false
	}
	due = needsBaseSince
	if allowed := nextExtraBaseAllowed(needsBaseSince, backups, now); allowed.After(due) {
		due = allowed
	}
	return due, !due.After(now)
}

func nextExtraBaseAllowed(needsBaseSince time.Time, backups []v1beta2.RedisBackup, now time.Time) time.Time {
	if len(backups) == 0 || backups[0].Status.CompletionTime == nil {
		return time.Time{}
	}
	lastEnd := backups[0].Status.CompletionTime.Time
	var delay time.Duration
	if mayBeTheBase := lastEnd.After(needsBaseSince.Add(-clockSkew)); mayBeTheBase {
		delay = noticeTime
	}
	recent := 0
	for i := range backups {
		if isExtraBase(&backups[i]) && now.Sub(takenAt(&backups[i])) < time.Hour {
			recent++
		}
	}
	if excess := recent - promptExtraBases; excess >= 0 {
		delay = min(time.Minute<<min(excess, 10), longestBaseDelay)
	}
	return lastEnd.Add(delay)
}

// startExtraBase leaves the due times as they are.
func (r scheduleReconciler) startExtraBase(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, backups []v1beta2.RedisBackup, due time.Time) error {
	backup := newBackup(schedule, backups, due)
	backup.Annotations[v1beta2.AnnotationExtraBase] = "true"
	return r.createScheduled(ctx, backup, due)
}
