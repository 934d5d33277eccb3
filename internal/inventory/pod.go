package inventory

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/endpoint"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Pod is one ordinal of a StatefulSet. Its Object and its data Claim are nil while they do not exist.
//
// Pod{Object: pod} serves to ask about any other pod, with the methods that need no Workload.
type Pod struct {
	Workload *Workload
	Ordinal  int32
	Name     string
	Object   *corev1.Pod
	Claim    *corev1.PersistentVolumeClaim
	// isVolumeless means that the pod exists, and was made with no data claim.
	isVolumeless bool
}

// Exists reports whether Kubernetes has the pod.
func (p Pod) Exists() bool { return p.Object != nil }

// IsTerminating reports whether the pod has been deleted and is still there.
func (p Pod) IsTerminating() bool { return p.Exists() && p.Object.DeletionTimestamp != nil }

// IsAgentless reports whether the Opstree operator made the pod.
func (p Pod) IsAgentless() bool { return p.Exists() && !k8sutils.HasAgent(&p.Object.ObjectMeta) }

// LacksAccessAgent reports whether the pod exists, and has no agent of agentapi.AccessProtocol.
func (p Pod) LacksAccessAgent() bool {
	return p.IsAgentless() || p.Exists() && k8sutils.HasPlaintextAgent(&p.Object.ObjectMeta)
}

// IP is empty unless the pod holds an address. That of a finished pod may be another's by now.
func (p Pod) IP() string {
	if !p.Exists() || p.Object.Status.Phase == corev1.PodFailed || p.Object.Status.Phase == corev1.PodSucceeded {
		return ""
	}
	return p.Object.Status.PodIP
}

// Endpoint returns the pod's addresses.
func (p Pod) Endpoint() endpoint.Endpoint {
	return endpoint.Endpoint{Name: p.Name, IP: p.IP(), Hostname: p.Workload.PodHost(p.Name), Port: int(p.Workload.Port)}
}

// Role returns the label by which the -master and -replica Services select the pod, or "".
func (p Pod) Role() string {
	if !p.Exists() {
		return ""
	}
	return p.Object.Labels[v1beta2.LabelRedisRole]
}

// Condition returns one of the pod's conditions, or the zero one.
func (p Pod) Condition(conditionType corev1.PodConditionType) corev1.PodCondition {
	if p.Exists() {
		for _, condition := range p.Object.Status.Conditions {
			if condition.Type == conditionType {
				return condition
			}
		}
	}
	return corev1.PodCondition{}
}

// IsReady reports whether the pod passes its readiness probes.
func (p Pod) IsReady() bool { return p.Condition(corev1.PodReady).Status == corev1.ConditionTrue }

// ReadinessChanged returns when IsReady last changed.
func (p Pod) ReadinessChanged() time.Time {
	return p.Condition(corev1.PodReady).LastTransitionTime.Time
}

// Container returns the status of a container or an init container, or the zero one.
func (p Pod) Container(name string) corev1.ContainerStatus {
	for _, container := range p.containers() {
		if container.Name == name {
			return container
		}
	}
	return corev1.ContainerStatus{}
}

func (p Pod) containers() []corev1.ContainerStatus {
	if !p.Exists() {
		return nil
	}
	return slices.Concat(p.Object.Status.InitContainerStatuses, p.Object.Status.ContainerStatuses)
}

// HasNewVolume reports whether the pod's claim has yet to be provisioned, and will be empty then.
func (p Pod) HasNewVolume() bool {
	if p.Claim == nil {
		return false
	}
	spec := p.Claim.Spec
	hasSource := spec.DataSource != nil || spec.DataSourceRef != nil
	return spec.VolumeName == "" && spec.Selector == nil && !hasSource
}
