package provision

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
)

// prune deletes the instance's objects that are not among the desired ones.
func (p Provisioner) prune(ctx context.Context, instance v1beta2.Instance, desired []client.Object) error {
	wanted := map[string]bool{}
	for _, object := range desired {
		kind, err := p.Client.GroupVersionKindFor(object)
		if err != nil {
			return err
		}
		wanted[inventory.Reference(kind.Kind, object.GetName())] = true
	}

	// These outlive TLS.generate, since pods and clients go on using them for a while.
	for _, issuer := range []string{instance.GetName(), v1beta2.FirstStatefulSetName(instance)} {
		wanted[inventory.Reference(inventory.KindSecret, v1beta2.GeneratedCASecretName(issuer))] = true
		wanted[inventory.Reference(inventory.KindSecret, v1beta2.GeneratedTLSSecretName(issuer))] = true
	}
	lists := map[string]client.ObjectList{
		"StatefulSet":         &appsv1.StatefulSetList{},
		"Service":             &corev1.ServiceList{},
		"PodDisruptionBudget": &policyv1.PodDisruptionBudgetList{},
		"NetworkPolicy":       &networkingv1.NetworkPolicyList{},
		inventory.KindSecret:  &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}},
	}
	owned := client.MatchingFields{inventory.IndexOwner: string(instance.GetUID())}
	for kind, list := range lists {
		if err := p.Client.List(ctx, list, client.InNamespace(instance.GetNamespace()), owned); err != nil {
			return err
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			if wanted[inventory.Reference(kind, object.GetName())] || object.GetDeletionTimestamp() != nil {
				return nil
			}
			return client.IgnoreNotFound(p.Client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
