// Package topology decides what to do next with a group of servers. It does no I/O: one observation goes in, and one
// bounded step comes out. Any step may be cut short or repeated.
package topology

import (
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/history"
)

// State is what is known about a member's server.
type State string

// The states. Only Up comes with a role and a current copy.
const (
	Up State = "up"
	// Unreachable proves nothing: the server may be running and taking writes.
	Unreachable State = "unreachable"
	// Busy is alive, but gave no usable answer.
	Busy State = "busy"
	// Frozen is a process that its agent can see and kill, and that does not answer.
	Frozen State = "frozen"
	// Loading is reading data, from disk or from its primary, and takes no writes.
	Loading State = "loading"
	// Unreadable cannot load its volume. Its Copy is the one that the volume should hold.
	Unreadable State = "unreadable"
	// Held is a Cluster primary that has restarted, and that its agent keeps down until its shard is settled.
	Held State = "held"
	// Gone is proved not to be running.
	Gone State = "gone"
)

// Stranger stands for an address that is no member's.
const Stranger = "(another address)"

// Member is one pod of a group, which need not exist yet.
type Member struct {
	Name   string
	State  State
	Engine engine.Engine
	Copy   history.Copy
	// Detail says why the member is not Up.
	Detail string

	// Durable means the member has a volume, and MayHoldData that the volume is not known to be new.
	Durable     bool
	MayHoldData bool
	// Stuck means one of the pod's containers cannot start, and Unready that the pod has long failed its probes.
	// Its server may be running all the same.
	Stuck   bool
	Unready bool
	// Bare means the pod has no agent, as the Opstree operator made it.
	Bare bool
	// Leaving means the pod is stopping, and Surplus that a scale-in is to remove it.
	Leaving bool
	Surplus bool
	// Outdated means the pod is due for a restart. Available means it has been ready for minReadySeconds.
	Outdated  bool
	Available bool

	// IsPrimary is the last known role if the member is Frozen.
	IsPrimary bool
	// Fence is how many acknowledging replicas the server needs in order to take writes.
	Fence int
	// Acking names the replicas that count toward a primary's fence.
	Acking        []string
	HandingOver   bool
	HandoverError string

	// Follows names a replica's primary. It is empty if the replica is parked, which it has been for ParkedFor.
	Follows   string
	ParkedFor time.Duration
	LinkUp    bool
	// PrimarySilent means the replica cannot reach its primary either.
	PrimarySilent bool
	// Promotable means the replica has synced since it started, and is not stopping.
	Promotable bool
}

// Record is what the operator stored before its last step. It only ever forbids a step or ends a wait; which copy is
// best is always read from the servers.
type Record struct {
	// Primary is the member last chosen or seen as primary.
	Primary string
	// Retired lists replication IDs that a later history has replaced.
	Retired []string
	// Behind lists members that may lack acknowledged writes.
	Behind []string
}

// Group is one observation of a group, with what the user asks of it.
type Group struct {
	// Members are in order of ordinal.
	Members   []Member
	Sentinels []Sentinel
	Record    Record
	// OwnFence means the user set the fence, so the operator does not.
	OwnFence bool
	// Force names the member to make primary, whatever is lost by it.
	Force string
	// Switchover names the member to hand over to, or is AnyMember.
	Switchover string
}

// AnyMember asks for a switchover to whichever replica suits best.
const AnyMember = "any"

// member returns the zero Member, which is in no state, if there is none of that name.
func (g Group) member(name string) Member {
	if i := slices.IndexFunc(g.Members, func(m Member) bool { return m.Name == name }); i >= 0 {
		return g.Members[i]
	}
	return Member{}
}

func (g Group) where(test func(Member) bool) []Member { return filter(g.Members, test) }

func (g Group) some(test func(Member) bool) bool { return slices.ContainsFunc(g.Members, test) }

func (g Group) behind(m Member) bool { return slices.Contains(g.Record.Behind, m.Name) }

func (m Member) up() bool { return m.State == Up }

func (m Member) claimsPrimary() bool { return m.up() && m.IsPrimary }

// mayBeWriting reports whether the member could be a primary that takes writes, unseen.
func (m Member) mayBeWriting() bool {
	return m.State == Unreachable || m.State == Busy || m.State == Frozen
}

// broken reports whether the member's server cannot run as it is.
func (m Member) broken() bool { return m.Stuck && m.State == Gone || m.State == Unreadable }

// holdsNothing reports whether an absent member is sure to come back empty.
func (m Member) holdsNothing() bool { return m.State == Gone && !m.MayHoldData }

func filter[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

func names(members []Member) []string {
	var all []string
	for _, m := range members {
		all = append(all, m.Name)
	}
	return all
}
