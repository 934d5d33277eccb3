package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/status"
)

// Every list of backups in this file is one schedule's, newest first.

const (
	// failuresKept is how many failed backups stay to be read.
	failuresKept = 3
	// maxListedKept bounds status.kept.
	maxListedKept = 20
)

// nextToExpire returns the oldest backup that retention no longer covers, or nil. It also returns nil while another is
// being deleted: backups expire one at a time, so that the others stay usable if S3 refuses deletions.
func nextToExpire(backups []v1beta2.RedisBackup, retention *v1beta2.BackupRetention, now time.Time) (oldest *v1beta2.RedisBackup) {
	var complete, good, failed int32
	for i := range backups {
		backup := &backups[i]
		switch {
		case backup.Status.Expired:
			return nil
		case backup.Failed():
			failed++
			if failed > failuresKept && !isKept(backup) {
				oldest = backup
			}
		case backup.Completed():
			complete++
			// A good backup is counted among the good ones, so that none makes way for one that may not load.
			rank := complete
			if isGood(backup) {
				good++
				rank = good
			}
			isExempt := rank == 1 || isKept(backup) || isBeingVerified(*backup)
			if !isExempt && retention.Excludes(rank, now.Sub(takenAt(backup))) {
				oldest = backup
			}
		}
	}
	return oldest
}

// latestComplete returns nil if no backup is complete.
func latestComplete(backups []v1beta2.RedisBackup) *v1beta2.RedisBackup {
	for i := range backups {
		if backups[i].Completed() {
			return &backups[i]
		}
	}
	return nil
}

// latestGood returns nil if no backup is good.
func latestGood(backups []v1beta2.RedisBackup) *v1beta2.RedisBackup {
	for i := range backups {
		if isGood(&backups[i]) {
			return &backups[i]
		}
	}
	return nil
}

// takenAt returns the time from which a backup's age counts. It prefers the start, since a backup that was applied
// again has a new creation time.
func takenAt(backup *v1beta2.RedisBackup) time.Time {
	if start := backup.Status.StartTime; start != nil {
		return start.Time
	}
	return backup.CreationTimestamp.Time
}

// isReleased reports whether a user has set the keep annotation to false: on a backup to let it expire, or on a schedule
// to keep none.
func isReleased(object metav1.Object) bool {
	return strings.EqualFold(strings.TrimSpace(object.GetAnnotations()[v1beta2.AnnotationKeep]), "false")
}

func isKeptOrReleased(backup *v1beta2.RedisBackup) bool {
	return metav1.HasAnnotation(backup.ObjectMeta, v1beta2.AnnotationKeep)
}

func isKept(backup *v1beta2.RedisBackup) bool { return isKeptOrReleased(backup) && !isReleased(backup) }

// keepLastBeforeLoss annotates the backups that retention must not delete. The annotation outlasts the later backups
// that showed the loss, and a restore of the resources without their status.
func (r scheduleReconciler) keepLastBeforeLoss(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, backups []v1beta2.RedisBackup) error {
	if schedule.Spec.Retention == nil || isReleased(schedule) {
		return nil
	}
	reasons := backupsToKeep(backups)
	for i := range slices.Backward(backups) {
		backup := &backups[i]
		reason, keep := reasons[backup.Name]
		if !keep {
			continue
		}
		if err := annotate(ctx, r.client, backup, v1beta2.AnnotationKeep, reason); err != nil {
			return err
		}
		message := fmt.Sprintf("Retention will not delete %s: %s", backup.Name, reason)
		status.RecordRelatedEvent(ctx, r.events, schedule, backup, status.Event{Type: corev1.EventTypeWarning, Reason: v1beta2.ReasonBackupKept, Message: message})
	}
	return nil
}

// backupsToKeep returns, by name, why each backup that has not been kept or released yet is to be kept.
func backupsToKeep(backups []v1beta2.RedisBackup) map[string]string {
	complete := slices.DeleteFunc(slices.Clone(backups), func(b v1beta2.RedisBackup) bool { return !b.Completed() })
	reasons := map[string]string{}
	for i := 1; i < len(complete); i++ {
		last := &complete[i]
		loss := lossBetween(last, &complete[i-1])
		if loss == "" || isKeptOrReleased(last) {
			continue
		}
		reasons[last.Name] = loss
		if good := latestGood(complete[i:]); good != nil && good != last && !isKeptOrReleased(good) {
			reasons[good.Name] = fmt.Sprintf("it is the last good backup before the loss that followed %s, which was not verified", last.Name)
		}
		if fullest := fullestBefore(complete[i:]); fullest != nil {
			reasons[fullest.Name] = fmt.Sprintf("it has %d keys, the most before the loss that followed %s", fullest.Status.Keys, last.Name)
		}
	}
	return reasons
}

// lossBetween returns the evidence that a backup holds data which the next one lacks, as a phrase for the user. It
// returns "" if there is none.
func lossBetween(backup, next *v1beta2.RedisBackup) string {
	before, after := backup.Status, next.Status
	peak := max(recordedPeak(next), before.Keys)
	switch {
	case before.Keys == 0 && before.Bytes > 0: // It has nothing to lose. A count of 0 with no size means unknown.
		return ""
	case before.Dataset != "" && after.Dataset != "" && before.Dataset != after.Dataset:
		return fmt.Sprintf("it is the last backup of dataset %s, and %s holds another", before.Dataset, next.Name)
	case hasCollapsed(peak, after.Keys):
		return fmt.Sprintf("it is the last backup before the keys fell from %d to %d in %s", peak, after.Keys, next.Name)
	case before.Dataset != after.Dataset:
		return fmt.Sprintf("it is not known whether %s holds the same dataset", next.Name)
	case before.Shards != after.Shards || len(after.Keyspaces) == 0: // The counts cannot be compared.
		return ""
	}
	for _, keyspace := range slices.Sorted(maps.Keys(before.Keyspaces)) {
		had, has := before.Keyspaces[keyspace], after.Keyspaces[keyspace]
		// A database with a few short-lived keys empties all the time.
		isSignificant := (had-has)*100 >= before.Keys
		if hasCollapsed(had, has) && isSignificant {
			return fmt.Sprintf("it is the last backup before the keys of shard/database %s fell from %d to %d in %s", keyspace, had, has, next.Name)
		}
	}
	return ""
}

// hasCollapsed reports whether half of the keys or more are gone.
func hasCollapsed(before, after int64) bool { return before > 0 && after <= before/2 }

// fullestBefore returns a second backup to keep, or nil. complete[0] is the last backup before a loss, and may have been
// taken when the keys had already begun to go. The result is the backup with the most keys since the previous loss, if
// it has over a tenth more than complete[0].
func fullestBefore(complete []v1beta2.RedisBackup) (fullest *v1beta2.RedisBackup) {
	most := complete[0].Status.Keys + complete[0].Status.Keys/10
	for i := 1; i < len(complete); i++ {
		backup := &complete[i]
		if isKeptOrReleased(backup) || lossBetween(backup, &complete[i-1]) != "" {
			break
		}
		if backup.Status.Keys > most {
			fullest, most = backup, backup.Status.Keys
		}
	}
	return fullest
}

// recordedPeak returns what peakKeys was when the backup was created, or 0 if its annotation is absent or no number.
func recordedPeak(backup *v1beta2.RedisBackup) int64 {
	peak, _ := strconv.ParseInt(backup.Annotations[v1beta2.AnnotationPeakKeys], 10, 64)
	return peak
}

// peakKeys returns the highest key count since the last collapse, for the next backup to be compared with.
func peakKeys(backups []v1beta2.RedisBackup) int64 {
	latest := latestComplete(backups)
	if latest == nil {
		return 0
	}
	peak := recordedPeak(latest)
	keys := latest.Status.Keys
	if hasCollapsed(peak, keys) {
		return keys
	}
	return max(peak, keys)
}

func listKept(backups []v1beta2.RedisBackup) (kept []v1beta2.KeptBackup) {
	for i := range backups {
		if backup := &backups[i]; isKept(backup) && len(kept) < maxListedKept {
			kept = append(kept, v1beta2.KeptBackup{Name: backup.Name, Reason: status.Shorten(backup.Annotations[v1beta2.AnnotationKeep])})
		}
	}
	return kept
}

// describeKept returns the end of the schedule's Ready message.
func describeKept(kept []v1beta2.KeptBackup) string {
	if len(kept) == 0 {
		return ""
	}
	return fmt.Sprintf(". Retention leaves those in status.kept, most recently %s: %s. To let one go, annotate it with %s=false.",
		kept[0].Name, kept[0].Reason, v1beta2.AnnotationKeep)
}
