package topology

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/clustermap"
)

// Node is one pod of a Cluster. Its Follows is worked out from Self.
type Node struct {
	Member
	// Leader and Ordinal say which pod this is, and Machine where it runs.
	Leader  bool
	Ordinal int
	Machine string

	// Self is the node's own line, from its server or its nodes.conf. It is zero if that is not known.
	Self clustermap.Node
	// View is nil unless the node is Up. Nodes with the same Digest share one.
	View   clustermap.View
	Digest string
	// FollowsHost is where a replica's link leads, which can lag behind its view.
	FollowsHost string

	// Transferring means an atomic migration is running. TransferError is why the last one failed.
	Transferring  bool
	TransferError string
	// Memory is the bytes in use, DataMemory those that the keys take, and MaxMemory 0 if there is no limit.
	Memory, DataMemory, MaxMemory int64
}

// Shard is a primary and its replicas, as stored between steps. It says where absent pods belong.
type Shard struct {
	Name    string
	Primary string
	Slots   clustermap.Slots
	Members []Identity
}

// Identity is a pod and the node ID that it last had.
type Identity struct{ Pod, ID string }

// Cluster is one observation of a Cluster, with what the user asks of it.
type Cluster struct {
	// Nodes are the leaders and then the followers, each in order of ordinal.
	Nodes      []Node
	WantShards int
	// Shards is empty until every slot has had an owner. Resharding means that slots are to move until they are even.
	Shards     []Shard
	Resharding bool
	// IdleVolumes means there are volumes that no pod mounts, as when the resource was applied again with fewer pods.
	IdleVolumes bool
	// SpecBlocked means WantShards is only the present number, which is no reason to move slots back.
	SpecBlocked bool

	Force      string
	Switchover string
}

// Actions on a Cluster node. Promote, Follow, Kill, SetAside, HandOver and Restart apply too.
const (
	// Meet tells the node where Targets are.
	Meet   Verb = "introduce the other nodes to"
	Forget Verb = "clear the ghosts from"
	// Number gives a new node its first Epoch.
	Number Verb = "number"
	// Elect has a replica ask for votes at once. Promote does so too, and goes on without them. TakeOver asks for none.
	Elect    Verb = "start the election of"
	TakeOver Verb = "hand the slots to"
	// Release lets a held server start.
	Release Verb = "release"
	Claim   Verb = "assign slots to"
	// Move takes some of Slots to Targets[0]. Resume does so with slots that are open, and Close drops their markers.
	Move   Verb = "move slots from"
	Resume Verb = "finish the open slots of"
	Close  Verb = "close the open slots of"
)

// Reasons that only a Cluster has. The last needs a person.
const (
	Forming            Reason = "Forming"
	Resharding         Reason = "Resharding"
	ScaleInWouldNotFit Reason = "ScaleInWouldNotFit"
)

// ClusterPlan is the next step for a Cluster. Of its Plan, Record, Primary and Unroute are not used.
type ClusterPlan struct {
	Plan
	// Shards and Resharding must be stored, under an optimistic lock, before the first action.
	Shards     []Shard
	Resharding bool
	SlotsLeft  int
}

// DecideCluster returns the next step for a Cluster.
func DecideCluster(c Cluster) ClusterPlan {
	s := newSurvey(c)
	plan := ClusterPlan{Plan: Plan{Force: c.Force, Switchover: c.Switchover}, Resharding: c.Resharding}
	s.replaceLostOwners(&plan.Plan)
	s.clearReplacedOwners(&plan.Plan)
	s.renewOutsiders(&plan.Plan)
	s.connect(&plan.Plan)
	s.arrange(&plan.Plan)
	s.coverSlots(&plan.Plan)
	s.maintain(&plan)
	s.forgetGhosts(&plan.Plan)
	s.reportMembers(&plan.Plan)
	plan.Shards = s.record()
	if forced := s.byName[c.Force]; forced != nil && forced.up() && len(plan.Actions) == 0 && len(s.lost) == 0 {
		plan.Force = ""
	}
	return plan
}

// irreversible reports whether an action would do harm if it rested on answers from either side of a change.
func irreversible(a Action) bool {
	return slices.Contains([]Verb{Promote, TakeOver, Release, Claim, Resume, Close, SetAside, Forget, Follow}, a.Verb)
}

// NeedsSecondLook reports whether the plan holds actions that may run only if a second observation confirms them.
func (p ClusterPlan) NeedsSecondLook() bool { return slices.ContainsFunc(p.Actions, irreversible) }

// ConfirmedBy returns the plan without those of such actions that the earlier plan lacked.
func (p ClusterPlan) ConfirmedBy(earlier ClusterPlan) ClusterPlan {
	type gist struct {
		verb      Verb
		on, slots string
	}
	seen := map[gist]bool{}
	for _, a := range earlier.Actions {
		seen[gist{a.Verb, a.On, a.Slots.String()}] = true
	}
	confirmed := filter(p.Actions, func(a Action) bool { return !irreversible(a) || seen[gist{a.Verb, a.On, a.Slots.String()}] })
	if len(confirmed) < len(p.Actions) {
		p.Actions, p.DataLost, p.Wait = confirmed, false, gossipPause
	}
	return p
}
