package heal

import (
	"cmp"
	"fmt"
	"time"

	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/group"
)

// PrimaryChange follows one change of primary from when the operator notices it until the new primary serves.
type PrimaryChange struct {
	// Primary is empty until the change is over. Previous is empty if there was no primary before.
	Primary, Previous string
	Cause             topology.Cause
	// Since is zero if the change was over when the operator saw it.
	Since time.Time
}

// Replaces reports whether another pod was primary before.
func (c PrimaryChange) Replaces() bool { return c.Previous != "" && c.Previous != c.Primary }

// Describe says what happened, for a change that was over at the time end.
func (c PrimaryChange) Describe(end time.Time) string {
	text := c.Primary + " is the primary"
	if c.Replaces() {
		text += " in place of " + c.Previous
	}
	if c.Cause != "" {
		text += ": " + string(c.Cause)
	}
	if c.Previous != "" && !c.Since.IsZero() {
		text += fmt.Sprintf(". The change took %s from when the operator noticed", end.Sub(c.Since).Round(time.Millisecond))
	}
	return text
}

// FollowGroup returns the change that is under way once a group's plan has been made, or the zero one. before is the same
// for the last plan, and lastPrimary the primary that was recorded with it.
func FollowGroup(before PrimaryChange, lastPrimary string, plan group.Plan, now time.Time) PrimaryChange {
	promotes := plan.Has(topology.Promote)
	isMidHandover := plan.Reason == topology.HandingOver && plan.Primary == ""
	handsOver := plan.Has(topology.HandOver) || isMidHandover
	foundAnother := plan.Primary != "" && plan.Primary != lastPrimary
	switch since := cmp.Or(before.Since, now); {
	case promotes: // The cause in the plan that promotes is the most exact.
		return PrimaryChange{Since: since, Cause: cmp.Or(plan.Cause, before.Cause)}
	case plan.Unroute || handsOver || foundAnother:
		return PrimaryChange{Since: since, Cause: cmp.Or(before.Cause, plan.Cause)}
	case plan.Primary == "": // The primary gave no answer this time, which says nothing about a change that has begun.
		return before
	default:
		return PrimaryChange{}
	}
}

// ShardChanges holds the changes that are under way in a Cluster, by the name of their shard.
type ShardChanges map[string]PrimaryChange

// Follow takes a shard's primary as it was last recorded and as it is now, either of which may be empty, and the cause
// that the plan gives. It returns the change if that is over.
func (all ShardChanges) Follow(shard, before, primary string, cause topology.Cause, now time.Time) (done PrimaryChange, isDone bool) {
	change := all[shard]
	change.Previous = cmp.Or(before, change.Previous)
	delete(all, shard)
	switch {
	case primary != "" && primary != before:
		change.Primary, change.Cause = primary, cmp.Or(change.Cause, cause)
		return change, true
	case primary == "" || cause != "":
		change.Cause, change.Since = cmp.Or(cause, change.Cause), cmp.Or(change.Since, now)
		all[shard] = change
	}
	return PrimaryChange{}, false
}
