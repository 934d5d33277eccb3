package simulation

import (
	"slices"
	"time"

	"pgregory.net/rapid"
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
	// Planned means nothing fails but the operator, so no write may be lost.
	Planned bool
	// Load is the chance of a write in a tick, and Slowness of a tick between two steps of a pass, in percent.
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
)

var (
	sizes       = []int{3, 2, 5, 1}
	plannedWork = []kind{deletePod, rollOut, resize, stopOperator, switchOver, rollOutBroken, restartSentinel}
	faults      = []kind{crash, partition, loseNode, cutLinks, hide, freeze, lag, crashMany, loseVolume, corrupt}
)

type event struct {
	Kind kind
	// After counts from the previous event. Lasts is how long a fault does.
	After, Lasts time.Duration
	// Pod counts from the primary. Others is a bit set of further pods, then of Sentinels.
	Pod, Others int
}

func drawScenario(t *rapid.T, planned bool) (setup, []event) {
	s := setup{
		Planned:  planned,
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

// targets returns the event's pod, followed by its others.
func (w *world) targets(e event) []*pod {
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

func (w *world) targetSentinels(e event) []*sentinel {
	return where(w.sentinels, func(s *sentinel) bool { return e.Others>>(maxPods-1+slices.Index(w.sentinels, s))&1 == 1 })
}

func (w *world) apply(e event) {
	pods := w.targets(e)
	p := pods[0]
	w.disturbedAt = w.now
	w.log("== %s: %v, for %s", e.Kind, pods, e.Lasts)
	switch e.Kind {
	case deletePod:
		if !w.Planned || w.Storage != noVolume || w.copySurvives(p) {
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
		w.replicas = max(w.replicas, w.size)
		w.log("size %d", w.size)
	case switchOver:
		w.switchover = p.name
		w.after(e.Lasts, func() { w.switchover = "" })
	case stopOperator:
		w.operatorAwayUntil = w.now + e.Lasts
		w.after(e.Lasts, func() {})
	case restartSentinel:
		for _, s := range w.targetSentinels(e) {
			w.point(s, nil, 0)
		}
	case partition, cutLinks, hide:
		w.cut(e, pods)
	case crashMany:
		for _, p := range pods {
			w.exit(p)
		}
	default:
		w.injure(e, p)
	}
}

// copySurvives reports whether P1 covers the deletion of a pod without a volume.
func (w *world) copySurvives(deleted *pod) bool {
	return slices.ContainsFunc(w.pods[:w.size], func(p *pod) bool {
		return p != deleted && p.promotable() && !p.leaving() && p.revision == w.revision
	})
}

func (w *world) cut(e event, pods []*pod) {
	var places []*place
	for _, p := range pods {
		places = append(places, &p.place)
	}
	for _, s := range w.targetSentinels(e) {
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

func (w *world) injure(e event, p *pod) {
	switch e.Kind {
	case crash:
		w.exit(p)
	case loseNode:
		p.lost = true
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
	case freeze:
		if p.up() {
			w.freeze(p, e.Lasts)
		}
	}
}

func (w *world) freeze(p *pod, lasts time.Duration) {
	process, accepted, began := p.server, w.accepts(p) && p.visible(), w.now
	p.frozen = true
	w.after(lasts, func() {
		process.frozen = false
		w.log("== thawed: %s", p)
		// It answers the writes in its sockets before it looks at its replicas again.
		if p.server == process && accepted && p.visible() && w.disturbedAt == began {
			w.write(p)
		}
	})
}
