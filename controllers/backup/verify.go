package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// verifyInterval is how often a backup is reconciled that waits for its verification, or for the end of it.
const verifyInterval = 5 * time.Second

// finalVerifications has the status that goes with each reason which never changes again.
var finalVerifications = map[string]metav1.ConditionStatus{
	v1beta2.ReasonVerified:               metav1.ConditionTrue,
	v1beta2.ReasonVerificationFailed:     metav1.ConditionFalse,
	v1beta2.ReasonVerificationIncomplete: metav1.ConditionFalse,
	v1beta2.ReasonVerificationSkipped:    metav1.ConditionUnknown,
}

func verificationStatus(reason string) metav1.ConditionStatus {
	return cmp.Or(finalVerifications[reason], metav1.ConditionUnknown)
}

// verification is the reason and the message of the condition Verified.
type verification struct{ reason, message string }

func verificationOf(reason, format string, args ...any) verification {
	return verification{reason: reason, message: fmt.Sprintf(format, args...)}
}

// isGood reports whether retention may rely on a backup: it is complete, and has passed its verification if it has one.
func isGood(backup *v1beta2.RedisBackup) bool {
	return backup.Completed() && (!backup.Spec.Verify || backup.Verification().Status == metav1.ConditionTrue)
}

func isBeingVerified(backup v1beta2.RedisBackup) bool {
	return backup.Completed() && backup.Verification().Reason == v1beta2.ReasonVerifying
}

// verify takes the verification of a complete backup one step further.
func (r backupReconciler) verify(ctx context.Context, stored *v1beta2.RedisBackup) (requeueAfter time.Duration, err error) {
	reason := stored.Verification().Reason
	if result, isFinal := finalVerifications[reason]; isFinal {
		if stored.Annotations[v1beta2.AnnotationVerification] != reason {
			return 0, annotate(ctx, r.client, stored, v1beta2.AnnotationVerification, reason)
		}
		if result == metav1.ConditionFalse { // Its Job stays, for the logs.
			return 0, nil
		}
		return 0, r.deleteJob(ctx, stored, backupapi.Verify)
	}
	next, err := r.advanceVerification(ctx, stored)
	if err != nil {
		return 0, err
	}
	return verifyInterval, r.saveVerification(ctx, stored, next)
}

func (r backupReconciler) advanceVerification(ctx context.Context, backup *v1beta2.RedisBackup) (verification, error) {
	earlier := backup.Annotations[v1beta2.AnnotationVerification]
	if _, isFinal := finalVerifications[earlier]; isFinal && backup.Status.Origin == v1beta2.OriginReapplied {
		return verificationOf(earlier, "This was the result before the RedisBackup was applied again"), nil
	}
	run, err := r.observeJob(ctx, backup, backupapi.Verify)
	switch {
	case err != nil:
		return verification{}, err
	case run.report.Flaw != "":
		return verificationOf(v1beta2.ReasonVerificationFailed, "The backup failed its verification: %s", run.report.Flaw), nil
	case run.hasReport:
		return verificationOf(v1beta2.ReasonVerified, "%s loaded %d keys", run.report.Engine, run.report.Keys), nil
	case run.succeeded:
		return verificationOf(v1beta2.ReasonVerificationIncomplete, "The backup could not be verified: Job %s left no report", run.job.Name), nil
	case run.failed:
		return verificationOf(v1beta2.ReasonVerificationIncomplete, "The backup could not be verified: %s", run.failure), nil
	case run.job == nil:
		return r.startVerifyJob(ctx, backup)
	case run.failure != "":
		return verificationOf(v1beta2.ReasonVerifying, "Job %s is still trying: %s", run.job.Name, run.failure), nil
	default:
		return verificationOf(v1beta2.ReasonVerifying, "Job %s is running", run.job.Name), nil
	}
}

func (r backupReconciler) startVerifyJob(ctx context.Context, backup *v1beta2.RedisBackup) (verification, error) {
	if schedule := backup.Labels[v1beta2.LabelSchedule]; schedule != "" {
		siblings := &v1beta2.RedisBackupList{}
		if err := r.client.List(ctx, siblings, client.InNamespace(backup.Namespace), client.MatchingLabels{v1beta2.LabelSchedule: schedule}); err != nil {
			return verification{}, err
		}
		if held, isHeld := heldBySiblings(backup, siblings.Items); isHeld {
			return held, nil
		}
	}
	source, err := r.sourceOf(ctx, backup)
	if err != nil {
		return verification{}, err
	}
	if len(source) == 0 {
		return verificationOf(v1beta2.ReasonVerificationWaiting, "%s %s, whose image is to load the backup, does not exist",
			backup.Spec.Source.Kind, backup.Spec.Source.Name), nil
	}
	job := k8sutils.VerifyJob(backup, source)
	err = client.IgnoreAlreadyExists(r.client.Create(ctx, job))
	if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) {
		return verificationOf(v1beta2.ReasonVerificationIncomplete, "The backup could not be verified: %v", err), nil
	}
	return verificationOf(v1beta2.ReasonVerifying, "Job %s is running", job.Name), err
}

// heldBySiblings lets a schedule verify one backup at a time, since each takes the memory of a server. Only the newest
// waits for its turn, so that no queue grows if backups come faster than they load.
func heldBySiblings(backup *v1beta2.RedisBackup, siblings []v1beta2.RedisBackup) (held verification, isHeld bool) {
	siblings = slices.DeleteFunc(siblings, func(other v1beta2.RedisBackup) bool {
		isAlike := other.Spec.Verify && other.Spec.Source == backup.Spec.Source
		return other.Name == backup.Name || !isAlike || !other.Completed()
	})
	if at := slices.IndexFunc(siblings, func(other v1beta2.RedisBackup) bool { return takenAt(&other).After(takenAt(backup)) }); at >= 0 {
		return verificationOf(v1beta2.ReasonVerificationSkipped, "%s was complete before this backup had its turn", siblings[at].Name), true
	}
	if at := slices.IndexFunc(siblings, isBeingVerified); at >= 0 {
		return verificationOf(v1beta2.ReasonVerificationWaiting, "%s is being verified", siblings[at].Name), true
	}
	return verification{}, false
}

// saveVerification writes the condition if it has changed, with an event if it is a result.
func (r backupReconciler) saveVerification(ctx context.Context, stored *v1beta2.RedisBackup, next verification) error {
	result := verificationStatus(next.reason)
	backup := stored.DeepCopy()
	backupConditions(backup).Set(v1beta2.ConditionVerified, result, next.reason, next.message)
	if equality.Semantic.DeepEqual(stored.Status, backup.Status) {
		return nil
	}
	if err := r.client.Status().Update(ctx, backup); err != nil {
		return err
	}
	switch result {
	case metav1.ConditionTrue:
		status.RecordEvents(ctx, r.events, backup, status.Event{Type: corev1.EventTypeNormal, Reason: next.reason, Message: next.message})
	case metav1.ConditionFalse:
		status.RecordEvents(ctx, r.events, backup, status.Event{Type: corev1.EventTypeWarning, Reason: next.reason, Message: next.message})
	}
	return nil
}

// reportVerification gives a schedule the result of the newest of its backups that has one. A failure stands until a
// later backup has a result, even if retention or a user has deleted the backup meanwhile.
func reportVerification(schedule *v1beta2.RedisBackupSchedule, backups []v1beta2.RedisBackup) {
	conditions := scheduleConditions(schedule)
	if !schedule.Spec.Verify {
		conditions.Remove(v1beta2.ConditionVerified)
		return
	}
	shown := conditions.Get(v1beta2.ConditionVerified)
	for i := range backups {
		result := backups[i].Verification()
		if result.Status != metav1.ConditionTrue && result.Status != metav1.ConditionFalse {
			continue
		}
		isFromBeforeFailure := shown.Status == metav1.ConditionFalse && result.LastTransitionTime.Before(&shown.LastTransitionTime)
		if !isFromBeforeFailure {
			conditions.Set(v1beta2.ConditionVerified, result.Status, result.Reason, backups[i].Name+": "+result.Message)
		}
		return
	}
	if shown.Status != metav1.ConditionFalse {
		conditions.Set(v1beta2.ConditionVerified, metav1.ConditionUnknown, v1beta2.ReasonVerificationWaiting, "No backup has been verified yet")
	}
}

// verificationProblem returns nil unless the schedule's condition shows a failure.
func verificationProblem(schedule *v1beta2.RedisBackupSchedule) *status.Problem {
	if result := scheduleConditions(schedule).Get(v1beta2.ConditionVerified); result.Status == metav1.ConditionFalse {
		return status.Stalled(result.Reason, "%s", result.Message)
	}
	return nil
}
