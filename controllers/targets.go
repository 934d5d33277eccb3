package controllers

import (
	"context"
	"fmt"
	"time"

	"github.com/redis-operator/redis-operator/internal/adoption"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/restore"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// roleLabels are the values of the label by which the -master and -replica Services select pods.
var roleLabels = map[observe.Role]string{observe.Primary: k8sutils.RolePrimary, observe.Replica: k8sutils.RoleReplica}

// targetsOf says what Kubernetes knows of a workload's pods, in the terms of the packages that know no Kubernetes.
func targetsOf(ctx context.Context, in healInput, w *inventory.Workload) ([]observe.Target, error) {
	probeAgentless, err := in.adopter.Prober(ctx, w)
	if err != nil {
		return nil, err
	}
	set := &observe.Set{
		Name: w.Name, Mode: w.Mode, Settings: w.Current, SettingsHash: w.CurrentHash, ProbeAgentless: probeAgentless,
		IsLeader:       w.Role == k8sutils.RoleLeader,
		UsesHostnames:  w.Monitor.ByHostname(),
		Paused:         w.Owner.Paused(),
		KeepsOwnConfig: adoption.AwaitsChange(w),
	}
	if w.Current != nil {
		set.Login = w.Login()
	}
	if access := w.TLSAccess; access.IsLockedOut && access.Problem != nil {
		set.LoginError = access.Problem
	}

	targets := make([]observe.Target, len(w.Pods))
	for i, pod := range w.Pods {
		mayRestart := in.wanted.TemplateIsCurrent(w) && !pod.IsHeldBack()
		targets[i] = observe.Target{
			Endpoint: pod.Endpoint(), Set: set, Member: memberOf(pod, mayRestart),
			Ordinal: int(pod.Ordinal), IsReady: pod.IsReady(), MayRestart: mayRestart,
		}
		if pod.Exists() {
			targets[i].Node = pod.Object.Spec.NodeName
		}
		for role, label := range roleLabels {
			if pod.Role() == label {
				targets[i].Role = role
			}
		}
	}
	return targets, nil
}

// memberOf returns a pod as the deciders would see it if it gave no answer. Its server is Unreachable, and so may be taking
// writes, unless the kubelet says that its container does not run.
func memberOf(pod inventory.Pod, mayRestart bool) topology.Member {
	w := pod.Workload
	claimStays := pod.Claim == nil || pod.Claim.DeletionTimestamp == nil
	hasUsedVolume := w.Durable && !pod.HasNewVolume() || w.MountsOwnPVC()
	m := topology.Member{
		Name:        pod.Name,
		State:       topology.Gone,
		Detail:      "it has not started yet",
		Durable:     w.KeepsData() && claimStays && !pod.LacksVolume(),
		MayHoldData: hasUsedVolume || restore.Fills(pod),
		ScalingIn:   pod.Ordinal >= w.Replicas,
	}
	m.VolumeOutdated = mayRestart && !m.ScalingIn && len(pod.OutdatedClaims()) > 0
	if !pod.Exists() {
		m.Detail = fmt.Sprintf("it has not been created; if that lasts, the events of StatefulSet %s say why", w.Name)
		return m
	}

	minReady, sinceChange := time.Duration(w.KubernetesConfig.MinReadySeconds)*time.Second, time.Since(pod.ReadinessChanged())
	m.Available = pod.IsReady() && (minReady == 0 || sinceChange >= minReady)
	m.Unready = !pod.IsReady() && sinceChange > inventory.SchedulingGracePeriod
	m.Agentless = pod.IsAgentless()
	m.Terminating = pod.IsTerminating()
	m.Outdated = mayRestart && (k8sutils.Outdated(pod.Object, &w.Live.Spec.Template) || pod.IsStuckOnOldAgent())
	if failure := pod.StartFailure(); failure != nil {
		m.Detail = failure.Message
		m.Stuck = failure.NeedsPerson || pod.IsOverdue()
	}
	if pod.IP() != "" && pod.Container(w.ContainerName()).State.Running != nil {
		m.State = topology.Unreachable
	}
	return m
}
