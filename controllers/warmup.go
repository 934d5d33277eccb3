package controllers

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// serviceWarmUp is how long a Service may refuse connections after its first pod got ready: a second each for the
// EndpointSlice, for kube-proxy, and for the time being cut to whole seconds.
const serviceWarmUp = 3 * time.Second

// awaitServices holds Ready back, so that a client which waited for it can connect.
func (p *pass) awaitServices() {
	if meta.IsStatusConditionTrue(p.stored.Common().Conditions, v1beta2.ConditionReady) {
		return
	}
	for _, w := range p.workloads {
		if left := warmUpLeft(w.slots, time.Now()); left > 0 {
			p.hinder(waiting(v1beta2.ReasonApplying, "Waiting for the Services to lead to the pods"))
			p.dueIn(left)
		}
	}
}

func warmUpLeft(slots []slot, now time.Time) time.Duration {
	var first time.Time
	for _, s := range slots {
		if s.pod == nil || !s.readyFor(0) {
			continue
		}
		if since := s.condition(corev1.PodReady).LastTransitionTime.Time; first.IsZero() || since.Before(first) {
			first = since
		}
	}
	if first.IsZero() || first.After(now) { // A node whose clock is ahead must not hold Ready back for that long.
		return 0
	}
	return max(0, serviceWarmUp-now.Sub(first))
}
