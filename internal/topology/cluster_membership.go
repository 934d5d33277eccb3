package topology

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/clustermap"
)

// renewOutsiders gives a new identity, and an empty dataset, to nodes that cannot be let in as they are.
func (s *survey) renewOutsiders(plan *Plan) {
	if len(s.views) == 0 || s.any(func(n *node) bool { return n.up() && n.inside && n.View == nil }) {
		return
	}
	for _, n := range s.nodes {
		stranded := n.Copy.Blank() && slices.ContainsFunc(s.lost, func(lost *lostOwner) bool {
			return lost.abandoned && lost.ID == n.Self.PrimaryID // A replica cannot forget its own primary.
		})
		if !n.seen() || n.Leaving || (n.inside || n.Surplus) && !stranded {
			continue
		}
		switch {
		case n.Copy.Keys == 0 && !n.loner() || s.whole() || n.loner() && len(n.Self.Slots) > 0 && n.Self.Slots.Within(s.served):
			s.renew(plan, n)
		case !n.loner() && len(s.lost) == 0 && len(s.absent) == 0:
			plan.report(Forming, "%s holds data of another Cluster, which is set aside once every slot is served", n.Name)
		}
	}
}

func (s *survey) renew(plan *Plan, n *node) {
	switch {
	case !n.Bare:
		plan.do(SetAside, n.Name)
		plan.report(Syncing, "%s starts afresh; its old files are kept in a folder of its volume", n.Name)
	case n.Outdated:
		plan.do(Restart, n.Name)
	default:
		plan.report(DataDiverged, "%s holds data or an identity that is not part of the Cluster, and has no agent to set "+
			"them aside. Set the annotation redis.opstreelabs.in/restart to replace the adopted pods.", n.Name)
	}
}

// maxMeetings bounds how many nodes one is introduced to in a step, so that a step's cost grows with the number of pods.
const maxMeetings = 32

// connect introduces each node to those that it lacks or has at an old address. Gossip would take seconds for that,
// in which the Cluster could start failovers.
//
// The node that calls knows the other first. So a loner never calls, but for one founder: it would know the others
// before they know it, as an outsider does.
func (s *survey) connect(plan *Plan) {
	members := filter(s.nodes, func(n *node) bool { return n.inside && n.seen() && !n.Leaving })
	callers := filter(members, func(n *node) bool { return !n.loner() })
	if len(callers) == 0 && len(members) > 1 {
		s.number(plan, members)
		callers = append(callers, slices.MaxFunc(members, func(a, b *node) int { return a.owns.Count() - b.owns.Count() }))
	}
	strangers := map[string][]string{}
	for _, n := range callers {
		if _, done := strangers[n.Digest]; !done {
			strangers[n.Digest] = strangersTo(n.View, members)
		}
		if peers := filter(strangers[n.Digest], func(name string) bool { return name != n.Name }); len(peers) > 0 {
			plan.Actions = append(plan.Actions, Action{Verb: Meet, On: n.Name, Targets: peers})
			plan.report(Forming, "Introducing the nodes to each other")
			plan.Wait = gossipPause
		}
	}
}

func strangersTo(view clustermap.View, members []*node) (names []string) {
	for _, peer := range members {
		entry, known := view[peer.id]
		// A surplus node that is not known is being forgotten.
		if !known && (!peer.Surplus || len(peer.owns) > 0) ||
			known && peer.Self.Host != "" && (entry.Host != peer.Self.Host || entry.BusPort != peer.Self.BusPort) {
			if names = append(names, peer.Name); len(names) == maxMeetings {
				break
			}
		}
	}
	return names
}

// number gives the founding nodes distinct epochs, which they would otherwise have to settle pair by pair.
func (s *survey) number(plan *Plan, founders []*node) {
	var epoch int64
	for _, n := range founders {
		epoch = max(epoch, n.Self.Epoch)
	}
	for _, n := range founders {
		if n.Self.Epoch == 0 {
			epoch++
			plan.Actions = append(plan.Actions, Action{Verb: Number, On: n.Name, Epoch: epoch})
		}
	}
}

// forgetGhosts removes the IDs that no pod has or can come back with.
func (s *survey) forgetGhosts(plan *Plan) {
	unidentified := s.any(func(n *node) bool { return n.id == "" && !n.holdsNothing() && !n.Surplus })
	ghost := func(entry clustermap.Node) bool {
		if n := s.byID[entry.ID]; n != nil {
			return n.dismissed
		}
		// Forgetting a node drops the markers that name it.
		return !unidentified && !s.openTo[entry.ID] &&
			!slices.ContainsFunc(s.lost, func(lost *lostOwner) bool { return lost.ID == entry.ID && !lost.abandoned })
	}
	ghosts := map[string][]string{}
	for digest, view := range s.views {
		for id, entry := range view {
			if ghost(entry) {
				ghosts[digest] = append(ghosts[digest], id)
			}
		}
		slices.Sort(ghosts[digest])
	}
	for _, n := range s.nodes {
		ids := filter(ghosts[n.Digest], func(id string) bool { return id != n.Self.PrimaryID })
		if n.inside && n.seen() && !n.dismissed && len(ids) > 0 {
			plan.Actions = append(plan.Actions, Action{Verb: Forget, On: n.Name, Targets: ids})
			plan.report(Forming, "Forgetting nodes that are gone")
		}
	}
}

// reportMembers names the first thing that keeps the Cluster from being whole.
func (s *survey) reportMembers(plan *Plan) {
	for _, n := range s.nodes {
		switch {
		case n.Leaving:
			plan.report(WaitingForPods, "%s is stopping", n.Name)
		case n.Surplus:
			plan.report(ScalingIn, "Removing %s", n.Name)
		case n.State == Unreadable:
			Group{}.await(plan, []Member{n.Member}, "")
		case !n.up():
			plan.report(WaitingForPods, "Waiting for %s: %s", n.Name, n.Detail)
		}
	}
	for _, n := range s.nodes {
		switch {
		case !n.inside || n.shard == nil || !n.shard.kept:
			plan.report(Forming, "%s has not joined a shard yet", n.Name)
		case !n.shard.sound(n):
			plan.report(Syncing, "%s is not yet in sync and ready", n.Name)
		}
	}
	if !s.whole() {
		plan.report(Forming, "Not every slot has an owner yet")
	}
	if len(s.views) > 1 || s.any(func(n *node) bool { return !n.seen() }) {
		plan.report(Forming, "The nodes do not agree on the Cluster yet")
		return
	}
	for _, view := range s.views {
		for _, n := range s.nodes {
			if view[n.id].Failing {
				plan.report(Forming, "The other nodes hold %s to be failing", n.Name)
			}
		}
	}
}
