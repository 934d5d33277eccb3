package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/heal"
	"github.com/redis-operator/redis-operator/internal/health"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/metrics"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/group"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// lagInterval is how often an import's lag is written to the status.
const lagInterval = 5 * time.Second

// replicationKind heals a group together with all the Sentinels that monitor it, embedded or not.
type replicationKind struct {
	defaultKind[*v1beta2.RedisReplication]
}

func (replicationKind) newResource() *v1beta2.RedisReplication { return &v1beta2.RedisReplication{} }

func (replicationKind) newList() client.ObjectList { return &v1beta2.RedisReplicationList{} }

func (replicationKind) watchRelated(b *builder.Builder, _ func(string) handler.MapFunc) {
	b.Watches(&v1beta2.RedisSentinel{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		if config := object.(*v1beta2.RedisSentinel).Spec.RedisSentinelConfig; config != nil {
			return requestFor(object.GetNamespace(), config.RedisReplicationName)
		}
		return nil
	}))
}

func (replicationKind) loadRelated(ctx context.Context, reader inventory.Reader, draft *v1beta2.RedisReplication, snapshot inventory.Snapshot) (inventory.Snapshot, error) {
	snapshot.Import = inventory.ImportOf(draft)

	if snapshot.Main.HasGate() {
		return snapshot, nil // A RedisSentinel that names it is refused, and keeps to the group that it had.
	}
	list := &v1beta2.RedisSentinelList{}
	namingThis := client.MatchingFields{inventory.IndexReferences: inventory.Reference(v1beta2.KindRedisReplication, draft.Name)}
	if err := reader.Cached.List(ctx, list, client.InNamespace(draft.Namespace), namingThis); err != nil {
		return snapshot, err
	}
	for i := range list.Items {
		sentinel := &list.Items[i]
		sentinel.Default()
		w, err := reader.Workload(ctx, k8sutils.Describe(sentinel, reader.Platform)[0])
		if err != nil {
			return snapshot, fmt.Errorf("reading RedisSentinel %s: %w", sentinel.Name, err)
		}
		if w.Current != nil && w.Current.Group != nil {
			snapshot.Monitors = append(snapshot.Monitors, w.AtLiveSize())
		}
	}
	return snapshot, nil
}

func (replicationKind) countPods(draft *v1beta2.RedisReplication, snapshot inventory.Snapshot) {
	draft.Status.ScaleStatus = snapshot.Main.ScaleStatus()
}

func (replicationKind) forgetPrimary(draft *v1beta2.RedisReplication) { draft.Status.MasterNode = "" }

func (replicationKind) forgetData(draft *v1beta2.RedisReplication) {
	draft.Status.MasterNode, draft.Status.Failover = "", nil
}

func (replicationKind) heal(ctx context.Context, draft *v1beta2.RedisReplication, in healInput) (healOutcome, error) {
	own := &draft.Status
	own.ConnectionInfo = connectionInfo(in.snapshot)
	if !in.snapshot.Main.IsStarted() {
		return healOutcome{}, nil
	}
	env, err := newGroupEnvironment(ctx, in)
	if err != nil {
		return healOutcome{}, err
	}
	before := ptr.Deref(own.Failover, v1beta2.FailoverRecord{})
	env.isReplication = true
	env.state = group.FailoverState{Primary: before.Primary, Retired: before.Retired, Behind: before.Behind, Quorum: inventory.QuorumIn(draft)}
	if env.state.Quorum.IsZero() {
		env.state.Quorum = in.snapshot.Main.RoutedQuorum()
	}
	env.fillStatus = func(plan group.Plan) status.Report {
		own.Failover = failoverRecord(before, plan)
		report := fillImport(own, env, plan)
		report.Merge(health.Fence(env.observed.FenceGap(), env.data), health.Durability(in.snapshot, env.data))
		return report
	}

	result, err := env.step(ctx)
	if !result.Executed {
		return env.finish(), err
	}
	if change, hasEnded := fillPrimary(own, result.Plan, before.Primary); hasEnded {
		env.reportChange(change)
	}
	for _, w := range in.snapshot.Sentinels() {
		if w.Embedded && !result.Plan.Importing {
			err = errors.Join(err, env.rollSentinels(ctx, w, env.data, own.MasterNode))
		}
	}
	err = errors.Join(err, env.replaceLostPods(ctx, draft.Spec.Failover, env.replacementObstacles(result.Plan.Primary)))
	outcome := env.finish()
	return outcome, errors.Join(err, passOnQuorum(ctx, in, outcome.progress))
}

// passOnQuorum has the gates told of the rule in the status, once that is stored. A later operator must not promote by a
// rule that they have left.
func passOnQuorum(ctx context.Context, in healInput, progress desired.ProgressByWorkload) error {
	rule := inventory.QuorumIn(in.resource.Draft())
	if !rule.Equal(inventory.QuorumIn(in.resource.Stored())) {
		if err := in.resource.SaveStatus(ctx); err != nil {
			return err
		}
	}
	if own, isKnown := progress[in.snapshot.Main.Name]; isKnown {
		own.Quorum = rule
		progress[in.snapshot.Main.Name] = own
	}
	return nil
}

// failoverRecord returns status.failover for a plan: its state, and when and why a change of primary began.
func failoverRecord(before v1beta2.FailoverRecord, plan group.Plan) *v1beta2.FailoverRecord {
	record := &v1beta2.FailoverRecord{Primary: plan.State.Primary, Retired: plan.State.Retired, Behind: plan.State.Behind}
	record.Quorum, record.NextQuorum = plan.State.Quorum.Current, plan.State.Quorum.Next
	change := heal.FollowGroup(changeIn(before), before.Primary, plan, time.Now().Truncate(time.Microsecond))
	if !change.Since.IsZero() {
		record.Since, record.Cause = new(metav1.NewMicroTime(change.Since)), string(change.Cause)
	}
	return record
}

func changeIn(record v1beta2.FailoverRecord) heal.PrimaryChange {
	return heal.PrimaryChange{Cause: topology.Cause(record.Cause), Since: ptr.Deref(record.Since, metav1.MicroTime{}).Time}
}

// fillPrimary sets status.masterNode after a plan has run, and returns the change of primary if that has ended one.
func fillPrimary(own *v1beta2.RedisReplicationStatus, plan group.Plan, recordedPrimary string) (change heal.PrimaryChange, hasEnded bool) {
	if plan.Primary == "" {
		if plan.Unroute {
			own.MasterNode = ""
		}
		return change, false
	}
	if plan.Primary == own.MasterNode && !plan.Has(topology.Promote) {
		return change, false
	}
	change = changeIn(*own.Failover)
	change.Primary, change.Previous = plan.Primary, cmp.Or(own.MasterNode, recordedPrimary)
	own.MasterNode = plan.Primary
	own.Failover.Cause, own.Failover.Since = "", nil
	return change, true
}

// fillImport sets status.replicaOf. The lag changes all the time, so it is written only every lagInterval.
func fillImport(own *v1beta2.RedisReplicationStatus, env *groupEnvironment, plan group.Plan) status.Report {
	if !plan.Importing {
		own.ReplicaOf = nil
		return health.Demotion(env.snapshot, env.data.Named(plan.Primary))
	}
	link, report := health.Import(env.snapshot, env.data.Named(plan.Primary))
	linkChanged := own.ReplicaOf == nil || own.ReplicaOf.LinkUp != link.LinkUp
	if linkChanged || time.Since(env.cache.lagReported) >= lagInterval {
		own.ReplicaOf = &link
		env.cache.lagReported = time.Now()
	}
	own.ReplicaOf.Standby, own.ReplicaOf.DemotionToken = env.snapshot.Import.Standby, plan.DemotionToken.String()
	report.RequeueIn(lagInterval)
	return report
}

// connectionInfo names the embedded Sentinels if there are any, and otherwise the Service of the primary.
func connectionInfo(snapshot inventory.Snapshot) *v1beta2.ConnectionInfo {
	for _, w := range snapshot.Workloads {
		if w.Embedded {
			return &v1beta2.ConnectionInfo{Host: w.ServiceHost(w.HeadlessService), Port: w.Port, MasterName: w.Monitor.Group}
		}
	}
	w := snapshot.Main
	return &v1beta2.ConnectionInfo{Host: w.ServiceHost(v1beta2.PrimaryServiceName(w.Name)), Port: w.Port}
}

func (replicationKind) shards(stored *v1beta2.RedisReplication, state *metrics.State) []shardPods {
	state.Primary = stored.Status.MasterNode
	state.HasPrimary = state.Primary != ""
	return []shardPods{{primary: state.Primary, has: func(string) bool { return true }}}
}
