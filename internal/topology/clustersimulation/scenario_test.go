package clustersimulation

import (
	"pgregory.net/rapid"
)

type kind string

const (
	deletePod    kind = "delete a pod"
	deleteAll    kind = "delete every pod"
	scale        kind = "scale"
	rollOut      kind = "roll out"
	switchOver   kind = "switch over"
	stopOperator kind = "stop the operator"
	loseStatus   kind = "lose the status"

	crash        kind = "crash"
	crashShard   kind = "crash a shard"
	replacePod   kind = "replace a pod"
	loseData     kind = "lose a data volume"
	loseIdentity kind = "lose a node-conf volume"
	loseBoth     kind = "lose both volumes"
	restoreData  kind = "restore an old data volume"
	partition    kind = "partition"
	hide         kind = "hide from the operator"
)

var (
	plannedKinds = []kind{deletePod, scale, stopOperator, deletePod, scale, rollOut, loseStatus, switchOver, deleteAll}
	faultKinds   = []kind{crash, crashShard, replacePod, loseData, loseIdentity, loseBoth, restoreData, partition, hide}
)

// event happens After so many ticks from the one before.
type event struct {
	Kind              kind
	Pod, After, Lasts int
	Shards, Followers int
}

func drawSize(t *rapid.T, volumes bool) (shards, followers int) {
	shards = rapid.IntRange(1, maxShards).Draw(t, "shards")
	least := shards // Without volumes, only a replica carries data through a restart.
	if volumes {
		least = 0
	}
	return shards, rapid.IntRange(least, 2*shards).Draw(t, "followers")
}

func drawSetup(t *rapid.T, planned bool) setup {
	s := setup{
		Seed: rapid.Uint64().Draw(t, "seed"), Volumes: rapid.Bool().Draw(t, "volumes"), AOF: rapid.Bool().Draw(t, "AOF"),
		KeepVolumes: rapid.Bool().Draw(t, "keep"), Atomic: rapid.Bool().Draw(t, "atomic"),
		Slowness: rapid.SampledFrom([]int{0, 10, 40}).Draw(t, "slowness"), Planned: planned,
	}
	s.Shards, s.Followers = drawSize(t, s.Volumes)
	return s
}

func drawEvents(t *rapid.T, s setup) []event {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) event {
		kinds := plannedKinds
		if !s.Planned && rapid.IntRange(0, 2).Draw(t, "planned") < 2 {
			kinds = faultKinds
		}
		e := event{
			Kind: rapid.SampledFrom(kinds).Draw(t, "kind"), Pod: rapid.IntRange(0, maxPods-1).Draw(t, "pod"),
			After: rapid.IntRange(0, 40).Draw(t, "after"), Lasts: rapid.IntRange(0, 40).Draw(t, "lasts"),
		}
		if e.Kind == scale {
			e.Shards, e.Followers = drawSize(t, s.Volumes)
		}
		return e
	}), 1, 10).Draw(t, "events")
}

func (w *world) apply(e event) {
	pods := w.where(func(p *pod) bool { return p.exists })
	if len(pods) == 0 {
		return
	}
	p := pods[(e.Pod+int(w.Seed%maxPods))%len(pods)]
	w.log("== %s (%s, %d ticks, %d+%d)", e.Kind, p.name, e.Lasts, e.Shards, e.Followers)
	switch e.Kind {
	case deletePod:
		if w.Volumes || !w.Planned || w.budgetAllows(p) {
			w.deletePod(p)
			p.startAt = w.now + e.Lasts
		}
	case deleteAll:
		for _, p := range pods {
			if w.Volumes || !w.Planned {
				w.deletePod(p)
			}
		}
	case scale:
		w.Shards, w.Followers = e.Shards, e.Followers
	case rollOut:
		w.revision++
	case switchOver:
		if p.source != nil && w.wanted().has(p) {
			w.switchover = p.name
		}
	case stopOperator:
		w.life, w.awayUntil = w.life+1, w.now+e.Lasts
	case loseStatus:
		w.life, w.status.Shards, w.status.Resharding = w.life+1, nil, false
	case partition:
		p.cutUntil = w.now + e.Lasts
	case hide:
		p.hiddenUntil = w.now + e.Lasts
	case crashShard:
		for i, member := range w.shardOf(p) {
			w.destroy(func() { w.breakPod(member, event{Kind: crash, Lasts: e.Lasts * ((i + e.Pod) % 2)}) })
		}
	default:
		w.destroy(func() { w.breakPod(p, e) })
	}
}

func (w *world) breakPod(p *pod, e event) {
	w.exit(p, false)
	p.startAt = w.now + e.Lasts
	switch e.Kind {
	case crash:
		return
	case loseData:
		p.disk, p.snapshot = dataset{}, dataset{}
	case loseIdentity:
		p.table, p.nameless = nil, p.disk.copy.Keys > 0 && w.Volumes
	case loseBoth:
		p.wipe()
	case restoreData:
		p.rollBack()
	}
	w.remove(p)
}

func (w *world) shardOf(p *pod) []*pod {
	if p.source != nil {
		p = p.source
	}
	return append(w.replicasOf(p), p)
}

// budgetAllows reports whether a drain may take the pod: another member of its shard stays and is in sync.
func (w *world) budgetAllows(p *pod) bool {
	staying := 0
	for _, member := range w.shardOf(p) {
		if !member.leaving() && w.wanted().has(member) && member != p {
			staying++
		}
	}
	return staying > 0 || !w.wanted().has(p) && p.source != nil && !p.source.leaving()
}
