package controllers

import (
	"context"
	"errors"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// adopt records that the Opstree operator made the instance, before anything is built with a new instance's defaults.
func (p *pass) adopt(ctx context.Context) error {
	foreign, replaced := false, map[string]string{}
	for _, set := range k8sutils.Describe(p.instance, p.platform) {
		live, err := p.findStatefulSet(ctx, set)
		if err != nil {
			return err
		}
		if live == nil || k8sutils.HasAgent(&live.Spec.Template.ObjectMeta) {
			continue
		}
		foreign = true
		// The resource's labels may have replaced the selector's values.
		for key, value := range set.BaseSelector() {
			if actual, ok := live.Spec.Selector.MatchLabels[key]; ok && actual != value {
				replaced[key] = actual
			}
		}
	}
	status := p.instance.Common()
	if !foreign && status.Adoption != nil {
		status.Adoption.Generation, status.Adoption.Restart = 0, "" // A second takeover must restart nothing either.
	}
	if !foreign || status.Adoption != nil && status.Adoption.Generation != 0 {
		return nil
	}
	status.Adoption = &v1beta2.AdoptionStatus{
		Generation: p.stored.GetGeneration(), Restart: p.stored.GetAnnotations()[v1beta2.AnnotationRestart], Selector: replaced,
	}
	if err := p.saveStatus(ctx); err != nil {
		return err
	}
	p.announce(ctx, corev1.EventTypeNormal, v1beta2.ConditionAdopted, "Took over the running pods from the Opstree operator")
	return nil
}

// findStatefulSet returns the resource's StatefulSet, or nil. The Opstree operator puts no label on that of embedded
// Sentinels, and the cache holds only objects that have one.
func (p *pass) findStatefulSet(ctx context.Context, set k8sutils.PodSet) (*appsv1.StatefulSet, error) {
	live := &appsv1.StatefulSet{}
	err := p.client.Get(ctx, p.keyOf(set.Name), live)
	if apierrors.IsNotFound(err) && set.Embedded && !p.memory.sentinelsSought {
		err = p.uncached.Get(ctx, p.keyOf(set.Name), live)
		if err == nil && metav1.IsControlledBy(live, set.Owner) && !k8sutils.HasAgent(&live.Spec.Template.ObjectMeta) {
			labelled := clone(live)
			metav1.SetMetaDataLabel(&labelled.ObjectMeta, v1beta2.LabelSetupType, string(set.Mode))
			if err := p.client.Patch(ctx, labelled, client.MergeFrom(live)); err != nil {
				return nil, err
			}
			return nil, apierrors.NewConflict(appsv1.Resource("statefulsets"), set.Name, errors.New("the cache does not have it yet"))
		}
		p.memory.sentinelsSought = client.IgnoreNotFound(err) == nil
	}
	if err != nil || !metav1.IsControlledBy(live, set.Owner) {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

// admit gives adopted pods credentials although their spec cannot be applied, so that they are healed meanwhile.
func (p *pass) admit(ctx context.Context) error {
	first := p.workloads[0]
	for _, w := range p.workloads {
		if w.stored != nil || !w.foreign() || w.Mode == agentapi.Standalone || w != first && first.stored == nil {
			continue
		}
		secret, err := p.bareSecret(ctx, w)
		if _, reported := errors.AsType[*hindrance](err); reported {
			return nil
		} else if err != nil {
			return err
		}
		if live, err := p.liveObject(ctx, secret); live != nil || err != nil {
			return err
		}
		if err := p.apply(ctx, secret, nil); err != nil {
			return err
		}
	}
	return nil
}

// bareSecret leaves out the user's config, which only an agent would read.
func (p *pass) bareSecret(ctx context.Context, w *workload) (_ *corev1.Secret, err error) {
	var inputs k8sutils.Inputs
	if inputs.Password, err = p.password(ctx, w.KubernetesConfig.RedisSecret); err != nil {
		return nil, err
	}
	if first := p.workloads[0]; w != first {
		inputs.Credentials = first.stored.Credentials
	} else if inputs.Credentials, err = p.credentials(ctx, w); err != nil {
		return nil, err
	}
	set := w.PodSet
	set.RedisConfig, set.RoleConfig = nil, nil
	settings, err := set.Settings(inputs)
	return set.Secret(settings), err
}

// inherit makes the fields that the Opstree operator set ours, so that an apply can remove them.
func (p *pass) inherit(ctx context.Context, cached client.Object) error {
	live := clone(cached) // The cache drops managedFields.
	if err := p.uncached.Get(ctx, client.ObjectKeyFromObject(cached), live); err != nil {
		return err
	}
	creators := sets.New[string]()
	ownership := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "ownerReferences"))
	for _, entry := range csaupgrade.FindFieldsOwners(live.GetManagedFields(), metav1.ManagedFieldsOperationUpdate, ownership) {
		creators.Insert(entry.Manager)
	}
	patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, creators, k8sutils.FieldManager)
	if patch == nil || err != nil {
		return err
	}
	return p.client.Patch(ctx, live, client.RawPatch(types.JSONPatchType, patch))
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

// spares reports whether an object stays as it is, or absent, while the instance is untouched.
func (p *pass) spares(desired, live client.Object) bool {
	if _, isSecret := desired.(*corev1.Secret); isSecret {
		return false
	}
	return live != nil || slices.ContainsFunc(p.workloads, func(w *workload) bool {
		return w.Embedded && desired.GetName() == v1beta2.AdditionalServiceName(w.Name) // The Opstree operator makes none.
	})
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
	if names := v1beta2.IgnoredVariables(p.workloads[0].Env); len(names) > 0 {
		message += " These variables of spec.env then lose their effect: " + strings.Join(names, ", ") + "."
	}
	p.setCondition(v1beta2.ConditionAdopted, true, "PodsLackAgent", message)
}
