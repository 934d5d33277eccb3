// Package health judges what a reconcile has seen of the pods and their servers. Its functions return reports, and change
// nothing.
package health

import (
	"cmp"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// reasons gives the API's name for each of the deciders' reasons.
var reasons = map[topology.Reason]string{
	topology.WaitingForPods:       v1beta2.ReasonWaitingForPods,
	topology.Syncing:              v1beta2.ReasonSyncing,
	topology.FailingOver:          v1beta2.ReasonFailingOver,
	topology.HandingOver:          v1beta2.ReasonHandingOver,
	topology.PrimaryUnreachable:   v1beta2.ReasonPrimaryUnreachable,
	topology.WaitingForSentinels:  v1beta2.ReasonWaitingForSentinels,
	topology.RollingOut:           v1beta2.ReasonRollingOut,
	topology.ScalingIn:            v1beta2.ReasonScalingIn,
	topology.Forming:              v1beta2.ReasonForming,
	topology.Resharding:           v1beta2.ReasonResharding,
	topology.Importing:            v1beta2.ReasonImporting,
	topology.BetterCopyMayExist:   v1beta2.ReasonBetterCopyMayExist,
	topology.DataDiverged:         v1beta2.ReasonDataDiverged,
	topology.DataUnreadable:       v1beta2.ReasonDataUnreadable,
	topology.IncompatibleImage:    v1beta2.ReasonIncompatibleImage,
	topology.HandoverFailed:       v1beta2.ReasonHandoverFailed,
	topology.RestartWouldLoseData: v1beta2.ReasonRestartWouldLoseData,
	topology.ScaleInWouldNotFit:   v1beta2.ReasonScaleInWouldNotFit,
	topology.ImportRefused:        v1beta2.ReasonImportRefused,
	topology.SourceDiverged:       v1beta2.ReasonSourceDiverged,
	topology.Demoting:             v1beta2.ReasonDemoting,
	topology.PromotionRefused:     v1beta2.ReasonPromotionRefused,
}

// Servers reports on the servers that hold data, given the step that was decided for them.
func Servers(snapshot inventory.Snapshot, servers observe.Servers, step topology.Step) (report status.Report) {
	refusal := refusedWrites(servers, step)
	// If a server at its client limit refuses the operator, the step stalls and advises forcing a primary. That advice
	// would be wrong.
	if refusal != nil && step.Reason == topology.BetterCopyMayExist && servers.Any(refusesOperator) {
		step.Reason, step.Message = topology.WaitingForPods, refusal.Message
	}

	// The problems are added most telling first: the step's own stall, refused writes, pods that cannot start, and what
	// the step waits for.
	stepProblem := problemOf(step)
	if step.Reason.Stalls() {
		report.NotReady(stepProblem)
	}
	report.NotReady(refusal)
	for _, w := range snapshot.DataWorkloads() {
		report.Merge(w.StartFailures())
	}
	report.NotReady(stepProblem)
	if servers.Any(isOutdated) {
		report.NotReady(status.Waiting(v1beta2.ReasonRollingOut, "Restarting the pods of %s", snapshot.Instance.GetName()))
	}

	conditions := status.ConditionsOf(snapshot.Instance)
	report.Merge(nextObservation(servers, step), failingDisks(servers, conditions), setAsideCopies(servers, conditions))
	report.Merge(oomKills(snapshot.DataPods(), conditions, time.Now()))
	return report
}

func problemOf(step topology.Step) *status.Problem {
	if step.Reason == "" {
		return nil
	}
	return &status.Problem{Reason: cmp.Or(reasons[step.Reason], string(step.Reason)), Message: step.Message, NeedsPerson: step.Reason.Stalls()}
}

func isOutdated(s *observe.Server) bool { return s.Member.Outdated }

// nextObservation asks for a reconcile where neither a pod event nor an agent will start one.
func nextObservation(servers observe.Servers, step topology.Step) (report status.Report) {
	report.RequeueIn(min(step.Wait, status.WhileWorking))
	// Nothing announces that a replica has caught up, or that a silent pod answers again.
	isAnyRunning := servers.Any(func(s *observe.Server) bool { return s.Member.State != topology.Gone })
	if step.Reason != "" && isAnyRunning && !awaitsOnlyPodStarts(servers, step) {
		report.RequeueIn(status.WhileWorking)
	}
	if servers.Any(func(s *observe.Server) bool { return s.Member.Detail == observe.RoleChanging }) {
		report.RequeueIn(status.WhileWorking / 10)
	}
	if servers.Any(func(s *observe.Server) bool { return !s.ReportsRefusals() }) {
		report.RequeueIn(refusalPollInterval)
	}
	return report
}

// awaitsOnlyPodStarts reports whether an empty replication can do nothing until Kubernetes starts a pod, which is an event.
func awaitsOnlyPodStarts(servers observe.Servers, step topology.Step) bool {
	isGone := func(s *observe.Server) bool { return s.Member.State == topology.Gone }
	isUnsettled := func(s *observe.Server) bool {
		hasNothingToSync := s.IsUp() && s.Info.Keys == 0 && s.Set.Mode == agentapi.Replication
		return !isGone(s) && !hasNothingToSync
	}
	return step.Reason == topology.WaitingForPods && servers.Any(isGone) && !servers.Any(isUnsettled)
}

// Fence keeps the FenceWeakened condition, given what group.Group.FenceGap says.
func Fence(gap string, servers observe.Servers) (report status.Report) {
	if gap != "" {
		report.SetCondition(v1beta2.ConditionFenceWeakened, v1beta2.ReasonFenceWeakened,
			"A primary that is cut off may go on taking writes after another has been promoted: "+gap)
	} else if servers.Any((*observe.Server).IsUp) {
		report.ClearCondition(v1beta2.ConditionFenceWeakened)
	}
	return report
}
