package backup

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// This file keeps the Deployment of a continuous schedule. Deployments are not cached, so one is read only while its pod
// is missing or outdated.

// ensureArchiver returns the address of the archiver's running pod, or else why there is none.
func (r scheduleReconciler) ensureArchiver(ctx context.Context, schedule *v1beta2.RedisBackupSchedule, horizon string) (podIP string, problem *status.Problem, err error) {
	desired, problem, err := r.desiredArchiver(ctx, schedule)
	if desired == nil {
		return "", problem, err
	}
	pods, err := r.archiverPods(ctx, schedule)
	if err != nil {
		return "", nil, err
	}
	current := slices.IndexFunc(pods, func(pod corev1.Pod) bool {
		return pod.Annotations[k8sutils.AnnotationArchiver] == desired.Spec.Template.Annotations[k8sutils.AnnotationArchiver]
	})
	if current < 0 {
		problem, err = r.applyArchiver(ctx, desired)
		return "", problem, err
	}
	pod := inventory.Pod{Object: &pods[current], Name: pods[current].Name}
	if pod.Container(k8sutils.ContainerBackup).State.Running == nil || pod.IP() == "" {
		return "", whyNotRunning(pod), nil
	}
	return pod.IP(), nil, r.tellHorizon(ctx, pod.Object, horizon)
}

// desiredArchiver returns nil and a problem while the source or the credentials are missing.
func (r scheduleReconciler) desiredArchiver(ctx context.Context, schedule *v1beta2.RedisBackupSchedule) (*appsv1.Deployment, *status.Problem, error) {
	source, err := describeSource(ctx, r.client, schedule.Namespace, schedule.Spec.Source, r.platform)
	if err != nil {
		return nil, nil, err
	}
	if len(source) == 0 {
		problem := status.Waiting(v1beta2.ReasonSourceMissing, "%s %q does not exist", schedule.Spec.Source.Kind, schedule.Spec.Source.Name)
		return nil, problem, r.stopArchiver(ctx, schedule)
	}
	credentials := inventory.MetadataOf(inventory.KindSecret)
	if name := schedule.Spec.S3.CredentialsSecret; name != "" {
		err := r.client.Get(ctx, client.ObjectKey{Namespace: schedule.Namespace, Name: name}, credentials)
		if apierrors.IsNotFound(err) {
			return nil, status.Waiting(v1beta2.ReasonSecretMissing, "Secret %q does not exist", name), nil
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return k8sutils.Archiver(schedule, source, credentials.GetResourceVersion()), nil, nil
}

// archiverPods leaves out the pods that have ended or are being deleted.
func (r scheduleReconciler) archiverPods(ctx context.Context, schedule *v1beta2.RedisBackupSchedule) ([]corev1.Pod, error) {
	pods := &corev1.PodList{}
	err := r.client.List(ctx, pods, client.InNamespace(schedule.Namespace), client.MatchingLabels{v1beta2.LabelApp: k8sutils.ArchiverName(schedule)})
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		hasEnded := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
		return hasEnded || pod.DeletionTimestamp != nil
	}), err
}

// applyArchiver applies the Deployment, and says why its pod is not there yet.
func (r scheduleReconciler) applyArchiver(ctx context.Context, desired *appsv1.Deployment) (*status.Problem, error) {
	live := &appsv1.Deployment{}
	if err := r.uncached.Get(ctx, client.ObjectKeyFromObject(desired), live); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if _, err := k8sutils.Apply(ctx, r.client, desired, live); err != nil {
		return nil, err
	}
	for _, condition := range live.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return status.Stalled(v1beta2.ReasonArchiverNotRunning, "Deployment %s cannot create its pod: %s", live.Name, condition.Message), nil
		}
	}
	return status.Waiting(v1beta2.ReasonArchiverNotRunning, "Waiting for the pod of Deployment %s", desired.Name), nil
}

func whyNotRunning(pod inventory.Pod) *status.Problem {
	if end := pod.Container(k8sutils.ContainerBackup).LastTerminationState.Terminated; end != nil {
		cause := backupapi.FailureCause(end.ExitCode, end.Reason, end.Message)
		return status.Stalled(v1beta2.ReasonArchiverNotRunning, "%s has stopped: %s", pod.Name, cause)
	}
	if failure := pod.StartFailure(); failure != nil {
		return status.Stalled(v1beta2.ReasonArchiverNotRunning, "%s", failure.Message)
	}
	return status.Waiting(v1beta2.ReasonArchiverNotRunning, "Waiting for %s to start", pod.Name)
}

// tellHorizon annotates the running pod, since a change of the template would interrupt the archive for each backup.
func (r scheduleReconciler) tellHorizon(ctx context.Context, pod *corev1.Pod, horizon string) error {
	if pod.Annotations[k8sutils.AnnotationHorizon] == horizon {
		return nil
	}
	patch := client.MergeFrom(pod.DeepCopy())
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, k8sutils.AnnotationHorizon, horizon)
	return client.IgnoreNotFound(r.client.Patch(ctx, pod, patch))
}

// stopArchiver deletes the Deployment, if the status or a pod shows that there may be one.
func (r scheduleReconciler) stopArchiver(ctx context.Context, schedule *v1beta2.RedisBackupSchedule) error {
	reason := scheduleConditions(schedule).Get(v1beta2.ConditionArchiving).Reason
	isKnownToBeStopped := slices.Contains([]string{"", v1beta2.ReasonSuspended, v1beta2.ReasonSourceMissing}, reason)
	pods, err := r.archiverPods(ctx, schedule)
	if err != nil || (isKnownToBeStopped && len(pods) == 0) {
		return err
	}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: schedule.Namespace, Name: k8sutils.ArchiverName(schedule)}}
	return client.IgnoreNotFound(r.client.Delete(ctx, deployment))
}
