package controllers

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// maxMessage is the API's limit on an event's note, and ample for a condition.
const maxMessage = 1024

func (p *pass) reportStatus(ctx context.Context, failure error) error {
	if failure != nil && (overtaken(failure) || ctx.Err() != nil) {
		return nil // The pass did not see enough to judge.
	}
	if failure != nil {
		p.hinder(waiting(v1beta2.ReasonCallFailed, "%v", failure))
	}
	status := p.instance.Common()
	wasStalled := meta.FindStatusCondition(p.stored.Common().Conditions, v1beta2.ConditionStalled)
	status.ObservedGeneration = p.instance.GetGeneration()

	h := p.hindrance
	if h == nil {
		h = &hindrance{reason: v1beta2.ReasonReady, message: "All pods match the spec and are serving"}
	}
	p.setCondition(v1beta2.ConditionReady, p.hindrance == nil, h.reason, h.message)
	p.setCondition(v1beta2.ConditionReconciling, p.hindrance != nil && !h.stalls, h.reason, h.message)
	p.setCondition(v1beta2.ConditionStalled, h.stalls, h.reason, h.message)
	meta.RemoveStatusCondition(&status.Conditions, v1beta2.ConditionPaused)
	if cluster, ok := p.instance.(*v1beta2.RedisCluster); ok {
		cluster.Status.State, cluster.Status.Reason = clusterState(cluster, p.hindrance)
	}
	if len(p.omissions) > 0 {
		p.setCondition(v1beta2.ConditionPartlyApplied, true, "FieldsWithoutEffect", strings.Join(p.omissions, " "))
	} else if p.blocker == nil {
		meta.RemoveStatusCondition(&status.Conditions, v1beta2.ConditionPartlyApplied)
	}
	if lost := meta.FindStatusCondition(status.Conditions, v1beta2.ConditionDataLost); lost != nil && lost.ObservedGeneration != status.ObservedGeneration {
		meta.RemoveStatusCondition(&status.Conditions, v1beta2.ConditionDataLost)
	}
	if err := p.saveStatus(ctx); err != nil {
		return err
	}
	if h.stalls && (wasStalled == nil || wasStalled.Status != metav1.ConditionTrue || wasStalled.Reason != h.reason) {
		p.announce(ctx, corev1.EventTypeWarning, h.reason, h.message)
	}
	return nil
}

func (p *pass) reportPaused(ctx context.Context) error {
	p.setCondition(v1beta2.ConditionPaused, true, "SkipReconcile", "The operator neither heals this instance nor applies its spec")
	return p.saveStatus(ctx)
}

func (p *pass) setCondition(kind string, holds bool, reason, message string) {
	condition := metav1.Condition{
		Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: shorten(message), ObservedGeneration: p.instance.GetGeneration(),
	}
	if !holds {
		condition.Status = metav1.ConditionFalse
		if kind != v1beta2.ConditionReady {
			condition.Message = ""
		}
	}
	meta.SetStatusCondition(&p.instance.Common().Conditions, condition)
}

func (p *pass) wasReady() bool {
	return meta.IsStatusConditionTrue(p.stored.Common().Conditions, v1beta2.ConditionReady)
}

// saveStatus writes the status under an optimistic lock, if it has changed.
func (p *pass) saveStatus(ctx context.Context) error {
	changed := clone(p.stored)
	switch resource := clone(p.instance).(type) {
	case *v1beta2.Redis:
		changed.(*v1beta2.Redis).Status = resource.Status
	case *v1beta2.RedisReplication:
		changed.(*v1beta2.RedisReplication).Status = resource.Status
	case *v1beta2.RedisSentinel:
		changed.(*v1beta2.RedisSentinel).Status = resource.Status
	case *v1beta2.RedisCluster:
		changed.(*v1beta2.RedisCluster).Status = resource.Status
	}
	if equality.Semantic.DeepEqual(changed, p.stored) {
		return nil
	}
	if err := p.client.Status().Update(ctx, changed); err != nil {
		return err
	}
	p.stored, p.memory.written = changed, changed
	return nil
}

// announce records a transition or an action as an event and in the log.
func (p *pass) announce(ctx context.Context, eventType, reason, message string) {
	p.events.Eventf(p.stored, nil, eventType, reason, reason, "%s", shorten(message))
	ctrl.LoggerFrom(ctx).Info(message, "reason", reason)
}

func shorten(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessage-3], "") + "..."
}

func (w *workload) scaleStatus() v1beta2.ScaleStatus {
	status := v1beta2.ScaleStatus{Selector: labels.SelectorFromSet(w.Selector()).String()}
	for _, s := range w.slots {
		if s.pod != nil {
			status.Replicas++
		}
		if s.readyFor(0) {
			status.ReadyReplicas++
		}
	}
	return status
}
