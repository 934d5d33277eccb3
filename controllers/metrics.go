package controllers

import (
	"cmp"
	"slices"
	"time"

	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/hibernation"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/metrics"
	"github.com/redis-operator/redis-operator/internal/status"
)

// instanceMetrics belongs to the process, as the registry that the manager serves does.
var instanceMetrics = metrics.NewCollector()

func init() { ctrlmetrics.Registry.MustRegister(instanceMetrics) }

func (k instanceKey) metricsKey() metrics.Key {
	return metrics.Key{Namespace: k.Namespace, Kind: k.kind, Name: k.Name}
}

// shardPods names a primary, which may be "", and tells the pods of its group or shard.
type shardPods struct {
	primary string
	has     func(pod string) bool
}

// publishMetrics goes by the stored status, so a change of primary is counted once even if storing it takes a second
// reconcile.
func (r *reconciler[T]) publishMetrics(s scope, result outcome) {
	stored := s.resource.Stored().(T)
	state := metrics.State{Paused: stored.Paused() || isHibernated(result.snapshot)}
	if !state.Paused {
		conditions := status.ConditionsOf(stored)
		state.Ready = conditions.IsTrue(v1beta2.ConditionReady)
		state.Stalled = conditions.IsTrue(v1beta2.ConditionStalled)
		state.DataLost = conditions.IsTrue(v1beta2.ConditionDataLost)
		measurePods(&state, result.snapshot)
		pods := result.snapshot.DataPods()
		for _, shard := range r.kind.shards(stored, &state) {
			measureChanges(&state, shard, result.changes)
			measureReplicas(&state, shard, pods)
		}
	}
	instanceMetrics.Update(s.key.metricsKey(), state)
}

func measurePods(state *metrics.State, snapshot inventory.Snapshot) {
	for _, w := range snapshot.Workloads {
		wanted, ready := int(w.Replicas), int(w.ScaleStatus().ReadyReplicas)
		state.DesiredPods += wanted
		state.ReadyPods += ready
		if !w.IsSentinel() {
			state.DesiredServers += wanted
			state.ReadyServers += ready
		}
		state.CertificateExpiry = cmp.Or(state.CertificateExpiry, w.TLSAccess.CertificateExpiry)
	}
}

// measureChanges leaves out an instance's first primary, which replaces none.
func measureChanges(state *metrics.State, shard shardPods, changes primaryChanges) {
	for _, change := range changes {
		if change.Primary != shard.primary || !change.Replaces() {
			continue
		}
		measured := metrics.Change{Planned: change.Cause.IsPlanned()}
		if !change.Since.IsZero() {
			measured.Took = time.Since(change.Since)
		}
		state.Changes = append(state.Changes, measured)
	}
}

// measureReplicas counts a shard's ready replicas, and tells the collector whom to ask for their lag.
func measureReplicas(state *metrics.State, shard shardPods, pods []inventory.Pod) {
	at := slices.IndexFunc(pods, func(pod inventory.Pod) bool { return pod.Name == shard.primary })
	if at < 0 {
		return
	}
	podByHost := map[string]string{}
	for _, pod := range pods {
		if pod.Name == shard.primary || pod.IP() == "" || !shard.has(pod.Name) {
			continue
		}
		replica := pod.Endpoint()
		podByHost[replica.IP], podByHost[replica.Hostname] = pod.Name, pod.Name
		if pod.IsReady() {
			state.ReadyReplicas++
		}
	}
	if primary := pods[at]; len(podByHost) > 0 && primary.IP() != "" && primary.Workload.Current != nil {
		state.Primaries = append(state.Primaries, metrics.Primary{Address: primary.Endpoint().Address(), Login: primary.Workload.Login(), Replicas: podByHost})
		if settings := primary.Workload.Current; settings.Gate != nil {
			state.Gate = new(settings.Client(primary.Endpoint().Address()))
		}
	}
}

// isHibernated reports whether the instance has no pods on purpose, which no alert should fire for.
func isHibernated(snapshot inventory.Snapshot) bool {
	if snapshot.Main == nil {
		return false
	}
	isStopped, _, _ := hibernation.Check(snapshot)
	return isStopped
}
