package users

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/appusers"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/status"
)

// answerGracePeriod is how long the status stays as it is while the instance has not answered for a new login.
const answerGracePeriod = 30 * time.Second

type reconciler struct {
	client       client.Client
	uncached     client.Reader
	events       events.EventRecorder
	registry     *appusers.Registry
	wakeInstance func(kind string, key client.ObjectKey)

	mutex  sync.Mutex
	caches map[client.ObjectKey]*userCache
}

// userCache is what one reconcile of a user leaves for the next.
type userCache struct {
	uid     types.UID
	secrets *inventory.Cache
	// generated is the password that is in the connection Secret, or will be once the servers take it.
	generated generatedPassword
	// askedAt is when the instance was last given a new login.
	askedAt time.Time
	// written is the resource as it was last written. It is used in place of the manager's cached copy while that is
	// older.
	written *v1beta2.RedisUser
}

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(parent context.Context, request ctrl.Request) (ctrl.Result, error) {
	ctx, cancel := context.WithTimeout(parent, status.ReconcileTimeout)
	defer cancel()
	stored := &v1beta2.RedisUser{}
	err := r.client.Get(ctx, request.NamespacedName, stored)
	if client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	if apierrors.IsNotFound(err) || stored.DeletionTimestamp != nil {
		r.forget(request.NamespacedName)
		return ctrl.Result{}, nil
	}
	cache := r.cacheOf(request.NamespacedName, stored.UID)
	if cache.written != nil && !inventory.AtLeastAsNew(stored, cache.written) {
		stored = cache.written
	}

	user := status.Clone(stored)
	isAnswered, err := r.reconcile(ctx, user, cache)
	problem := status.AsProblem(err)
	switch {
	case problem == nil && err != nil:
		if status.OnlyStaleWrites(err) {
			return status.Result(parent, 0, err)
		}
		problem = status.CallFailure(err)
	case problem != nil:
		err = nil
	case !isAnswered && time.Since(cache.askedAt) < answerGracePeriod:
		return ctrl.Result{RequeueAfter: time.Until(cache.askedAt.Add(answerGracePeriod))}, nil
	case !isAnswered:
		problem = status.Waiting(v1beta2.ReasonApplying, "Waiting for the pods of %s %s to take in the login; its conditions say why they do not",
			user.Spec.Instance.Kind, user.Spec.Instance.Name)
	}
	saveErr := r.saveStatus(ctx, stored, user, cache, problem)
	status.RecordFailure(parent, r.events, stored, nil, saveErr)
	return status.Result(parent, 0, errors.Join(err, saveErr))
}

// forget drops the cache and the login of a user that has been deleted.
func (r *reconciler) forget(key client.ObjectKey) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if known := r.caches[key]; known != nil {
		r.registry.Forget(known.uid)
		delete(r.caches, key)
	}
}

// cacheOf returns a user's cache. It first drops the cache and the login of an earlier user of the same name.
func (r *reconciler) cacheOf(key client.ObjectKey, uid types.UID) *userCache {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if known := r.caches[key]; known != nil && known.uid != uid {
		r.registry.Forget(known.uid)
		delete(r.caches, key)
	}
	if r.caches[key] == nil {
		r.caches[key] = &userCache{uid: uid, secrets: inventory.NewCache()}
	}
	return r.caches[key]
}

// reconcile fills in the user's status, except for Ready, Reconciling and Stalled. It reports whether the instance has
// answered for the present login. What keeps the user from being Ready is returned as a *status.Problem.
func (r *reconciler) reconcile(ctx context.Context, user *v1beta2.RedisUser, cache *userCache) (isAnswered bool, err error) {
	if errs := user.Validate(); len(errs) > 0 {
		return false, status.Stalled(v1beta2.ReasonInvalidSpec, "%v", v1beta2.FirstErrors(errs).ToAggregate())
	}
	instance := client.ObjectKey{Namespace: user.Namespace, Name: user.Spec.Instance.Name}
	if err := r.client.Get(ctx, instance, instanceKinds[user.Spec.Instance.Kind](), client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		r.registry.Forget(user.UID) // If the instance is created again, its old answer must not count.
		return false, status.Waiting(v1beta2.ReasonInstanceMissing, "%s %q does not exist", user.Spec.Instance.Kind, instance.Name)
	} else if err != nil {
		return false, err
	}

	reader := inventory.Reader{Cached: r.client, Uncached: r.uncached, Namespace: user.Namespace, Cache: cache.secrets}
	defer cache.secrets.ForgetUnused()
	written, err := ownConnectionSecret(ctx, reader, user)
	if err != nil {
		return false, err
	}
	password, err := passwordOf(ctx, reader, user, written, &cache.generated)
	if err != nil {
		return false, err
	}
	login := appusers.Login{
		Username: user.Username(), Rules: strings.Join(user.Rules(), " "), Password: redisconf.PasswordRule(password), Overlap: user.Overlap(),
	}
	answer, isNew := r.registry.Ask(user.UID, login)
	if isNew {
		cache.askedAt = time.Now()
		r.wakeInstance(user.Spec.Instance.Kind, instance)
	}
	if answer.For != login {
		return false, nil
	}

	if answer.PasswordWorks {
		if err := r.applySecret(ctx, reader, connectionSecret(user, answer.ClientAccess, password), written); err != nil {
			return true, err
		}
		user.Status.Binding = &v1beta2.Binding{Name: user.ConnectionSecretName()}
	}
	setStatusDetails(user, answer)
	if answer.Problem != (status.Problem{}) {
		return true, &answer.Problem
	}
	return true, nil
}

// setStatusDetails sets status.rotation and the PartlyApplied condition from an answer.
func setStatusDetails(user *v1beta2.RedisUser, answer appusers.Answer) {
	user.Status.Rotation = nil
	if !answer.RotationEnds.IsZero() {
		user.Status.Rotation = &v1beta2.RotationStatus{EndsAt: metav1.NewTime(answer.RotationEnds)}
	}
	if conditions := conditionsOf(user); answer.IsOpen {
		conditions.Set(v1beta2.ConditionPartlyApplied, metav1.ConditionTrue, v1beta2.ReasonFieldsWithoutEffect,
			"The instance has no password, so a client that does not log in has all rights. Set its redisSecret.")
	} else {
		conditions.Remove(v1beta2.ConditionPartlyApplied)
	}
}

func conditionsOf(user *v1beta2.RedisUser) status.Conditions {
	return status.Conditions{List: &user.Status.Conditions, Generation: user.Generation}
}

// saveStatus writes the status if that has changed, and records an event for a new stall.
func (r *reconciler) saveStatus(ctx context.Context, stored, user *v1beta2.RedisUser, cache *userCache, problem *status.Problem) error {
	conditions := conditionsOf(user)
	isNewStall := problem != nil && problem.NeedsPerson && !conditions.IsStalledFor(problem.Reason)
	if problem == nil {
		conditions.SetReady(v1beta2.ReasonReady, "The servers take the login")
	} else {
		conditions.SetNotReady(problem)
	}
	user.Status.ObservedGeneration = user.Generation
	if equality.Semantic.DeepEqual(user.Status, stored.Status) {
		cache.written = nil
		return nil
	}
	if err := r.client.Status().Update(ctx, user); err != nil {
		return err
	}
	cache.written = user
	if isNewStall {
		status.RecordEvents(ctx, r.events, user, status.Event{Type: corev1.EventTypeWarning, Reason: problem.Reason, Message: problem.Message})
	}
	return nil
}
