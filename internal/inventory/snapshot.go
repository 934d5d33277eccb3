package inventory

import (
	"context"
	"slices"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Snapshot is what exists of an instance at the start of a reconcile. Nothing in it is changed afterwards.
type Snapshot struct {
	// Instance is the resource with its defaults.
	Instance v1beta2.Instance
	// Workloads are the instance's own. Main is the first of them: it holds the credentials that the others share, and is
	// the one that a restore fills.
	Workloads []*Workload
	Main      *Workload

	// Monitors are the workloads of the RedisSentinels that monitor a replication.
	Monitors []*Workload
	// Monitored is the replication that a RedisSentinel monitors. If that is not running, MonitoredProblem says so.
	Monitored        *Workload
	MonitoredProblem *status.Problem

	Import Import
}

// Import says where a replication stands with an external source.
type Import struct {
	// Source is what the spec asks for, or nil.
	Source *v1beta2.ReplicaOf
	// Begun means that the status records an import, and HadPrimary that the group has had a primary of its own.
	Begun, HadPrimary bool
	// Standby is what Source says or, once that has been removed, the status.
	Standby bool
	// PromotionToken is that of the spec, and DemotionToken that of the status.
	PromotionToken, DemotionToken history.Token
}

// ImportOf reads a replication's spec and status. A token that cannot be read counts as none, and validation reports it.
func ImportOf(r *v1beta2.RedisReplication) Import {
	state := Import{Source: r.Spec.ReplicaOf, HadPrimary: r.Status.Failover != nil && r.Status.Failover.Primary != ""}
	state.PromotionToken, _ = history.ParseToken(r.Spec.PromotionToken)
	if running := r.Status.ReplicaOf; running != nil {
		state.Begun, state.Standby = true, running.Standby
		state.DemotionToken, _ = history.ParseToken(running.DemotionToken)
	}
	if state.Source != nil {
		state.Standby = state.Source.Standby
	}
	return state
}

// Snapshot reads the instance's own workloads. The kinds add what relates them to other resources.
func (r Reader) Snapshot(ctx context.Context, instance v1beta2.Instance) (Snapshot, error) {
	snapshot := Snapshot{Instance: instance}
	for _, set := range k8sutils.Describe(instance, r.Platform) {
		workload, err := r.Workload(ctx, set)
		if err != nil {
			return Snapshot{}, err
		}
		snapshot.add(workload)
	}
	return snapshot, nil
}

func (s *Snapshot) add(workload *Workload) {
	if s.Main == nil {
		s.Main = workload
	}
	s.Workloads = append(s.Workloads, workload)
}

// AtLiveSize returns a snapshot in which the chosen workloads have the size and storage of their StatefulSets, and not
// those of a spec that is not being applied.
func (s Snapshot) AtLiveSize(chosen func(*Workload) bool) Snapshot {
	workloads := s.Workloads
	s.Workloads, s.Main = nil, nil
	for _, workload := range workloads {
		if chosen(workload) {
			workload = workload.AtLiveSize()
		}
		s.add(workload)
	}
	return s
}

// DataWorkloads returns the instance's workloads that are not Sentinels.
func (s Snapshot) DataWorkloads() []*Workload {
	return slices.DeleteFunc(slices.Clone(s.Workloads), (*Workload).IsSentinel)
}

// DataPods returns the pods that hold data.
func (s Snapshot) DataPods() (pods []Pod) {
	for _, workload := range s.DataWorkloads() {
		pods = append(pods, workload.Pods...)
	}
	return pods
}

// Sentinels returns the workloads that monitor the instance's servers: its embedded Sentinels first, then the Monitors.
func (s Snapshot) Sentinels() []*Workload {
	embedded := slices.DeleteFunc(slices.Clone(s.Workloads), func(w *Workload) bool { return !w.Embedded })
	return append(embedded, s.Monitors...)
}

// Related returns the instance's workloads, and those of the other resources that they work with.
func (s Snapshot) Related() []*Workload {
	related := slices.Concat(s.Workloads, s.Monitors)
	if s.Monitored != nil {
		related = append(related, s.Monitored)
	}
	return related
}

// HasWorkload reports whether one of the instance's own workloads passes the test.
func (s Snapshot) HasWorkload(test func(*Workload) bool) bool {
	return slices.ContainsFunc(s.Workloads, test)
}

// PodsByName indexes the pods of the instance's own workloads.
func (s Snapshot) PodsByName() map[string]Pod {
	pods := map[string]Pod{}
	for _, workload := range s.Workloads {
		for _, pod := range workload.Pods {
			pods[pod.Name] = pod
		}
	}
	return pods
}
