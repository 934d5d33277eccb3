package appusers

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/redis-operator/redis-operator/k8sutils"
)

// ClientAccess says how clients reach an instance. It is the same for all of its users.
type ClientAccess struct {
	k8sutils.Connection
	// IsOpen means that clients which do not log in have all rights.
	IsOpen bool
}

// Answer is what the reconciler of an instance reports to the reconciler of one of its users.
type Answer struct {
	ClientAccess
	Verdict
}

// Registry passes logins from the reconcilers of users to those of instances, and answers back. It is only in memory, and
// both sides fill it again when the operator starts.
type Registry struct {
	mutex sync.Mutex
	// Both are by the UID of a RedisUser.
	logins  map[types.UID]Login
	answers map[types.UID]Answer
	// wake starts the reconcile of a RedisUser.
	wake func(types.NamespacedName)
}

// NewRegistry returns an empty registry.
func NewRegistry() *Registry {
	return &Registry{logins: map[types.UID]Login{}, answers: map[types.UID]Answer{}, wake: func(types.NamespacedName) {}}
}

// OnAnswer sets what is called for a user whose answer has changed.
func (r *Registry) OnAnswer(wake func(types.NamespacedName)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.wake = wake
}

// Ask stores a user's login, and returns the latest answer, which may be for an earlier login. isNew means that the
// instance has yet to hear of this one.
func (r *Registry) Ask(user types.UID, login Login) (answer Answer, isNew bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	isNew = r.logins[user] != login
	r.logins[user] = login
	return r.answers[user], isNew
}

// Forget drops all that is known of a user.
func (r *Registry) Forget(user types.UID) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	delete(r.logins, user)
	delete(r.answers, user)
}

// Login returns what a user asks for, or the zero one.
func (r *Registry) Login(user types.UID) Login {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.logins[user]
}

// Answer stores what an instance has found. A user with no new verdict keeps its last.
func (r *Registry) Answer(namespace string, users []User, access ClientAccess, verdicts map[types.UID]Verdict) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, user := range users {
		before, wasAnswered := r.answers[user.UID]
		verdict, isJudged := verdicts[user.UID]
		if !isJudged {
			verdict = before.Verdict
		}
		_, isKnown := r.logins[user.UID]
		hasVerdict := isJudged || wasAnswered
		if next := (Answer{access, verdict}); isKnown && hasVerdict && next != before {
			r.answers[user.UID] = next
			r.wake(types.NamespacedName{Namespace: namespace, Name: user.Name})
		}
	}
}
