package topology

import (
	"cmp"
	"maps"
	"slices"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/history"
)

// node is a Node with what a survey has worked out about it.
type node struct {
	Node
	// id is the one that it shows, or else the one that it last had.
	id       string
	recorded *Shard
	// veteran means it may still have the identity that the record lists.
	veteran bool
	// inside means it is part of the Cluster, or is being admitted.
	inside bool
	// owns is what a primary claims and no later claim overrides.
	owns  clustermap.Slots
	shard *shard
	// dismissed means it is surplus, holds nothing that is needed, and is being forgotten.
	dismissed bool
}

// lostOwner is a node that has slots and does not serve them. Its pod is nil if none has its ID.
type lostOwner struct {
	clustermap.Node
	pod *node
	// abandoned means that no copy of its data is left, so it may be forgotten.
	abandoned bool
}

// survey indexes an observation. Work on views is done once per distinct view, so it grows with the number of pods.
type survey struct {
	Cluster
	nodes        []*node
	byName, byID map[string]*node
	// views are those of the nodes inside, by digest.
	views map[string]clustermap.View

	owners []*node
	lost   []*lostOwner
	// served are the slots of owners, and taken those of lost owners too.
	served, taken clustermap.Slots

	// followers are the nodes that are up, by the ID of their primary. absent are those that are pending.
	followers map[string][]*node
	absent    []*node
	// openTo holds the IDs that the markers of open slots name.
	openTo map[string]bool

	// shards are in the order in which they are to be kept.
	shards []*shard
}

func newSurvey(c Cluster) *survey {
	s := &survey{
		Cluster: c, byName: map[string]*node{}, byID: map[string]*node{}, views: map[string]clustermap.View{},
		followers: map[string][]*node{}, openTo: map[string]bool{},
	}
	for _, n := range c.Nodes {
		s.nodes = append(s.nodes, &node{Node: n, id: n.Self.ID})
		s.byName[n.Name] = s.nodes[len(s.nodes)-1]
	}
	s.recall()
	for _, n := range s.nodes {
		if n.id != "" {
			s.byID[n.id] = n
		}
	}
	for _, n := range s.nodes {
		if n.Follows = ""; n.Self.PrimaryID != "" {
			n.Follows = Stranger
		}
		if primary := s.byID[n.Self.PrimaryID]; primary != nil {
			n.Follows = primary.Name
		}
		if n.up() {
			s.followers[n.Self.PrimaryID] = append(s.followers[n.Self.PrimaryID], n)
		}
	}
	s.absent = filter(s.nodes, (*node).pending)
	s.findInsiders()
	s.findOwners()
	s.admitLoners()
	s.admitNewcomers()
	s.findShards()
	s.findMarkers()
	return s
}

// recall applies the record.
func (s *survey) recall() {
	for i, shard := range s.Shards {
		for _, member := range shard.Members {
			if n := s.byName[member.Pod]; n != nil {
				n.recorded, n.id = &s.Shards[i], cmp.Or(n.id, member.ID)
				n.veteran = n.id != "" && n.id == member.ID
			}
		}
	}
}

func (n *node) seen() bool { return n.up() && n.View != nil }

// loner reports whether the node has met nobody.
func (n *node) loner() bool { return n.seen() && len(n.View) == 1 }

// loaded returns the copy that a loner started from. It has begun an era of its own since, which ranks with no other.
func (n *node) loaded() history.Copy {
	c := n.Copy
	if last := len(c.Lineage) - 1; last > 0 {
		c.Lineage, c.Offset, c.Complete = c.Lineage[:last], c.Lineage[last].ParentEnd, c.Lineage[last-1].Writer == n.Name
	}
	return c
}

// pending reports whether the node may yet turn up with data or slots that nobody can see now.
func (n *node) pending() bool { return !n.seen() && n.State != Held && !n.holdsNothing() }

func (s *survey) any(test func(*node) bool) bool { return slices.ContainsFunc(s.nodes, test) }

// findInsiders starts from the best-informed node and adds whom it knows. A node that only knows the others, as one
// from an old volume does, stays outside: its stale claims could take slots from their owners.
func (s *survey) findInsiders() {
	veterans := filter(s.nodes, func(n *node) bool { return n.veteran })
	seeds := filter(veterans, (*node).seen)
	if len(veterans) == 0 {
		seeds = filter(s.nodes, func(n *node) bool { return n.seen() && !n.loner() })
	}
	if len(seeds) == 0 {
		return
	}
	coverage := map[string]int{}
	for _, n := range seeds {
		if _, done := coverage[n.Digest]; !done {
			coverage[n.Digest] = n.View.Covered().Count()
		}
	}
	seed := slices.MaxFunc(seeds, func(a, b *node) int {
		return cmp.Or(cmp.Compare(coverage[a.Digest], coverage[b.Digest]), compareBool(!a.Surplus, !b.Surplus), len(a.View)-len(b.View))
	})
	// A replica that was being forgotten may have to take over.
	queue := append(filter(veterans, func(n *node) bool { return n.seen() && !n.loner() && (n.Surplus || len(n.Self.Slots) > 0) }), seed)
	for _, n := range queue {
		n.inside = true
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; n.seen() && s.views[n.Digest] == nil {
			s.views[n.Digest] = n.View
			for id := range n.View {
				if known := s.byID[id]; known != nil && !known.inside {
					known.inside, queue = true, append(queue, known)
				}
			}
		}
	}
}

// findOwners settles all claims as the Cluster would: the higher epoch wins.
func (s *survey) findOwners() {
	claims := map[string]clustermap.Node{}
	for _, digest := range slices.Sorted(maps.Keys(s.views)) {
		for id, entry := range s.views[digest] {
			if known, ok := claims[id]; len(entry.Slots) > 0 && (!ok || entry.Epoch > known.Epoch) {
				claims[id] = entry
			}
		}
	}
	for _, n := range s.nodes {
		if n.up() && n.inside || n.State == Held && (n.inside || len(s.views) == 0) {
			claims[n.id] = n.Self
		}
	}
	live := func(claim clustermap.Node) bool { return s.byID[claim.ID] != nil && s.byID[claim.ID].up() }
	for _, claim := range slices.SortedFunc(maps.Values(claims), func(a, b clustermap.Node) int {
		return cmp.Or(cmp.Compare(b.Epoch, a.Epoch), compareBool(live(b), live(a)), cmp.Compare(a.ID, b.ID))
	}) {
		n := s.byID[claim.ID]
		switch claim.Slots = claim.Slots.Without(s.taken); {
		case len(claim.Slots) == 0:
		case live(claim):
			s.addOwner(n, claim.Slots)
		default:
			s.lost, s.taken = append(s.lost, &lostOwner{Node: claim, pod: n}), s.taken.Union(claim.Slots)
		}
	}
}

func (s *survey) addOwner(n *node, slots clustermap.Slots) {
	n.owns, s.owners = slots, append(s.owners, n)
	s.served, s.taken = s.served.Union(slots), s.taken.Union(slots)
}

// admitLoners lets in nodes that have met nobody: empty ones, and those whose data is the only copy of its slots.
func (s *survey) admitLoners() {
	complete := len(s.absent) == 0
	if len(s.views) == 0 && (!complete || len(s.lost) > 0) {
		return
	}
	loners := filter(s.nodes, func(n *node) bool { return n.loner() && !n.inside && !n.Leaving })
	// A held node may still list the old owner of a loner's slots, whose epoch would win and have the keys deleted.
	complete = complete && !s.any(func(n *node) bool { return n.State == Held })
	claimants := filter(loners, func(n *node) bool { return len(n.Self.Slots) > 0 })
	for _, n := range loners {
		outdone := func(other *node) bool {
			return better(other.loaded(), n.loaded()) && other.Self.Slots.Overlaps(n.Self.Slots)
		}
		switch claimed := n.Self.Slots; {
		case len(claimed) == 0:
			n.inside = n.Copy.Keys == 0 && !n.Surplus
		case complete && !claimed.Overlaps(s.taken) && (n.Copy.Keys == 0 || !slices.ContainsFunc(claimants, outdone)):
			n.inside = true
			s.addOwner(n, claimed)
		}
		if n.inside {
			s.views[n.Digest] = n.View
		}
	}
}

// admitNewcomers lets in empty nodes that have met only each other or insiders, as happens while they are introduced.
// One that the record lacks may have been forgotten, and the others would keep dropping it for a minute.
func (s *survey) admitNewcomers() {
	harmless := map[string]bool{}
	for _, n := range s.nodes {
		if len(s.views) == 0 || !n.seen() || n.inside || n.loner() || n.Surplus || n.Copy.Keys > 0 || !n.Self.IsPrimary() ||
			len(s.Shards) > 0 && !n.veteran {
			continue
		}
		if _, known := harmless[n.Digest]; !known {
			harmless[n.Digest] = !slices.ContainsFunc(slices.Collect(maps.Values(n.View)), func(entry clustermap.Node) bool {
				pod := s.byID[entry.ID]
				return pod == nil || len(entry.Slots) > 0 && !pod.inside
			})
		}
		if n.inside = harmless[n.Digest]; n.inside {
			s.views[n.Digest] = n.View
		}
	}
}

func (s *survey) whole() bool { return s.served.Count() == clustermap.SlotCount }
