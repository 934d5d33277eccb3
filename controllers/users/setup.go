// Package users holds the reconciler of RedisUser. It reads a user's password, leaves the login for the instance's
// reconciler in an appusers.Registry, and writes the connection Secret and the status once that has answered.
package users

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/appusers"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// workers is enough to keep the API server busy with a thousand new users.
const workers = 16

// instanceKinds makes an empty resource of each kind that a user can name.
var instanceKinds = map[string]func() v1beta2.Instance{
	v1beta2.KindRedis:            func() v1beta2.Instance { return &v1beta2.Redis{} },
	v1beta2.KindRedisReplication: func() v1beta2.Instance { return &v1beta2.RedisReplication{} },
	v1beta2.KindRedisCluster:     func() v1beta2.Instance { return &v1beta2.RedisCluster{} },
}

// Setup adds the reconciler to the manager. wakeInstance starts the reconcile of an instance.
func Setup(ctx context.Context, mgr ctrl.Manager, registry *appusers.Registry, wakeInstance func(kind string, key client.ObjectKey)) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1beta2.RedisUser{}, inventory.IndexReferences, referencesOf); err != nil {
		return err
	}
	r := &reconciler{
		client: mgr.GetClient(), uncached: mgr.GetAPIReader(), events: mgr.GetEventRecorder(k8sutils.FieldManager),
		registry: registry, wakeInstance: wakeInstance, caches: map[client.ObjectKey]*userCache{},
	}
	answers := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		registry.OnAnswer(func(user types.NamespacedName) { queue.Add(reconcile.Request{NamespacedName: user}) })
		return nil
	})
	edited := builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	b := ctrl.NewControllerManagedBy(mgr).
		For(&v1beta2.RedisUser{}, edited).
		WatchesMetadata(&corev1.Secret{}, r.byReference(inventory.KindSecret)).
		WatchesRawSource(answers).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, EnableWarmup: new(true)})
	createdOrDeleted := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }})
	for kind, newInstance := range instanceKinds {
		b.Watches(newInstance(), r.byReference(kind), createdOrDeleted)
	}
	return b.Complete(r)
}

func referencesOf(object client.Object) []string {
	user := object.(*v1beta2.RedisUser)
	references := []string{
		inventory.Reference(user.Spec.Instance.Kind, user.Spec.Instance.Name),
		inventory.Reference(inventory.KindSecret, user.ConnectionSecretName()),
	}
	if password := user.PasswordRef(); password != nil {
		references = append(references, inventory.Reference(inventory.KindSecret, password.Name))
	}
	return references
}

// referringTo returns the users that name an object. The caller must not change them.
func referringTo(ctx context.Context, cached client.Reader, kind string, key client.ObjectKey) ([]v1beta2.RedisUser, error) {
	list := &v1beta2.RedisUserList{}
	naming := client.MatchingFields{inventory.IndexReferences: inventory.Reference(kind, key.Name)}
	err := cached.List(ctx, list, client.InNamespace(key.Namespace), naming, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

func (r *reconciler) byReference(kind string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) (requests []reconcile.Request) {
		users, err := referringTo(ctx, r.client, kind, client.ObjectKeyFromObject(object))
		if err != nil && ctx.Err() == nil {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot list the users that an event concerns")
		}
		for i := range users {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&users[i])})
		}
		return requests
	})
}

// OfInstance returns the users of an instance, oldest first, with the logins that are known so far.
func OfInstance(ctx context.Context, cached client.Reader, registry *appusers.Registry, kind string, key client.ObjectKey) ([]appusers.User, error) {
	resources, err := referringTo(ctx, cached, kind, key)
	slices.SortFunc(resources, func(a, b v1beta2.RedisUser) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	var users []appusers.User
	for _, user := range resources {
		if user.DeletionTimestamp == nil {
			users = append(users, appusers.User{UID: user.UID, Name: user.Name, Login: registry.Login(user.UID)})
		}
	}
	return users, err
}
