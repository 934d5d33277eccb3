package simulation

import (
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/redis-operator/redis-operator/internal/lease/leasetest"
	"github.com/redis-operator/redis-operator/internal/topology/group"
)

type storage string

const (
	noVolume   storage = "no volume"
	appendOnly storage = "AOF"
	snapshots  storage = "RDB"
)

type setup struct {
	Size     int
	Storage  storage
	Sentinel bool
	Lease    leasetest.Coverage
	// Synchronous needs the lease on all pods, three or more of them, and no Sentinel.
	Synchronous bool
	// Planned means nothing fails but the operator, so no write may be lost.
	Planned bool
	// Load is the chance of a write in a tick, and Slowness of a tick between two steps of a reconcile, in percent.
	Load, Slowness int
	// Seed settles the timing of everything else.
	Seed uint64
}

type kind string

const (
	deletePod       kind = "delete"
	rollOut         kind = "roll out"
	rollOutBroken   kind = "roll out a broken revision"
	resize          kind = "resize"
	switchOver      kind = "switch over"
	stopOperator    kind = "stop the operator"
	restartSentinel kind = "restart Sentinels"

	crash      kind = "crash"
	crashMany  kind = "crash many"
	loseNode   kind = "lose the node"
	loseVolume kind = "lose the volume"
	corrupt    kind = "corrupt the volume"
	partition  kind = "partition"
	cutLinks   kind = "partition, with the operator on both sides"
	hide       kind = "hide from the operator"
	freeze     kind = "freeze"
	lag        kind = "lag"
	loseStatus kind = "lose the status"

	killAgent      kind = "kill the agent and the server"
	runScript      kind = "run a slow script"
	refuseReplicas kind = "refuse replicas"
	delayBeats     kind = "delay beats"
	loseBeats      kind = "lose beats"
)

var (
	sizes       = []int{3, 2, 5, 1}
	plannedWork = []kind{deletePod, rollOut, resize, stopOperator, switchOver, rollOutBroken, restartSentinel}
	faults      = []kind{crash, partition, loseNode, cutLinks, hide, freeze, lag, crashMany, loseVolume, corrupt, loseStatus}
	leaseFaults = []kind{killAgent, runScript, refuseReplicas, delayBeats, loseBeats}
)

type event struct {
	Kind kind
	// After counts from the previous event. Lasts is how long a fault does.
	After, Lasts time.Duration
	// Pod counts from the primary. Others is a bit set of further pods, then of Sentinels.
	Pod, Others int
}

func drawScenario(t *rapid.T, planned bool, lease leasetest.Coverage) (setup, []event) {
	s := setup{
		Planned:  planned,
		Lease:    lease,
		Size:     rapid.SampledFrom(sizes).Draw(t, "size"),
		Storage:  rapid.SampledFrom([]storage{noVolume, appendOnly, snapshots}).Draw(t, "storage"),
		Sentinel: rapid.Bool().Draw(t, "sentinel"),
		Load:     rapid.SampledFrom([]int{80, 10}).Draw(t, "load"),
		Slowness: rapid.SampledFrom([]int{0, 10, 30}).Draw(t, "slowness"),
		Seed:     rapid.Uint64().Draw(t, "seed"),
	}
	kinds := plannedWork
	if !planned {
		kinds = slices.Concat(faults, plannedWork)
	}
	if !planned && lease != leasetest.NoPods {
		kinds = slices.Concat(faults, leaseFaults, plannedWork)
	}
	events := rapid.Custom(func(t *rapid.T) event {
		return event{
			Kind:   rapid.SampledFrom(kinds).Draw(t, "kind"),
			After:  tick * time.Duration(rapid.IntRange(0, 48).Draw(t, "after")),
			Lasts:  time.Second * time.Duration(rapid.SampledFrom([]int{12, 6, 30, 3, 1}).Draw(t, "lasts")),
			Pod:    rapid.IntRange(0, maxPods-1).Draw(t, "pod"),
			Others: rapid.IntRange(0, 255).Draw(t, "others"),
		}
	})
	return s, rapid.SliceOfN(events, 1, 12).Draw(t, "events")
}

// targetPods returns the event's pod, followed by its others.
func targetPods(w *world, e event) []*pod {
	members := w.members()
	first := max(0, slices.IndexFunc(members, (*pod).primary)) + e.Pod
	var pods []*pod
	for i := range members {
		if i == 0 || e.Others>>(i-1)&1 == 1 {
			pods = append(pods, members[(first+i)%len(members)])
		}
	}
	return pods
}

func targetSentinels(w *world, e event) []*sentinel {
	return where(w.sentinels, func(s *sentinel) bool { return e.Others>>(maxPods-1+slices.Index(w.sentinels, s))&1 == 1 })
}

func applyEvent(w *world, e event) {
	pods := targetPods(w, e)
	p := pods[0]
	w.disturbedAt = w.now
	w.log("== %s: %v, for %s", e.Kind, pods, e.Lasts)
	switch e.Kind {
	case deletePod:
		if !w.Planned || w.Storage != noVolume || copySurvives(w, p) {
			w.deletePod(p)
		}
	case rollOut:
		w.revision = int(w.now / tick)
	case rollOutBroken:
		previous := max(0, w.revision)
		w.revision = brokenRevision
		w.after(e.Lasts, func() { w.revision = previous })
	case resize:
		w.size, w.resizedAt = sizes[e.Others%len(sizes)], w.now
		if w.Synchronous {
			w.size = synchronousSizes[e.Others%len(synchronousSizes)]
		}
		w.replicas = max(w.replicas, w.size)
		w.log("size %d", w.size)
	case switchOver:
		w.switchover = p.name
		w.after(e.Lasts, func() { w.switchover = "" })
	case stopOperator:
		w.operatorAwayUntil = w.now + e.Lasts
		w.after(e.Lasts, func() {})
	case loseStatus:
		w.state = group.FailoverState{Quorum: w.routedQuorum()}
	case restartSentinel:
		for _, s := range targetSentinels(w, e) {
			pointSentinel(w, s, nil, 0)
			w.startWitness(s)
		}
	case partition, cutLinks, hide:
		cutNetwork(w, e, pods)
	case crashMany:
		for _, p := range pods {
			w.exit(p)
		}
	default:
		injectFault(w, e, p)
	}
}

// copySurvives reports whether P1 covers the deletion of a pod without a volume.
func copySurvives(w *world, deleted *pod) bool {
	return slices.ContainsFunc(w.pods[:w.size], func(p *pod) bool {
		staysRunning := p != deleted && !p.terminating() && p.revision == w.revision
		return staysRunning && p.promotable()
	})
}

func cutNetwork(w *world, e event, pods []*pod) {
	var places []*place
	for _, p := range pods {
		places = append(places, &p.place)
	}
	for _, s := range targetSentinels(w, e) {
		w.log("with %s", s.name)
		places = append(places, &s.place)
	}
	for _, p := range places {
		p.hidden = e.Kind != cutLinks
		if e.Kind != hide {
			p.side = int(w.now / tick)
		}
	}
	w.after(e.Lasts, func() {
		w.log("== healed: %v", pods)
		for _, p := range places {
			p.side, p.hidden = 0, false
		}
	})
}

func injectFault(w *world, e event, p *pod) {
	switch e.Kind {
	case crash:
		w.exit(p)
	case killAgent:
		p.lease.Kill()
		w.exit(p)
	case refuseReplicas:
		p.refusesReplicas = true
		w.after(e.Lasts, func() { p.refusesReplicas = false })
	case delayBeats:
		p.beatsSlowUntil = w.now + e.Lasts
		w.after(e.Lasts, func() {})
	case loseBeats:
		p.beatsLostUntil = w.now + e.Lasts
		w.after(e.Lasts, func() {})
	case loseNode:
		p.lost = true
		p.lease.Kill()
		w.exit(p)
		w.after(e.Lasts, func() { p.lost = false })
	case loseVolume:
		w.exit(p)
		p.eraseVolume()
	case corrupt:
		w.exit(p)
		p.corrupt = p.disk.Keys > 0
	case lag:
		p.lagging = true
		w.after(e.Lasts, func() { p.lagging = false })
	case freeze, runScript:
		if p.up() {
			p.isBusy = e.Kind == runScript
			freezeFor(w, p, e.Lasts)
		}
	}
}

func freezeFor(w *world, p *pod, lasts time.Duration) {
	process, accepted, began := p.server, w.accepts(p) && p.visible(), w.now
	p.frozen, p.frozenAt = true, w.now
	w.after(lasts, func() {
		process.frozen = false
		w.log("== thawed: %s", p)
		// It answers the writes in its sockets before it looks at its replicas again.
		isUnchanged := p.server == process && p.visible() && w.disturbedAt == began
		if accepted && isUnchanged && !p.lease.IsSuspended() {
			w.write(p)
		}
	})
}
