package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// observation is a group, and the processes that its actions are pinned to.
type observation struct {
	topology.Group
	processes [maxPods]*server
	began     time.Duration
}

// pass is one reconcile. The world moves on, and the operator may die, between any two of its steps.
func (w *world) pass() {
	if w.now < w.operatorAwayUntil {
		return
	}
	seen := w.observe()
	plan := topology.Decide(seen.Group)
	if first := plan; first.NeedsSecondLook() {
		seen = w.observe()
		if plan = topology.Decide(seen.Group); !first.Agrees(plan) {
			return
		}
	}
	if !w.survives() { // Losing the optimistic lock has the same effect.
		return
	}
	w.store(plan)
	for _, action := range plan.Actions {
		if !w.survives() || !w.act(seen, plan, action) && action.Verb == topology.Promote {
			return
		}
	}
	if !w.survives() {
		return
	}
	if plan.Primary != "" || plan.Unroute {
		w.route = w.pod(plan.Primary)
	}
	if seen.Switchover == w.switchover {
		w.switchover = plan.Switchover
	}
	w.force = plan.Force
	if plan.MayShrink && w.size < w.replicas && seen.began > w.resizedAt {
		w.shrink(seen)
	}
}

func (w *world) store(plan topology.Plan) {
	if plan.Reason != w.plan.Reason || plan.Primary != w.plan.Primary || !slices.Equal(plan.Record.Behind, w.record.Behind) {
		w.log("operator: primary %q, record %v, %s %.70s", plan.Primary, plan.Record, plan.Reason, plan.Message)
	}
	w.plan, w.record = plan, plan.Record
}

func (w *world) dawdle() {
	if w.chance(w.Slowness) {
		w.step()
	}
}

func (w *world) survives() bool {
	w.dawdle()
	return w.now >= w.operatorAwayUntil && (len(w.timers) == 0 || !w.chance(w.Slowness/4))
}

func (w *world) observe() observation {
	members := w.members()
	seen := observation{began: w.now, Group: topology.Group{
		Members: make([]topology.Member, len(members)), Record: w.record, Force: w.force, Switchover: w.switchover,
	}}
	for _, i := range w.random.Perm(len(members)) {
		p := members[i]
		seen.Members[i], seen.processes[p.ordinal] = w.describe(p), p.server
		w.dawdle()
	}
	for _, s := range w.sentinels {
		seen.Sentinels = append(seen.Sentinels, w.observeSentinel(s))
	}
	return seen
}

func (w *world) describe(p *pod) topology.Member {
	m := topology.Member{
		Name: p.name, Durable: w.Storage != noVolume, MayHoldData: p.volumeUsed,
		Stuck: p.exists && p.revision == brokenRevision, Leaving: p.leaving(), Surplus: p.ordinal >= w.size,
		Outdated: p.exists && p.revision != w.revision, Available: p.server != nil && p.enlisted,
	}
	switch {
	case p.exists && !p.visible() && !m.Stuck:
		m.State = topology.Unreachable
		return m
	case p.server == nil:
		m.State = topology.Gone
		return m
	case p.unreadable:
		m.State, m.Copy = topology.Unreadable, p.recorded.Copy
		return m
	case p.frozen:
		m.State, m.Copy = topology.Frozen, p.data.Copy
	case p.loading():
		m.State, m.Copy = topology.Loading, history.Copy{}
	default:
		m.State, m.Copy = topology.Up, p.data.Copy
		w.describeRole(p, &m)
	}
	m.IsPrimary, m.HandingOver = p.isPrimary, p.handover != nil
	return m
}

func (w *world) describeRole(p *pod, m *topology.Member) {
	m.Fence, m.Promotable = p.fence, p.promotable() && !p.isPrimary
	for _, r := range w.acking(p.server, ackWindow) {
		m.Acking = append(m.Acking, r.name)
	}
	if w.now-p.handoverFailedAt < 10*time.Second {
		m.HandoverError = "the target did not catch up"
	}
	switch {
	case p.follows != nil:
		m.Follows, m.LinkUp = p.follows.name, p.source != nil
		m.PrimarySilent = m.LinkUp && w.now-p.heardAt > 750*time.Millisecond
	case !p.isPrimary:
		m.ParkedFor = w.now - p.roleChangedAt
	}
}

// act reports whether the call got through.
func (w *world) act(seen observation, plan topology.Plan, action topology.Action) bool {
	p, primary := w.pod(action.On), w.pod(plan.Primary)
	if p == nil {
		return w.directSentinel(action, primary)
	}
	if action.Verb == topology.Restart {
		w.log("operator: restart %s", p)
		w.checkGate(seen, p)
		w.checkRemoval(seen, w.replicas, p)
		w.deletePod(p)
		return true
	}
	if p.server == nil || p.server != seen.processes[p.ordinal] || !p.visible() {
		return false
	}
	w.log("operator: %s %s %d", action.Verb, p, action.Fence)
	switch {
	case action.Verb == topology.Kill && p.frozen:
		w.exit(p)
	case action.Verb == topology.SetAside && p.unreadable:
		w.checkOverwrite(p, seen.dataOf(plan.Primary, w))
		w.exit(p)
		p.eraseVolume()
	case !p.up():
		return false
	default:
		w.command(p, primary, action)
	}
	return true
}

// dataOf returns the copy of the process that was observed, even if it has died since.
func (o observation) dataOf(name string, w *world) dataset {
	if p := w.pod(name); p != nil {
		return o.processes[p.ordinal].data
	}
	return dataset{}
}

func (w *world) command(p, primary *pod, action topology.Action) {
	switch action.Verb {
	case topology.Promote:
		w.checkPromotion(p)
		w.promote(p)
	case topology.Follow:
		w.follow(p, primary)
	case topology.Park:
		w.follow(p, nil)
	case topology.SetFence:
		p.fence = action.Fence
	case topology.HandOver:
		var targets []*pod
		for _, name := range action.Targets {
			targets = append(targets, w.pod(name))
		}
		if p.isPrimary && !p.stopping && p.handover == nil && !w.startHandover(p, targets) {
			p.handoverFailedAt = w.now
		}
	}
}

func (w *world) directSentinel(action topology.Action, primary *pod) bool {
	s := w.sentinels[slices.IndexFunc(w.sentinels, func(s *sentinel) bool { return s.name == action.On })]
	if !s.visible() {
		return false
	}
	w.log("operator: %s %s: %s", action.Verb, s.name, primary)
	switch {
	case action.Verb == topology.Monitor && s.names == nil:
		w.point(s, primary, 0)
	case action.Verb == topology.Announce && s.names != nil:
		w.point(s, primary, w.nextEpoch())
	}
	return true
}

func (w *world) shrink(seen observation) {
	w.log("operator: shrink to %d", w.size)
	w.checkRemoval(seen, w.size, w.pods[w.size:]...)
	w.replicas = w.size
	for _, p := range w.pods[w.size:] {
		w.deletePod(p)
	}
}

// amiss says why the group is not whole, from the model's own state.
func (w *world) amiss() string {
	primary := w.route
	if primary == nil || !w.accepts(primary) {
		return "the route leads to no writable server"
	}
	for _, p := range w.members() {
		switch {
		case p.ordinal >= w.size || p.leaving() || p.revision != w.revision || !p.promotable():
			return fmt.Sprint(p, " is not as the spec asks")
		case p != primary && p.source != primary.server:
			return fmt.Sprint(p, " is not linked to the primary")
		case p.fence != w.size/2:
			return fmt.Sprint(p, " has the wrong fence")
		}
	}
	if slices.ContainsFunc(w.sentinels, func(s *sentinel) bool { return s.names != primary }) {
		return "a Sentinel names another primary"
	}
	if w.force != "" || w.plan.Reason != "" || len(w.plan.Actions) > 0 || len(w.record.Behind) > 0 {
		return "the operator is not at rest"
	}
	return ""
}
