package health

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/writable"
)

// refusalPollInterval is how often an instance is observed while it has a pod that does not announce refused writes.
const refusalPollInterval = 10 * time.Second

var refusalReasons = map[writable.Cause]string{
	writable.Disk:     v1beta2.ReasonDiskFailing,
	writable.Memory:   v1beta2.ReasonMaxMemoryReached,
	writable.Clients:  v1beta2.ReasonMaxClientsReached,
	writable.Replicas: v1beta2.ReasonTooFewReplicas,
	writable.Paused:   v1beta2.ReasonWritesPaused,
}

func refusesOperator(s *observe.Server) bool {
	return s.Status.Refusal.Detail == writable.TurnedAway.Detail
}

// refusedWrites returns why a client's write would fail, or nil. A refusal that the step explains, such as missing
// replicas during a failover, is left to the step.
func refusedWrites(servers observe.Servers, step topology.Step) *status.Problem {
	var found status.Report
	for _, s := range servers {
		refusal := s.Status.Refusal
		answers := s.IsUp() || s.Status.State == agentapi.Up
		if refusal.Cause == "" || !answers {
			continue
		}
		stepExplainsIt := step.Reason != "" && (refusal.IsForLackOfPeers() || !refusal.Lasting)
		if stepExplainsIt {
			continue
		}
		found.NotReady(&status.Problem{
			Reason:      cmp.Or(refusalReasons[refusal.Cause], v1beta2.ReasonWritesRefused),
			Message:     fmt.Sprintf("Clients of %s are refused: %s", s.Name, refusal.Detail),
			NeedsPerson: refusal.Lasting,
		})
	}
	return found.Problem()
}

// failingDisks keeps the DiskFailing condition. It is cleared only when every server has been heard.
func failingDisks(servers observe.Servers, before status.Conditions) (report status.Report) {
	var problems []string
	for _, s := range servers {
		if s.Status.DiskProblem != "" {
			problems = append(problems, s.Name+": "+s.Status.DiskProblem)
		}
	}
	if len(problems) == 0 {
		if !servers.Any(func(s *observe.Server) bool { return !s.IsUp() }) {
			report.ClearCondition(v1beta2.ConditionDiskFailing)
		}
		return report
	}
	message := strings.Join(problems, "; ") + ". Free or expand the data volume; the pod's log has the error."
	if !before.IsTrue(v1beta2.ConditionDiskFailing) {
		report.Warning(v1beta2.ReasonDiskFailing, message)
	}
	report.SetCondition(v1beta2.ConditionDiskFailing, v1beta2.ReasonDiskFailing, message)
	return report
}
