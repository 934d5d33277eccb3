package cluster

import (
	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// node is an observed Node, with what has been worked out about it from the whole observation.
type node struct {
	Node
	// id is the node ID that the pod reports, or else the one that was recorded for it. It is empty if neither is known.
	id string
	// recordedShard is the stored shard that lists the pod, or nil.
	recordedShard *Shard
	// hasRecordedID means that id is the one that was recorded for the pod. That is assumed while the pod reports none.
	hasRecordedID bool
	// joined means that the node is part of the Cluster, or is being introduced to it. See joined.go.
	joined bool
	// ownedSlots are the slots that the node serves: those that it claims and no claim with a higher epoch overrides.
	ownedSlots clustermap.Slots
	// shard is never nil. A node that belongs with no other has a shard to itself.
	shard *shard

	// removable is set by scaleIn. It means that the node holds nothing that is needed, and may be forgotten.
	removable bool
}

// hasView reports whether the node is up and has answered CLUSTER NODES.
func (n *node) hasView() bool { return n.IsUp() && n.View != nil }

// isIsolated reports whether the node knows no node but itself. It is new, has been restored from a backup, or has lost
// its nodes.conf.
func (n *node) isIsolated() bool { return n.hasView() && len(n.View) == 1 }

// hasPeers reports whether the node has answered, and knows other nodes.
func (n *node) hasPeers() bool { return n.hasView() && !n.isIsolated() }

// isHeld reports whether the node is a restarted primary that its agent keeps down until it is released.
func (n *node) isHeld() bool { return n.State == topology.Held }

// isAbsent reports whether the node may yet turn up with data or slots that cannot be seen now. A held node is not
// absent, because its agent reports what is on its volume.
func (n *node) isAbsent() bool { return !n.hasView() && !n.isHeld() && !n.HoldsNothing() }

func (n *node) isDownOrTerminating() bool { return !n.IsUp() || n.Terminating }

// claimsSlots reports whether the node itself believes that it owns slots. ownedSlots has those that it really owns.
func (n *node) claimsSlots() bool { return len(n.Self.Slots) > 0 }

func (n *node) hasKeys() bool { return n.Copy.Keys > 0 }

// copyAtStartup returns the copy that an isolated node loaded from its volume. Such a node starts as a primary, and so
// begins a timeline of its own, which could be compared with no other node's. This leaves that timeline out, and the empty
// ones of its earlier starts.
func (n *node) copyAtStartup() history.Copy {
	if len(n.Copy.Timelines) < 2 {
		return n.Copy
	}
	loaded := withoutEmptyTimelines(withoutLatestTimeline(n.Copy), n.Name)
	loaded.Authoritative = loaded.Timelines.Head().Writer == n.Name
	return loaded
}

// copyAtLastWrite returns the copy by which to rank a node that does not own the slots in question. A replaced primary
// begins a timeline at each start, before it hears of its successor. If that counted, its old data would outrank every
// later state of the timeline before.
func (n *node) copyAtLastWrite() history.Copy { return withoutEmptyTimelines(n.Copy, n.Name) }

// withoutEmptyTimelines leaves out the latest timelines that a pod began and never wrote in.
func withoutEmptyTimelines(c history.Copy, pod string) history.Copy {
	for len(c.Timelines) > 1 {
		head := c.Timelines.Head()
		hasWrites := c.EstimatedOffset()-c.Idle > head.Start
		if head.Writer != pod || hasWrites { // guard: cluster-empty-timeline-does-not-rank
			break
		}
		c = withoutLatestTimeline(c)
	}
	return c
}

func withoutLatestTimeline(c history.Copy) history.Copy {
	earlier := c.Timelines[:len(c.Timelines)-1]
	return history.Copy{Timelines: earlier, Origin: c.Origin, Offset: c.Timelines.Head().ParentEnd, Keys: c.Keys}
}

// isNewer reports whether copy a is known to hold writes of a shard that b lacks. It is false both ways round for copies
// that are equal, and for those whose histories are unrelated or have forked.
func isNewer(a, b history.Copy) bool {
	switch {
	case a.IsEmpty() || b.IsEmpty():
		return !a.IsEmpty()
	case !topology.SameTimeline(a, b):
		return a.Timelines.DescendsFrom(b.Timelines)
	case a.IsOutdatedBy(b) || b.IsOutdatedBy(a):
		return b.IsOutdatedBy(a)
	case a.Authoritative != b.Authoritative:
		return a.Authoritative
	default:
		return a.Offset > b.Offset
	}
}
