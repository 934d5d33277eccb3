package cluster

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/topology"
)

// maintain takes the next step of the work that no failure calls for. In order of priority, that is finishing open slots,
// handovers and restarts, a reshard, and the removal of pods.
func maintain(s *clusterState, plan *Plan) {
	trackResharding(s, plan)
	plan.ReplaceUnusedVolumes(s.members)
	plan.RestartBroken(s.members) // That is how a reverted spec recovers.
	for _, n := range s.nodes {
		if n.HandingOver {
			plan.Cause = handoverCause(s, n)
			plan.Report(topology.HandingOver, "%s is handing over", n.Name)
		}
	}
	transferring := s.anyNode(func(n *node) bool { return n.Transferring })
	if transferring {
		plan.Wait = gossipInterval / 4
	}
	if s.hasOpenSlots() {
		finishOpenSlots(s, plan)
	}

	slotsAreMoving := transferring || s.hasOpenSlots()
	membersAreChanging := plan.Has(topology.Meet, topology.Follow, topology.SetAside)
	if s.allSlotsServed() && !slotsAreMoving && !membersAreChanging {
		maintainShards(s, plan)
		if !plan.Resharding {
			scaleIn(s, plan)
		} else if !s.SpecBlocked && !plan.Has(topology.HandOver, topology.Restart, topology.ReplaceVolume) {
			moveSlots(s, plan)
		}
	}
	if plan.Resharding {
		plan.Report(topology.Resharding, "%d slots are left to move", plan.SlotsLeft)
	}

	neverStarted := len(s.Shards) == 0 && !s.hasViews()
	if neverStarted {
		// A Cluster that was too large to start can be revived with a smaller size.
		plan.MayShrink = !s.anyNode(func(n *node) bool { return n.ScalingIn && !n.HoldsNothing() })
	}
}

// maintainShards plans switchovers and rollouts. Each shard is planned as a replication group would be, and the actions
// are then held to three limits across the shards:
//
//   - One primary changes at a time.
//   - Replicas restart in all shards at once, but only after a first pod has shown that the new revision works.
//   - One volume is replaced at a time.
func maintainShards(s *clusterState, plan *Plan) {
	checkSwitchover(s, plan)
	revisionWorks := s.anyNode(func(n *node) bool { return !n.ScalingIn && !n.Outdated && n.shard.isHealthyMember(n) })
	rolloutHasBegun := s.anyNode(func(n *node) bool { return !n.ScalingIn && (n.Terminating || !n.Outdated) })
	primaryIsChanging := s.anyNode(func(n *node) bool { return n.HandingOver || (n.Terminating && len(n.ownedSlots) > 0) })

	for _, sh := range s.keptShards() {
		if !sh.isServing() || !sh.hasSlots() {
			continue
		}
		maintenance := maintenanceOf(sh, s.Switchover)
		step := topology.Step{Switchover: maintenance.Switchover}
		maintenance.Plan(&step)
		if maintenance.Switchover != "" {
			plan.Switchover = step.Switchover
		}

		for _, action := range step.Actions {
			isOnPrimary := action.On == sh.primary.Name
			if isOnPrimary && primaryIsChanging {
				continue
			}
			awaitsFirstPod := rolloutHasBegun && !revisionWorks
			if action.Verb == topology.Restart && (awaitsFirstPod || plansRestartOf(plan, action.On)) {
				continue
			}
			isOtherUnhealthy := func(n *node) bool { return n.Name != action.On && !n.ScalingIn && !n.shard.isHealthyMember(n) }
			if action.Verb == topology.ReplaceVolume && (s.anyNode(isOtherUnhealthy) || plan.Has(topology.ReplaceVolume)) {
				continue
			}
			plan.Add(action)
			plan.Cause = step.Cause
			rolloutHasBegun = true
			if isOnPrimary {
				primaryIsChanging = true
			}
		}
		if step.Reason != "" {
			plan.Report(step.Reason, "%s", step.Message)
		}
	}
}

// checkSwitchover reports a switchover request that names no pod, and drops one that names a pod which is being removed.
func checkSwitchover(s *clusterState, plan *Plan) {
	if s.Switchover == "" {
		return
	}
	named := s.byName[s.Switchover]
	if named == nil {
		plan.Report(topology.HandingOver, "The switchover annotation of a Cluster must name a replica's pod, and %s is none", s.Switchover)
	} else if named.ScalingIn {
		plan.Switchover = ""
	}
}

// maintenanceOf describes a serving shard as a replication group. It gets the switchover request if that names a member.
func maintenanceOf(sh *shard, switchover string) topology.Maintenance {
	maintenance := topology.Maintenance{Primary: sh.primary.Member}
	for _, n := range sh.members {
		if n.ScalingIn && n != sh.primary {
			continue // Removing it is left to scaleIn.
		}
		maintenance.Members = append(maintenance.Members, n.Member)
		if n.Name == switchover {
			maintenance.Switchover = switchover
		}
	}
	// A pod that is on its way into the shard holds up a rollout, as any member does that is not running.
	if sh.plannedSize > len(sh.stayingMembers()) {
		maintenance.Members = append(maintenance.Members, topology.Member{Name: "a new replica", State: topology.Gone})
	}
	return maintenance
}

func plansRestartOf(plan *Plan, name string) bool {
	return slices.ContainsFunc(plan.Actions, func(a topology.Action) bool { return a.Verb == topology.Restart && a.On == name })
}
