package cluster

import (
	"cmp"
	"slices"

	"github.com/redis-operator/redis-operator/internal/topology"
)

// placeReplicas gives every spare node a primary, corrects replicas that follow the wrong one, and evens out the sizes of
// the shards.
func placeReplicas(s *clusterState, plan *Plan) {
	kept := s.keptShards()
	if len(kept) == 0 {
		return
	}
	placer := newPlacer(s, kept)
	for _, n := range s.nodes {
		if n.ScalingIn {
			continue
		}
		if n.shard.isSpare() {
			moveToShard(s, plan, n, placer.place(n))
		} else if needsRepointing(n) {
			replicate(plan, n, n.shard.primary)
		}
	}
	balanceShards(s, plan, placer)
}

// needsRepointing reports whether a replica follows another node than its shard's primary, or dials that at an old address.
func needsRepointing(n *node) bool {
	primary := n.shard.primary
	if !n.shard.isServing() || n == primary || n.Self.PrimaryID == "" {
		return false
	}
	if n.Follows != primary.Name {
		return true
	}
	// A replica that learns its primary's new address by gossip goes on dialling the old one.
	host := primary.Self.Host
	knowsAddress := host != "" && n.View[primary.id].Host == host
	return knowsAddress && n.FollowsHost != host
}

// balanceShards takes one replica from the largest shard, if there are too few shards or the smallest has two pods fewer.
func balanceShards(s *clusterState, plan *Plan, placer placer) {
	bySize := func(a, b *shard) int { return cmp.Compare(a.plannedSize, b.plannedSize) }
	largest := slices.MaxFunc(placer.kept, bySize)
	smallest := slices.MinFunc(placer.kept, bySize)
	movable := topology.Filter(largest.stayingMembers(), largest.isReplicating)
	if len(movable) == 0 || slices.ContainsFunc(largest.members, (*node).isDownOrTerminating) {
		return
	}
	replica := slices.MinFunc(movable, func(a, b *node) int {
		return cmp.Or(
			trueFirst(placer.isHome(a, smallest), placer.isHome(b, smallest)),
			trueFirst(!a.Leader, !b.Leader),
			cmp.Compare(b.Ordinal, a.Ordinal),
		)
	})

	if len(placer.kept) < s.WantShards {
		// No node is spare, so a replica is reset. In a later step it is spare, and becomes the primary of a new shard.
		allRunning := s.allAccountedFor() && !s.anyNode((*node).isDownOrTerminating)
		if allRunning && !plan.Has(topology.SetAside, topology.Follow) {
			resetNode(s, plan, replica)
		}
		return
	}
	if largest.plannedSize-smallest.plannedSize > 1 && smallest.isServing() {
		if move := leastExposingMove(placer.kept, replicaMove{replica, smallest}); !awaitsOtherReplica(move.replica) {
			moveToShard(s, plan, move.replica, move.to)
		}
	}
}

// moveToShard counts a node toward a shard, and makes it a replica there as soon as that loses no data.
func moveToShard(s *clusterState, plan *Plan, n *node, to *shard) {
	to.plannedSize++
	takesCommands := n.joined && n.hasView() && !n.Terminating
	if !takesCommands || !to.isServing() {
		return
	}
	if n.claimsSlots() || n.Transferring {
		return
	}
	if n.Self.IsPrimary() && (n.hasKeys() || n.Self.HasOpenSlots()) {
		// Redis makes a replica only of an empty primary. This one's keys may belong to a migration that is not finished.
		if s.ownersHoldAllKeys() && !s.Resharding {
			resetNode(s, plan, n)
		}
		return
	}
	// The sync overwrites what a replica holds of its old shard.
	mayHoldLastCopy := n.hasKeys() && !n.shard.isServing() && !s.ownersHoldAllKeys()
	if !mayHoldLastCopy {
		replicate(plan, n, to.primary)
	}
}

// replicate plans CLUSTER REPLICATE, once the node knows its new primary as one.
func replicate(plan *Plan, n, primary *node) {
	if !n.Engine.CanRead(primary.Engine) {
		plan.ReportIncompatible(n.Member, primary.Member)
		return
	}
	if n.View[primary.id].IsPrimary() {
		plan.Add(topology.Action{Verb: topology.Follow, On: n.Name, Targets: []string{primary.Name}})
		plan.Report(topology.Syncing, "Attaching %s to %s", n.Name, primary.Name)
	}
}

// placer chooses shards for spare nodes.
//
// A pod's home is a shard that has a member whose ordinal is the pod's own, modulo the number of shards: follower-1
// belongs with leader-1. The pods' anti-affinity is made for that arrangement.
type placer struct {
	kept       []*shard
	wantShards int
	// minSize is how many pods each shard gets at least.
	minSize int
	// byOrdinal holds the kept shards by the ordinals of their members.
	byOrdinal map[int][]*shard
	// machines holds the machines on which each shard has a pod, or is about to.
	machines map[*shard][]string
}

func newPlacer(s *clusterState, kept []*shard) placer {
	staying := topology.Filter(s.nodes, func(n *node) bool { return !n.ScalingIn })
	p := placer{
		kept:       kept,
		wantShards: s.WantShards,
		minSize:    len(staying) / len(kept),
		byOrdinal:  map[int][]*shard{},
		machines:   map[*shard][]string{},
	}
	for _, sh := range kept {
		for _, n := range sh.members {
			p.byOrdinal[n.Ordinal] = append(p.byOrdinal[n.Ordinal], sh)
			p.machines[sh] = append(p.machines[sh], n.Machine)
		}
	}
	return p
}

func (p placer) homesOf(n *node) []*shard { return p.byOrdinal[n.Ordinal%p.wantShards] }

func (p placer) isHome(n *node, sh *shard) bool { return slices.Contains(p.homesOf(n), sh) }

// place returns the shard for a spare node: its home if that is short of pods, and otherwise the smallest. Among equals it
// prefers one that has no pod on the node's machine.
func (p placer) place(n *node) *shard {
	candidates := topology.Filter(p.homesOf(n), func(sh *shard) bool { return sh.plannedSize < p.minSize })
	if len(candidates) == 0 {
		candidates = p.kept
	}
	isElsewhere := func(sh *shard) bool { return !slices.Contains(p.machines[sh], n.Machine) }
	chosen := slices.MinFunc(candidates, func(a, b *shard) int {
		if a.plannedSize != b.plannedSize {
			return cmp.Compare(a.plannedSize, b.plannedSize)
		}
		return cmp.Or(
			trueFirst(isElsewhere(a), isElsewhere(b)),
			trueFirst(p.isHome(n, a), p.isHome(n, b)),
		)
	})
	p.machines[chosen] = append(p.machines[chosen], n.Machine)
	return chosen
}
