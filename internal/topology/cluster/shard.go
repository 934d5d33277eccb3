package cluster

import (
	"cmp"
	"math"
	"slices"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// shard is a primary with the nodes that replicate it, or did when they last answered. A spare node, which has neither
// slots nor a primary, counts as a shard of its own: it is then either kept, and given slots, or attached to another.
type shard struct {
	// primary is nil if no pod has its ID.
	primary *node
	// members include the primary.
	members []*node
	slots   clustermap.Slots
	// kept means that it is one of the shards that the spec asks for. The others give up their slots and their members.
	kept bool
	// plannedSize is the number of members that stay, and of nodes that placeReplicas has assigned to the shard.
	plannedSize int
}

func (sh *shard) hasSlots() bool { return len(sh.slots) > 0 }

// isSpare reports whether the shard has no slots and is to get none, so that its members can go to other shards.
func (sh *shard) isSpare() bool { return !sh.kept && !sh.hasSlots() }

// isServing reports whether the shard's primary has joined, answers, and is in fact a primary. It need not have slots.
func (sh *shard) isServing() bool {
	if sh.primary == nil {
		return false
	}
	return sh.primary.joined && sh.primary.hasView() && sh.primary.Self.IsPrimary()
}

// stayingMembers returns the members that no scale-in removes.
func (sh *shard) stayingMembers() []*node {
	return topology.Filter(sh.members, func(n *node) bool { return !n.ScalingIn })
}

// isReplicating reports whether a node is receiving the writes of the shard's primary, and is not terminating.
func (sh *shard) isReplicating(n *node) bool {
	if !sh.isServing() || n.isDownOrTerminating() {
		return false
	}
	return n.Follows == sh.primary.Name && n.LinkUp
}

// isHealthyMember reports whether a node is available, and is the shard's primary or in sync with it.
func (sh *shard) isHealthyMember(n *node) bool {
	return sh.isServing() && n.IsHealthy(sh.primary.Member)
}

// groupIntoShards puts every node in one shard, and returns the shards.
func groupIntoShards(s *clusterState) []*shard {
	var shards []*shard
	// A shard's key is the ID of its primary, or the pod name of a spare node whose ID is unknown.
	byKey := map[string]*shard{}
	shardFor := func(key string) *shard {
		if byKey[key] == nil {
			byKey[key] = &shard{primary: cmp.Or(s.byID[key], s.byName[key])}
			shards = append(shards, byKey[key])
		}
		return byKey[key]
	}
	for _, owner := range s.owners {
		shardFor(owner.id).slots = owner.ownedSlots
	}
	for _, failed := range s.failedOwners {
		shardFor(failed.ID).slots = failed.Slots
	}

	currentPrimaries := currentPrimaryIDs(s)
	for _, n := range s.nodes {
		key := cmp.Or(n.id, n.Name)
		ownsSlots := byKey[key] != nil && byKey[key].hasSlots()
		if !ownsSlots {
			key = cmp.Or(primaryIDFor(s, n, currentPrimaries), key)
		}
		n.shard = shardFor(key)
		n.shard.members = append(n.shard.members, n)
	}
	return shards
}

// primaryIDFor returns the ID of the primary that a node without slots belongs with, or "" if it is spare.
func primaryIDFor(s *clusterState, n *node, currentPrimaries map[*Shard]string) string {
	if n.IsUp() && !n.joined {
		return ""
	}
	if n.IsUp() && !n.claimsSlots() {
		// Just after a failover, a replica may still follow the old primary, which follows the new one.
		followed := s.byID[n.Self.PrimaryID]
		if followed != nil && followed.Self.PrimaryID != "" {
			return followed.Self.PrimaryID
		}
		return n.Self.PrimaryID
	}
	// It is down, or has not heard yet that it has lost its slots. It stays in the shard in which it was recorded.
	if n.recordedShard == nil {
		return ""
	}
	return currentPrimaries[n.recordedShard]
}

// currentPrimaryIDs returns, for each stored shard, the ID of the node that is its primary now, or "".
func currentPrimaryIDs(s *clusterState) map[*Shard]string {
	ids := map[*Shard]string{}
	for _, owner := range s.owners {
		if owner.recordedShard != nil && ids[owner.recordedShard] == "" {
			ids[owner.recordedShard] = owner.id
		}
	}
	for i := range s.Shards {
		recorded := &s.Shards[i]
		if ids[recorded] != "" {
			continue
		}
		// None of its members serves slots.
		failed := find(s.failedOwners, func(failed *failedOwner) bool { return failed.Slots.Overlaps(recorded.Slots) })
		if failed != nil {
			ids[recorded] = failed.ID
		} else if primary := s.byName[recorded.Primary]; primary != nil {
			ids[recorded] = primary.id
		}
	}
	return ids
}

// chooseShardsToKeep sorts the shards by rank, and marks up to want of them as kept. Those that have slots and pods that
// stay come first, and spare nodes make up the number.
func chooseShardsToKeep(shards []*shard, want int) {
	usedOrdinals := map[int]bool{}
	for _, sh := range shards {
		for _, n := range sh.stayingMembers() {
			if sh.hasSlots() {
				usedOrdinals[n.Ordinal] = true
			}
		}
	}
	ranks := map[*shard]shardRank{}
	for _, sh := range shards {
		ranks[sh] = rankShard(sh, usedOrdinals)
	}
	slices.SortStableFunc(shards, func(a, b *shard) int { return ranks[a].compare(ranks[b]) })

	for i, sh := range shards {
		// A shard that has slots and whose pods all go is kept only if no other can be had. It then gets new members.
		sh.kept = i < want && (ranks[sh].isViable || sh.hasSlots())
		sh.plannedSize = len(sh.stayingMembers())
	}
}

// shardRank holds the reasons to keep a shard, the most important first.
type shardRank struct {
	// isViable means that it has slots and a pod that stays, or has a primary that stays and could be given slots.
	isViable bool
	hasSlots bool

	// These three are set only for a shard without slots, to choose among those that could be given some.
	hasReplicas     bool
	primaryIsLeader bool
	// hasUnusedOrdinal means that no pod with its primary's ordinal stays in a shard that has slots.
	hasUnusedOrdinal bool

	// lowestLeaderOrdinal is math.MaxInt if the shard has no leader pod.
	lowestLeaderOrdinal int
}

func rankShard(sh *shard, usedOrdinals map[int]bool) shardRank {
	rank := shardRank{hasSlots: sh.hasSlots(), lowestLeaderOrdinal: math.MaxInt}
	for _, n := range sh.members {
		if n.Leader {
			rank.lowestLeaderOrdinal = min(rank.lowestLeaderOrdinal, n.Ordinal)
		}
	}
	if sh.hasSlots() {
		rank.isViable = len(sh.stayingMembers()) > 0
		return rank
	}
	rank.hasReplicas = len(sh.members) > 1
	primaryIsMember := sh.primary != nil && sh.primary.shard == sh
	if primaryIsMember && !sh.primary.ScalingIn {
		rank.isViable = true
		rank.primaryIsLeader = sh.primary.Leader
		rank.hasUnusedOrdinal = !usedOrdinals[sh.primary.Ordinal]
	}
	return rank
}

// compare orders the shard with the stronger reasons to be kept first.
func (r shardRank) compare(other shardRank) int {
	return cmp.Or(
		trueFirst(r.isViable, other.isViable),
		trueFirst(r.hasSlots, other.hasSlots),
		trueFirst(r.hasReplicas, other.hasReplicas),
		trueFirst(r.primaryIsLeader, other.primaryIsLeader),
		trueFirst(r.hasUnusedOrdinal, other.hasUnusedOrdinal),
		cmp.Compare(r.lowestLeaderOrdinal, other.lowestLeaderOrdinal),
	)
}
