package health

import (
	"strings"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
)

// ExternalAccess returns status.externalAddresses, and reports what keeps clients outside Kubernetes from following the instance.
func ExternalAccess(snapshot inventory.Snapshot, progress desired.ProgressByWorkload) (addresses map[string]string, report status.Report) {
	var awaited []string
	for _, w := range snapshot.Workloads {
		if w.ExternalAccess == nil || w.Current == nil || w.ExposureWithheld(*w.Current) {
			continue
		}
		for _, pod := range w.Pods {
			if _, hasAddress := w.External[pod.Name]; !hasAddress {
				awaited = append(awaited, v1beta2.ExternalServiceName(pod.Name))
			}
			if address, exists := pod.ExternalAddress(); exists {
				if addresses == nil {
					addresses = map[string]string{}
				}
				addresses[pod.Name] = address.String()
				report.NotApplied(unannounced(pod, address.Host, progress[w.Name].Agents[pod.Name]))
			}
		}
	}
	if len(awaited) > 0 {
		report.NotReady(status.Waiting(v1beta2.ReasonWaitingForAddresses,
			"Waiting for these Services to get an external address; if that lasts, their events say why: %s", status.ListNames(awaited)))
	}
	if servers := snapshot.Monitored; servers != nil && snapshot.Main.ExternalAccess != nil && servers.ExternalAccess == nil {
		report.NotApplied("Clients outside are given the servers' own addresses, until RedisReplication " + servers.Name + " has externalAccess too.")
	}
	return addresses, report
}

// unannounced says why clients are not sent to a pod's external address, or returns "".
func unannounced(pod inventory.Pod, host string, agent agentapi.Status) string {
	switch isCluster := pod.Workload.IsCluster(); {
	case pod.LacksAccessAgent():
		return "Clients are not sent to the addresses of externalAccess until the pods have been restarted."
	case isCluster && agent.State == agentapi.Up && !agent.Engine.AtLeast(7, 0):
		return "Redis 6.2 cannot send clients to the addresses of externalAccess. Use 7.0 or later, or a serviceType of NodePort."
	case isCluster && strings.Contains(host, ":"):
		return "A Cluster cannot send clients to an IPv6 address of externalAccess. Set externalAccess.domain."
	default:
		return ""
	}
}
