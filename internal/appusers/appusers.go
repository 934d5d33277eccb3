// Package appusers brings the logins of RedisUsers into an instance's settings, and reports whether the servers have
// accepted each.
//
// Two reconcilers share the work through a Registry. The reconciler of a RedisUser reads its password, and writes its
// Secret and status. The reconciler of the instance only reads the Registry, so that a thousand users cannot delay a
// failover.
package appusers

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Login is what a RedisUser asks for.
type Login struct {
	Username, Rules string
	// Password is a redisconf.PasswordRule.
	Password string
	Overlap  time.Duration
}

// User is one RedisUser of an instance.
type User struct {
	UID  types.UID
	Name string
	// Login is zero while it is not known, as when the operator has just started or a Secret is missing. The user then
	// keeps the login that it has.
	Login Login
}

// Verdict says whether the servers have accepted a Login.
type Verdict struct {
	For Login
	// Problem is zero if the servers take the login as it is. Even otherwise the password may work, with earlier rules.
	Problem       status.Problem
	PasswordWorks bool
	// RotationEnds is zero unless a replaced password still works.
	RotationEnds time.Time
}

// Situation is what is known of an instance's logins.
type Situation struct {
	// Users are oldest first.
	Users []User
	// Current are the logins in the settings, and Declared the users of the instance's own ACL.
	Current  []agentapi.ManagedUser
	Declared redisconf.ACL
	// IsAcknowledged means that every agent which answers has the Current logins. Refused has their objections, by name.
	IsAcknowledged bool
	Refused        map[string]string
	Now            time.Time
}

// Next returns the logins to put into the settings, and the verdicts that can be given now.
func (s Situation) Next() ([]agentapi.ManagedUser, map[types.UID]Verdict) {
	current := map[types.UID]agentapi.ManagedUser{}
	for _, login := range s.Current {
		current[types.UID(login.Owner)] = login
	}
	// Users that already have a login go first, so that a new user never takes their name or their space in the settings.
	var existing, added []User
	for _, user := range s.Users {
		if _, hasLogin := current[user.UID]; hasLogin {
			existing = append(existing, user)
		} else if user.Login != (Login{}) {
			added = append(added, user)
		}
	}

	var next []agentapi.ManagedUser
	verdicts := map[types.UID]Verdict{}
	names := newAllocator(s.Declared, existing, current)
	for _, user := range slices.Concat(existing, added) {
		before := current[user.UID]
		login := s.nextLogin(user, before)
		isUnchanged := before.Rules == user.Login.Rules && before.Password == user.Login.Password
		if problem := names.take(user, before, login); problem != nil {
			verdicts[user.UID], login = Verdict{For: user.Login, Problem: *problem}, before
		} else if s.IsAcknowledged && isUnchanged {
			verdicts[user.UID] = s.verdictOn(user, before)
		}
		if login.Name != "" {
			next = append(next, login)
		}
	}
	return next, verdicts
}

// nextLogin returns the entry that follows before, which is zero for a new user.
func (s Situation) nextLogin(user User, before agentapi.ManagedUser) agentapi.ManagedUser {
	asked := user.Login
	if asked == (Login{}) {
		return before
	}
	next := agentapi.ManagedUser{Name: asked.Username, Owner: string(user.UID), Password: asked.Password, Rules: asked.Rules}
	isRefused := s.Refused[before.Name] != ""
	isUntried := !s.IsAcknowledged && before.EarlierRules != ""
	switch {
	case isRefused || isUntried:
		next.EarlierRules = before.EarlierRules
	case before.Rules != asked.Rules:
		next.EarlierRules = before.Rules
	}

	deadline := s.Now.Add(asked.Overlap).Truncate(time.Second).UTC()
	for _, old := range before.Retiring {
		if old.Until.After(deadline) { // The overlap has been shortened.
			old.Until = deadline
		}
		isOver := s.IsAcknowledged && !s.Now.Before(old.Until)
		if !isOver && old.Password != asked.Password {
			next.Retiring = append(next.Retiring, old)
		}
	}
	if before.Password != "" && before.Password != asked.Password {
		next.Retiring = append(next.Retiring, agentapi.RetiredHash{Password: before.Password, Until: deadline})
	}
	next.Retiring = next.Retiring[max(0, len(next.Retiring)-k8sutils.MaxRetiredPasswords):]
	return next
}

func (s Situation) verdictOn(user User, login agentapi.ManagedUser) Verdict {
	verdict := Verdict{For: user.Login, PasswordWorks: true}
	for _, old := range login.Retiring {
		if old.Until.After(verdict.RotationEnds) {
			verdict.RotationEnds = old.Until
		}
	}
	refusal := s.Refused[login.Name]
	switch {
	case refusal != "" && login.EarlierRules != "":
		verdict.Problem = *status.Stalled(v1beta2.ReasonRulesRefused, "The user keeps its previous rules, as the server refuses spec.rules: %s", refusal)
	case refusal != "":
		verdict.Problem, verdict.PasswordWorks = *status.Stalled(v1beta2.ReasonRulesRefused, "The server refuses the user: %s", refusal), false
	}
	return verdict
}

// allocator gives each username to one user, and keeps the users within the space that the settings have for them.
type allocator struct {
	// holders says who has each name.
	holders map[string]string
	room    int
}

func newAllocator(declared redisconf.ACL, existing []User, current map[types.UID]agentapi.ManagedUser) *allocator {
	a := &allocator{holders: map[string]string{}, room: agentapi.MaxUsersBytes - agentapi.UsersSize(declared)}
	for _, user := range declared {
		a.holders[user.Name] = "the instance's ACL"
	}
	for _, user := range existing {
		a.room -= current[user.UID].Size()
	}
	return a
}

// take reserves the name and the space for a user's next entry, or returns why it cannot.
func (a *allocator) take(user User, before, next agentapi.ManagedUser) *status.Problem {
	if holder := a.holders[next.Name]; holder != "" {
		return status.Stalled(v1beta2.ReasonNameConflict, "The username %q belongs to %s", next.Name, holder)
	}
	growth := next.Size()
	if before.Name != "" {
		growth -= before.Size()
	}
	if growth > max(0, a.room) {
		return status.Stalled(v1beta2.ReasonInvalidConfig, "The users of one instance have %d KiB for their names, passwords and rules, "+
			"and there is no room for this one's", agentapi.MaxUsersBytes>>10)
	}
	a.holders[next.Name] = "RedisUser " + user.Name
	a.room -= growth
	return nil
}

// ForSentinels returns the logins without their rules.
func ForSentinels(logins []agentapi.ManagedUser) []agentapi.ManagedUser {
	logins = slices.Clone(logins)
	for i := range logins {
		logins[i].Rules, logins[i].EarlierRules = "", ""
	}
	return logins
}
