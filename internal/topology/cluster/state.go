package cluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// clusterState is one observation, with what follows from it: which nodes have joined, who owns which slots, and what
// the shards are. Every step of Decide reads it.
//
// Each node has a view that lists every node. So that the cost does not grow with the square of the number of pods, work
// on views is done once for each distinct view, which is recognised by its digest.
type clusterState struct {
	Cluster

	// nodes has the order of Cluster.Nodes.
	nodes []*node
	// members has the same order.
	members []topology.Member
	byName  map[string]*node
	byID    map[string]*node
	// absent are the nodes that may yet turn up with data or slots that cannot be seen now.
	absent []*node
	// replicasOf holds the replicas that are up, by the ID of their primary.
	replicasOf map[string][]*node
	// primaries are the joined nodes that are up and replicate no other, whether or not they have slots.
	primaries []*node
	// views are the distinct views of the joined nodes, by digest.
	views map[string]clustermap.View

	// owners are the primaries that are up and own slots. failedOwners own slots and are not up.
	owners       []*node
	failedOwners []*failedOwner
	// servedSlots are the slots of owners. assignedSlots are those and the slots of failedOwners.
	servedSlots   clustermap.Slots
	assignedSlots clustermap.Slots
	// migrationPeers holds the node IDs that the MIGRATING and IMPORTING markers of open slots name.
	migrationPeers map[string]bool

	// shards are in the order in which they are to be kept.
	shards []*shard
}

// failedOwner is a primary that still owns slots, and is not known to serve them. Its Slots are only those that no other
// node has taken over.
type failedOwner struct {
	clustermap.Node
	// pod is nil if no pod has this node ID.
	pod *node

	// abandoned is set by failOver. It means that no replica and no volume is left to wait for, so the ID may be forgotten.
	abandoned bool
}

// newClusterState works out the state of an observation. Each step builds on those before it.
func newClusterState(c Cluster) *clusterState {
	s := &clusterState{
		Cluster:        c,
		byName:         map[string]*node{},
		byID:           map[string]*node{},
		replicasOf:     map[string][]*node{},
		views:          map[string]clustermap.View{},
		migrationPeers: map[string]bool{},
	}
	s.identifyNodes()
	s.linkReplicas()
	s.absent = topology.Filter(s.nodes, (*node).isAbsent) // guard: cluster-silent-pod-may-hold-slots
	s.findJoinedNodes()
	s.findOwners()
	s.joinIsolatedNodes()
	s.joinHalfIntroducedNodes()
	s.findPrimaries()
	s.findMigrationPeers()
	s.shards = groupIntoShards(s)
	chooseShardsToKeep(s.shards, s.WantShards)
	return s
}

// identifyNodes gives each pod its node ID, from its own answer or else from the stored shards.
func (s *clusterState) identifyNodes() {
	for _, observed := range s.Nodes {
		n := &node{Node: observed, id: observed.Self.ID}
		if slices.Contains(s.Behind, n.Name) { // guard: cluster-behind-is-not-promotable
			n.Promotable = false
		}
		s.nodes, s.members = append(s.nodes, n), append(s.members, n.Member)
		s.byName[n.Name] = n
	}
	for i := range s.Shards {
		recorded := &s.Shards[i]
		for _, member := range recorded.Members {
			n := s.byName[member.Pod]
			if n == nil {
				continue
			}
			n.recordedShard = recorded
			n.id = cmp.Or(n.id, member.ID)
			n.hasRecordedID = n.id != "" && n.id == member.ID
		}
	}
	for _, n := range s.nodes {
		if n.id != "" {
			s.byID[n.id] = n
		}
	}
}

// linkReplicas fills in replicasOf, and each node's Follows.
func (s *clusterState) linkReplicas() {
	for _, n := range s.nodes {
		primaryID := n.Self.PrimaryID
		if primaryID == "" {
			n.Follows = ""
			continue
		}
		n.Follows = topology.UnknownAddress
		if primary := s.byID[primaryID]; primary != nil {
			n.Follows = primary.Name
		}
		if n.IsUp() {
			s.replicasOf[primaryID] = append(s.replicasOf[primaryID], n)
		}
	}
}

// findOwners resolves the claims to slots as the Cluster itself will: the claim with the higher config epoch wins.
func (s *clusterState) findOwners() {
	isUp := func(claim clustermap.Node) bool {
		n := s.byID[claim.ID]
		return n != nil && n.IsUp()
	}
	strongestFirst := func(a, b clustermap.Node) int {
		return cmp.Or(
			cmp.Compare(b.Epoch, a.Epoch),
			trueFirst(isUp(a), isUp(b)),
			cmp.Compare(a.ID, b.ID),
		)
	}
	for _, claim := range slices.SortedFunc(maps.Values(s.slotClaims()), strongestFirst) {
		claim.Slots = claim.Slots.Without(s.assignedSlots)
		if len(claim.Slots) == 0 {
			continue
		}
		if isUp(claim) {
			s.addOwner(s.byID[claim.ID], claim.Slots)
			continue
		}
		s.failedOwners = append(s.failedOwners, &failedOwner{Node: claim, pod: s.byID[claim.ID]})
		s.assignedSlots = s.assignedSlots.Union(claim.Slots)
	}
}

// slotClaims returns the slots that each node claims, by ID. A node that can be asked reports them itself. For any other,
// the latest entry in the view of a joined node is used.
func (s *clusterState) slotClaims() map[string]clustermap.Node {
	claims := map[string]clustermap.Node{}
	for _, digest := range slices.Sorted(maps.Keys(s.views)) {
		for id, entry := range s.views[digest] {
			earlier, found := claims[id]
			isLatest := !found || entry.Epoch > earlier.Epoch
			if len(entry.Slots) > 0 && isLatest {
				claims[id] = entry
			}
		}
	}
	for _, n := range s.nodes {
		isJoinedAndUp := n.joined && n.IsUp()
		// When the whole Cluster restarts, the nodes.conf files of the held primaries are all there is to go by.
		isHeldMember := n.isHeld() && (n.joined || !s.hasViews())
		if isJoinedAndUp || isHeldMember {
			claims[n.id] = n.Self
		}
	}
	return claims
}

func (s *clusterState) addOwner(n *node, slots clustermap.Slots) {
	n.ownedSlots = slots
	s.owners = append(s.owners, n)
	s.servedSlots = s.servedSlots.Union(slots)
	s.assignedSlots = s.assignedSlots.Union(slots)
}

func (s *clusterState) findPrimaries() {
	s.primaries = topology.Filter(s.nodes, func(n *node) bool {
		return n.joined && n.IsUp() && n.Self.PrimaryID == ""
	})
}

func (s *clusterState) findMigrationPeers() {
	for _, n := range s.primaries {
		for _, id := range n.Self.Migrating {
			s.migrationPeers[id] = true
		}
		for _, id := range n.Self.Importing {
			s.migrationPeers[id] = true
		}
	}
}

// hasViews reports whether any joined node has answered. If none has, the Cluster is new or wholly down.
func (s *clusterState) hasViews() bool { return len(s.views) > 0 }

func (s *clusterState) allSlotsServed() bool { return s.servedSlots.Count() == clustermap.SlotCount }

func (s *clusterState) hasOpenSlots() bool { return len(s.migrationPeers) > 0 }

// ownersHoldAllKeys reports whether every key is with the owner of its slot, so that keys elsewhere are not needed.
func (s *clusterState) ownersHoldAllKeys() bool { return s.allSlotsServed() && !s.hasOpenSlots() }

// allAccountedFor reports whether no node is absent, and no slot waits for a failover.
func (s *clusterState) allAccountedFor() bool { return len(s.absent) == 0 && len(s.failedOwners) == 0 }

// isMajority reports whether so many primaries are a majority of those that vote, which are those that own slots.
func (s *clusterState) isMajority(primaries int) bool {
	return 2*primaries > len(s.owners)+len(s.failedOwners)
}

func (s *clusterState) anyNode(test func(*node) bool) bool { return slices.ContainsFunc(s.nodes, test) }

// ownerOf returns the primary that serves the slot, or nil.
func (s *clusterState) ownerOf(slot int) *node {
	return find(s.owners, func(n *node) bool { return n.ownedSlots.Has(slot) })
}

// failedOwnerWithID returns the failed owner with this node ID, or nil if there is none.
func (s *clusterState) failedOwnerWithID(id string) *failedOwner {
	return find(s.failedOwners, func(failed *failedOwner) bool { return failed.ID == id })
}

func (s *clusterState) keptShards() []*shard {
	return topology.Filter(s.shards, func(sh *shard) bool { return sh.kept })
}

// find returns the first item that passes the test, or nil.
func find[T any](items []*T, test func(*T) bool) *T {
	for _, item := range items {
		if test(item) {
			return item
		}
	}
	return nil
}

// trueFirst is a comparison that orders true before false.
func trueFirst(a, b bool) int { return topology.CompareBool(b, a) }
