// Package group decides the next step for a replication group: one primary, its replicas and any Sentinels. A single
// server is a group of one. Start at Decide. A failover is in elect.go, and the care of a running primary in maintain.go.
package group

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// Group is one observation of a group, with what the user asks of it.
type Group struct {
	// Members are in order of ordinal.
	Members   []topology.Member
	Sentinels []Sentinel
	// Witnesses are the pods of the Sentinels, whose agents can break a tie in the lease.
	Witnesses []topology.Member
	State     FailoverState
	// UserSetsFence means that the user sets min-replicas-to-write, so the operator does not.
	UserSetsFence bool
	// Synchronous means that the spec asks for synchronous durability.
	Synchronous bool
	// Force names the member to make primary, whatever is lost by it.
	Force string
	// Switchover names the member to hand over to, or is topology.AnyMember.
	Switchover string
	Import     Import
	// ReplacedDataset is the dataset that a restore in place has replaced, or "".
	ReplacedDataset string
}

// FailoverState is what the operator stored in the status before its last step. It forbids steps, ends waits and breaks
// ties. Which copy is best is always read from the servers.
type FailoverState struct {
	// Primary is the member last chosen or seen as primary.
	Primary string
	// Retired lists replication IDs that a later timeline has replaced.
	Retired []string
	// Behind lists members that may lack acknowledged writes.
	Behind []string
	// Quorum is zero without synchronous durability.
	Quorum quorum.Rule
}

// member returns the member of that name. If there is none, it returns the zero Member, which is in no state.
func (g Group) member(name string) topology.Member {
	for _, m := range g.Members {
		if m.Name == name {
			return m
		}
	}
	return topology.Member{}
}

// where returns the members that pass the test.
func (g Group) where(test func(topology.Member) bool) []topology.Member {
	return topology.Filter(g.Members, test)
}

// some reports whether any member passes the test.
func (g Group) some(test func(topology.Member) bool) bool {
	return slices.ContainsFunc(g.Members, test)
}

// replicasOf returns all members but the primary.
func (g Group) replicasOf(primary topology.Member) []topology.Member {
	return g.where(func(m topology.Member) bool { return m.Name != primary.Name })
}

func isAgentless(m topology.Member) bool { return m.Agentless }

func isUnreadable(m topology.Member) bool { return m.State == topology.Unreadable }

// mayBeBehind reports whether the primary may have acknowledged writes without this member.
func (g Group) mayBeBehind(m topology.Member) bool {
	// With no stored state, as after a restore without the status, any member may be. Adopted pods are the exception: they
	// always start with none, and are judged by what they report.
	stateIsLost := g.State.Primary == "" && !g.some(isAgentless)
	return stateIsLost || slices.Contains(g.State.Behind, m.Name)
}

// maxRetired is how many replication IDs FailoverState.Retired holds.
const maxRetired = 8

// stateWithPrimary returns the state to store for a member that is primary. All its timelines but the last are retired.
func (g Group) stateWithPrimary(primary topology.Member) FailoverState {
	return g.stateRetiring(primary, max(0, len(primary.Copy.Timelines)-1))
}

// stateForPromotion returns the state to store for a member that is about to be promoted. That starts a new timeline, so
// all its present ones are retired.
func (g Group) stateForPromotion(chosen topology.Member) FailoverState {
	state := g.stateRetiring(chosen, len(chosen.Copy.Timelines))
	if slices.Contains(g.State.Behind, chosen.Name) {
		state.Behind = nil // The writes that the others lacked are given up with this promotion.
	}
	return state
}

func (g Group) stateRetiring(primary topology.Member, timelines int) FailoverState {
	state := FailoverState{
		Primary: primary.Name,
		Behind:  topology.Filter(g.State.Behind, func(name string) bool { return name != primary.Name }),
	}
	for _, timeline := range primary.Copy.Timelines[max(0, timelines-maxRetired):timelines] {
		state.Retired = append(state.Retired, timeline.ID)
	}
	return state
}
