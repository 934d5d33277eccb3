package backup

import (
	"context"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inplace"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
)

// restoreTarget is the instance that a RedisRestore names, with the answers of its agents.
type restoreTarget struct {
	snapshot inventory.Snapshot
	pods     []inplace.Pod
}

func (r restoreReconciler) reader(restore *v1beta2.RedisRestore) inventory.Reader {
	return inventory.Reader{
		Cached: r.jobs.client, Uncached: r.jobs.uncached, Platform: r.jobs.platform, Namespace: restore.Namespace, Cache: inventory.NewCache(),
	}
}

// readTarget returns a problem if there is no such instance.
func (r restoreReconciler) readTarget(ctx context.Context, restore *v1beta2.RedisRestore) (target restoreTarget, err error) {
	named := restore.Spec.Target
	sets, err := describeSource(ctx, r.jobs.client, restore.Namespace, named, r.jobs.platform)
	if err != nil {
		return target, err
	}
	if len(sets) == 0 {
		return target, status.Waiting(v1beta2.ReasonTargetMissing, "%s %s does not exist", named.Kind, named.Name)
	}
	if target.snapshot, err = r.reader(restore).Snapshot(ctx, sets[0].Owner); err == nil {
		target.pods = inplace.Ask(ctx, target.snapshot)
	}
	return target, err
}

// record returns nil if the instance has had no restore.
func (t restoreTarget) record() *inplace.Record { return t.snapshot.Instance.Common().InPlaceRestore }

// obstacle returns a problem while the instance could not go through a switch. It does not ask for the Ready condition,
// because an instance in trouble needs a restore most.
func (t restoreTarget) obstacle() error {
	instance := t.snapshot.Instance
	waitFor := func(format string, args ...string) error {
		return status.Waiting(v1beta2.ReasonTargetNotReady, "%s "+format+"%s", instance.GetName(), status.ListNames(args))
	}
	if replication, isReplication := instance.(*v1beta2.RedisReplication); isReplication {
		if replication.Spec.ReplicaOf != nil || replication.Status.ReplicaOf != nil {
			return waitFor("follows another server, whose data would replace the restored. Remove its spec.replicaOf.")
		}
	}
	switch {
	case instance.Paused():
		return waitFor("is paused. Remove its skip-reconcile annotation.")
	case instance.Hibernates():
		return waitFor("hibernates. Wake it.")
	case instance.Common().Restore.Pending():
		return waitFor("has not finished its spec.restoreFrom.")
	case t.record().IsSwitching():
		return waitFor("is being switched by RedisRestore ", t.record().Name)
	}

	var outdated, absent []string
	for i, pod := range t.snapshot.DataPods() {
		isLeaving := pod.IsTerminating() || pod.Ordinal >= pod.Workload.Replicas
		canStart := t.pods[i].Answers && t.pods[i].Status.State != agentapi.Misconfigured
		if pod.Exists() && !pod.Workload.CanRestoreInPlace(pod.Object) {
			outdated = append(outdated, pod.Name)
		} else if isLeaving || !canStart {
			absent = append(absent, pod.Name)
		}
	}
	switch {
	case len(outdated) > 0:
		return waitFor("has pods from before this operator release, which cannot restore in place. Replace them with kubectl redis restart --outdated: ", outdated...)
	case len(absent) > 0:
		return waitFor("needs all of its pods for a restore. These are down, starting or being removed: ", absent...)
	}
	return nil
}
