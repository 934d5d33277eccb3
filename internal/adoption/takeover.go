package adoption

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/provision"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Adopter takes over one instance.
type Adopter struct {
	Client      client.Client
	Reader      inventory.Reader
	Provisioner provision.Provisioner
	Cache       *Cache
}

// Cache keeps what one reconcile of an instance has learnt for the next.
type Cache struct {
	// sentinelsSought means that the API server has been asked for a StatefulSet of embedded Sentinels that the cache
	// lacks.
	sentinelsSought bool
	// parkedSince says since when each parked pod has been so. An agent would keep that time itself.
	parkedSince map[string]time.Time
}

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{parkedSince: map[string]time.Time{}} }

// Detect stores in the status that the Opstree operator made the instance, if it did. That has to come before anything
// is read or built, because it decides the selector and turns off the defaults for new instances.
func (a Adopter) Detect(ctx context.Context, resource *status.Resource) (report status.Report, err error) {
	instance := resource.Draft()
	if err := a.Recover(ctx, instance); err != nil {
		return report, err
	}
	found, selector, err := a.findAgentlessSets(ctx, instance)
	if err != nil {
		return report, err
	}
	takeover := instance.Common().Adoption
	if !found {
		if takeover != nil { // If the Opstree operator is installed again, a second takeover must restart no pod either.
			takeover.Generation, takeover.Restart = 0, ""
		}
		return report, nil
	}
	if isRecorded := takeover != nil && takeover.Generation != 0; isRecorded {
		return report, nil
	}

	instance.Common().Adoption = &v1beta2.AdoptionStatus{
		Generation: instance.GetGeneration(), Restart: instance.GetAnnotations()[v1beta2.AnnotationRestart], Selector: selector,
	}
	if err := resource.SaveStatus(ctx); err != nil {
		return report, err
	}
	report.Event(v1beta2.ReasonAdopted, "Took over the running pods from the Opstree operator")
	return report, nil
}

// findAgentlessSets reports whether the Opstree operator made any of the instance's StatefulSets. It also returns the
// labels of their selectors whose values the resource's own labels have replaced.
func (a Adopter) findAgentlessSets(ctx context.Context, instance v1beta2.Instance) (found bool, replaced map[string]string, err error) {
	replaced = map[string]string{}
	for _, set := range k8sutils.Describe(instance, a.Reader.Platform) {
		live, err := a.findStatefulSet(ctx, set)
		if err != nil {
			return false, nil, err
		}
		if live == nil || k8sutils.HasAgent(&live.Spec.Template.ObjectMeta) {
			continue
		}
		found = true
		for key, value := range set.BaseSelector() {
			if actual, ok := live.Spec.Selector.MatchLabels[key]; ok && actual != value {
				replaced[key] = actual
			}
		}
	}
	return found, replaced, nil
}

// findStatefulSet returns the resource's StatefulSet, or nil. If it first has to make one visible or the resource's own,
// it ends the reconcile with a conflict, so that the next starts from a cache that shows the change.
func (a Adopter) findStatefulSet(ctx context.Context, set k8sutils.PodSet) (*appsv1.StatefulSet, error) {
	live := &appsv1.StatefulSet{}
	err := a.Reader.Cached.Get(ctx, a.Reader.Key(set.Name), live)

	// The Opstree operator puts no label on that of embedded Sentinels, and the cache holds only objects that have one.
	if apierrors.IsNotFound(err) && set.Embedded && !a.Cache.sentinelsSought {
		err = a.Reader.Uncached.Get(ctx, a.Reader.Key(set.Name), live)
		if err == nil && metav1.IsControlledBy(live, set.Owner) && !k8sutils.HasAgent(&live.Spec.Template.ObjectMeta) {
			labelled := status.Clone(live)
			metav1.SetMetaDataLabel(&labelled.ObjectMeta, v1beta2.LabelSetupType, string(set.Mode))
			return nil, a.patchAndStartOver(ctx, labelled, client.MergeFrom(live))
		}
		a.Cache.sentinelsSought = client.IgnoreNotFound(err) == nil
	}

	switch {
	case err != nil:
		return nil, client.IgnoreNotFound(err)
	case inventory.IsOrphanOfAdopted(live, set.Owner):
		owned := status.Clone(live)
		owned.OwnerReferences = append(owned.OwnerReferences, *metav1.NewControllerRef(set.Owner, v1beta2.GroupVersion.WithKind(set.OwnerKind)))
		return nil, a.patchAndStartOver(ctx, owned, status.LockedTo(live))
	case !metav1.IsControlledBy(live, set.Owner):
		return nil, nil
	default:
		return live, nil
	}
}

func (a Adopter) patchAndStartOver(ctx context.Context, changed *appsv1.StatefulSet, patch client.Patch) error {
	if err := a.Client.Patch(ctx, changed, patch); err != nil {
		return err
	}
	return apierrors.NewConflict(appsv1.Resource("statefulsets"), changed.Name, errors.New("the cache does not show the change yet"))
}

// EnsureCredentials gives adopted workloads credentials even while their spec cannot be applied, so that they are healed
// meanwhile. A standalone server has nothing to heal.
func (a Adopter) EnsureCredentials(ctx context.Context, snapshot inventory.Snapshot) (report status.Report, err error) {
	for _, w := range snapshot.Workloads {
		lacksThem := w.Current == nil && w.HasAgentlessTemplate() && !isStandalone(w)
		mainHasThem := w == snapshot.Main || snapshot.Main.Current != nil
		if !lacksThem || !mainHasThem {
			continue
		}
		secret, err := desired.LoginSecret(ctx, a.Reader, snapshot, w)
		if status.AsProblem(err) != nil { // It blocks the spec too, and is reported there.
			return report, nil
		} else if err != nil {
			return report, err
		}
		created, err := a.Provisioner.CreateSecret(ctx, secret)
		if report.Merge(created); err != nil {
			return report, err
		}
	}
	return report, nil
}

func isStandalone(w *inventory.Workload) bool { return w.OwnerKind == v1beta2.KindRedis }
