package plugin

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/history"
)

func up(primary bool, replID string, offset, keys int64) agentapi.Status {
	return agentapi.Status{
		State: agentapi.Up, IsPrimary: primary, ReplID: replID, Copy: history.Copy{Offset: offset, Keys: keys},
		Engine: engine.Engine{Flavor: engine.Redis, Major: 8, Minor: 2},
	}
}

// observe gives a ready pod to each ordinal but the absent one.
func observe(resource v1beta2.Instance, absent string, agents map[string]agentapi.Status) observation {
	resource.SetNamespace("shop")
	observed := observation{instance: describe(resource), agents: agents}
	for _, s := range observed.wantedPods() {
		if s.name != absent {
			s.object = &corev1.Pod{
				Spec:   corev1.PodSpec{NodeName: "node-1"},
				Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
			}
		}
		observed.pods = append(observed.pods, s)
	}
	return observed
}

func wantText(t *testing.T, observed observation, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimSpace(want), observed.report().text()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestClusterReport(t *testing.T) {
	cluster := &v1beta2.RedisCluster{ObjectMeta: metav1.ObjectMeta{Name: "c"}, Spec: v1beta2.RedisClusterSpec{ClusterSize: 3}}
	cluster.Status.Conditions = []metav1.Condition{
		{Type: "Ready", Status: "False"}, {Type: "Reconciling", Status: "True", Reason: "Resharding", Message: "61 slots are left to move"},
	}
	cluster.Status.Reshard = &v1beta2.ReshardStatus{SlotsMoved: 5400, SlotsLeft: 61}
	cluster.Status.Shards = []v1beta2.ShardStatus{
		{Name: "0", Primary: "c-follower-0", Slots: "0-8191", Members: []v1beta2.ShardMember{{Pod: "c-leader-0"}, {Pod: "c-follower-0"}}},
		{Name: "1", Primary: "c-leader-1", Slots: "8192-16383", Members: []v1beta2.ShardMember{{Pod: "c-leader-1"}, {Pod: "c-follower-1"}}},
	}
	wantText(t, observe(cluster, "c-follower-2", map[string]agentapi.Status{
		"c-follower-0": up(true, "a", 5000, 1200), "c-leader-0": up(false, "a", 2952, 1190),
		"c-leader-1": up(true, "b", 100, 7), "c-follower-1": up(false, "b", 120, 7),
	}), `
RedisCluster shop/c is not Ready
Reconciling (Resharding): 61 slots are left to move
Reshard: 5400 of 5461 slots moved
Durability: asynchronous replication, no volumes

SHARD   POD            ROLE      STATE     NODE     KEYS    LAG       MEMORY   DISK   CLIENTS   ENGINE      SLOTS
0       c-follower-0   primary   ready     node-1   1,200   -         -        -      -         Redis 8.2   0-8191
0       c-leader-0     replica   ready     node-1   1,190   2.0 KiB   -        -      -         Redis 8.2   -
1       c-leader-1     primary   ready     node-1   7       -         -        -      -         Redis 8.2   8192-16383
1       c-follower-1   replica   ready     node-1   7       0 B       -        -      -         Redis 8.2   -
-       c-leader-2     -         ready     node-1   -       -         -        -      -         -           -
-       c-follower-2   -         missing   -        -       -         -        -      -         -           -`)
}

func TestReplicationReportShowsNoLagAcrossHistories(t *testing.T) {
	replication := &v1beta2.RedisReplication{
		ObjectMeta: metav1.ObjectMeta{Name: "r"},
		Spec:       v1beta2.RedisReplicationSpec{ClusterSize: 4, Sentinel: &v1beta2.EmbeddedSentinel{Size: 1}},
		Status:     v1beta2.RedisReplicationStatus{MasterNode: "r-1"},
	}
	replication.Status.Conditions = []metav1.Condition{
		{Type: "Stalled", Status: "True", Reason: "DataDiverged", Message: "What to do (see docs/troubleshooting.md#datadiverged)"},
	}
	replication.Spec.Storage = &v1beta2.Storage{}
	replication.Spec.Storage.VolumeClaimTemplate.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	primary := up(true, "new", 90, 5)
	primary.Usage = &agentapi.Usage{Memory: 3 << 20, MaxMemory: 1 << 30, Clients: 7, MaxClients: 1000, DiskUsed: 2 << 20, DiskSize: 2 << 30, AppendOnly: true}
	parked := up(false, "old", 10, 3)
	parked.ParkedFor = time.Second
	wantText(t, observe(replication, "", map[string]agentapi.Status{
		"r-0": parked, "r-1": primary, "r-2": {State: agentapi.Frozen}, "r-3": up(true, "fork", 95, 6),
	}), `
RedisReplication shop/r is not Ready
Stalled (DataDiverged): What to do
Runbook: docs/troubleshooting.md#datadiverged
Durability: asynchronous replication, volumes, AOF on

POD   ROLE      STATE    NODE     KEYS   LAG   MEMORY            DISK              CLIENTS   ENGINE
r-1   primary   ready    node-1   5      -     3.0 MiB/1.0 GiB   2.0 MiB/2.0 GiB   7/1,000   Redis 8.2
r-0   replica   parked   node-1   3      -     -                 -                 -         Redis 8.2
r-2   replica   frozen   node-1   -      -     -                 -                 -         -
r-3   primary   ready    node-1   6      -     -                 -                 -         Redis 8.2

SENTINEL   GROUP      STATE   NODE
r-s-0      mymaster   ready   node-1`)
}
