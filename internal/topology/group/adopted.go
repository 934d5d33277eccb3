package group

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// This file has the rules for pods that were adopted from the Opstree operator. They have no agent, so they have no fence,
// and nothing keeps their history across a restart.

// beforeReboot is a made-up timeline, for all copies that were loaded from files which no agent wrote.
var beforeReboot = history.Timeline{ID: "before-reboot"}

// Untraced reports whether the member's agent has loaded files that no agent wrote, and so has had to make up a history
// that no other member shares. That is the case when an adopted pod is first replaced.
func (g Group) Untraced(m topology.Member) bool {
	if m.Agentless || m.Copy.InMemorySinceSync {
		return false
	}
	timeline := m.Copy.Timelines.Head()
	isMadeUp := len(m.Copy.Timelines) == 1 && timeline.Writer == ""
	isShared := g.some(func(other topology.Member) bool {
		return other.Name != m.Name && other.Copy.Timelines.Contains(timeline.ID)
	})
	return isMadeUp && !isShared
}

// RankRebooted rewrites the histories in an observation so that the named members can be ranked. They have restarted
// with no record of their history and taken no write since, so each would read as a fork and stall the group.
//
// Where there is a sign that another member holds what a rebooted one does, the rebooted copy is put on the timeline
// beforeReboot, and every other history is made to descend from that. Among themselves, such copies rank by their keys.
func (g *Group) RankRebooted(names []string) {
	isRebooted := func(m topology.Member) bool { return slices.Contains(names, m.Name) }
	others := g.where(func(m topology.Member) bool { return m.IsUp() && !isRebooted(m) && !m.Copy.IsEmpty() })
	ancestors := topology.Names(g.where(func(m topology.Member) bool {
		if !isRebooted(m) || m.Copy.IsEmpty() {
			return false
		}
		holdsItsData := func(other topology.Member) bool { return seemsUpToDate(*g, other, m) }
		return len(others) == 0 || slices.ContainsFunc(others, holdsItsData)
	}))
	if len(ancestors) == 0 {
		return
	}

	for i := range g.Members {
		m := &g.Members[i]
		if slices.Contains(ancestors, m.Name) {
			m.Copy.Timelines = history.Timelines{beforeReboot}
			m.Copy.Offset = m.Copy.Keys
		} else if !m.Copy.IsEmpty() {
			m.Copy.Timelines = slices.Concat(history.Timelines{beforeReboot}, m.Copy.Timelines)
		}
	}
	// With the timeline retired, a pod that restarts as a primary is not used while the last primary is absent.
	if !slices.Contains(g.State.Retired, beforeReboot.ID) {
		g.State.Retired = append(slices.Clone(g.State.Retired), beforeReboot.ID)
	}
	// A primary that has rebooted loses its precedence over the members that kept running.
	if len(others) > 0 && isRebooted(g.member(g.State.Primary)) {
		g.State.Primary = ""
	}
}

// seemsUpToDate reports whether there is a sign that a member which kept running holds all that a rebooted one does.
func seemsUpToDate(g Group, running, rebooted topology.Member) bool {
	// A stored primary means that the operator has seen the group working, with this member as part of it.
	wasInSync := g.State.Primary != "" && (g.State.Primary == running.Name || running.Promotable)
	hasReplicas := len(running.Acking) > 0
	// The number of keys is not enough: a replica that lost its link long ago may have more and still be far behind.
	isCurrent := running.IsPrimary || running.Promotable
	hasAsMuch := isCurrent && running.Copy.Keys >= rebooted.Copy.Keys
	return wasInSync || hasReplicas || hasAsMuch
}

// isCoveredRebootedCopy reports whether a member's offset was made up by RankRebooted, and the primary seems to hold all
// that the member does. Its copy then need not be set aside.
func isCoveredRebootedCopy(m, primary topology.Member) bool {
	isCovered := primary.Copy.InMemorySinceSync || primary.Copy.Keys >= m.Copy.Keys
	return m.Copy.Timelines.Head() == beforeReboot && isCovered
}

// isNewlyAdopted reports whether an adopted pod is primary in a group for which the operator has stored no state yet.
func (g Group) isNewlyAdopted(primary topology.Member) bool {
	return g.State.Primary == "" && primary.Agentless
}

// wroteAfterFailover reports whether an adopted primary kept taking writes after its successor was promoted. It had no
// fence and the operator made no failover, so those writes are a fork that a person has to decide on.
func wroteAfterFailover(g Group, primary, successor topology.Member) bool {
	forkOffset := successor.Copy.Timelines.Head().ParentEnd
	return g.isNewlyAdopted(primary) && primary.Copy.InMemorySinceSync && primary.Copy.Offset > forkOffset
}

// possibleRivals lists the members that must answer before a newly adopted primary is accepted. There are none if a
// replica, the Sentinels or the user confirm that it is the primary.
func possibleRivals(g Group, primary topology.Member) []topology.Member {
	isConfirmed := len(primary.Acking) > 0 || g.mostSentinelsName(primary) || g.Force == primary.Name
	if !g.isNewlyAdopted(primary) || isConfirmed {
		return nil
	}
	return g.where(topology.Member.MayBeWriting)
}
