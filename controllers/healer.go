package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/adoption"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/heal"
	"github.com/redis-operator/redis-operator/internal/health"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/request"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// healer is the part of a heal.Environment that groups and Clusters share: it observes real pods, and does for an action
// what takes Kubernetes. It lives for one step.
type healer struct {
	healInput
	pods    map[string]inventory.Pod
	targets []observe.Target
	// requests are what the annotations ask for, whether or not that has been admitted.
	requests request.Requests

	// servers is the latest observation.
	servers observe.Servers
	outcome healOutcome
}

// newHealer returns one that observes these workloads. The caller must call finish.
func newHealer(ctx context.Context, in healInput, workloads []*inventory.Workload) (*healer, error) {
	h := &healer{healInput: in, pods: in.snapshot.PodsByName(), requests: request.Read(in.snapshot)}
	for _, w := range workloads {
		targets, err := targetsOf(ctx, in, w)
		if err != nil {
			return nil, err
		}
		h.targets = append(h.targets, targets...)
	}
	h.outcome.progress = desired.ProgressByWorkload{}
	return h, nil
}

// observe replaces the latest observation.
func (h *healer) observe(ctx context.Context) observe.Servers {
	h.servers.Close()
	h.servers = h.cache.observer.Observe(ctx, h.targets, h.agents.suspectsPrimary(h.key))
	h.adopter.CompleteObservation(ctx, h.servers)
	return h.servers
}

// admittedRequests returns the requests that the deciders are to see.
func (h *healer) admittedRequests() request.Requests {
	return h.requests.Admitted(h.resource.Draft().Common().ForcePrimary)
}

// record takes the report of filling in the status for a step, and stores that status if the step has actions.
func (h *healer) record(ctx context.Context, step topology.Step, report status.Report) error {
	h.outcome.report.Merge(report)
	if len(step.Actions) == 0 {
		return nil // It is written with the conditions, at the end of the reconcile.
	}
	status.ConditionsOf(h.resource.Draft()).Apply(report.Conditions)
	return h.resource.SaveStatus(ctx)
}

// act carries out the actions that need Kubernetes, and leaves the others to call.
func (h *healer) act(ctx context.Context, action topology.Action, call func() error) error {
	s := h.servers.Named(action.On)
	switch {
	case action.Verb == topology.Restart:
		return h.restart(ctx, s, action.OnlyIfEmpty)
	case action.Verb == topology.ReplaceVolume:
		report, err := h.provisioner.ReplaceVolume(ctx, h.pods[s.Name])
		if h.outcome.report.Merge(report); err != nil {
			return heal.Abort(err)
		}
		return nil
	case action.Verb == topology.HandOver && s.Member.Agentless:
		return h.adopter.HandOver(ctx, action, h.servers, h.pods)
	}
	agentReportsFolder := action.LostBytes > 0 && s.Member.CanSetAside
	if action.Verb == topology.SetAside && !agentReportsFolder {
		h.outcome.report.Event(v1beta2.ReasonDataSetAside, s.Name+" starts empty, and keeps its old files in a set-aside folder of its volume")
	}
	err := call()
	if err == nil {
		ctrl.LoggerFrom(ctx).V(1).Info("Acted", "action", action.Verb, "pod", action.On, "targets", action.Targets)
	}
	return err
}

// restart deletes a pod, unless it is a lone server whose new image has yet to pass its check.
func (h *healer) restart(ctx context.Context, s *observe.Server, onlyIfEmpty bool) (err error) {
	if problem := h.provisioner.CheckImage(ctx, h.pods[s.Name], s.Member); problem != nil {
		h.outcome.report.NotReady(problem)
		return heal.ErrDeferred
	}
	if onlyIfEmpty {
		err = h.deletePodIfEmpty(ctx, s)
	} else {
		err = h.deletePod(ctx, s)
	}
	if problem := status.AsProblem(err); problem != nil {
		h.outcome.report.NotReady(problem)
		return heal.ErrDeferred
	} else if err != nil {
		return heal.Abort(err)
	}
	return nil
}

func (h *healer) deletePod(ctx context.Context, s *observe.Server) error {
	cause := cmp.Or(strings.Join(s.Status.RestartFor, ", "), "the new spec")
	report, err := h.provisioner.RestartPod(ctx, h.pods[s.Name], cause)
	h.outcome.report.Merge(report)
	return err
}

// lastPause holds back the writes to a server that is being restarted, for longer than its kubelet takes to stop it.
const lastPause = 2 * time.Minute

// deletePodIfEmpty deletes the pod of a server with no volume, once no write can slip in before it stops.
func (h *healer) deletePodIfEmpty(ctx context.Context, s *observe.Server) error {
	limited, cancel := context.WithTimeout(ctx, heal.CallTimeout)
	defer cancel()
	if err := s.Conn.PauseWrites(limited, lastPause); redis.IsReply(err) {
		return status.Stalled(v1beta2.ReasonRestartWouldLoseData, "%s needs a restart for the new spec and has no volume, and its "+
			"writes cannot be held back meanwhile. Delete the pod to restart it empty, or revert the change.", s.Name)
	} else if err != nil {
		return err
	}
	info, err := s.Conn.Info(limited)
	if err == nil && info.Keys == 0 {
		if err = h.deletePod(ctx, s); err == nil {
			return nil
		}
	}
	return errors.Join(err, s.Conn.Unpause(context.WithoutCancel(ctx)))
}

// setLabels removes the labels whose value is empty.
func (h *healer) setLabels(ctx context.Context, pod string, labels map[string]string) error {
	report, err := h.provisioner.SetLabels(ctx, h.pods[pod], labels)
	h.outcome.report.Merge(report)
	return err
}

// reportActions has the next step follow at once on one that acted, or a little later on one that failed.
func (h *healer) reportActions(ctx context.Context, acted bool, failures []heal.Failure) {
	for _, failure := range failures {
		message := fmt.Sprintf("Cannot %s: %s", failure.Action.Describe(), redis.Cause(failure.Err))
		h.outcome.report.NotReady(status.Waiting(v1beta2.ReasonCallFailed, "%s", message))
		if message != h.cache.lastLoggedFailure {
			h.cache.lastLoggedFailure = message
			ctrl.LoggerFrom(ctx).Info("An action failed", "action", failure.Action.Verb, "pod", failure.Action.On, "cause", failure.Err.Error())
		}
	}
	if len(failures) > 0 {
		h.outcome.report.RequeueIn(status.WhileWorking / 4)
	} else if acted {
		h.outcome.report.RequeueIn(status.AfterAction)
	}
}

// reportData reports on the servers that hold data after a step, and ends the requests that the step has met. hasPrimary
// says whether the group or shard of a pod that is being forced has a primary.
func (h *healer) reportData(ctx context.Context, data observe.Servers, step topology.Step, hasPrimary bool) error {
	h.outcome.report.Merge(health.Servers(h.snapshot, data, step))
	outcome := request.Outcome{Step: step, HasPrimary: hasPrimary}
	if named := data.Named(h.requests.Force); named != nil {
		outcome.Named = named.Member
	}
	reviewed, err := h.requests.Review(ctx, h.reader.Uncached, h.resource, outcome)
	h.outcome.report.Merge(reviewed)

	errs := []error{err, h.settleRestores(ctx, data)}
	for _, w := range h.snapshot.DataWorkloads() {
		errs = append(errs, h.followSettings(ctx, w, step.MayShrink))
	}
	return errors.Join(errs...)
}

// rollSentinels reports on a workload of Sentinels, and restarts its outdated pods one at a time. What they monitor is set
// by the plan of their replication, whose servers are data and whose primary is the one named.
func (h *healer) rollSentinels(ctx context.Context, w *inventory.Workload, data observe.Servers, primary string) error {
	sentinels := h.servers.Of(w.Name)
	restart, report := health.Sentinels(w, sentinels, observe.SentinelViews(sentinels, data), primary)
	h.outcome.report.Merge(report)
	// They hold no data, so those beyond the spec's number can go at any time.
	if err := h.followSettings(ctx, w, true); err != nil || restart == "" {
		return err
	}
	return h.deletePod(ctx, sentinels.Named(restart))
}

// followSettings notes how far a workload's agents are with the current settings, and hurries those that are behind.
func (h *healer) followSettings(ctx context.Context, w *inventory.Workload, mayShrink bool) error {
	progress, behind, report := health.Settings(w, h.servers)
	progress.MayShrink = mayShrink
	h.outcome.progress[w.Name] = progress
	h.outcome.report.Merge(report)

	var errs []error
	for _, pod := range behind {
		refreshed, err := h.provisioner.RefreshMounts(ctx, pod)
		h.outcome.report.Merge(refreshed)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// reportChange records an event for a change of primary that has ended.
func (h *healer) reportChange(change heal.PrimaryChange) {
	h.outcome.changes = append(h.outcome.changes, change)
	h.outcome.report.Event(v1beta2.ReasonPrimaryChanged, change.Describe(time.Now()))
}

// finish closes the connections, and returns what the step found.
func (h *healer) finish() healOutcome {
	h.servers.Close()
	for _, w := range append(h.snapshot.DataWorkloads(), h.snapshot.Sentinels()...) {
		if _, isJudged := h.outcome.progress[w.Name]; !isJudged {
			h.outcome.progress[w.Name] = health.Answers(w, h.servers)
		}
	}
	// A server that takes no password explains whatever else is wrong, so it comes first.
	report := adoption.LockedOut(h.servers)
	report.Merge(h.outcome.report)
	h.outcome.report = report
	return h.outcome
}
