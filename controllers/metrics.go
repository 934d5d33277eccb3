package controllers

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/metrics"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// instanceMetrics belongs to the process, as the registry that the manager serves does.
var instanceMetrics = metrics.NewCollector()

func init() { ctrlmetrics.Registry.MustRegister(instanceMetrics) }

func (k instanceKey) metricsKey() metrics.Key {
	return metrics.Key{Namespace: k.Namespace, Kind: k.kind, Name: k.Name}
}

// noteChange keeps a change of primary until the end of the pass. An instance's first primary is none.
func (p *pass) noteChange(primary string, change primaryChange) {
	if change.previous == "" || change.previous == primary {
		return
	}
	noted := metrics.Change{Planned: topology.IsHandover(change.cause)}
	if !change.since.IsZero() {
		noted.Took = time.Since(change.since)
	}
	if p.announced == nil {
		p.announced = map[string]metrics.Change{}
	}
	p.announced[primary] = noted
}

// publishMetrics goes by the stored status, so a change is counted once even if storing it takes a second pass.
func (p *pass) publishMetrics() {
	state := metrics.State{Paused: p.stored.Paused()}
	if !state.Paused {
		p.measureConditions(&state)
		p.measurePods(&state)
		p.measureRoles(&state)
	}
	instanceMetrics.Update(p.key.metricsKey(), state)
}

func (p *pass) measureConditions(state *metrics.State) {
	holds := func(condition string) bool {
		return meta.IsStatusConditionTrue(p.stored.Common().Conditions, condition)
	}
	state.Ready, state.Stalled, state.DataLost = holds(v1beta2.ConditionReady), holds(v1beta2.ConditionStalled), holds(v1beta2.ConditionDataLost)
}

func (p *pass) measurePods(state *metrics.State) {
	for _, w := range p.workloads {
		desired, ready := int(w.Replicas), int(w.scaleStatus().ReadyReplicas)
		state.DesiredPods += desired
		state.ReadyPods += ready
		if !w.IsSentinel() {
			state.DesiredServers += desired
			state.ReadyServers += ready
		}
		state.CertificateExpiry = cmp.Or(state.CertificateExpiry, w.certificateExpiry)
	}
}

func (p *pass) measureRoles(state *metrics.State) {
	slots := p.dataSlots()
	switch resource := p.stored.(type) {
	case *v1beta2.Redis:
		state.HasPrimary = state.ReadyServers > 0
	case *v1beta2.RedisReplication:
		state.Primary = resource.Status.MasterNode
		state.HasPrimary = state.Primary != ""
		p.measureShard(state, state.Primary, slots)
	case *v1beta2.RedisCluster:
		shards := resource.Status.Shards
		state.HasPrimary = len(shards) > 0 && !slices.ContainsFunc(shards, func(s v1beta2.ShardStatus) bool { return s.Slots != "" && s.Primary == "" })
		if reshard := resource.Status.Reshard; reshard != nil {
			state.Resharding, state.SlotsLeft = true, int(reshard.SlotsLeft)
		}
		for _, shard := range shards {
			state.Members += len(shard.Members)
			p.measureShard(state, shard.Primary, slices.DeleteFunc(slices.Clone(slots), func(s slot) bool {
				return !slices.ContainsFunc(shard.Members, func(m v1beta2.ShardMember) bool { return m.Pod == s.name })
			}))
		}
	}
}

func (p *pass) measureShard(state *metrics.State, primaryName string, members []slot) {
	if change, announced := p.announced[primaryName]; announced {
		state.Changes = append(state.Changes, change)
	}
	at := slices.IndexFunc(members, func(s slot) bool { return s.name == primaryName })
	if at < 0 {
		return
	}
	replicas := map[string]string{}
	for _, s := range members {
		if s.name == primaryName || s.ip() == "" {
			continue
		}
		replicas[s.ip()], replicas[s.hostname()] = s.name, s.name
		if s.readyFor(0) {
			state.ReadyReplicas++
		}
	}
	if primary := members[at]; len(replicas) > 0 && primary.ip() != "" && primary.set.stored != nil {
		state.Primaries = append(state.Primaries, metrics.Primary{Address: primary.address(), Login: primary.set.login(), Replicas: replicas})
	}
}
