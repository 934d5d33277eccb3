package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// observation is a replication group, or a lone server, at one moment, with the step that follows from it.
type observation struct {
	data      []*server
	sentinels []*server
	group     topology.Group
	plan      topology.Plan
	// importing means that the group follows an outside server after this step.
	importing bool
}

func find(servers []*server, name string) *server {
	if i := slices.IndexFunc(servers, func(s *server) bool { return s.name == name }); i >= 0 {
		return servers[i]
	}
	return nil
}

// decide observes the group and plans its next step. It returns false if the group is changing too fast to act on.
func (p *pass) decide(ctx context.Context, record topology.Record) (observation, bool) {
	first := p.observeGroup(ctx, record)
	if !first.plan.NeedsSecondLook() {
		return first, true
	}
	p.closeConnections()
	second := p.observeGroup(ctx, record)
	return second, first.plan.Agrees(second.plan) || !second.plan.NeedsSecondLook()
}

func (p *pass) observeGroup(ctx context.Context, record topology.Record) observation {
	w := p.workloads[0]
	servers := p.observe(ctx, append([]*workload{w}, p.sentinelSets()...)...)
	o := observation{data: servers[:len(w.slots)], sentinels: servers[len(w.slots):]}
	o.group = topology.Group{
		Members:    members(o.data),
		Sentinels:  sentinelViews(o.sentinels, o.data),
		Record:     record,
		OwnFence:   w.stored.OwnFence || w.untouched() || p.key.kind != kindReplication,
		Force:      p.request(v1beta2.AnnotationForcePrimary),
		Switchover: p.request(v1beta2.AnnotationSwitchover),
	}
	rankPristine(&o.group, o.data)
	if state := p.importState(); state != (topology.Import{}) {
		o.plan, o.importing = topology.DecideImport(o.group, state)
	} else {
		o.plan = topology.Decide(o.group)
	}
	return o
}

// request returns the pod that an annotation names, or "" if it names none of this instance's.
func (p *pass) request(annotation string) string {
	name := strings.ToLower(strings.TrimSpace(p.stored.GetAnnotations()[annotation]))
	w := p.workloads[0]
	if name == v1beta2.SwitchoverAny && annotation == v1beta2.AnnotationSwitchover && w.Replicas > 1 && !w.IsCluster() {
		return topology.AnyMember
	}
	// A pod that a scale-in is about to remove may hold the copy to keep, but is no place to switch to.
	if slices.ContainsFunc(p.dataSlots(), func(s slot) bool {
		return s.name == name && (s.ordinal < s.set.Replicas || annotation == v1beta2.AnnotationForcePrimary)
	}) {
		return name
	}
	return ""
}

// carryOut runs a plan whose record has been stored, and reports on the group.
func (p *pass) carryOut(ctx context.Context, o *observation) error {
	promoted, err := p.act(ctx, o.plan.Actions, slices.Concat(o.data, o.sentinels), func(ctx context.Context, action topology.Action, s *server) error {
		return p.callGroup(ctx, o, action, s)
	})
	if !promoted {
		o.plan.Primary = ""
	}
	return errors.Join(err, p.route(ctx, *o), p.conclude(ctx, o.plan, o.data))
}

// conclude reports on the servers that hold data, and sets the time of the next pass.
func (p *pass) conclude(ctx context.Context, plan topology.Plan, servers []*server) error {
	some := func(test func(*server) bool) bool { return slices.ContainsFunc(servers, test) }
	report := &hindrance{reason: string(plan.Reason), message: plan.Message, stalls: plan.Reason.Stalls()}
	if report.stalls {
		p.hinder(report)
	}
	for _, w := range p.workloads {
		if !w.IsSentinel() {
			w.mayShrink = plan.MayShrink
			p.reportObstacles(w)
		}
	}
	if report.reason != "" {
		p.hinder(report)
	}
	p.dueIn(min(plan.Wait, whileWorking))
	if some(func(s *server) bool { return s.member.Outdated }) {
		p.hinder(waiting(string(topology.RollingOut), "Restarting the pods of %s", p.key.Name))
	}
	// Pod events and agents announce most changes, but not a replica catching up or a silent pod answering again.
	if plan.Reason != "" && some(func(s *server) bool { return s.member.State != topology.Gone }) {
		p.dueIn(whileWorking)
	}
	if some(func(s *server) bool { return s.member.Detail == roleChanging }) {
		p.dueIn(whileWorking / 10)
	}
	return errors.Join(p.settleRequests(ctx, plan), p.awaitSettings(ctx, servers))
}

// noteDataLoss goes into the status that is stored before the step, since no later pass could tell.
func (p *pass) noteDataLoss(ctx context.Context, plan topology.Plan) {
	if plan.DataLost {
		const lost = "No copy of some or all of the data was left, so a primary started empty"
		p.setCondition(v1beta2.ConditionDataLost, true, v1beta2.ConditionDataLost, lost)
		p.announce(ctx, corev1.EventTypeWarning, v1beta2.ConditionDataLost, lost)
	}
}

// settleRequests brings the user's annotations in line with what is left of them.
func (p *pass) settleRequests(ctx context.Context, plan topology.Plan) error {
	var errs []error
	for annotation, left := range map[string]string{v1beta2.AnnotationForcePrimary: plan.Force, v1beta2.AnnotationSwitchover: plan.Switchover} {
		given, present := p.stored.GetAnnotations()[annotation]
		if !present || left != "" && left == p.request(annotation) {
			continue
		}
		if p.request(annotation) == "" {
			p.announce(ctx, corev1.EventTypeWarning, "RequestIgnored", "Removed the annotation "+annotation+": "+cmp.Or(given, `""`)+" is not a pod that can be primary")
		}
		errs = append(errs, p.patchResource(ctx, func(resource v1beta2.Instance) {
			if resource.GetAnnotations()[annotation] = left; left == "" {
				delete(resource.GetAnnotations(), annotation)
			}
		}))
	}
	return errors.Join(errs...)
}
