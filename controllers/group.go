package controllers

import (
	"context"
	"errors"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/adoption"
	"github.com/redis-operator/redis-operator/internal/heal"
	"github.com/redis-operator/redis-operator/internal/health"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/group"
)

// groupEnvironment is the heal.GroupEnvironment of real pods. heal.Group calls its methods from top to bottom.
type groupEnvironment struct {
	*healer
	// state is what the last step recorded.
	state group.FailoverState
	// isReplication is false for a standalone server, which has neither a fence nor Services that follow roles.
	isReplication bool
	// fillStatus puts a plan into the kind's own status.
	fillStatus func(group.Plan) status.Report

	// data and sentinels split the latest observation, and observed is what the decider made of it.
	data, sentinels observe.Servers
	observed        group.Group
}

func newGroupEnvironment(ctx context.Context, in healInput) (*groupEnvironment, error) {
	h, err := newHealer(ctx, in, append([]*inventory.Workload{in.snapshot.Main}, in.snapshot.Sentinels()...))
	return &groupEnvironment{healer: h, fillStatus: func(group.Plan) status.Report { return status.Report{} }}, err
}

// Observe asks the servers, their agents and their Sentinels, so that one decision covers them all.
//
// A failover begins with an agent. The operator has a long poll open to each, and the primary's returns as soon as its
// server exits or freezes. That queues a reconcile, in which the agent's answer becomes its member's topology.State.
func (e *groupEnvironment) Observe(ctx context.Context) group.Group {
	w, servers, requests := e.snapshot.Main, e.observe(ctx), e.admittedRequests()
	e.data, e.sentinels = servers[:len(w.Pods)], servers[len(w.Pods):]
	witnesses := e.sentinels.Members()
	e.observed = group.Group{
		Members:       e.data.Members(witnesses...),
		Sentinels:     observe.SentinelViews(e.sentinels, e.data),
		Witnesses:     witnesses,
		State:         e.state,
		UserSetsFence: !e.isReplication || w.Current.UserSetsFence || adoption.AwaitsChange(w),
		Synchronous:   w.Synchronous,
		Force:         requests.Force,
		Switchover:    requests.Switchover,
		Import:        observedImport(e.snapshot.Import),
	}
	if restore := e.resource.Stored().Common().InPlaceRestore; restore != nil && restore.Step == v1beta2.StepDone {
		e.observed.ReplacedDataset = restore.ReplacedDataset
	}
	adoption.RankRestarted(&e.observed, e.data, w.Adopted())
	return e.observed
}

func observedImport(state inventory.Import) group.Import {
	return group.Import{
		Wanted: state.Source != nil, Begun: state.Begun,
		Standby: state.Standby, PromotionToken: state.PromotionToken, DemotionToken: state.DemotionToken,
	}
}

// Record writes the plan into the resource's status, under its optimistic lock.
func (e *groupEnvironment) Record(ctx context.Context, plan group.Plan) error {
	report := e.fillStatus(plan)
	common := e.resource.Draft().Common()
	dataset, lost := health.GroupDataset(common.Dataset, plan, e.data)
	common.Dataset = dataset
	report.Merge(lost)
	return e.record(ctx, plan.Step, report)
}

// Act calls a server, a Sentinel or an agent, or deletes a pod.
func (e *groupEnvironment) Act(ctx context.Context, plan group.Plan, action topology.Action) error {
	return e.act(ctx, action, func() error { return heal.CallGroup(ctx, plan, action, e.data, e.sentinels) })
}

// Route sets each pod's redis-role label. The -master and -replica Services select by that label, so this moves them.
func (e *groupEnvironment) Route(ctx context.Context, plan group.Plan) error {
	// A primary with no agent has been handed over from within Act, which moved the labels too.
	isMoved := plan.Has(topology.HandOver) && e.data.Named(plan.Primary).Member.Agentless
	if !e.isReplication || isMoved {
		return nil
	}
	var errs []error
	for _, assignment := range heal.Assignments(plan, e.data) {
		errs = append(errs,
			assignment.DismissClients(ctx),
			e.setLabels(ctx, assignment.Server.Name, map[string]string{v1beta2.LabelRedisRole: roleLabels[assignment.Role]}))
	}
	return errors.Join(errs...)
}

// step runs the healing loop once, and reports on the servers. The plan counts only if the result was Executed.
func (e *groupEnvironment) step(ctx context.Context) (heal.Result[group.Plan], error) {
	result, err := heal.Group(ctx, e)
	if !result.Executed {
		if err == nil {
			e.outcome.report.NotReady(status.Waiting(v1beta2.ReasonFailingOver, "Roles are changing"))
			e.outcome.report.RequeueIn(status.AfterAction)
		}
		return result, err
	}
	e.reportActions(ctx, result.Acted, result.Failures)
	return result, errors.Join(err, e.reportData(ctx, e.data, result.Plan.Step, result.Plan.Primary != ""))
}
