package topology

import "slices"

// maintain takes the next step of planned work: open slots, then handovers and restarts, then a reshard, and last the
// removal of pods.
func (s *survey) maintain(plan *ClusterPlan) {
	s.countSlotsLeft(plan)
	for _, n := range s.nodes {
		if n.broken() && n.Outdated && !n.Leaving { // That is how a reverted spec recovers.
			plan.do(Restart, n.Name)
		}
		if n.HandingOver {
			plan.Cause = Group{Switchover: s.Switchover}.handoverCause(n.Member)
			plan.report(HandingOver, "%s is handing over", n.Name)
		}
	}
	busy := s.any(func(n *node) bool { return n.Transferring })
	if busy {
		plan.Wait = gossipPause / 4
	}
	if busy = s.finishOpenSlots(&plan.Plan) || busy || !s.whole() || plan.Has(Meet, Follow, SetAside); !busy {
		s.maintainShards(&plan.Plan)
	}
	if plan.Resharding && !busy && !s.SpecBlocked && !plan.Has(HandOver, Restart) {
		s.moveSlots(plan)
	}
	if plan.Resharding {
		plan.report(Resharding, "%d slots are left to move", plan.SlotsLeft)
	} else if !busy {
		s.dismissSurplus(&plan.Plan)
	}
	if len(s.Shards) == 0 && len(s.views) == 0 { // So that fixing a size can revive a Cluster that never started.
		plan.MayShrink = !s.any(func(n *node) bool { return n.Surplus && !n.holdsNothing() })
	}
}

// maintainShards treats each shard as a replication group. Replicas restart in all shards at once, but only after a
// first pod has shown that the new revision works. Primaries change one at a time.
func (s *survey) maintainShards(plan *Plan) {
	switch named := s.byName[s.Switchover]; {
	case s.Switchover == "":
	case named == nil:
		plan.report(HandingOver, "The switchover annotation of a Cluster must name a replica's pod, and %s is none", s.Switchover)
	case named.Surplus:
		plan.Switchover = ""
	}
	proven := s.any(func(n *node) bool { return !n.Outdated && !n.Surplus && n.shard.sound(n) })
	canaryOut := s.any(func(n *node) bool { return !n.Surplus && (n.Leaving || !n.Outdated) })
	changing := s.any(func(n *node) bool { return n.HandingOver || len(n.owns) > 0 && n.Leaving })
	for _, sh := range s.keptShards() {
		if !sh.serving() || len(sh.slots) == 0 {
			continue
		}
		var g Group
		for _, n := range sh.members {
			if !n.Surplus || n == sh.primary {
				g.Members = append(g.Members, n.Member)
			}
		}
		if g.member(s.Switchover).Name != "" {
			g.Switchover = s.Switchover
		}
		// A pod that has left the shard, or not joined it yet, holds the gate as any absent member does.
		if sh.expected > len(sh.staying()) {
			g.Members = append(g.Members, Member{Name: "a new replica", State: Gone})
		}
		step := Plan{Switchover: g.Switchover}
		g.maintain(&step, sh.primary.Member)
		if g.Switchover != "" {
			plan.Switchover = step.Switchover
		}
		for _, action := range step.Actions {
			ofPrimary := action.On == sh.primary.Name
			if ofPrimary && changing || action.Verb == Restart && (!proven && canaryOut || plan.restarts(action.On)) {
				continue
			}
			plan.Actions, plan.Cause = append(plan.Actions, action), step.Cause
			changing, canaryOut = changing || ofPrimary, true
		}
		if step.Reason != "" {
			plan.report(step.Reason, "%s", step.Message)
		}
	}
}

func (p *Plan) restarts(name string) bool {
	return slices.ContainsFunc(p.Actions, func(a Action) bool { return a.Verb == Restart && a.On == name })
}

// dismissSurplus has the surplus nodes forgotten once they hold no slot and no key of their own, and then lets their
// pods go.
func (s *survey) dismissSurplus(plan *Plan) {
	surplus := filter(s.nodes, func(n *node) bool { return n.Surplus })
	for _, n := range surplus {
		switch sh := n.shard; {
		case !n.inside:
		case len(n.owns) > 0 || sh.kept && !slices.ContainsFunc(sh.staying(), func(m *node) bool { return m == sh.primary }):
			return
		case sh.kept && slices.ContainsFunc(sh.staying(), func(m *node) bool { return !sh.sound(m) }):
			return
		case n.up() && n.Self.IsPrimary() && n.Copy.Keys > 0 && s.Force == "":
			plan.report(ScalingIn, "Waiting for %s to drop the keys of the slots that it gave away. To remove it as it is, set "+
				"the annotation redis.opstreelabs.in/force-primary to any pod's name.", n.Name)
			return
		}
	}
	for _, n := range surplus {
		n.dismissed = true
	}
	plan.MayShrink = true
	asked := map[string]bool{}
	for _, viewer := range s.nodes {
		if viewer.inside && !viewer.Surplus && !asked[viewer.Digest] {
			asked[viewer.Digest] = true
			plan.MayShrink = plan.MayShrink && !slices.ContainsFunc(surplus, func(n *node) bool { return viewer.View[n.id].ID != "" })
		}
	}
}
