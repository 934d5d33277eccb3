//go:build faults

package faults

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

var drain = scenario{
	name: "drain", runs: plannedRuns, target: plannedTarget, prepare: movePrimariesToVictim,
	fault: func(t *testing.T, trials []*trial) {
		uncordon := drainVictim(t, trials)
		each((*trial).awaitService)(t, trials)
		uncordon()
	},
}

// The new primary takes writes with no replica, and the old one returns without them.
var cordonAndDelete = scenario{
	name: "cordon-and-delete", runs: plannedRuns, target: plannedTarget, prepare: movePrimariesToVictim,
	fault: func(t *testing.T, trials []*trial) {
		uncordon := cordonVictim(t)
		deletePrimary.fault(t, trials)
		for _, tr := range trials {
			tr.awaitGone(tr.former)
			tr.awaitService()
		}
		uncordon()
	},
}

var powerOff = scenario{
	name: "power-off", runs: unplannedRuns, promise: confirmedWrites, target: lostNodeTarget, prepare: isolatePrimaries,
	fault: func(t *testing.T, trials []*trial) {
		powerOn := powerOffVictim(t)
		each((*trial).awaitService)(t, trials)
		powerOn()
	},
}

// With its kubelet gone, the primary's pod stays Terminating.
var powerOffAndDelete = scenario{
	name: "power-off-and-delete", promise: confirmedWrites, target: lostNodeTarget, prepare: isolatePrimaries,
	fault: func(t *testing.T, trials []*trial) {
		powerOn := powerOffVictim(t)
		deletePrimary.fault(t, trials)
		each((*trial).awaitService)(t, trials)
		powerOn()
	},
}

func movePrimariesToVictim(t *testing.T, instances []*instance) {
	for _, in := range instances {
		if len(onVictim(in.servers)) == 0 { // Nothing brings back a Cluster's pods that were drained and have no volume.
			leader := in.servers[slices.IndexFunc(in.servers, func(pod corev1.Pod) bool { return pod.Name == in.name+"-leader-0" })]
			in.must(deletePods(leader))
			in.awaitGone(leader)
			in.awaitWhole()
		}
		in.requestPrimary(onVictim(in.servers)[0])
	}
	each((*instance).awaitSwitchover)(t, instances)
	// A Cluster cannot elect once a majority of its primaries is lost.
	for _, in := range instances {
		for _, shard := range in.groups() {
			if stays := onVictim(in.servers)[0]; len(onVictim(shard)) == 1 && onVictim(shard)[0].Name != stays.Name {
				in.requestPrimary(shard[slices.IndexFunc(shard, func(pod corev1.Pod) bool { return pod.Spec.NodeName != victimNode })])
				in.awaitSwitchover()
			}
		}
	}
}

// isolatePrimaries leaves the victim node with the primaries and without the operator.
func isolatePrimaries(t *testing.T, instances []*instance) {
	moveOperatorOffVictim(t)
	movePrimariesToVictim(t, instances)
}
