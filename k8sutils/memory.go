package k8sutils

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// fixWriteCheck is the fix that brings, among other things, an agent that reads Settings.MemoryLimits.
const fixWriteCheck = "write-check"

// MemoryLimitOf returns the limit that a pod's agent was told of, and the one that its server really has. They differ
// when a LimitRange, an admission webhook or an in-place resize has set the limit.
func MemoryLimitOf(pod *corev1.Pod) (limit agentapi.MemoryLimit) {
	server, _ := serverContainerOf(&pod.Spec)
	declared, hasAgent := AgentPodOf(&pod.Spec)
	if !hasAgent {
		return limit
	}
	// During a resize the status has the old limit. The lower one is safe in both directions.
	candidates := []*corev1.ResourceRequirements{&server.Resources, pod.Spec.Resources}
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == server.Name {
			candidates = append(candidates, status.Resources)
		}
	}
	limit.Declared = declared.MemoryLimit
	for _, resources := range candidates {
		limits := orNone(resources).Limits
		limit.Actual = lowerLimit(limit.Actual, limits.Memory().Value())
	}
	return limit
}

// lowerLimit returns the lower of two limits, where 0 means none.
func lowerLimit(a, b int64) int64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// MemoryLimitSpec returns the part of a pod's spec that MemoryLimitOf reads.
func MemoryLimitSpec(spec *corev1.PodSpec) corev1.PodSpec {
	server, agentEnv := serverContainerOf(spec)
	return corev1.PodSpec{Resources: spec.Resources, Containers: []corev1.Container{{
		Name: server.Name, Env: []corev1.EnvVar{agentEnv}, Resources: corev1.ResourceRequirements{Limits: server.Resources.Limits},
	}}}
}

// serverContainerOf returns the container that runs the agent, and the variable that describes the pod to that agent.
func serverContainerOf(spec *corev1.PodSpec) (server corev1.Container, agentEnv corev1.EnvVar) {
	for _, container := range spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == agentapi.EnvPod {
				return container, variable
			}
		}
	}
	return server, agentEnv
}

// FollowMemoryLimits tells the agents of the limits that their pods really have. pods maps the name of each pod that
// should exist to the pod or nil, and usedMemory is the most that a server uses, or 0 if that is not known.
func (s PodSet) FollowMemoryLimits(wanted *agentapi.Settings, stored agentapi.Settings, pods map[string]*corev1.Pod, usedMemory int64) {
	if s.IsSentinel() {
		return
	}
	wanted.MemoryLimits = map[string]agentapi.MemoryLimit{}
	var lowest int64
	hasOldAgent := false
	for name, pod := range pods {
		limit := stored.MemoryLimits[name] // A pod that is being replaced will most likely get the same again.
		if pod != nil {
			limit = MemoryLimitOf(pod)
		}
		lowest = lowerLimit(lowest, limit.Actual)
		if limit.Actual == limit.Declared {
			continue
		}
		wanted.MemoryLimits[name] = limit
		if pod != nil && lacksFix(s, pod, fixWriteCheck) {
			hasOldAgent = true
		}
	}
	if hasOldAgent {
		shareMaxMemory(wanted, stored, agentapi.MaxMemory(lowest, wanted.MemoryPercent), usedMemory)
	}
}

// shareMaxMemory puts one maxmemory for all pods into the config, for old agents that do not read MemoryLimits. A new
// value is held back until the data is known to fit, so that upgrading the operator neither evicts keys nor stops
// writes.
func shareMaxMemory(wanted *agentapi.Settings, stored agentapi.Settings, maxMemory, usedMemory int64) {
	config, err := redisconf.Parse("", wanted.Config)
	if err != nil || maxMemory == 0 || config.Has("maxmemory") {
		return
	}
	dataFits := usedMemory > 0 && usedMemory < maxMemory/10*9
	if !dataFits {
		maxMemory = stored.SharedMaxMemory
	}
	if maxMemory == 0 {
		return
	}
	wanted.SharedMaxMemory = maxMemory
	wanted.Config += "maxmemory " + strconv.FormatInt(maxMemory, 10) + "\n"
}
