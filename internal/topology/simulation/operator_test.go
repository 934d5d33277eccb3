package simulation

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/endpoint"
	"github.com/redis-operator/redis-operator/internal/heal"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/timing"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/group"
)

// observation is a group, and the processes that its actions are pinned to.
type observation struct {
	group.Group
	processes [maxPods]*server
	began     time.Duration
}

// reconcile takes one step of the operator's own loop, and then does what the controller does with the result.
func (w *world) reconcile() {
	if w.now < w.operatorAwayUntil {
		return
	}
	o := &operator{world: w}
	result, err := heal.Group(context.Background(), o)
	if err != nil || !result.Executed {
		return
	}
	if o.seen.Switchover == w.switchover {
		w.switchover = result.Plan.Switchover
	}
	w.force, w.quorum = result.Plan.Force, w.state.Quorum
	scaleInWasSeen := w.size < w.replicas && o.seen.began > w.resizedAt
	if result.Plan.MayShrink && scaleInWasSeen {
		w.shrink(o.seen)
	}
}

// operator is the heal.GroupEnvironment of one reconcile. The world moves on, and the operator may die, between any two
// of its calls.
type operator struct {
	world *world
	seen  observation
	dead  bool
}

var (
	errOperatorDied = errors.New("the operator died")
	errCallFailed   = errors.New("the call did not get through")
)

func (o *operator) dies() bool {
	o.dead = o.dead || !o.world.survives()
	return o.dead
}

func (o *operator) Observe(context.Context) group.Group {
	o.seen = o.world.observe()
	return o.seen.Group
}

func (o *operator) Record(_ context.Context, plan group.Plan) error {
	if o.dies() { // Losing the optimistic lock has the same effect.
		return errOperatorDied
	}
	w := o.world
	isNews := plan.Reason != w.plan.Reason || plan.Primary != w.plan.Primary || !slices.Equal(plan.State.Behind, w.state.Behind)
	if isNews {
		w.log("operator: primary %q, state %v, %s %.70s", plan.Primary, plan.State, plan.Reason, plan.Message)
	}
	for _, p := range w.members() {
		if plan.Reason == topology.DataDiverged && p.name == plan.Primary && p.primary() {
			noteFork(w, p)
		}
	}
	w.plan = plan
	w.state = plan.State
	return nil
}

func (o *operator) Act(_ context.Context, plan group.Plan, action topology.Action) error {
	if o.dies() {
		return heal.Abort(errOperatorDied)
	}
	if !o.world.act(o.seen, plan, action) {
		return errCallFailed
	}
	return nil
}

func (o *operator) Route(_ context.Context, plan group.Plan) error {
	if o.dies() {
		return errOperatorDied
	}
	w := o.world
	assignments := heal.Assignments(plan, o.seen.servers(w.route))
	w.route = nil
	for _, a := range assignments {
		if a.Role != observe.Primary {
			continue
		}
		if w.route != nil {
			w.fail("the primary Service selects both %s and %s", w.route, a.Server.Name)
		}
		w.route = w.pod(a.Server.Name)
	}
	return nil
}

// servers returns as much of the observation as routing looks at. A pod's name serves as its IP.
func (o observation) servers(route *pod) observe.Servers {
	servers := make(observe.Servers, len(o.Members))
	for i, m := range o.Members {
		s := &observe.Server{Target: observe.Target{Endpoint: endpoint.Endpoint{Name: m.Name, IP: m.Name}, Member: m}}
		if route != nil && route.name == m.Name {
			s.Role = observe.Primary
		}
		servers[i] = s
	}
	return servers
}

// dawdle lets a tick go by now and then, as a slow operator does.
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
	seen := observation{began: w.now, Group: group.Group{
		Members: make([]topology.Member, len(members)), State: w.state, Force: w.force, Switchover: w.switchover,
		Synchronous: w.Synchronous,
	}}
	for _, i := range w.random.Perm(len(members)) {
		p := members[i]
		seen.Members[i] = w.describe(p)
		seen.processes[p.ordinal] = p.server
		w.dawdle()
	}
	seen.Witnesses, w.lastSeen = w.witnesses(), seen.Members
	topology.ApplyRosters(seen.Members, seen.Witnesses...)
	for _, s := range w.sentinels {
		seen.Sentinels = append(seen.Sentinels, observeSentinel(w, s))
	}
	return seen
}

func (w *world) describe(p *pod) topology.Member {
	m := topology.Member{
		Name: p.name, Machine: p.name, CanSetAside: true, Durable: w.Storage != noVolume, MayHoldData: p.volumeUsed,
		Stuck: p.exists && p.revision == brokenRevision, Terminating: p.terminating(), ScalingIn: p.ordinal >= w.size,
		Outdated: p.exists && p.revision != w.revision, Available: p.server != nil && p.hasJoined,
	}
	if p.exists && !p.visible() && !m.Stuck {
		m.State = topology.Unreachable
		return m
	}
	p.lease.Refresh()
	m.Lease = p.lease.Report()
	if p.server != nil && p.rule.Equal(w.quorum) {
		m.GateQuorum, m.GateHasPassed = p.rule, p.isPrimary && p.passedUnder.Equal(p.rule)
	}
	switch {
	case p.server == nil:
		m.State = topology.Gone
		return m
	case p.unreadable:
		m.State, m.Copy = topology.Unreadable, p.recorded.Copy
		return m
	case p.lease.IsSuspended():
		m.State, m.Copy, m.LongSilent = topology.Suspended, p.data.Copy, w.now-p.heldAt > timing.LongSilence
	case w.isGivenUp(p):
		m.State, m.Copy = topology.Frozen, p.data.Copy
	case p.frozen:
		m.State, m.Copy = topology.Busy, p.data.Copy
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
		if m.Lease.IsLeasedReplica() {
			m.PrimarySilent = !m.Lease.Promised
		}
	case !p.isPrimary:
		m.ParkedFor = w.now - p.roleChangedAt
	}
}

// act reports whether the call got through.
func (w *world) act(seen observation, plan group.Plan, action topology.Action) bool {
	p, primary := w.pod(action.On), w.pod(plan.Primary)
	if p == nil {
		return w.directSentinel(action, primary)
	}
	if action.Verb == topology.Restart {
		if action.OnlyIfEmpty && !w.pauseIfEmpty(p, seen) {
			return false
		}
		w.log("operator: restart %s", p)
		checkRestart(w, seen, p)
		checkRemoval(w, seen, w.replicas, p)
		w.deletePod(p)
		return true
	}
	if p.server == nil || p.server != seen.processes[p.ordinal] || !p.visible() {
		return false
	}
	w.log("operator: %s %s %d %v", action.Verb, p, action.Fence, action.Targets)
	if action.Election != nil && !p.lease.AwaitElection(*action.Election, w.step) {
		return false
	}
	killsSuspended := action.Verb == topology.Kill && p.lease.IsSuspended()
	switch {
	case action.Verb == topology.Dismiss, action.Verb == topology.SetWitness, action.Verb == topology.CloseTerm, killsSuspended:
		return w.callLease(seen, p, action)
	case action.Verb == topology.Kill:
		if !w.isGivenUp(p) {
			return false
		}
		w.exit(p)
	case p.server != seen.processes[p.ordinal]:
		return false
	case action.Verb == topology.SetAside && (p.unreadable || p.up()):
		checkOverwrite(w, p, seen.dataOf(plan.Primary, w))
		w.restartServer(p)
		p.eraseVolume()
	case !p.up():
		return false
	default:
		w.command(seen, p, primary, action)
	}
	return true
}

// pauseIfEmpty holds back the writes of the process that was observed, unless it has keys by now.
func (w *world) pauseIfEmpty(p *pod, seen observation) bool {
	if p.server != seen.processes[p.ordinal] || !p.up() || p.data.Keys > 0 {
		return false
	}
	p.paused = true
	return true
}

// dataOf returns the copy of the process that was observed, even if it has died since.
func (o observation) dataOf(name string, w *world) dataset {
	if p := w.pod(name); p != nil {
		return o.processes[p.ordinal].data
	}
	return dataset{}
}

func (w *world) command(seen observation, p, primary *pod, action topology.Action) {
	switch action.Verb {
	case topology.Promote:
		checkPromotion(w, p)
		w.promote(p)
		p.lease.Refresh()
	case topology.Follow:
		checkAttachment(w, p, seen.dataOf(primary.name, w))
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
		accepts := p.isPrimary && !p.stopping && p.handover == nil
		if accepts && !startHandover(w, p, targets) {
			p.handoverFailedAt = w.now
		}
	}
}

func (w *world) directSentinel(action topology.Action, primary *pod) bool {
	s := w.sentinel(action.On)
	if !s.visible() {
		return false
	}
	w.log("operator: %s %s: %s", action.Verb, s.name, primary)
	switch {
	case action.Verb == topology.Monitor && s.names == nil:
		pointSentinel(w, s, primary, 0)
	case action.Verb == topology.SendHello && s.names != nil:
		pointSentinel(w, s, primary, nextEpoch(w))
	}
	return true
}

func (w *world) shrink(seen observation) {
	w.log("operator: shrink to %d", w.size)
	checkRemoval(w, seen, w.size, w.pods[w.size:]...)
	w.replicas = w.size
	for _, p := range w.pods[w.size:] {
		w.deletePod(p)
	}
}
