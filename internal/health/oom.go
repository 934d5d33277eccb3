package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
)

// oomKillRetention is how long the OOMKilled condition names a pod. It is as long as Kubernetes keeps an event by default.
const oomKillRetention = time.Hour

// oomKills keeps the OOMKilled condition, with an event for each kill that it did not list before. Only the kubelet
// can tell: under cgroup v2 the kernel kills the agent together with its server.
func oomKills(pods []inventory.Pod, conditions status.Conditions, now time.Time) (report status.Report) {
	before := conditions.Get(v1beta2.ConditionOOMKilled).Message
	var kills []string
	for _, pod := range pods {
		killedAt := lastOOMKill(pod.Container(pod.Workload.ContainerName()))
		left := oomKillRetention - now.Sub(killedAt)
		if killedAt.IsZero() || left <= 0 {
			continue
		}
		report.RequeueIn(left)
		kill := fmt.Sprintf("%s at %s", pod.Name, killedAt.UTC().Format(time.RFC3339))
		kills = append(kills, kill)
		if !strings.Contains(before, kill) {
			report.Warning(v1beta2.ReasonOOMKilled, describeOOMKills(kill))
		}
	}
	if len(kills) == 0 {
		report.ClearCondition(v1beta2.ConditionOOMKilled)
	} else {
		report.SetCondition(v1beta2.ConditionOOMKilled, v1beta2.ReasonOOMKilled, describeOOMKills(kills...))
	}
	return report
}

func describeOOMKills(kills ...string) string {
	return fmt.Sprintf("For lack of memory, the kernel killed %s. Raise the memory limit, or lower maxmemory.", strings.Join(kills, ", "))
}

// lastOOMKill returns when the container's present or previous run was ended for lack of memory, or the zero time.
func lastOOMKill(container corev1.ContainerStatus) time.Time {
	ends := []*corev1.ContainerStateTerminated{container.State.Terminated, container.LastTerminationState.Terminated}
	isOOMKill := func(end *corev1.ContainerStateTerminated) bool { return end != nil && end.Reason == "OOMKilled" }
	if i := slices.IndexFunc(ends, isOOMKill); i >= 0 {
		return ends[i].FinishedAt.Time
	}
	return time.Time{}
}
