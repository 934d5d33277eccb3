package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// outdatedOptions are the flags of `restart --outdated`.
type outdatedOptions struct {
	allNamespaces bool
	parallel      int
	// timeout is for each instance, from the start of its own restart.
	timeout time.Duration
}

// result says how the restart of one instance ended.
type result string

const (
	resultRestarted result = "restarted"
	resultUnneeded  result = "no longer outdated"
	resultSkipped   result = "skipped"
	resultStalled   result = "stalled"
	resultTimedOut  result = "timed out"
	resultFailed    result = "failed"
)

// outcome is one line of the summary, and one element of its JSON form.
type outcome struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Result    result `json:"result"`
	Message   string `json:"message,omitempty"`
}

func (o outcome) instance() string {
	return fmt.Sprintf("%s/%s/%s", o.Namespace, strings.ToLower(o.Kind), o.Name)
}

func (o outcome) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", o.instance(), o.Result, o.Message), ": ")
}

// restartOutdated restarts the instances that have the PodsOutdated condition. Trouble with one holds up no other.
func (p *plugin) restartOutdated(ctx context.Context, options outdatedOptions) error {
	if options.parallel < 1 {
		return fmt.Errorf("--parallel must be at least 1, not %d", options.parallel)
	}
	if err := p.connect(); err != nil {
		return err
	}
	instances, err := listInstances(ctx, p.reader(options.allNamespaces))
	if err != nil {
		return err
	}
	instances = slices.DeleteFunc(instances, func(in instance) bool { return !in.outdated() })
	p.say("Instances with outdated pods: %d", len(instances))
	outcomes := make([]outcome, len(instances))
	var restarts errgroup.Group
	restarts.SetLimit(options.parallel)
	for i, in := range instances {
		// RedisSentinels come last, and wait, so that none restarts while its replication is handing over.
		if i > 0 && in.kind() == v1beta2.KindRedisSentinel && instances[i-1].kind() != in.kind() {
			_ = restarts.Wait()
		}
		restarts.Go(func() error {
			o := outcome{Namespace: in.GetNamespace(), Kind: in.kind(), Name: in.GetName()}
			scoped := p.inNamespace(o.Namespace)
			scoped.prefix = fmt.Sprintf("[%d/%d] %s: ", i+1, len(instances), o.instance())
			o.Result, o.Message = scoped.restartIfSafe(ctx, in, options.timeout)
			scoped.say("%s", o.Result)
			outcomes[i] = o
			return nil
		})
	}
	_ = restarts.Wait()
	return errors.Join(p.printOutcomes(outcomes), summarize(outcomes))
}

func (in instance) outdated() bool {
	return in.GetDeletionTimestamp() == nil && meta.IsStatusConditionTrue(in.Common().Conditions, v1beta2.ConditionPodsOutdated)
}

// restartIfSafe reads the instance again, since it may have waited long for its turn.
func (p *plugin) restartIfSafe(ctx context.Context, listed instance, timeout time.Duration) (result, string) {
	in, err := p.reread(ctx, listed)
	switch {
	case apierrors.IsNotFound(err):
		return resultUnneeded, "it has been deleted"
	case err != nil:
		return resultFailed, err.Error()
	case !in.outdated():
		return resultUnneeded, ""
	}
	if err := p.checkRestartable(ctx, in); err != nil {
		return resultSkipped, err.Error()
	}
	_, count, err := p.rollPods(ctx, in, timeout)
	switch {
	case err == nil:
		return resultRestarted, count
	case errors.Is(err, errStalled):
		return resultStalled, strings.TrimPrefix(err.Error(), errStalled.Error()+": ")
	case errors.Is(err, errTimedOut):
		return resultTimedOut, strings.TrimPrefix(err.Error(), errTimedOut.Error()+" ")
	default:
		return resultFailed, err.Error()
	}
}

// checkRestartable says why a restart would not replace every pod, or would lose data. The operator guards the data
// too, but by stalling, which would leave a healthy instance not Ready.
func (p *plugin) checkRestartable(ctx context.Context, in instance) error {
	if in.Paused() {
		return errors.New("it is paused by its skip-reconcile annotation")
	}
	if err := in.conditions().stall(); err != nil {
		return fmt.Errorf("it is %w", err)
	}
	pods, _, err := p.readPods(ctx, in)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(pods, instancePod.heldBack); i >= 0 {
		return fmt.Errorf("its updateStrategy (OnDelete, or a partition) holds back %s. Delete the pods yourself, one at a time", pods[i].name)
	}
	onlyCopies := slices.DeleteFunc(pods, func(s instancePod) bool { return s.set.KeepsData() || !in.hasNoReplica(s) })
	answers, err := p.askAgents(ctx, onlyCopies, nil)
	if err != nil {
		return fmt.Errorf("it has a server with no volume and no replica, whose keys cannot be counted: %w", err)
	}
	for _, s := range onlyCopies {
		if keys := answers[s.name].Copy.Keys; keys > 0 {
			return fmt.Errorf("a restart would lose data: %s has no volume and no replica, and holds keys (%d). Delete the pod to restart it empty", s.name, keys)
		}
	}
	return nil
}

// hasNoReplica reports whether a server is the only member of its replication group or shard.
func (in instance) hasNoReplica(s instancePod) bool {
	cluster, isCluster := in.Instance.(*v1beta2.RedisCluster)
	if !isCluster {
		return !s.set.IsSentinel() && s.set.Replicas == 1
	}
	return slices.ContainsFunc(cluster.Status.Shards, func(shard v1beta2.ShardStatus) bool {
		return shard.Primary == s.name && len(shard.Members) <= 1
	})
}

func (p *plugin) printOutcomes(outcomes []outcome) error {
	if p.output == formatJSON {
		return p.printJSON(outcomes)
	}
	for _, o := range outcomes {
		if err := p.print(o.String()); err != nil {
			return err
		}
	}
	return nil
}

// summarize returns the error that sets the exit code, or nil if no instance is left with outdated pods.
func summarize(outcomes []outcome) error {
	counts := map[result]int{}
	for _, o := range outcomes {
		counts[o.Result]++
	}
	left := len(outcomes) - counts[resultRestarted] - counts[resultUnneeded]
	summary := fmt.Sprintf("%d of %d instances may still have outdated pods", left, len(outcomes))
	switch {
	case left == 0:
		return nil
	case counts[resultFailed] > 0:
		return errors.New(summary)
	case counts[resultTimedOut] > 0:
		return fmt.Errorf("%w: %s", errTimedOut, summary)
	default:
		return fmt.Errorf("skipped or %w: %s", errStalled, summary)
	}
}
