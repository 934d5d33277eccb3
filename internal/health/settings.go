package health

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Answers returns a workload's progress with only the agents' statuses and the memory in use filled in.
func Answers(w *inventory.Workload, servers observe.Servers) desired.Progress {
	progress := desired.Progress{Agents: map[string]agentapi.Status{}}
	for _, s := range servers.Of(w.Name) {
		progress.Agents[s.Name] = s.Status
		progress.UsedMemory = max(progress.UsedMemory, s.Info.Memory)
	}
	return progress
}

// Settings holds back readiness until every agent of a workload runs on the current settings and certificate. It also
// returns the pods that have yet to get those.
func Settings(w *inventory.Workload, servers observe.Servers) (progress desired.Progress, behind []inventory.Pod, report status.Report) {
	progress = Answers(w, servers)
	for _, pod := range w.Pods {
		s := servers.Named(pod.Name)
		agent := s.Status
		if agent.Settings == "" || s.Member.Terminating {
			continue
		}
		if agent.SettingsError != "" {
			progress.Refused = true
			if !s.Member.Outdated { // A pod that is due for a restart may refuse what the new image takes.
				report.NotReady(status.Stalled(v1beta2.ReasonInvalidConfig, "%s (reported by %s)", agent.SettingsError, pod.Name))
			}
		}
		if agent.Settings != w.CurrentHash || awaitsCertificate(pod, agent) {
			behind = append(behind, pod)
			report.NotReady(status.Waiting(v1beta2.ReasonApplying, "Waiting for %s to apply the new settings", pod.Name))
		} else if agent.State == agentapi.Up && agent.SettingsError == "" && len(agent.RestartFor) == 0 {
			progress.InEffect = true
		}
	}
	progress.Acknowledged = len(behind) == 0
	return progress, behind, report
}

// awaitsCertificate reports whether the pod is to get the TLS Secret's certificate without a restart, and has not yet.
func awaitsCertificate(pod inventory.Pod, agent agentapi.Status) bool {
	w := pod.Workload
	mayMountAnotherSecret := w.Live != nil && k8sutils.Outdated(pod.Object, &w.Live.Spec.Template)
	return agent.Certificate != w.TLSAccess.CertificateHash && w.TLSAccess.Problem == nil && !mayMountAnotherSecret
}

// Rotation returns status.rotation, which is nil unless a replaced password still works.
func Rotation(snapshot inventory.Snapshot) (rotation *v1beta2.RotationStatus) {
	for _, w := range snapshot.Workloads {
		for _, old := range ptr.Deref(w.Current, agentapi.Settings{}).Retiring {
			isLatest := rotation == nil || old.Until.After(rotation.EndsAt.Time)
			if len(old.Password) > 0 && isLatest {
				rotation = &v1beta2.RotationStatus{EndsAt: metav1.NewTime(old.Until).Rfc3339Copy()}
			}
		}
	}
	return rotation
}
