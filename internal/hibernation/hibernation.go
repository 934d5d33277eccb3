// Package hibernation follows an instance that is told to have no pods, and remembers how many it must wake with.
package hibernation

import (
	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
)

// Track returns the next status.hibernation. It must be stored before a StatefulSet loses its pods: any of their volumes may
// hold the best copy, so the instance cannot wake with fewer.
func Track(snapshot inventory.Snapshot) *v1beta2.HibernationStatus {
	recorded := snapshot.Instance.Common().Hibernation
	if !snapshot.Instance.Hibernates() {
		isMissing := func(pod inventory.Pod) bool { return !pod.Exists() || pod.IsTerminating() }
		isWaking := snapshot.HasWorkload(func(w *inventory.Workload) bool { return w.LiveSize() < w.Replicas || w.HasPod(isMissing) })
		if isWaking {
			return recorded
		}
		return nil
	}
	next := &v1beta2.HibernationStatus{Sizes: map[string]int32{}}
	for _, w := range snapshot.Workloads {
		switch {
		case recorded != nil:
			next.Sizes[w.Name] = max(w.LiveSize(), recorded.Sizes[w.Name])
		case w.LiveSize() > 0:
			next.Sizes[w.Name] = w.LiveSize()
		default: // The status is lost, as after a restore by a backup tool.
			next.Sizes[w.Name] = w.SizeByClaims()
		}
	}
	return next
}

// Check reports whether the instance's pods have been told to stop, so that there is nothing to heal.
func Check(snapshot inventory.Snapshot) (isStopped bool, progress desired.ProgressByWorkload, report status.Report) {
	keepsPods := func(w *inventory.Workload) bool { return w.LiveSize() > 0 }
	if !snapshot.Main.Hibernates() || snapshot.HasWorkload(keepsPods) {
		return false, nil, report
	}
	if snapshot.HasWorkload(func(w *inventory.Workload) bool { return w.HasPod(inventory.Pod.Exists) }) {
		report.NotReady(status.Waiting(v1beta2.ReasonWaitingForPods, "Waiting for the pods to stop"))
		return true, nil, report
	}
	progress = desired.ProgressByWorkload{}
	for _, w := range snapshot.Workloads {
		progress[w.Name] = desired.Progress{Acknowledged: true} // A pod reads the current settings when it starts.
	}
	report.NotReady(&status.Problem{Reason: v1beta2.ReasonHibernated, Message: "All pods are stopped, and the volumes are kept", IsIntended: true})
	return true, progress, report
}
