package controllers

import (
	"context"
	"errors"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/adoption"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/health"
	"github.com/redis-operator/redis-operator/internal/hibernation"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/restore"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/tlsstage"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// reconciler reconciles the instances of one kind.
type reconciler[T v1beta2.Instance] struct {
	*operator
	kind   kind[T]
	caches instanceCaches
}

// Reconcile implements reconcile.Reconciler. It is started by a watch, by an agent whose server has changed, or by the
// time that the last reconcile asked for.
func (r *reconciler[T]) Reconcile(parent context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithTimeout(parent, status.ReconcileTimeout)
	defer cancel()
	cached := r.kind.newResource()
	key := instanceKey{k8sutils.KindOf(cached), request.NamespacedName}
	if err := r.client.Get(ctx, key.ObjectKey, cached); err != nil {
		if apierrors.IsNotFound(err) {
			r.forget(key)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	s := r.newScope(key, cached, r.caches.of(cached))

	var result outcome
	var err error
	switch stored := s.resource.Stored(); {
	case stored.GetDeletionTimestamp() != nil:
		r.forget(key)
		err = finalize(ctx, s)
		status.RecordFailure(parent, r.events, stored, nil, err)
		return status.Result(parent, 0, err)
	case stored.Paused():
		r.agents.watch(key, nil)
		result, err = r.reconcilePaused(ctx, s)
	default:
		result, err = r.reconcile(ctx, s)
		err = errors.Join(err, r.publish(ctx, s, &result, err))
	}
	r.publishMetrics(s, result)
	status.RecordFailure(parent, r.events, s.resource.Stored(), s.resource.Stored().Common().Conditions, err)
	next, err := status.Result(parent, result.requeueAfter(), err)
	next.Priority = new(r.agents.priorityOf(key))
	return next, err
}

// outcome is what a reconcile found.
type outcome struct {
	snapshot inventory.Snapshot
	report   status.Report
	// specApplies is false if the spec could not be resolved, so that the report says little about it.
	specApplies bool
	changes     primaryChanges
}

func (o outcome) requeueAfter() time.Duration {
	if problem := o.report.Problem(); problem != nil && !problem.IsIntended {
		o.report.RequeueIn(status.WhileNotReady)
	}
	return o.report.RequeueAfter
}

// reconcile takes an instance through load, resolve, heal and apply. Their reports are merged in that order, so the
// earliest step's problem is the one that the conditions show.
func (r *reconciler[T]) reconcile(ctx context.Context, s scope) (outcome, error) {
	// Load what exists.
	snapshot, report, err := r.load(ctx, s)
	if err != nil {
		return outcome{report: report}, err
	}

	// Resolve what the spec asks for. A spec that cannot be applied leaves wanted nil, and healing goes on without it.
	wanted, resolved, resolveErr := resolve(ctx, s, snapshot)
	snapshot = snapshot.AtLiveSize(func(w *inventory.Workload) bool { return wanted == nil || adoption.AwaitsChange(w) })
	r.agents.watch(s.key, agentsOf(snapshot))

	// Heal before applying, so that no failing write can hold up a failover.
	healed, healErr := r.heal(ctx, healInput{scope: s, snapshot: snapshot, wanted: wanted})

	// Apply the spec, as far as healing has found that safe.
	applied, applyErr := apply(ctx, s, snapshot, wanted, healed.progress)

	pods, podsErr := checkPods(ctx, s, snapshot)
	report.Merge(resolved, healed.report, applied, pods)
	if report.Problem() == nil && r.reachesServices {
		report.Merge(s.cache.route.Check(ctx, snapshot))
	} else {
		s.cache.route.Reset()
	}
	s.reader.Cache.ForgetUnused()
	result := outcome{snapshot: snapshot, report: report, specApplies: wanted != nil, changes: healed.changes}
	return result, errors.Join(resolveErr, healErr, applyErr, podsErr)
}

// load reads the instance's objects. It first stores the facts that decide how those are built: that the instance was
// adopted, at which stage of TLS it runs, that it hibernates, and that it is being restored.
func (r *reconciler[T]) load(ctx context.Context, s scope) (snapshot inventory.Snapshot, report status.Report, err error) {
	if report, err = s.adopter.Detect(ctx, s.resource); err != nil {
		return snapshot, report, err
	}
	draft := s.resource.Draft().(T)
	if snapshot, err = readSnapshot(ctx, s); err != nil {
		return snapshot, report, err
	}
	if snapshot, err = r.kind.loadRelated(ctx, s.reader, draft, snapshot); err != nil {
		return snapshot, report, err
	}

	common := draft.Common()
	wasPending := common.Restore.Pending()
	progress, restored := restore.Track(snapshot.Main, common.Restore, r.kind.isServing(draft, snapshot))
	report.Merge(restored)
	if common.Restore = progress; wasPending || progress.Pending() {
		err = s.resource.SaveStatus(ctx)
	}
	return snapshot, report, err
}

// readSnapshot reads the instance's own workloads, and reads them again if what it has found changes their description.
func readSnapshot(ctx context.Context, s scope) (inventory.Snapshot, error) {
	draft := s.resource.Draft()
	snapshot, err := s.reader.Snapshot(ctx, draft)
	if err != nil {
		return snapshot, err
	}
	common, sizes := draft.Common(), hibernation.Track(snapshot)
	isCurrent := reflect.DeepEqual(sizes, common.Hibernation)
	common.Hibernation = sizes
	if common.TLS == nil {
		common.TLS = tlsstage.Initial(snapshot)
		isCurrent = isCurrent && common.TLS.Stage == snapshot.Main.TLSStage
	}
	if isCurrent {
		return snapshot, nil
	}
	if err := s.resource.SaveStatus(ctx); err != nil {
		return snapshot, err
	}
	return s.reader.Snapshot(ctx, draft)
}

// resolve returns what the spec asks for, or nil and a report of why it cannot be applied.
func resolve(ctx context.Context, s scope, snapshot inventory.Snapshot) (desired.State, status.Report, error) {
	report, err := s.provisioner.GeneratePasswords(ctx, snapshot)
	if err != nil {
		return nil, report, err
	}
	wanted, resolved, err := desired.Resolve(ctx, s.reader, snapshot)
	report.Merge(resolved)
	if problem := status.AsProblem(err); problem != nil {
		report.NotReady(problem)
		return nil, report, nil
	}
	return wanted, report, err
}

// heal has the kind take one step with its servers, unless they hibernate or a restore must finish first.
func (r *reconciler[T]) heal(ctx context.Context, in healInput) (healOutcome, error) {
	draft, main := in.resource.Draft().(T), in.snapshot.Main
	r.kind.countPods(draft, in.snapshot)

	isStopped, progress, report := hibernation.Check(in.snapshot)
	if isStopped {
		r.kind.forgetPrimary(draft)
		return healOutcome{report: report, progress: progress}, nil
	}
	if isSwitching, switched, err := r.switchData(ctx, draft, in); isSwitching || err != nil {
		return healOutcome{report: switched}, err
	}
	if in.wanted.TemplateIsCurrent(main) {
		for _, pod := range restore.StalePods(main) {
			restarted, err := in.provisioner.RestartPod(ctx, pod, "the new spec")
			if report.Merge(restarted); err != nil {
				return healOutcome{report: report}, err
			}
		}
	}
	mayHeal, restoring := restore.Check(main, draft.Common().Restore)
	if report.Merge(restoring); !mayHeal {
		return healOutcome{report: report}, nil
	}

	healed, err := r.kind.heal(ctx, draft, in)
	report.Merge(healed.report)
	healed.report = report
	return healed, err
}

// checkPods reports what Kubernetes alone shows about the pods and their claims.
func checkPods(ctx context.Context, s scope, snapshot inventory.Snapshot) (report status.Report, err error) {
	var errs []error
	for _, w := range snapshot.Workloads {
		known, uncreated, err := health.UncreatedPods(ctx, s.reader.Uncached, w, s.cache.podCreation[w.Name])
		s.cache.podCreation[w.Name] = known
		report.Merge(uncreated)
		errs = append(errs, err)
	}
	report.Merge(
		health.TerminatingClaims(snapshot),
		health.MissingFixes(snapshot),
		adoption.Report(snapshot),
		health.ServiceWarmUp(snapshot, time.Now()),
	)
	return report, errors.Join(errs...)
}

func (r *reconciler[T]) forget(key instanceKey) {
	r.agents.watch(key, nil)
	r.caches.forget(key.ObjectKey)
	instanceMetrics.Forget(key.metricsKey())
}
