package inventory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/status"
)

// SchedulingGracePeriod is how long a pod may be unschedulable before others stop waiting for it. Every pod is, for a
// moment, while its volume is made.
const SchedulingGracePeriod = 20 * time.Second

// startingReasons are the waiting states that a container passes through when all is well.
var startingReasons = []string{"", "ContainerCreating", "PodInitializing"}

// IsOverdue reports whether the pod has existed for longer than it takes to start. It must exist.
func (p Pod) IsOverdue() bool {
	return time.Since(p.Object.CreationTimestamp.Time) > SchedulingGracePeriod
}

// StartFailure returns what keeps the pod from starting, or nil. It needs a person unless more nodes or storage may
// cure it.
func (p Pod) StartFailure() *status.Problem {
	if !p.Exists() || p.IsTerminating() {
		return nil
	}
	if scheduled := p.Condition(corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return status.Waiting(v1beta2.ReasonPodCannotStart, "%s: %s", scheduled.Reason, scheduled.Message)
	}
	claimIsPending := p.Claim != nil && p.Claim.Status.Phase == corev1.ClaimPending
	if claimIsPending && p.Object.Spec.NodeName == "" && p.IsOverdue() {
		return status.Waiting(v1beta2.ReasonPodCannotStart, "its PersistentVolumeClaim %s is not bound, and the events of that say why", p.Claim.Name)
	}
	for _, container := range p.containers() {
		if failure := containerFailure(container); failure != nil {
			return failure
		}
	}
	return nil
}

func containerFailure(container corev1.ContainerStatus) *status.Problem {
	state := container.State
	backingOff := state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff"
	failedAgain := state.Terminated != nil && state.Terminated.ExitCode != 0 && container.RestartCount > 0
	if last := cmp.Or(state.Terminated, container.LastTerminationState.Terminated); last != nil && (backingOff || failedAgain) {
		lines := strings.Split(strings.TrimSpace(last.Message), "\n")
		failure := status.Waiting(v1beta2.ReasonPodCannotStart, "container %s keeps exiting (%s, code %d): %s",
			container.Name, last.Reason, last.ExitCode, strings.Join(lines[max(0, len(lines)-4):], " | "))
		// A server that ran for a while, or that a signal ended, will most likely start again.
		exitedAtStart := last.FinishedAt.Sub(last.StartedAt.Time) < 5*time.Second && last.ExitCode < 128
		failure.NeedsPerson = exitedAtStart || container.RestartCount > 3
		return failure
	}
	if state.Waiting != nil && !slices.Contains(startingReasons, state.Waiting.Reason) {
		return status.Stalled(v1beta2.ReasonPodCannotStart, "container %s: %s: %s", container.Name, state.Waiting.Reason, state.Waiting.Message)
	}
	return nil
}

// IsStuckOnOldAgent reports whether the pod cannot install its agent, and would be made from a newer template now. The
// agent's image is no part of the revision, so correcting it would otherwise never reach such a pod. The pod and its
// StatefulSet must exist.
func (p Pod) IsStuckOnOldAgent() bool {
	cannotInstall := containerFailure(p.Container(v1beta2.ContainerAgentInit)) != nil
	return cannotInstall && p.Object.Labels[appsv1.StatefulSetRevisionLabel] != p.Workload.Live.Status.UpdateRevision
}

// StartFailures reports each pod of the workload that cannot start.
func (w *Workload) StartFailures() (report status.Report) {
	for _, pod := range w.Pods {
		if failure := pod.StartFailure(); failure != nil {
			failure.Message = "Pod " + pod.Name + " cannot start: " + failure.Message
			report.NotReady(failure)
		}
	}
	return report
}
