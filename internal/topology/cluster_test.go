package topology

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/history"
)

// clusterCase expects the actions, but for Number, Meet and Forget unless the test asks for them.
type clusterCase struct {
	edits    []edit
	want     string
	reason   Reason
	dataLost bool
}

func checkCluster(t *testing.T, base func() Cluster, cases map[string]clusterCase, also ...Verb) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			c := base()
			for _, apply := range test.edits {
				apply(&c)
			}
			plan := DecideCluster(c)
			var steps []string
			for _, a := range plan.Actions {
				if !slices.Contains([]Verb{Number, Meet, Forget}, a.Verb) || slices.Contains(also, a.Verb) {
					steps = append(steps, strings.Join(strings.Fields(fmt.Sprintln(a.Verb, a.On, strings.Join(a.Targets, " "), a.Slots)), " "))
				}
			}
			if got := strings.Join(steps, "; "); got != test.want || plan.Reason != test.reason || plan.DataLost != test.dataLost {
				t.Errorf("got %q, %s (%s), data lost: %t\nwant %q, %s", got, plan.Reason, plan.Message, plan.DataLost, test.want, test.reason)
			}
		})
	}
}

func threeOfTwo() Cluster { return wholeCluster(3, 3) }

var (
	deleted    = Member{State: Gone}
	unmounted  = Member{State: Gone, MayHoldData: true}
	outOfReach = Member{State: Unreachable, Available: true}
)

func TestClusterCreation(t *testing.T) {
	const claims = "assign slots to L0 0-8191; assign slots to L1 8192-16383"
	checkCluster(t, func() Cluster { return newCluster(2, 1) }, map[string]clusterCase{
		"one founder calls the others":   {want: "introduce the other nodes to L0 L1 F0; " + claims, reason: Forming},
		"a new follower may be late":     {edits: []edit{silenced("F0", deleted)}, want: "introduce the other nodes to L0 L1; " + claims, reason: Forming},
		"not without a leader":           {edits: []edit{silenced("L1", deleted)}, want: "introduce the other nodes to L0 F0", reason: Forming},
		"not while a pod is silent":      {edits: []edit{silenced("F0", outOfReach)}, reason: WaitingForPods},
		"not while a volume is unread":   {edits: []edit{silenced("F0", unmounted)}, reason: WaitingForPods},
		"not while a server is starting": {edits: []edit{silenced("F0", Member{State: Loading})}, reason: WaitingForPods},
	}, Meet)
}

func TestClusterFailover(t *testing.T) {
	noRecord := func(c *Cluster) { c.Shards = nil }
	checkCluster(t, threeOfTwo, map[string]clusterCase{
		"a whole Cluster needs nothing": {},
		"nor without its record":        {edits: []edit{noRecord}},

		"a stopped primary is replaced":  {edits: []edit{silenced("L0", unmounted)}, want: "promote F0", reason: FailingOver},
		"with no majority, by takeover":  {edits: []edit{silenced("L0 L1", unmounted)}, want: "hand the slots to F1", reason: FailingOver},
		"a silent one is not":            {edits: []edit{silenced("L0", outOfReach)}, reason: PrimaryUnreachable},
		"until the primaries accuse it":  {edits: []edit{accused("L0"), silenced("L0", outOfReach)}, want: "start the election of F0", reason: FailingOver},
		"a frozen one is killed":         {edits: []edit{accused("L0"), silenced("L0", Member{State: Frozen})}, want: "kill L0", reason: FailingOver},
		"a loading one is waited for":    {edits: []edit{silenced("L0", Member{State: Loading})}, reason: WaitingForPods},
		"a reloaded replica waits":       {edits: []edit{silenced("L0", unmounted), restarted("F0")}, reason: WaitingForPods},
		"unless it is forced":            {edits: []edit{silenced("L0", unmounted), restarted("F0"), func(c *Cluster) { c.Force = "F0" }}, want: "promote F0", reason: FailingOver},
		"or holds the last copy":         {edits: []edit{silenced("L0", deleted), restarted("F0")}, want: "promote F0", reason: FailingOver},
		"an empty primary stays held":    {edits: []edit{heldBack("L0", wiped)}, want: "promote F0", reason: FailingOver},
		"and so does a stale one":        {edits: []edit{heldBack("L0", rolledBack), restarted("F0")}, want: "promote F0", reason: FailingOver},
		"an intact one is released":      {edits: []edit{heldBack("L0", intact), silenced("F0", unmounted)}, want: "release L0", reason: FailingOver},
		"a stale one awaits its replica": {edits: []edit{heldBack("L0", rolledBack), silenced("F0", unmounted)}, reason: WaitingForPods},
		"also one that is stopping": {
			edits: []edit{heldBack("L0", rolledBack), nodes("F0", func(n *Node) { n.Leaving = true })}, reason: WaitingForPods,
		},
		"a later era beats a higher offset": {edits: []edit{heldBack("L0", func(c *history.Copy) {
			c.Lineage, c.Offset = c.Lineage.Extend(history.Era{ID: "later"}), 5
		})}, want: "release L0", reason: FailingOver},
		"a replica that comes from another shard is passed over": {edits: []edit{
			nodes("F0", func(n *Node) { n.Promotable, n.Copy.Lineage = false, history.Lineage{{ID: "era1"}} }),
			known("F1", func(n *Node) { n.Self.PrimaryID, n.Copy.Lineage = "l0", history.Lineage{{ID: "era0"}} }), silenced("L0", deleted),
		}, want: "promote F1", reason: FailingOver},
		"an empty primary gives way to data with no identity": {
			edits: []edit{heldBack("L0", wiped), namelessPod("F0", 100)}, want: "set aside the data of L0", reason: FailingOver,
		},
		"a replaced primary is released": {
			edits: []edit{tookOver("F0", "L0", 4), heldBack("L0", intact)}, want: "release L0", reason: WaitingForPods,
		},
		"but not with its heir's epoch": {
			edits: []edit{tookOver("F0", "L0", 1), heldBack("L0", intact)}, want: "set aside the data of L0", reason: WaitingForPods,
		},
		"with no copy left it starts empty": {
			edits: []edit{heldBack("L0", wiped), silenced("F0", deleted)}, want: "release L0", reason: FailingOver, dataLost: true,
		},
	})
}

func TestClusterStalls(t *testing.T) {
	checkCluster(t, threeOfTwo, map[string]clusterCase{
		"no majority":           {edits: []edit{accused("L0 L1"), silenced("L0 L1", outOfReach)}, reason: BetterCopyMayExist},
		"a better copy is away": {edits: []edit{heldBack("L0", rolledBack), silenced("F0", outOfReach)}, reason: BetterCopyMayExist},
		"volumes that no pod mounts": {edits: []edit{func(c *Cluster) {
			c.Nodes, c.Shards, c.WantShards, c.IdleVolumes = []Node{c.Nodes[0], c.Nodes[1], c.Nodes[3], c.Nodes[4]}, nil, 2, true
		}}, reason: BetterCopyMayExist},
		"unreadable data": {edits: []edit{silenced("L0", Member{State: Unreadable}), restarted("F0")}, reason: DataUnreadable},
		"foreign data and no agent": {
			edits: []edit{namelessPod("F0", 1), nodes("F0", func(n *Node) { n.Bare = true })}, reason: DataDiverged,
		},
		"an older image": {edits: []edit{
			replacedPod("F0"), known("F0", func(n *Node) { n.Engine = engine.Engine{Flavor: engine.Redis, Major: 6, Minor: 2} }),
			nodes("L0", func(n *Node) { n.Engine = engine.Engine{Flavor: engine.Redis, Major: 8} }),
		}, reason: IncompatibleImage},
		"a failed handover": {
			edits: []edit{nodes("L0", func(n *Node) { n.Outdated, n.HandoverError = true, "no answer" })}, reason: HandoverFailed,
		},
		"the only copy is due for a restart": {edits: []edit{
			func(c *Cluster) { *c = wholeCluster(3, 0) }, nodes("L0", func(n *Node) { n.Outdated = true }),
		}, reason: RestartWouldLoseData},
		"too little memory": {edits: []edit{
			scaledIn("L2 F2"), nodes("L0 L1 L2", func(n *Node) { n.Memory, n.DataMemory, n.MaxMemory = 80, 70, 100 }),
		}, reason: ScaleInWouldNotFit},
	})
}

func TestClusterPlacement(t *testing.T) {
	checkCluster(t, threeOfTwo, map[string]clusterCase{
		"a new pod returns to its shard": {edits: []edit{replacedPod("F1"), known("F1", func(*Node) {})}, want: "attach F1 L1", reason: Syncing},
		"followers go by their ordinals": {
			edits: []edit{joined(newNode("F", 4), newNode("F", 3), newNode("F", 5))}, want: "attach F4 L1; attach F3 L0; attach F5 L2", reason: Syncing,
		},
		"an odd one avoids its machine": {
			edits: []edit{joined(newNode("F", 3)), nodes("F3", func(n *Node) { n.Machine = "L0" })}, want: "attach F3 L1", reason: Syncing,
		},
		"a shard with no replica gets one": {edits: []edit{known("F2", func(n *Node) {
			n.Self.PrimaryID, n.FollowsHost = "l0", "L0"
		})}, want: "attach F2 L2", reason: Syncing},
		"a replica dials an old address": {edits: []edit{nodes("F0", func(n *Node) { n.FollowsHost = "old" })}, want: "attach F0 L0", reason: Syncing},
		"a replica leaves to found a shard": {
			edits: []edit{func(c *Cluster) { c.WantShards++ }}, want: "set aside the data of F0", reason: Syncing,
		},
	})
}

func TestClusterSlots(t *testing.T) {
	checkCluster(t, threeOfTwo, map[string]clusterCase{
		"a scale-out": {edits: []edit{joined(newNode("L", 3))}, want: "move slots from L0 L3 4096-5461", reason: Resharding},
		"a scale-in":  {edits: []edit{scaledIn("L2 F2")}, want: "move slots from L2 L0 13654-16383", reason: Resharding},
		"an open slot is finished": {
			edits: []edit{migrating("L0", "l1"), importing("L1", "l0")}, want: "finish the open slots of L0 L1 0", reason: Resharding,
		},
		"towards the node that has its keys": {
			edits: []edit{migrating("L0", "l2"), importing("L1 L2", "l0")}, want: "finish the open slots of L0 L2 0", reason: Resharding,
		},
		"or that node's successor": {edits: []edit{migrating("L0", "f1")}, want: "finish the open slots of L0 L1 0", reason: Resharding},
		"once the target knows the source's epoch": {
			edits: []edit{migrating("L0", "l1"), nodes("L0", func(n *Node) { n.Self.Epoch = 9 })}, reason: Resharding,
		},
		"a marker on a slot that has moved is dropped": {edits: []edit{migrating("L1", "l0")}, want: "close the open slots of L1 L1 0", reason: Resharding},
		"but not before the source has heard": {edits: []edit{
			migrating("L0", "l1"), nodes("L1", func(n *Node) { n.Self.Slots = n.Self.Slots.Union(clustermap.SlotsOf(0)) }),
		}, reason: Resharding},
		"a target with keys and no slot is replaced": {edits: []edit{
			joined(newNode("L", 3), newNode("F", 3)), known("F3", func(n *Node) { n.Self.PrimaryID, n.Copy.Keys = "newL3", 1 }),
			migrating("L0", "newL3"), silenced("L3", deleted),
		}, want: "hand the slots to F3", reason: Resharding},
	})
}

func TestClusterMembership(t *testing.T) {
	checkCluster(t, func() Cluster { return wholeCluster(2, 1) }, map[string]clusterCase{
		"a new identity replaces a ghost": {
			edits:  []edit{replacedPod("F0")},
			want:   "introduce the other nodes to L0 F0; introduce the other nodes to L1 F0; clear the ghosts from L0 f0; clear the ghosts from L1 f0",
			reason: Forming,
		},
		"a silent pod is no ghost": {edits: []edit{silenced("F0", outOfReach), func(c *Cluster) { c.Shards = nil }}, reason: WaitingForPods},
		"an old address is corrected": {edits: []edit{lagging("L1", func(view clustermap.View) {
			view["f0"] = clustermap.Node{ID: "f0", Host: "old"}
		})}, want: "introduce the other nodes to L1 F0", reason: Forming},
	}, Meet, Forget)
}

func TestTheBestOfTwoCopiesWithNoIdentityIsAdmitted(t *testing.T) {
	c := wholeCluster(1, 1)
	namelessPod("L0", 50)(&c)
	namelessPod("F0", 100)(&c)
	if plan := DecideCluster(c); !slices.ContainsFunc(plan.Actions, func(a Action) bool { return a.Verb == SetAside && a.On == "L0" }) {
		t.Errorf("got %+v", plan.Actions)
	}
}

func BenchmarkDecideCluster(b *testing.B) {
	for _, state := range []struct {
		name  string
		build func(shards, followers int) Cluster
		edit  func(*Node)
	}{
		{"whole", wholeCluster, func(*Node) {}},
		{"new", newCluster, func(*Node) {}},
		{"outdated", wholeCluster, func(n *Node) { n.Outdated = true }},
		{"primaries gone", wholeCluster, func(n *Node) {
			if n.Leader {
				n.State, n.View, n.MayHoldData = Gone, nil, true
			}
		}},
	} {
		for _, shards := range []int{1, 10, 100} {
			c := state.build(shards, 5*shards)
			for i := range c.Nodes {
				state.edit(&c.Nodes[i])
			}
			b.Run(fmt.Sprintf("%s/%d pods", state.name, len(c.Nodes)), func(b *testing.B) {
				for b.Loop() {
					DecideCluster(c)
				}
			})
		}
	}
}

func TestAMendedSidecarRestartsOneReplicaFirst(t *testing.T) {
	c := wholeCluster(3, 3)
	for i := range c.Nodes {
		c.Nodes[i].Stuck, c.Nodes[i].Available, c.Nodes[i].Outdated = true, false, true
	}
	if actions := DecideCluster(c).Actions; len(actions) != 1 || actions[0].Verb != Restart || actions[0].On != "F0" {
		t.Errorf("got %+v", actions)
	}
}
