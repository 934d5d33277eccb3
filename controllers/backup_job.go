package controllers

import (
	"cmp"
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// jobRun is how a backup's Job stands. job is nil if there is none.
type jobRun struct {
	job               *batchv1.Job
	succeeded, failed bool
	report            backupapi.Report
	// problem is why the latest attempt failed or does not start.
	problem string
	// host is the address of the pod that is at work.
	host string
}

func (r backupReconciler) job(ctx context.Context, backup *v1beta2.RedisBackup, command string) (*batchv1.Job, error) {
	job := &batchv1.Job{}
	err := r.client.Get(ctx, client.ObjectKey{Namespace: backup.Namespace, Name: k8sutils.JobName(backup, command)}, job)
	if err != nil || !metav1.IsControlledBy(job, backup) {
		return nil, client.IgnoreNotFound(err)
	}
	return job, nil
}

func (r backupReconciler) dropJob(ctx context.Context, backup *v1beta2.RedisBackup, command string) error {
	job, err := r.job(ctx, backup, command)
	if job == nil {
		return err
	}
	return client.IgnoreNotFound(r.client.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: &job.UID}))
}

// observeJob takes success from the container, since an injected sidecar may keep the pod running.
func (r backupReconciler) observeJob(ctx context.Context, backup *v1beta2.RedisBackup, command string) (run jobRun, err error) {
	if run.job, err = r.job(ctx, backup, command); run.job == nil {
		return run, err
	}
	// The cache of pods may be behind that of Jobs, and the last look has to find the result.
	end, reader := endOf(run.job), client.Reader(r.client)
	if end.Type != "" {
		reader = r.uncached
	}
	pods := &corev1.PodList{}
	if err := reader.List(ctx, pods, client.InNamespace(backup.Namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(run.job.UID)}); err != nil {
		return run, err
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for i := range pods.Items {
		run.takeIn(slot{pod: &pods.Items[i]})
	}
	run.succeeded = run.succeeded || end.Type == batchv1.JobComplete
	run.failed = !run.succeeded && end.Type == batchv1.JobFailed
	if run.failed {
		run.problem = cmp.Or(run.problem, end.Message)
	} else if len(pods.Items) == 0 && time.Since(run.job.CreationTimestamp.Time) > schedulingPatience {
		run.problem = "it has no pod; if that lasts, its events say why"
	}
	return run, nil
}

func (run *jobRun) takeIn(attempt slot) {
	state := containerNamed(attempt.pod.Status.ContainerStatuses, k8sutils.ContainerBackup).State
	switch {
	case state.Running != nil:
		run.host = attempt.ip()
	case state.Terminated != nil && state.Terminated.ExitCode == 0:
		run.succeeded = true
		run.report, _ = backupapi.ParseReport(state.Terminated.Message) // Without it, only the figures are missing.
	case state.Terminated != nil:
		run.problem = causeOf(state.Terminated)
	case attempt.obstacle() != nil:
		run.problem = attempt.obstacle().message
	}
}

// endOf returns the condition that says how a Job has ended, or the zero one.
func endOf(job *batchv1.Job) batchv1.JobCondition {
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed) {
			return condition
		}
	}
	return batchv1.JobCondition{}
}
