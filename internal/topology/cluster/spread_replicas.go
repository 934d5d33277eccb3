package cluster

import (
	"cmp"
	"slices"

	"github.com/redis-operator/redis-operator/internal/topology"
)

// The operator does not choose where a pod runs, but it does choose the pod's shard. A shard that has all its copies on one
// machine or in one zone therefore exchanges a replica with another shard, in two steps:
//
//  1. separatingMove gives its replica to the other shard.
//  2. Once that replica has synced, balanceShards finds the sizes uneven, and gives a replica back: see leastExposingMove.
//
// In that order, the shard that is a replica short meanwhile is the one whose replica was of little use. Each exchange
// lowers the Cluster's exposure, so they come to an end.

// exposure counts the shards that would lose every copy with one machine, and with one zone. It may also be a difference.
type exposure struct{ machines, zones int }

func (e exposure) plus(other exposure) exposure {
	return exposure{e.machines + other.machines, e.zones + other.zones}
}

func (e exposure) isLessThan(other exposure) bool {
	return cmp.Or(cmp.Compare(e.machines, other.machines), cmp.Compare(e.zones, other.zones)) < 0
}

// exposureOf returns the exposure that a shard would have without one member and with another. Either may be nil.
func exposureOf(sh *shard, without, with *node) exposure {
	result, first := exposure{machines: 1, zones: 1}, with
	for _, n := range sh.members {
		if n == without || n.ScalingIn {
			continue
		}
		first = cmp.Or(first, n)
		if n.Machine != first.Machine {
			result.machines = 0
		}
		if n.Zone != first.Zone {
			result.zones = 0
		}
	}
	return result
}

// changeOfExposure returns the difference that it makes to a shard to lose one member and gain another.
func changeOfExposure(sh *shard, loses, gains *node) exposure {
	before, after := exposureOf(sh, nil, nil), exposureOf(sh, loses, gains)
	return exposure{after.machines - before.machines, after.zones - before.zones}
}

// replicaMove makes a replica follow the primary of another shard.
type replicaMove struct {
	replica *node
	to      *shard
}

// change returns the difference that the move makes, if that shard gives a replica in return. inReturn may be nil.
func (m replicaMove) change(inReturn *node) exposure {
	return changeOfExposure(m.replica.shard, m.replica, inReturn).plus(changeOfExposure(m.to, inReturn, m.replica))
}

// separatingMove returns the first step of the exchange that lowers the exposure most. All shards must be healthy.
func separatingMove(shards []*shard) (best replicaMove, found bool) {
	var bestChange exposure
	candidates := replicasOfExposedShards(shards)
	for _, to := range shards {
		replicas := topology.Filter(to.members, to.isReplicating)
		for _, replica := range candidates {
			if replica.shard == to || !canExchange(replica.shard, to) {
				continue
			}
			move, returns := replicaMove{replica, to}, replicas
			if len(to.members) < len(replica.shard.members) {
				returns = []*node{nil} // The sizes stay even, so nothing comes back.
			}
			for _, inReturn := range returns {
				if change := move.change(inReturn); change.isLessThan(bestChange) {
					best, bestChange, found = move, change, true
				}
			}
		}
	}
	return best, found
}

// replicasOfExposedShards returns the replicas that may be given away. A shard with no volume keeps its last one, since that
// is all that carries the data through a restart of the primary.
func replicasOfExposedShards(shards []*shard) (replicas []*node) {
	// A Cluster that is wholly in one zone, for example, can do nothing about that.
	whole := &shard{}
	for _, sh := range shards {
		whole.members = append(whole.members, sh.members...)
	}
	unavoidable := exposureOf(whole, nil, nil)
	for _, sh := range shards {
		survivesRestart := sh.primary.Durable || len(sh.members) > 2
		if survivesRestart && unavoidable.isLessThan(exposureOf(sh, nil, nil)) {
			replicas = append(replicas, topology.Filter(sh.members, sh.isReplicating)...)
		}
	}
	return replicas
}

// canExchange reports whether every member of two shards could sync from either primary.
func canExchange(a, b *shard) bool {
	for _, members := range [][]*node{a.members, b.members} {
		for _, n := range members {
			canRead := n.Engine.CanRead(a.primary.Engine) && n.Engine.CanRead(b.primary.Engine)
			if !canRead || n.DiskFailing {
				return false
			}
		}
	}
	return true
}

// leastExposingMove returns the move that evens out the sizes of the shards just as the given one does, and leaves the
// least exposure. The given one wins among equals.
func leastExposingMove(shards []*shard, given replicaMove) replicaMove {
	best := given
	for _, from := range shards {
		if from.plannedSize != given.replica.shard.plannedSize || slices.ContainsFunc(from.members, (*node).isDownOrTerminating) {
			continue
		}
		for _, replica := range topology.Filter(from.stayingMembers(), from.isReplicating) {
			for _, to := range shards {
				move := replicaMove{replica, to}
				isAsSmall := to.plannedSize == given.to.plannedSize && to.isServing()
				if isAsSmall && move.change(nil).isLessThan(best.change(nil)) {
					best = move
				}
			}
		}
	}
	return best
}

// awaitsOtherReplica reports whether a replica is the only one of its shard that has synced, while another is syncing.
func awaitsOtherReplica(replica *node) bool {
	sh := replica.shard
	isSyncing := func(n *node) bool { return n.Follows == sh.primary.Name && !n.LinkUp }
	staying := sh.stayingMembers()
	return len(topology.Filter(staying, sh.isReplicating)) == 1 && slices.ContainsFunc(staying, isSyncing)
}

// shardsOnOneMachine names the primaries of the shards that have replicas, and all their copies on one machine.
func shardsOnOneMachine(s *clusterState) (primaries []string) {
	for _, sh := range s.keptShards() {
		if sh.isServing() && len(sh.stayingMembers()) > 1 && exposureOf(sh, nil, nil).machines > 0 {
			primaries = append(primaries, sh.primary.Name)
		}
	}
	return primaries
}
