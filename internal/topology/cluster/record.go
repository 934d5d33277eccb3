package cluster

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/redis-operator/redis-operator/internal/topology"
)

// shardsToRecord returns the shards to store, in the numeric order of their names. Nothing is stored until every slot has
// had an owner, and nothing changes while no joined node answers.
func shardsToRecord(s *clusterState) []Shard {
	if len(s.Shards) == 0 && !s.allSlotsServed() {
		return nil
	}
	// The nodes that answer may be new, and know nothing of an absent one. Its record is then all that lets it back in.
	isUnknownOwner := func(n *node) bool { return n.hasRecordedID && !n.recordedShard.Slots.Within(s.assignedSlots) }
	if !s.hasViews() || slices.ContainsFunc(s.absent, isUnknownOwner) {
		return s.Shards
	}
	var shards []Shard
	usedNames := map[string]bool{}
	for _, sh := range s.shards {
		if sh.isSpare() || len(sh.members) == 0 {
			continue
		}
		recorded := Shard{Name: shardName(sh, usedNames, len(s.shards)), Primary: primaryToRecord(sh), Slots: sh.slots}
		for _, n := range sh.members {
			recorded.Members = append(recorded.Members, identityToRecord(n))
		}
		usedNames[recorded.Name] = true
		shards = append(shards, recorded)
	}
	slices.SortFunc(shards, func(a, b Shard) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return shards
}

// primaryToRecord returns the name of the primary's pod, or "" if there is none, or its server is gone or held.
func primaryToRecord(sh *shard) string {
	if sh.primary == nil || sh.primary.State == topology.Gone || sh.primary.isHeld() {
		return ""
	}
	return sh.primary.Name
}

// identityToRecord leaves out the ID of an outsider, because a recorded ID is trusted in later steps. A pod that does not
// answer keeps the ID that was recorded for it.
func identityToRecord(n *node) Identity {
	keepsRecordedID := n.hasRecordedID && !n.hasView()
	if n.joined || keepsRecordedID {
		return Identity{Pod: n.Name, ID: n.id}
	}
	return Identity{Pod: n.Name}
}

// shardName returns a name that is not in used. A shard keeps its name while its pods come and go. A new one is named
// after the ordinal of a member, or failing that with the first free number from firstSpare on.
func shardName(sh *shard, used map[string]bool, firstSpare int) string {
	for _, n := range sh.members {
		recorded := n.recordedShard
		if recorded == nil || used[recorded.Name] {
			continue
		}
		neitherHasSlots := !sh.hasSlots() && len(recorded.Slots) == 0
		if neitherHasSlots || sh.slots.Overlaps(recorded.Slots) {
			return recorded.Name
		}
	}
	for _, n := range sh.members {
		if name := strconv.Itoa(n.Ordinal); !used[name] {
			return name
		}
	}
	for number := firstSpare; ; number++ {
		if name := strconv.Itoa(number); !used[name] {
			return name
		}
	}
}

// lists reports whether a member was recorded with this node ID.
func (sh Shard) lists(id string) bool {
	return slices.ContainsFunc(sh.Members, func(member Identity) bool { return member.ID == id })
}
