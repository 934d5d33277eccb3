package controllers

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inplace"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// switchData takes the place of healing while a RedisRestore has the servers stopped. It runs in the instance's own
// reconcile, so that the two never act at once.
func (r *reconciler[T]) switchData(ctx context.Context, draft T, in healInput) (isSwitching bool, report status.Report, err error) {
	restores, err := unfinishedRestores(ctx, in.scope)
	if err != nil {
		return false, report, err
	}
	common := draft.Common()
	if !common.InPlaceRestore.IsSwitching() {
		i := slices.IndexFunc(restores, func(restore v1beta2.RedisRestore) bool { return awaitsSwitch(&restore, common.InPlaceRestore) })
		if i < 0 {
			return false, report, nil
		}
		common.InPlaceRestore = new(inplace.Begin(common.InPlaceRestore, &restores[i], time.Now()))
	}

	before, pods := *common.InPlaceRestore, inplace.Ask(ctx, in.snapshot)
	record, calls := inplace.Decide(before, pods, hasUID(restores, before.UID), time.Now())
	common.InPlaceRestore = &record
	if record.Step == v1beta2.StepSwitching && before.Step != record.Step {
		// What was known of the old data would make the new look like a loss.
		record.ReplacedDataset, common.Dataset = common.Dataset, ""
		r.kind.forgetData(draft)
		status.ConditionsOf(draft).Remove(v1beta2.ConditionDataLost)
	}
	progress := cmp.Or(inplace.Awaited(record, pods), "It is "+strings.ToLower(string(record.Step))+".")
	report.NotReady(status.Waiting(v1beta2.ReasonRestoring, "The servers are stopped for RedisRestore %s. %s", record.Name, progress))
	if err := in.resource.SaveStatus(ctx); err != nil {
		return true, report, err
	}
	report.Merge(sendRestoreCalls(ctx, calls))

	report.RequeueIn(status.WhileWorking)
	if record.Step != before.Step || record.Failure != "" {
		report.RequeueIn(status.AfterAction)
	}
	if record.Failure != "" {
		report.Warning(v1beta2.ReasonRestoreFailed, "Going on with the old data, since RedisRestore "+record.Name+" failed: "+record.Failure)
	} else if record.Step == v1beta2.StepDone {
		report.Event(v1beta2.ReasonRestored, "Switched to the data of RedisRestore "+record.Name)
	}
	return true, report, nil
}

// awaitsSwitch reports whether a RedisRestore has its data on the pods, and has not had its turn. record may be nil.
func awaitsSwitch(restore *v1beta2.RedisRestore, record *inplace.Record) bool {
	return restore.Status.Step.IsPartOfSwitch() && (record == nil || record.UID != string(restore.UID))
}

// settleRestores commits or discards what a restore has left on the servers of an observation.
func (h *healer) settleRestores(ctx context.Context, data observe.Servers) error {
	if !data.Any(func(s *observe.Server) bool { return s.Status.Restore.Phase != "" }) {
		return nil
	}
	restores, err := unfinishedRestores(ctx, h.scope)
	if err != nil {
		return err
	}
	isDownloading := func(uid string) bool { return hasUID(restores, uid) }
	if calls := inplace.Settle(h.resource.Stored().Common().InPlaceRestore, inplace.Ask(ctx, h.snapshot), isDownloading); len(calls) > 0 {
		h.outcome.report.Merge(sendRestoreCalls(ctx, calls))
		h.outcome.report.RequeueIn(status.WhileWorking)
	}
	return nil
}

// sendRestoreCalls reports a failure only as an event. It is usual for a server to restart meanwhile, and the next reconcile
// calls again.
func sendRestoreCalls(ctx context.Context, calls []inplace.Call) (report status.Report) {
	if err := inplace.Send(ctx, calls); err != nil {
		report.Event(v1beta2.ReasonCallFailed, "A call for a restore failed, and is made again: "+err.Error())
	}
	return report
}

func unfinishedRestores(ctx context.Context, s scope) ([]v1beta2.RedisRestore, error) {
	list := &v1beta2.RedisRestoreList{}
	err := s.reader.Cached.List(ctx, list, client.InNamespace(s.key.Namespace))
	return slices.DeleteFunc(list.Items, func(restore v1beta2.RedisRestore) bool {
		return restore.Spec.Target != v1beta2.BackupSource{Kind: s.key.kind, Name: s.key.Name} || restore.HasEnded()
	}), err
}

func hasUID(restores []v1beta2.RedisRestore, uid string) bool {
	return slices.ContainsFunc(restores, func(restore v1beta2.RedisRestore) bool { return string(restore.UID) == uid })
}

func (r *reconciler[T]) byRestore(_ context.Context, object client.Object) []reconcile.Request {
	if target := object.(*v1beta2.RedisRestore).Spec.Target; target.Kind == k8sutils.KindOf(r.kind.newResource()) {
		return requestFor(object.GetNamespace(), target.Name)
	}
	return nil
}
