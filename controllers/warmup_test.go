package controllers

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestServicesWarmUpFromTheFirstReadyPod(t *testing.T) {
	now := time.Now()
	readyFor := func(age time.Duration) slot {
		return slot{pod: &corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{
			{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(now.Add(-age))},
		}}}}
	}
	for name, test := range map[string]struct {
		slots []slot
		want  time.Duration
	}{
		"no pod":                 {[]slot{{}}, 0},
		"all are new":            {[]slot{readyFor(0), readyFor(time.Second)}, serviceWarmUp - time.Second},
		"one has served long":    {[]slot{readyFor(0), readyFor(time.Minute)}, 0},
		"a node's clock is fast": {[]slot{readyFor(-time.Minute)}, 0},
	} {
		if got := warmUpLeft(test.slots, now); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
