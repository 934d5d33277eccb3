package health

import (
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// ServiceWarmUp holds Ready back until the Services lead to the pods, so that a client which waited for it can connect.
func ServiceWarmUp(snapshot inventory.Snapshot, now time.Time) (report status.Report) {
	if status.ConditionsOf(snapshot.Instance).IsTrue(v1beta2.ConditionReady) {
		return report
	}
	for _, w := range snapshot.Workloads {
		if left := warmUpLeft(w.Pods, now); left > 0 {
			report.NotReady(waitingForServices())
			report.RequeueIn(left)
		}
	}
	return report
}

func waitingForServices() *status.Problem {
	return status.Waiting(v1beta2.ReasonApplying, "Waiting for the Services to lead to the pods")
}

// warmUpLeft returns how much of timing.ServiceWarmUp is left, counted from when the first of the pods got ready.
func warmUpLeft(pods []inventory.Pod, now time.Time) time.Duration {
	var first time.Time
	for _, pod := range pods {
		if since := pod.ReadinessChanged(); pod.IsReady() && (first.IsZero() || since.Before(first)) {
			first = since
		}
	}
	if first.IsZero() || first.After(now) { // A node whose clock is ahead must not hold Ready back for that long.
		return 0
	}
	return max(0, timing.ServiceWarmUp-now.Sub(first))
}
