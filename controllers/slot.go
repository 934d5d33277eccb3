package controllers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// schedulingPatience is how long a pod may be unschedulable before others stop waiting for it. Every pod is, for a
// moment, while its volume is made.
const schedulingPatience = 20 * time.Second

// slot is one ordinal of a StatefulSet, as Kubernetes sees it. Its pod and claim are nil while they do not exist.
type slot struct {
	set     *workload
	ordinal int32
	name    string
	pod     *corev1.Pod
	claim   *corev1.PersistentVolumeClaim
}

// ip is empty unless the pod holds an address. That of a finished pod may be another's by now.
func (s slot) ip() string {
	if s.pod == nil || s.pod.Status.Phase == corev1.PodFailed || s.pod.Status.Phase == corev1.PodSucceeded {
		return ""
	}
	return s.pod.Status.PodIP
}

func (s slot) address() redis.Address { return redis.Address{Host: s.ip(), Port: int(s.set.Port)} }

func (s slot) hostname() string { return s.set.PodHost(s.name) }

func (s slot) at(address redis.Address) bool {
	return address.Port == int(s.set.Port) && (address.Host == s.ip() || strings.HasPrefix(address.Host, s.name) && address.Host == s.hostname())
}

func (s slot) agent() agentapi.Client {
	return agentapi.Client{Server: s.address(), Token: s.set.stored.Credentials.Agent}
}

// member returns what Kubernetes knows of the slot. Its server counts as running unless the kubelet says otherwise.
func (s slot) member() topology.Member {
	w := s.set
	m := topology.Member{
		Name:        s.name,
		State:       topology.Gone,
		Detail:      "it has not started yet",
		Durable:     w.Durable || w.mountsOwnClaim(),
		MayHoldData: w.Durable && !s.hasNewVolume() || w.mountsOwnClaim() || s.awaitsRestore(),
		Surplus:     s.ordinal >= w.Replicas,
		Available:   s.readyFor(time.Duration(w.KubernetesConfig.MinReadySeconds) * time.Second),
	}
	if s.pod == nil {
		m.Detail = fmt.Sprintf("it has not been created; if that lasts, the events of StatefulSet %s say why", w.Name)
		return m
	}
	m.Bare = s.bare()
	m.Unready = !s.readyFor(0) && time.Since(s.condition(corev1.PodReady).LastTransitionTime.Time) > schedulingPatience
	m.Leaving = s.pod.DeletionTimestamp != nil
	m.Outdated = s.mayRestart() && k8sutils.Outdated(s.pod, &w.live.Spec.Template)
	if obstacle := s.obstacle(); obstacle != nil {
		m.Detail = obstacle.message
		m.Stuck = obstacle.stalls || time.Since(s.pod.CreationTimestamp.Time) > schedulingPatience
	}
	if s.ip() != "" && slices.ContainsFunc(s.pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.Name == w.Container() && c.State.Running != nil
	}) {
		m.State = topology.Unreachable
	}
	return m
}

// mountsOwnClaim reports whether the user has mounted a claim of their own at /data.
func (w *workload) mountsOwnClaim() bool {
	return slices.ContainsFunc(w.Extra.Volumes, func(v corev1.Volume) bool {
		return v.Name == w.Extra.DataVolumeName() && v.PersistentVolumeClaim != nil
	})
}

func (s slot) bare() bool { return s.pod != nil && !k8sutils.HasAgent(&s.pod.ObjectMeta) }

func (s slot) mayRestart() bool { return s.set.templateSettled() && !s.set.HeldBack(s.ordinal) }

// templateSettled reports whether a pod deleted now would come back as the spec asks.
func (w *workload) templateSettled() bool {
	return w.live != nil && w.desired != nil && w.live.DeletionTimestamp == nil && w.live.Status.ObservedGeneration == w.live.Generation &&
		w.live.Spec.Template.Annotations[k8sutils.AnnotationRevision] == w.desired.Spec.Template.Annotations[k8sutils.AnnotationRevision]
}

func (s slot) hasNewVolume() bool {
	return s.claim != nil && s.claim.Spec.VolumeName == "" && s.claim.Spec.DataSource == nil && s.claim.Spec.DataSourceRef == nil &&
		s.claim.Spec.Selector == nil
}

func (s slot) condition(kind corev1.PodConditionType) corev1.PodCondition {
	if s.pod != nil {
		for _, condition := range s.pod.Status.Conditions {
			if condition.Type == kind {
				return condition
			}
		}
	}
	return corev1.PodCondition{}
}

func (s slot) readyFor(least time.Duration) bool {
	ready := s.condition(corev1.PodReady)
	return ready.Status == corev1.ConditionTrue && (least == 0 || time.Since(ready.LastTransitionTime.Time) >= least)
}

// startingReasons are the waiting states that a container passes through when all is well.
var startingReasons = []string{"", "ContainerCreating", "PodInitializing"}

// obstacle returns what keeps the pod from starting, or nil. It stalls unless more nodes or storage may cure it.
func (s slot) obstacle() *hindrance {
	if s.pod == nil || s.pod.DeletionTimestamp != nil {
		return nil
	}
	if scheduled := s.condition(corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return waiting(v1beta2.ReasonPodCannotStart, "%s: %s", scheduled.Reason, scheduled.Message)
	}
	if s.pod.Spec.NodeName == "" && s.claim != nil && s.claim.Status.Phase == corev1.ClaimPending &&
		time.Since(s.pod.CreationTimestamp.Time) > schedulingPatience {
		return waiting(v1beta2.ReasonPodCannotStart, "its claim %s is not bound; the claim's events say why", s.claim.Name)
	}
	for _, container := range slices.Concat(s.pod.Status.InitContainerStatuses, s.pod.Status.ContainerStatuses) {
		if h := containerObstacle(container); h != nil {
			return h
		}
	}
	return nil
}

func containerObstacle(container corev1.ContainerStatus) *hindrance {
	state := container.State
	crashing := state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff" ||
		state.Terminated != nil && state.Terminated.ExitCode != 0 && container.RestartCount > 0
	if last := cmp.Or(state.Terminated, container.LastTerminationState.Terminated); crashing && last != nil {
		lines := strings.Split(strings.TrimSpace(last.Message), "\n")
		h := waiting(v1beta2.ReasonPodCannotStart, "container %s keeps exiting (%s, code %d): %s",
			container.Name, last.Reason, last.ExitCode, strings.Join(lines[max(0, len(lines)-4):], " | "))
		// A server that ran for a while and was killed will most likely start again.
		h.stalls = last.FinishedAt.Sub(last.StartedAt.Time) < 5*time.Second && last.ExitCode < 128 || container.RestartCount > 3
		return h
	}
	if state.Waiting != nil && !slices.Contains(startingReasons, state.Waiting.Reason) {
		return stalled(v1beta2.ReasonPodCannotStart, "container %s: %s: %s", container.Name, state.Waiting.Reason, state.Waiting.Message)
	}
	return nil
}

// reportObstacles names a pod that cannot start.
func (p *pass) reportObstacles(w *workload) {
	for _, s := range w.slots {
		if h := s.obstacle(); h != nil {
			p.hinder(&hindrance{reason: h.reason, message: fmt.Sprintf("Pod %s cannot start: %s", s.name, h.message), stalls: h.stalls})
		}
	}
}
