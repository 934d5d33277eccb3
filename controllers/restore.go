package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// trackRestore brings status.restore up to date. A restore is recorded before the first pod exists, and ends for good
// once the data is served.
func (p *pass) trackRestore(ctx context.Context) error {
	w, status := p.workloads[0], p.instance.Common()
	switch restore := status.Restore; {
	case restore != nil && restore.Done:
		return nil
	case w.RestoreFrom == nil:
		status.Restore = nil
	case restore != nil:
		p.followRestore(ctx, restore)
	case w.live == nil && !w.Adopted() && !slices.ContainsFunc(w.slots, func(s slot) bool { return s.pod != nil }):
		status.Restore = &v1beta2.RestoreStatus{Source: w.RestoreFrom.String()}
	default:
		return nil
	}
	return p.saveStatus(ctx)
}

func (p *pass) followRestore(ctx context.Context, restore *v1beta2.RestoreStatus) {
	w := p.workloads[0]
	restore.Source, restore.Skipped = w.RestoreFrom.String(), nil
	var from string
	for _, s := range w.slots {
		report, _ := s.restoreReport()
		if from = cmp.Or(from, report.RestoredFrom); report.Skipped {
			restore.Skipped = append(restore.Skipped, s.name)
		}
		if s.ordinal == 0 && report.Shards > 0 {
			restore.Shards = report.Shards
		}
	}
	if cluster, ok := p.instance.(*v1beta2.RedisCluster); ok {
		restore.Done = len(cluster.Status.Shards) > 0
	} else {
		restore.Done = slices.ContainsFunc(w.slots, func(s slot) bool { return s.readyFor(0) })
	}
	if restore.Done && from != "" {
		p.announce(ctx, corev1.EventTypeNormal, "Restored", "Restored "+from)
	}
}

// designRestore adds a pending restore to the desired pods, and otherwise says what spec.restoreFrom has not done.
func (p *pass) designRestore(ctx context.Context, w *workload) error {
	restore := p.instance.Common().Restore
	switch {
	case w.RestoreFrom == nil || w.Restores() != restore.Pending():
	case restore == nil || restore.Source != w.RestoreFrom.String():
		p.omit("spec.restoreFrom has no effect, as it is read only when the instance is new. Restore into an instance of another name.")
	case restore.Done && len(restore.Skipped) > 0:
		p.omit("spec.restoreFrom left the volumes of " + strings.Join(restore.Skipped, ", ") + " as they were, since they already held data.")
	case restore.Pending():
		from, err := p.restoreLocation(ctx, w.RestoreFrom)
		if err != nil {
			p.dueIn(2 * whileWorking) // Backups are not watched for this.
			return err
		}
		w.AddRestore(&w.desired.Spec.Template, from)
	}
	return nil
}

func (p *pass) restoreLocation(ctx context.Context, source *v1beta2.RestoreSource) (none v1beta2.S3Location, err error) {
	if source.S3 != nil {
		return *source.S3, nil
	}
	backup := &v1beta2.RedisBackup{}
	switch err := p.client.Get(ctx, p.keyOf(source.BackupName), backup); {
	case apierrors.IsNotFound(err):
		return none, stalled(v1beta2.ReasonBackupMissing, "RedisBackup %q does not exist. Name another, or give its folder in spec.restoreFrom.s3.", source.BackupName)
	case err != nil:
		return none, err
	case backup.Failed() || backup.Status.Expired:
		return none, stalled(v1beta2.ReasonBackupMissing, "RedisBackup %q has failed or expired. Name another.", backup.Name)
	case !backup.Completed():
		return none, waiting(v1beta2.ReasonBackupMissing, "Waiting for RedisBackup %q to complete", backup.Name)
	}
	return backup.Location(), nil
}

// afterRestore runs tend unless a Cluster is still being restored. That must not form from some of its shards, or it
// would give out the slots of the others as empty.
func (p *pass) afterRestore(ctx context.Context, tend func(context.Context, *pass) error) error {
	w, restore := p.workloads[0], p.instance.Common().Restore
	if err := p.replaceStaleRestores(ctx, w); err != nil {
		return err
	}
	if !restore.Pending() {
		return tend(ctx, p)
	}
	for _, s := range w.slots {
		p.hinder(s.restoreFailure())
	}
	complete, mixed := w.shardsRestored(restore)
	if w.IsCluster() {
		p.hinder(mixed)
	}
	p.reportObstacles(w)
	p.hinder(waiting(v1beta2.ReasonRestoring, "Restoring %s", restore.Source))
	if w.IsCluster() && (!complete || mixed != nil) {
		return nil
	}
	return tend(ctx, p)
}

// shardsRestored reports whether every leader is through its restore, and stalls unless they hold one dataset.
func (w *workload) shardsRestored(restore *v1beta2.RestoreStatus) (complete bool, mixed *hindrance) {
	complete = len(w.slots) >= max(1, int(restore.Shards))
	var first, firstHolds string
	for _, s := range w.slots {
		report, finished := s.restoreReport()
		complete = complete && finished
		holds := report.RestoredFrom
		if report.Skipped {
			holds = "data from before"
		}
		if firstHolds == "" {
			first, firstHolds = s.name, holds
		} else if holds != "" && holds != firstHolds {
			mixed = stalled(v1beta2.ReasonRestoreFailed, "%s holds %s, but %s holds %s. Restore into an instance of another name; "+
				"or remove spec.restoreFrom to go on with what the volumes hold.", first, firstHolds, s.name, holds)
		}
	}
	return complete, mixed
}

// replaceStaleRestores deletes the pods that are held up by a restore which the spec no longer asks for. No server has
// run in them.
func (p *pass) replaceStaleRestores(ctx context.Context, w *workload) error {
	if !w.templateSettled() {
		return nil
	}
	template := &w.live.Spec.Template
	for _, s := range w.slots {
		if _, finished := s.restoreReport(); finished || s.pod == nil || s.pod.DeletionTimestamp != nil {
			continue
		}
		given := s.pod.Annotations[k8sutils.AnnotationRestore]
		stale := given != template.Annotations[k8sutils.AnnotationRestore] || k8sutils.Outdated(s.pod, template)
		if given != "" && stale && s.pod.Status.Phase == corev1.PodPending {
			if err := p.restart(ctx, &server{slot: s}); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitsRestore reports whether the pod may come up with a backup's data, whatever its volume.
func (s slot) awaitsRestore() bool { return s.set.Restores() && (s.ordinal == 0 || s.set.IsCluster()) }

func (s slot) restoreContainer() corev1.ContainerStatus {
	if s.pod == nil || s.pod.DeletionTimestamp != nil {
		return corev1.ContainerStatus{}
	}
	return containerNamed(s.pod.Status.InitContainerStatuses, v1beta2.ContainerRestore)
}

func containerNamed(statuses []corev1.ContainerStatus, name string) corev1.ContainerStatus {
	if i := slices.IndexFunc(statuses, func(c corev1.ContainerStatus) bool { return c.Name == name }); i >= 0 {
		return statuses[i]
	}
	return corev1.ContainerStatus{}
}

func (s slot) restoreReport() (report backupapi.Report, finished bool) {
	end := s.restoreContainer().State.Terminated
	if end == nil || end.ExitCode != 0 {
		return report, false
	}
	report, err := backupapi.ParseReport(end.Message)
	return report, err == nil
}

func (s slot) restoreFailure() *hindrance {
	container := s.restoreContainer()
	end := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
	if end == nil || end.ExitCode == 0 || container.State.Running != nil {
		return nil
	}
	return stalled(v1beta2.ReasonRestoreFailed, "%s cannot restore: %s", s.name, causeOf(end))
}

// causeOf says why a container of the backup program failed.
func causeOf(end *corev1.ContainerStateTerminated) string {
	if end.ExitCode == 1 || end.ExitCode == backupapi.ExitHopeless {
		return strings.TrimSpace(end.Message)
	}
	return fmt.Sprintf("its container was ended (%s, code %d)", end.Reason, end.ExitCode)
}
