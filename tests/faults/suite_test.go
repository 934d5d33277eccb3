//go:build faults

package faults

import (
	"cmp"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// TestStartup times one instance at a time from apply to Ready. The table shows that time as the stall.
func TestStartup(t *testing.T) {
	startup := scenario{name: "apply-to-ready", runs: 1, target: startupTarget}
	for _, s := range everyTopology {
		t.Run(s.String(), func(t *testing.T) {
			awaitOperator(t)
			for range startup.runCount() {
				timeStartup(t, startup, s)
			}
		})
	}
}

func timeStartup(t *testing.T, startup scenario, s shape) {
	in := newInstance(t, s)
	f := &fleet{instances: []*instance{in}}
	defer f.remove(t)
	defer f.describeIfFailed(t, startup)
	began := time.Now()
	in.apply()
	for _, resource := range in.resources() {
		in.await("Ready", func() error {
			err := kube.Get(ctx, in.key(), resource)
			return cmp.Or(err, checkCondition(*resource.(v1beta2.Instance).Common(), resource.GetGeneration(), v1beta2.ConditionReady))
		})
	}
	results.add(startup, s, outcome{stall: time.Since(began)})
	in.awaitWhole()
}

// plan is the scenarios that one instance goes through in turn.
type plan struct {
	shape     shape
	scenarios []scenario
}

func on(s shape, scenarios ...scenario) plan { return plan{s, scenarios} }

var shortPlans = []plan{
	on(shape{topology: alone, size: 3}, killPrimary, rollout),
	on(shape{topology: alone, size: 3, volumes: true}, deletePrimary, freezePrimary, deleteEveryPod),
	on(shape{topology: separate, size: 3, volumes: true}, switchover, deletePrimary, killPrimary),
	on(shape{topology: sharded, size: 3}, deletePrimary, killPrimary),
}

var fullPlans = []plan{
	on(shape{topology: alone, size: 3, volumes: true},
		switchover, deletePrimary, rollout, scaleInAndOut, killPrimary, freezePrimary, deleteEveryPod, truncatedLog, twoPrimaries),
	on(shape{topology: embedded, size: 3, volumes: true},
		switchover, deletePrimary, rollout, noGhosts, killPrimary, deleteEveryPod, deleteSentinels, relabel),
	on(shape{topology: separate, size: 3, volumes: true},
		switchover, deletePrimary, rollout, killPrimary, freezePrimary, deleteEveryPod, resetSentinels, twoPrimaries),
	on(shape{topology: alone, size: 3}, rollout, killPrimary, relabel, badImage, badConfig),
	on(shape{topology: embedded, size: 3, hostnames: true}, switchover, deletePrimary, noGhosts, killPrimary, deleteSentinels),
	on(shape{topology: separate, size: 2}, rollout, killPrimary, killReplica),
	on(shape{topology: separate, size: 3, volumes: true, downAfter: "20000"}, deletePrimaryAndClaim, scaleInAndOut, truncatedLog),
	on(shape{topology: alone, size: 2, volumes: true}, deletePrimary, deletePrimaryAndClaim, killPrimary, killReplica, freezePrimary),
	on(shape{topology: alone, size: 5}, switchover, deletePrimary, killPrimary),
	on(shape{topology: alone, size: 1, volumes: true}, deletePrimary, killPrimary),
	on(shape{topology: alone, size: 1}, growAndChange),
	on(shape{topology: embedded, size: 3, volumes: true, image: "redis:7"}, upgrade),
	on(shape{topology: alone, size: 3, volumes: true, image: "redis:8"}, downgrade, toValkey),
	on(shape{topology: alone, size: 2, image: "redis:8"}, downgrade),
	on(shape{topology: sharded, size: 3, volumes: true},
		deletePrimary, rollout, reshard, reshardAndDelete, killPrimary, freezePrimary, deleteEveryPod, deletePrimaryAndClaim,
		loseIdentity, loseData, loseBoth),
	on(shape{topology: sharded, size: 3, image: "redis:7"}, deletePrimary, rollout, reshard, reshardAndDelete, killPrimary, openSlot),
	on(shape{topology: sharded, size: 3, image: "valkey/valkey:9"}, deletePrimary, reshardAndDelete, killPrimary),
	on(shape{topology: sharded, size: 1, volumes: true, image: "redis:6.2"}, deletePrimary, reshard, killPrimary, deleteEveryPod),
}

// TestPods runs the faults that touch one instance only, on several instances in parallel.
func TestPods(t *testing.T) {
	plans := fullPlans
	if testing.Short() {
		plans = shortPlans
	}
	for _, p := range plans {
		t.Run(p.shape.String(), func(t *testing.T) {
			t.Parallel()
			play(t, []shape{p.shape}, p.scenarios...)
		})
	}
}

// TestNodes hits several instances with each fault of a node.
func TestNodes(t *testing.T) {
	play(t, []shape{
		{topology: alone, size: 3, volumes: true, pinned: true},
		{topology: embedded, size: 3, volumes: true, pinned: true},
		{topology: separate, size: 3, volumes: true, hostnames: true, pinned: true},
		{topology: alone, size: 2, pinned: true},
	}, drain, partitioned, powerOff, powerOffAndDelete, powerOffWithLeader, partitionWithLeader)
	play(t, []shape{
		{topology: alone, size: 2, volumes: true, pinned: true},
		{topology: separate, size: 2, volumes: true, pinned: true},
	}, cordonAndDelete)
	play(t, []shape{{topology: sharded, size: 3, volumes: true, pinned: true}, {topology: sharded, size: 3, pinned: true}},
		drain, partitioned, powerOff, powerOffWithLeader)
}

// everyTopology has one shape of each, as a user would apply it.
var everyTopology = []shape{
	{topology: alone, size: 3, volumes: true},
	{topology: embedded, size: 3, volumes: true},
	{topology: separate, size: 3, volumes: true},
	{topology: sharded, size: 3, volumes: true},
}

// TestBusy stalls a primary that has not failed. One instance runs at a time, since a script takes a whole core.
func TestBusy(t *testing.T) {
	for _, s := range everyTopology {
		t.Run(s.String(), func(t *testing.T) {
			play(t, []shape{s}, slowScript(time.Second), slowScript(5*time.Second), slowScript(20*time.Second),
				shortPause(1600*time.Millisecond), shortPause(5*time.Second))
		})
	}
}

// TestElections puts two events in a row, where the second must be judged with the knowledge of the first.
func TestElections(t *testing.T) {
	play(t, everyTopology, deleteWithLaggingReplicas, killWithSlowAPI)
	play(t, slices.DeleteFunc(slices.Clone(everyTopology), func(s shape) bool { return !s.hasSentinel() }), splitFromSentinels)
	play(t, []shape{
		{topology: alone, size: 3, volumes: true, pinned: true},
		{topology: embedded, size: 3, volumes: true, pinned: true},
		{topology: sharded, size: 3, volumes: true, pinned: true},
	}, crashAfterLostReplica)
	play(t, []shape{{topology: sharded, size: 3, volumes: true}}, killShardDuringScaleOut)
}

// TestTLS turns TLS on and off, and renews the CA.
func TestTLS(t *testing.T) {
	if settings.tls {
		t.Skip("FAULT_TLS gives the instances TLS from the start")
	}
	play(t, everyTopology, tlsOnAndOff)
}

// TestVolumes gives instances volumes, replaces those, and stops all pods.
func TestVolumes(t *testing.T) {
	play(t, []shape{{topology: alone, size: 3}, {topology: embedded, size: 2}, {topology: separate, size: 2}, {topology: sharded, size: 3}},
		addVolume, changeVolumes, hibernateAndWake)
	play(t, []shape{{topology: alone, size: 3, volumes: true}}, scaleToZero)
}

// TestOutside reaches instances from a machine that has no route to their pods.
func TestOutside(t *testing.T) {
	if settings.tls {
		t.Skip("the outside clients have no credentials")
	}
	startOutsideClients(t)
	play(t, []shape{{topology: embedded, size: 3, volumes: true}, {topology: sharded, size: 3, volumes: true}}, fromOutside(corev1.ServiceTypeLoadBalancer))
	play(t, []shape{{topology: separate, size: 3, volumes: true}, {topology: sharded, size: 3, volumes: true}}, fromOutside(corev1.ServiceTypeNodePort))
}

// TestSaturation keeps every core busy, and counts failovers and lapsed leases.
func TestSaturation(t *testing.T) {
	duration, err := readSaturationTime()
	must(t, err)
	play(t, everyTopology, saturation(duration))
}

// TestOperator takes the operator away from several instances at once.
func TestOperator(t *testing.T) {
	play(t, []shape{
		{topology: alone, size: 3, volumes: true, pinned: true},
		{topology: alone, size: 2, pinned: true},
		{topology: separate, size: 3, volumes: true, pinned: true},
	}, drainWithoutOperator, rolloutWithDyingOperator)
	play(t, []shape{
		{topology: embedded, size: 3, volumes: true},
		{topology: separate, size: 3},
		{topology: sharded, size: 3},
	}, freezeWithoutOperator, killWithoutOperator)
	play(t, []shape{{topology: sharded, size: 3, volumes: true, image: "redis:7"}, {topology: sharded, size: 3}}, reshardWithDyingOperator)
}

// TestLargeDataset rolls out 1 GiB under load. No probe may kill a server that is loading or syncing.
func TestLargeDataset(t *testing.T) {
	play(t, []shape{{topology: alone, size: 3, volumes: true, large: true}}, scenario{
		name: "rollout", target: plannedTarget,
		fault: each(func(tr *trial) {
			tr.requestRestart()
			tr.awaitRollout()
			for _, pod := range tr.servers {
				if count := restarts(pod); count > 0 {
					tr.errorf("the container of %s restarted %d times", pod.Name, count)
				}
			}
		}),
	})
}
