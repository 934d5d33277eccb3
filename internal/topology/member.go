// Package topology holds what the two deciders share: the members that they observe, the steps that they plan, and the
// rules for rollouts and handovers. The deciders are the packages group and cluster. None of the three does I/O: one
// observation goes in, and one bounded step comes out. Any step may be cut short or repeated.
package topology

import (
	"slices"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/quorum"
)

// State is what is known about a member's server.
type State string

// The states. Only Up comes with a role and a current copy.
const (
	Up State = "up"
	// Unreachable means that the pod does not answer. Its server may still be running and taking writes.
	Unreachable State = "unreachable"
	// Busy means that the server is alive, but gave no usable answer.
	Busy State = "busy"
	// Frozen means that the agent has given up on a server that does not answer, and can kill it.
	Frozen State = "frozen"
	// Suspended is a primary that its agent has stopped, because its lease has lapsed. It goes on if the lease returns.
	Suspended State = "suspended"
	// Loading means that the server is reading data, from disk or from its primary, and takes no writes.
	Loading State = "loading"
	// Unreadable means that the server cannot load its volume. The member's Copy is what the volume should hold.
	Unreadable State = "unreadable"
	// Held is a Cluster primary that has restarted. Its agent keeps it down until it is known who serves its slots.
	Held State = "held"
	// Gone means that the server is proved not to be running.
	Gone State = "gone"
)

// Names that stand where a member's name is expected.
const (
	// UnknownAddress stands for an address that belongs to no member.
	UnknownAddress = "(another address)"
	// ExternalSource stands, in Member.Follows, for the server that a group imports from.
	ExternalSource = "(the outside server)"
	// AnyMember asks for a switchover to whichever replica suits best.
	AnyMember = "any"
)

// Member is one pod of a group or a Cluster. The pod need not exist yet.
type Member struct {
	Name   string
	State  State
	Engine engine.Engine
	Copy   history.Copy
	// Detail says why the member is not Up.
	Detail string
	// Machine is the Kubernetes node that runs the pod.
	Machine string
	// Lease is the agent's report. It is zero if the agent does not answer, or knows no lease.
	Lease lease.Report
	// HasStaleRoster means that the replica takes itself for a successor, and another member knows that it is none.
	HasStaleRoster bool

	// Durable means that the member has a volume.
	Durable bool
	// MayHoldData means that its volume is not known to be new.
	MayHoldData bool
	// Stuck means that one of the pod's containers cannot start. Its server may be running all the same.
	Stuck bool
	// Unready means that the pod has long failed its probes. Its server may be running all the same.
	Unready bool
	// LongSilent means that the operator has had no answer for longer than a restart takes.
	LongSilent bool
	// CanSetAside means that the pod's agent can set aside a copy that is in use. The agent of release 0.1.0 cannot.
	CanSetAside bool
	// Agentless means that the pod was adopted from the Opstree operator, and has not been replaced yet.
	Agentless bool
	// Terminating means that the pod or its server is shutting down.
	Terminating bool
	// ScalingIn means that the spec asks for fewer pods, and this is one of those to remove.
	ScalingIn bool
	// Outdated means that the pod is due for a restart.
	Outdated bool
	// VolumeOutdated means that it is due for a new volume.
	VolumeOutdated bool
	// Rewriting means that the server is writing a new AOF, without which its volume may not hold its copy.
	Rewriting bool
	// Available means that the pod has been ready for minReadySeconds.
	Available bool

	// DiskFailing means that the member's disk is full or fails.
	DiskFailing bool
	// DiskStopsWrites means that the server refuses writes for that reason.
	DiskStopsWrites bool

	// IsPrimary is the server's role. If the member is Frozen or Suspended, it is the last known one.
	IsPrimary bool
	// Fence is min-replicas-to-write: how many acknowledging replicas the server needs in order to take writes.
	Fence int
	// MaxLag is min-replicas-max-lag: for how long a silent replica still counts toward the fence.
	MaxLag time.Duration
	// ScriptsPassFence means that the release lets Lua scripts write although the fence is closed.
	ScriptsPassFence bool
	// Acking names the replicas that count toward a primary's fence.
	Acking []string
	// GateQuorum is the rule that the member's gate goes by, if it has the latest settings. GateHasPassed means that it is a
	// primary, and that a barrier has passed under that rule.
	GateQuorum    quorum.Rule
	GateHasPassed bool
	// HandingOver means that the member's agent is passing the primary role to a replica.
	HandingOver bool
	// HandoverError says why a recent handover failed. No new one is started while it is set.
	HandoverError string
	// OtherSite is what the agent has found of the server that its group is to become a standby of.
	OtherSite history.OtherSite

	// Follows names a replica's primary. It is empty if the replica is parked: read-only, and linked to no server.
	Follows string
	// ParkedFor is how long the replica has been parked.
	ParkedFor time.Duration
	// LinkUp is the replica's master_link_status.
	LinkUp bool
	// PrimarySilent means that the replica's agent cannot reach the primary either.
	PrimarySilent bool
	// Promotable means that the replica has synced since it started, is not shutting down, has a replica-priority
	// other than 0, and is a successor if its primary runs a lease.
	Promotable bool
}

// IsUp reports whether the server answered, so that its role and copy are known.
func (m Member) IsUp() bool { return m.State == Up }

// ClaimsPrimary reports whether the server answered that it is a primary.
func (m Member) ClaimsPrimary() bool { return m.IsUp() && m.IsPrimary }

// MayBeWriting reports whether the member could be a primary that takes writes without the operator seeing it.
func (m Member) MayBeWriting() bool {
	return slices.Contains([]State{Unreachable, Busy, Frozen, Suspended}, m.State)
}

// IsBroken reports whether the member's server cannot run until its pod or its files change.
func (m Member) IsBroken() bool {
	cannotStart := m.Stuck && m.State == Gone
	return cannotStart || m.State == Unreadable
}

// HoldsNothing reports whether the member is stopped and sure to come back empty.
func (m Member) HoldsNothing() bool {
	if m.State != Gone { // guard: unknown-is-not-empty
		return false
	}
	return !m.MayHoldData // guard: volume-may-hold-data
}

// MayHoldUnseenCopy reports whether the member cannot be asked, and may have data.
func (m Member) MayHoldUnseenCopy() bool { return !m.IsUp() && !m.HoldsNothing() }

// IsLinkedTo reports whether the member is receiving the replication stream of that primary.
func (m Member) IsLinkedTo(primary Member) bool { return m.Follows == primary.Name && m.LinkUp }

// maxLagBytes is how far a replica may trail and still count as caught up. A handover closes the rest of the gap.
const maxLagBytes = 8 << 20

// IsHealthy reports whether the member is ready, and is either the given primary or a replica that has caught up with it.
func (m Member) IsHealthy(primary Member) bool {
	if !m.IsUp() || m.Terminating || !m.Available {
		return false
	}
	if m.Name == primary.Name {
		return true
	}
	acknowledges := m.IsLinkedTo(primary) && slices.Contains(primary.Acking, m.Name)
	caughtUp := SameTimeline(m.Copy, primary.Copy) && primary.Copy.Offset-m.Copy.Offset <= maxLagBytes
	return acknowledges && caughtUp && m.Lease.AllowsPromotion()
}

// Filter returns the items that pass the test, in a new slice.
func Filter[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

// Names returns the names of the members.
func Names(members []Member) []string {
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
	}
	return names
}

// JoinNames lists the members for a message.
func JoinNames(members []Member) string { return strings.Join(Names(members), ", ") }
