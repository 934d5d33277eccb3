package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/topology"
)

func tendReplication(ctx context.Context, p *pass) error {
	w, status := p.workloads[0], &p.instance.(*v1beta2.RedisReplication).Status
	status.ScaleStatus, status.ConnectionInfo = w.scaleStatus(), p.connectionInfo()
	if !w.running() {
		return nil
	}
	before := ptr.Deref(status.Failover, v1beta2.FailoverRecord{})
	o, steady := p.decide(ctx, topology.Record{Primary: before.Primary, Retired: before.Retired, Behind: before.Behind})
	if !steady {
		p.hinder(waiting(string(topology.FailingOver), "Roles are changing"))
		p.dueIn(afterAction)
		return nil
	}

	status.Failover = nextRecord(before, o)
	p.reportImport(status, o)
	p.noteDataLoss(ctx, o.plan)
	if len(o.plan.Actions) > 0 {
		if err := p.saveStatus(ctx); err != nil {
			return fmt.Errorf("recording the next step: %w", err)
		}
	}
	err := p.carryOut(ctx, &o)
	p.reportPrimary(ctx, status, o, cmp.Or(status.MasterNode, before.Primary))
	if len(p.workloads) > 1 && !o.importing {
		embedded := len(p.workloads[1].slots)
		err = errors.Join(err, p.tendSentinelPods(ctx, p.workloads[1], o.sentinels[:embedded], o.group.Sentinels[:embedded], status.MasterNode))
	}
	return err
}

// nextRecord adds to the plan's record when and why a change of primary began.
func nextRecord(before v1beta2.FailoverRecord, o observation) *v1beta2.FailoverRecord {
	plan := o.plan
	record := &v1beta2.FailoverRecord{Primary: plan.Record.Primary, Retired: plan.Record.Retired, Behind: plan.Record.Behind}
	handingOver := plan.Has(topology.HandOver) || plan.Reason == topology.HandingOver && plan.Primary == ""
	if plan.Unroute || plan.Has(topology.Promote) || handingOver || plan.Primary != before.Primary && plan.Primary != "" {
		record.Since = cmp.Or(before.Since, ptr.To(metav1.NewMicroTime(time.Now().Truncate(time.Microsecond))))
		record.Cause = cmp.Or(plan.Cause, before.Cause)
		if !plan.Has(topology.Promote) {
			record.Cause = cmp.Or(before.Cause, plan.Cause)
		}
	}
	return record
}

// reportPrimary publishes the primary, with an event if it is a new one.
func (p *pass) reportPrimary(ctx context.Context, status *v1beta2.RedisReplicationStatus, o observation, previous string) {
	primary, record := o.plan.Primary, status.Failover
	if primary == "" && o.plan.Unroute {
		status.MasterNode = ""
	}
	if primary == "" || primary == status.MasterNode && !o.plan.Has(topology.Promote) {
		return
	}
	p.announcePrimary(ctx, primary, primaryChange{cause: record.Cause, previous: previous, since: ptr.Deref(record.Since, metav1.MicroTime{}).Time})
	status.MasterNode, record.Cause, record.Since = primary, "", nil
}

// primaryChange says why a primary is being replaced, and since when the operator has known.
type primaryChange struct {
	cause, previous string
	since           time.Time
}

func (p *pass) announcePrimary(ctx context.Context, primary string, change primaryChange) {
	p.noteChange(primary, change)
	message, previous := primary+" is the primary", change.previous
	if previous != "" && previous != primary {
		message += " in place of " + previous
	}
	if change.cause != "" {
		message += ": " + change.cause
	}
	if previous != "" && !change.since.IsZero() {
		message += fmt.Sprintf(". The change took %s from when the operator noticed", time.Since(change.since).Round(time.Millisecond))
	}
	p.announce(ctx, corev1.EventTypeNormal, "PrimaryChanged", message)
}

func (p *pass) connectionInfo() *v1beta2.ConnectionInfo {
	w := p.workloads[len(p.workloads)-1]
	if w.Embedded {
		return &v1beta2.ConnectionInfo{Host: w.ServiceHost(w.Headless), Port: w.Port, MasterName: w.Watch.Group}
	}
	return &v1beta2.ConnectionInfo{Host: w.ServiceHost(v1beta2.PrimaryServiceName(w.Name)), Port: w.Port}
}
