package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/inplace"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

const (
	// readyGracePeriod is how long after the switch a restore waits for an instance that serves to be Ready as well.
	readyGracePeriod = 2 * time.Minute
)

// advance takes the restore one step further. It returns how that has ended well, or else an error, which is a
// status.Problem if it waits or has failed.
func (r restoreReconciler) advance(ctx context.Context, restore *v1beta2.RedisRestore) (none status.Event, err error) {
	if errs := restore.Spec.Validate(); len(errs) > 0 {
		return none, status.Stalled(v1beta2.ReasonInvalidSpec, "%v", errs.ToAggregate())
	}
	isCopy := restore.Annotations[v1beta2.AnnotationRestoreUID] != string(restore.UID)
	if isCopy && restore.Annotations[v1beta2.AnnotationRestoredAt] != "" {
		return alreadyRestored(), nil
	}
	target, err := r.readTarget(ctx, restore)
	if err != nil {
		return none, err
	}

	step := restore.Status.Step
	hasDownloaded := step != v1beta2.StepWaiting && step != v1beta2.StepDownloading
	switch {
	case hasDownloaded:
		return followSwitch(restore, target)
	case inplace.WasCommitted(inplace.AttemptOf(restore).ID, target.record(), target.pods):
		return alreadyRestored(), nil
	case isCopy:
		return none, status.Stalled(v1beta2.ReasonRestoreFailed, "This is a copy of a RedisRestore that was begun earlier, so it restores nothing. "+
			"To restore, create one without the annotation %s.", v1beta2.AnnotationRestoreUID)
	case step == v1beta2.StepWaiting:
		return none, r.startDownload(ctx, restore, target)
	default:
		return none, r.followDownload(ctx, restore, target)
	}
}

func alreadyRestored() status.Event {
	const message = "This restore was carried out earlier, and is not repeated. To restore again, create one with another name."
	return status.Event{Type: corev1.EventTypeNormal, Reason: v1beta2.ReasonAlreadyRestored, Message: message}
}

// restoreFailed is the end of a restore that has not touched the instance's data.
func restoreFailed(cause string) error {
	return status.Stalled(v1beta2.ReasonRestoreFailed, "Nothing was restored, and the instance keeps its data: %s", cause)
}

// startDownload creates the Job, once nothing speaks against it.
func (r restoreReconciler) startDownload(ctx context.Context, restore *v1beta2.RedisRestore, target restoreTarget) error {
	from, moment, err := desired.LocateRestore(ctx, r.reader(restore), &restore.Spec.From)
	if err != nil {
		return err
	}
	if err := cmp.Or(r.awaitTurn(ctx, restore), target.obstacle()); err != nil {
		return err
	}
	if problem, err := r.jobs.checkCredentials(ctx, k8sutils.RestoreAsBackup(restore, from)); err != nil {
		return err
	} else if problem != nil {
		return problem
	}
	job := k8sutils.SendJob(restore, inplace.AttemptOf(restore).ID, target.snapshot.Main.PodSet, from, moment)
	err = client.IgnoreAlreadyExists(r.jobs.client.Create(ctx, job))
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return restoreFailed(err.Error())
	} else if err != nil {
		return err
	}
	restore.Status.Step, restore.Status.StartTime = v1beta2.StepDownloading, new(metav1.Now())
	return status.Waiting(v1beta2.ReasonRestoring, "Job %s is downloading %s", job.Name, &restore.Spec.From)
}

// awaitTurn returns a problem while another restore into the instance is under way, or is older and waits.
func (r restoreReconciler) awaitTurn(ctx context.Context, restore *v1beta2.RedisRestore) error {
	// Not from the cache, which may lack the status that the other has just been given.
	all := &v1beta2.RedisRestoreList{}
	if err := r.jobs.uncached.List(ctx, all, client.InNamespace(restore.Namespace)); err != nil {
		return err
	}
	for _, other := range all.Items {
		isOver := other.HasEnded() || other.Status.Step == v1beta2.StepStarting
		if isOver || other.Spec.Target != restore.Spec.Target || other.UID == restore.UID {
			continue
		}
		isOlder := cmp.Or(other.CreationTimestamp.Compare(restore.CreationTimestamp.Time), cmp.Compare(other.Name, restore.Name)) < 0
		if hasBegun := restore.Status.StartTime != nil; !hasBegun && (isOlder || other.Status.StartTime != nil) {
			return status.Waiting(v1beta2.ReasonAnotherRestore, "Waiting for RedisRestore %s to end, or to be deleted", other.Name)
		}
	}
	return nil
}

// followDownload reports on the Job, and hands over to the instance's reconciler once every shard is on its pod.
func (r restoreReconciler) followDownload(ctx context.Context, restore *v1beta2.RedisRestore, target restoreTarget) error {
	for _, pod := range target.pods {
		if own := pod.Status.Restore; own.Attempt.UID == string(restore.UID) && own.Phase == agentapi.RestoreFailed {
			return restoreFailed(pod.Name + " cannot restore: " + own.Problem)
		}
	}
	run, err := r.jobs.observeJob(ctx, jobOwner(restore), backupapi.Send)
	switch {
	case err != nil:
		return err
	case run.job == nil:
		return r.startDownload(ctx, restore, target)
	case run.failed:
		return restoreFailed(run.failure)
	case run.succeeded && !run.hasReport:
		return restoreFailed("the pod of Job " + run.job.Name + " was deleted before its report was read")
	case run.succeeded:
		setDownloadProgress(restore, run.report)
		if err := target.obstacle(); err != nil {
			return err
		}
		restore.Status.Step = v1beta2.StepStopping
		return switching(v1beta2.StepStopping)
	}
	if run.podIP != "" {
		if progress, err := backupapi.Progress(ctx, run.podIP); err == nil {
			setDownloadProgress(restore, progress)
		}
	}
	if run.failure != "" {
		return status.Waiting(v1beta2.ReasonRestoring, "Job %s is still trying: %s", run.job.Name, run.failure)
	}
	return status.Waiting(v1beta2.ReasonRestoring, "Job %s is downloading %s", run.job.Name, &restore.Spec.From)
}

func setDownloadProgress(restore *v1beta2.RedisRestore, report backupapi.Report) {
	own := &restore.Status
	own.Bytes, own.Size = report.Bytes, humanize.IBytes(uint64(report.Bytes))
	own.Shards, own.ShardsDone, own.RestoredFrom = report.Shards, report.ShardsDone, report.RestoredFrom
}

var stepMessages = map[v1beta2.RestoreStep]string{
	v1beta2.StepStopping:  "The servers are saving their data and stopping",
	v1beta2.StepVerifying: "Loading the download in a throwaway server",
	v1beta2.StepSwitching: "Setting the old data aside, and loading the new. This cannot be called off any more.",
}

func switching(step v1beta2.RestoreStep) error {
	return status.Waiting(v1beta2.ReasonRestoring, "%s", stepMessages[step])
}

// followSwitch copies the step from the instance's status.
func followSwitch(restore *v1beta2.RedisRestore, target restoreTarget) (none status.Event, err error) {
	record := target.record()
	isRecorded := record != nil && record.UID == string(restore.UID)
	switch {
	case isRecorded && record.Failure != "":
		restore.Status.Step = record.Step
		return none, restoreFailed(record.Failure)
	case isRecorded && record.IsSwitching():
		restore.Status.Step = record.Step
		return none, status.Waiting(v1beta2.ReasonRestoring, "%s", cmp.Or(inplace.Awaited(*record, target.pods), stepMessages[record.Step]))
	case isRecorded:
		restore.Status.Step = v1beta2.StepStarting
		if err := awaitService(restore, target, record); err != nil {
			return none, err
		}
	case restore.Status.Step != v1beta2.StepStarting:
		return none, cmp.Or(target.obstacle(), switching(restore.Status.Step))
	}
	message := fmt.Sprintf("Restored %d keys of %s", restore.Status.Keys, restore.Status.RestoredFrom)
	return status.Event{Type: corev1.EventTypeNormal, Reason: v1beta2.ReasonRestored, Message: message}, nil
}

// awaitService fills in what the pods have done, and returns a problem until the instance serves again.
func awaitService(restore *v1beta2.RedisRestore, target restoreTarget, record *inplace.Record) error {
	var keys int64
	var folders []string
	for _, pod := range target.pods {
		own := pod.Status.Restore
		if own.HasCommitted(record.ID) {
			keys += own.Keys
			if own.SetAside != "" {
				folders = append(folders, pod.Name+":"+own.SetAside)
			}
		} else if pod.Answers && pod.Receives(record.Shards) {
			return status.Stalled(v1beta2.ReasonRestoreFailed, "%s lost its volume before the instance was whole, so the restored data may be gone. "+
				"Create a RedisRestore with another name. The old data is in the set-aside folders of the other pods.", pod.Name)
		}
	}
	// A pod that does not answer just now takes nothing away.
	restore.Status.Keys = max(restore.Status.Keys, keys)
	restore.Status.SetAside = slices.Compact(slices.Sorted(slices.Values(append(folders, restore.Status.SetAside...))))

	instance := target.snapshot.Instance
	ready := status.ConditionsOf(instance).Get(v1beta2.ConditionReady)
	isSettled := ready.Status == metav1.ConditionTrue || time.Since(record.Since.Time) > readyGracePeriod
	if instance.Common().Dataset == "" || !isSettled {
		// The instance's message may suggest forcing a primary, which is bad advice while its pods are only starting.
		return status.Waiting(v1beta2.ReasonRestoring, "The data is restored, and %s is starting (%s)", instance.GetName(), ready.Reason)
	}
	return nil
}
