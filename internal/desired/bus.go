package desired

import (
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/certs"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// busSettings returns the TLS settings that keep outsiders off the bus of a Cluster whose clients need no TLS. It returns
// nil for any other instance.
//
// A running Cluster gets TLS on its bus once every node can use it. The links that are open stay, so it does not matter
// that the nodes change a moment apart.
func busSettings(snapshot inventory.Snapshot, progress ProgressByWorkload, now time.Time) *agentapi.Bus {
	w := snapshot.Main
	if !w.IsCluster() || w.TLSStage == v1beta2.TLSRequired {
		return nil
	}
	var bus agentapi.Bus
	if w.Current != nil && w.Current.Bus != nil {
		bus = *w.Current.Bus
	} else {
		member := certs.NewMember(now)
		bus.Identity = slices.Concat(member.CertPEM(), member.KeyPEM())
	}

	pods := snapshot.DataPods()
	mayBeUnable := func(pod inventory.Pod) bool { return pod.Exists() && busOf(pod, progress).TLSPort == 0 }
	makesOldPods := snapshot.HasWorkload(hasPlaintextAgents) || snapshot.HasWorkload((*inventory.Workload).HasAgentlessTemplate)
	allAreAble := !makesOldPods && !slices.ContainsFunc(pods, mayBeUnable)
	canRequireTLS := bus.RequiresTLS || allAreAble || w.TLSStage.PeersUseTLS()
	bus.RequiresTLS = canRequireTLS && openBus(snapshot, progress) == ""

	hasCertificate := func(pod inventory.Pod) bool {
		return pod.Exists() && k8sutils.TLSStageOf(&pod.Object.Spec) != v1beta2.TLSDisabled
	}
	if w.TLS != nil {
		bus.AlsoTrust, bus.TrustsSystem = w.TLSAccess.CA, len(w.TLSAccess.CA) == 0
	} else if (len(bus.AlsoTrust) > 0 || bus.TrustsSystem) && !slices.ContainsFunc(pods, hasCertificate) {
		bus.AlsoTrust, bus.TrustsSystem = nil, false
	}
	return &bus
}

// openBus says which node keeps the bus from having TLS, or returns "".
func openBus(snapshot inventory.Snapshot, progress ProgressByWorkload) string {
	for _, pod := range snapshot.DataPods() {
		if busOf(pod, progress).Unsupported {
			return "The server of " + pod.Name + " was built without TLS, so the Cluster bus takes connections from anyone. Use another image."
		}
	}
	return ""
}

func busOf(pod inventory.Pod, progress ProgressByWorkload) agentapi.BusStatus {
	return progress[pod.Workload.Name].Agents[pod.Name].Bus
}
