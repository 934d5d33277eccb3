package controllers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// adopt records that the Opstree operator made the instance, before anything is built with a new instance's defaults.
func (p *pass) adopt(ctx context.Context) error {
	status := p.instance.Common()
	for _, set := range k8sutils.Describe(p.instance, p.platform) {
		live, err := p.findStatefulSet(ctx, set)
		if err != nil {
			return err
		}
		if status.Adoption != nil || live == nil || k8sutils.HasAgent(&live.Spec.Template.ObjectMeta) {
			continue
		}
		// The resource's labels may have replaced the selector's values.
		replaced := map[string]string{}
		for key, value := range set.BaseSelector() {
			if actual, ok := live.Spec.Selector.MatchLabels[key]; ok && actual != value {
				replaced[key] = actual
			}
		}
		status.Adoption = &v1beta2.AdoptionStatus{
			Generation: p.stored.GetGeneration(), Restart: p.stored.GetAnnotations()[v1beta2.AnnotationRestart], Selector: replaced,
		}
		if err := p.saveStatus(ctx); err != nil {
			return err
		}
		p.announce(ctx, corev1.EventTypeNormal, v1beta2.ConditionAdopted, "Took over the running pods from the Opstree operator")
	}
	return nil
}

// findStatefulSet returns the resource's StatefulSet, or nil. The Opstree operator puts no label on that of embedded
// Sentinels, and the cache holds only objects that have one.
func (p *pass) findStatefulSet(ctx context.Context, set k8sutils.PodSet) (*appsv1.StatefulSet, error) {
	live := &appsv1.StatefulSet{}
	err := p.client.Get(ctx, p.keyOf(set.Name), live)
	if apierrors.IsNotFound(err) && set.Embedded && set.Adopted() {
		if err = p.uncached.Get(ctx, p.keyOf(set.Name), live); err == nil && metav1.IsControlledBy(live, set.Owner) {
			labelled := clone(live)
			labelled.Labels = set.Selector()
			maps.Copy(labelled.Labels, live.Labels)
			if err := p.client.Patch(ctx, labelled, client.MergeFrom(live)); err != nil {
				return nil, err
			}
			return nil, apierrors.NewConflict(appsv1.Resource("statefulsets"), set.Name, errors.New("the cache does not have it yet"))
		}
	}
	if err != nil || !metav1.IsControlledBy(live, set.Owner) {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

func (p *pass) hasOpstreeFinalizer() bool {
	return slices.ContainsFunc(p.stored.GetFinalizers(), func(f string) bool { return slices.Contains(v1beta2.OpstreeFinalizers(), f) })
}

// foreign reports whether the StatefulSet is still the Opstree operator's.
func (w *workload) foreign() bool {
	return w.live != nil && !k8sutils.HasAgent(&w.live.Spec.Template.ObjectMeta)
}

// untouched reports whether the Opstree operator's objects stay as they are, because nobody has asked for a change.
func (w *workload) untouched() bool {
	at := w.Owner.Common().Adoption
	return w.foreign() && at != nil && at.Generation == w.Owner.GetGeneration() && at.Restart == w.Owner.GetAnnotations()[v1beta2.AnnotationRestart]
}

func (p *pass) reportAdoption() {
	if !slices.ContainsFunc(p.workloads, func(w *workload) bool { return slices.ContainsFunc(w.slots, slot.bare) }) {
		meta.RemoveStatusCondition(&p.instance.Common().Conditions, v1beta2.ConditionAdopted)
		return
	}
	p.dueIn(barePoll)
	message := "Pods made by the Opstree operator are healed as they are. Until they are replaced, a restart or a failover " +
		"can lose data, and edits to Secrets and ConfigMaps do not reach them."
	if !slices.ContainsFunc(p.workloads, (*workload).untouched) {
		p.setCondition(v1beta2.ConditionAdopted, true, "ReplacingPods", message)
		return
	}
	message += " The next change of the spec replaces them, as does the annotation " + v1beta2.AnnotationRestart + "."
	if fields := v1beta2.NewlyHonoured(p.instance); len(fields) > 0 {
		message += " These fields, which the Opstree operator may have ignored, then take effect: " + strings.Join(fields, ", ") + "."
	}
	p.setCondition(v1beta2.ConditionAdopted, true, "PodsLackAgent", message)
}
