package desired

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// addRestore puts a pending restore into the pod template. Otherwise it says what spec.restoreFrom has not done.
func (r resolver) addRestore(ctx context.Context, w *inventory.Workload, template *corev1.PodTemplateSpec) (report status.Report, err error) {
	progress := r.snapshot.Instance.Common().Restore
	othersAreRestoring := progress.Pending() && !w.Restores()
	if w.RestoreFrom == nil || othersAreRestoring {
		return report, nil
	}
	switch {
	case progress == nil || progress.Source != w.RestoreFrom.String():
		report.NotApplied("spec.restoreFrom has no effect, as it is read only when the instance is new. Create a RedisRestore to restore into it.")
	case progress.Done && len(progress.Skipped) > 0:
		report.NotApplied("spec.restoreFrom left the volumes of " + strings.Join(progress.Skipped, ", ") + " as they were, since they already held data.")
	case progress.Pending():
		location, moment, err := LocateRestore(ctx, r.reader, w.RestoreFrom)
		if err != nil {
			report.RequeueIn(2 * status.WhileWorking) // Backups are not watched for this.
			// Only a pod can tell whether its volume holds data. Given no location, it refuses to start if not.
			if isMissing := status.AsProblem(err) != nil; !isMissing || !mayStartFromVolumes(w) {
				return report, err
			}
		}
		w.AddRestore(template, location, moment)
	}
	return report, nil
}

// mayStartFromVolumes reports whether the instance was applied over volumes that were there before it.
func mayStartFromVolumes(w *inventory.Workload) bool {
	if w.Live != nil {
		return k8sutils.RestoresWithoutBackup(w.Live.Spec.Template.Annotations)
	}
	return w.MountsOwnPVC() || w.HasPod(func(pod inventory.Pod) bool { return pod.Claim != nil })
}

// LocateRestore returns the folder that a valid source stands for and, if that is an archive, the moment to restore.
// The error is a status.Problem if the RedisBackup or the schedule cannot be used.
func LocateRestore(ctx context.Context, reader inventory.Reader, source *v1beta2.RestoreSource) (location v1beta2.S3Location, moment backupapi.Moment, err error) {
	switch {
	case source.S3 != nil:
		location = *source.S3
	case source.ScheduleName != "":
		location, err = archiveLocation(ctx, reader, source.ScheduleName)
	default:
		location, err = backupLocation(ctx, reader, source.BackupName)
	}
	if err != nil {
		return location, moment, err
	}
	at, err := source.ParseTime()
	return location, backupapi.Moment{Time: at.UTC(), BeforeLastFlush: source.BeforeLastFlush}, err
}

// archiveLocation does not ask whether the schedule is still continuous, since an archive outlasts that.
func archiveLocation(ctx context.Context, reader inventory.Reader, name string) (none v1beta2.S3Location, err error) {
	schedule := &v1beta2.RedisBackupSchedule{}
	err = reader.Cached.Get(ctx, reader.Key(name), schedule)
	if apierrors.IsNotFound(err) {
		return none, status.Stalled(v1beta2.ReasonBackupMissing,
			"RedisBackupSchedule %q does not exist. Name another, or give the folder of its archive in s3: PREFIX/NAMESPACE/_archive/SCHEDULE.", name)
	}
	return k8sutils.ArchiveLocation(schedule), err
}

func backupLocation(ctx context.Context, reader inventory.Reader, name string) (none v1beta2.S3Location, err error) {
	backup := &v1beta2.RedisBackup{}
	switch err := reader.Cached.Get(ctx, reader.Key(name), backup); {
	case apierrors.IsNotFound(err):
		return none, status.Stalled(v1beta2.ReasonBackupMissing, "RedisBackup %q does not exist. Name another, or give its folder in s3.", name)
	case err != nil:
		return none, err
	case backup.Failed() || backup.Status.Expired:
		return none, status.Stalled(v1beta2.ReasonBackupMissing, "RedisBackup %q has failed or expired. Name another.", backup.Name)
	case !backup.Completed():
		return none, status.Waiting(v1beta2.ReasonBackupMissing, "Waiting for RedisBackup %q to complete", backup.Name)
	default:
		return backup.Location(), nil
	}
}
