package agentapi

import (
	"slices"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// ManagedUser is the login of one RedisUser.
type ManagedUser struct {
	Name string `json:"name"`
	// Owner is the UID of the RedisUser.
	Owner string `json:"owner"`
	// Password is a redisconf.PasswordRule. Those that it has replaced stay valid while they are in Retiring.
	Password string        `json:"password"`
	Retiring []RetiredHash `json:"retiring,omitempty"`
	// Rules are separated by spaces. A server that refuses them uses EarlierRules, if there are any. A Sentinel gets neither.
	Rules        string `json:"rules,omitempty"`
	EarlierRules string `json:"earlierRules,omitempty"`
}

// RetiredHash is a password of a ManagedUser that the operator removes after Until.
type RetiredHash struct {
	Password string    `json:"password"`
	Until    time.Time `json:"until"`
}

// Passwords returns the present one and those that it has replaced.
func (u ManagedUser) Passwords() []string {
	passwords := []string{u.Password}
	for _, old := range u.Retiring {
		passwords = append(passwords, old.Password)
	}
	return passwords
}

// WithRules returns the user's line of the ACL. Unlike later releases, Redis 6.2 starts a user with every channel.
func (u ManagedUser) WithRules(rules string) redisconf.User {
	return redisconf.User{Name: u.Name, Rules: slices.Concat([]string{"on", "resetchannels"}, u.Passwords(), strings.Fields(rules))}
}

// ForDiscovery returns the user's line on a Sentinel, where it can only find out where the servers are.
func (u ManagedUser) ForDiscovery() redisconf.User { return u.WithRules(discoveryRights) }

// Size returns the bytes that the user takes in the settings.
func (u ManagedUser) Size() int { return len(encode(u, false)) + len(",") }
