package agentapi

import (
	"crypto/subtle"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// Stage says how far the replacement of an instance's credentials has come. Each stage begins only when every pod has
// applied the one before, so any two pods can always log in to each other.
type Stage string

// The stages, in their order.
const (
	// Settled means that there is one set of credentials.
	Settled Stage = ""
	// Introducing means that the old credentials are in use, and the new ones are accepted too.
	Introducing Stage = "introducing"
	// Retiring means that the new credentials are in use, and the old ones are accepted too.
	Retiring Stage = "retiring"
)

// RotationProtocol is the first protocol version whose agents accept two sets of credentials.
const RotationProtocol = 1

// Rotation is the state of the replacement of credentials. They are replaced whenever a user's password stops working,
// because whoever had that password could read them.
type Rotation struct {
	Stage Stage `json:"stage,omitempty"`
	// Accepted are valid besides the credentials in use.
	Accepted Credentials `json:"accepted,omitzero"`
	// RevokedAt is when a password of these pods last stopped working.
	RevokedAt time.Time `json:"revokedAt,omitzero"`
	// StartedFor is the RevokedAt, of any pods of the instance, that the last replacement was started for.
	StartedFor time.Time `json:"startedFor,omitzero"`
	// PodLogins is the Status.Logins that all pods last agreed on. DigestKey is set if they are to report it, and keeps
	// that report from helping anyone to guess a password.
	PodLogins string `json:"podLogins,omitempty"`
	DigestKey string `json:"digestKey,omitempty"`
}

// Tokens returns those that are valid for the operator's calls.
func (s Settings) Tokens() []string {
	return withoutEmpty(s.Credentials.Agent, s.Rotation.Accepted.Agent)
}

// PeerTokens returns those that are valid for the calls between agents. own are the addresses of the receiver's server.
func (s Settings) PeerTokens(own ...redis.Address) (tokens []string) {
	for _, address := range own {
		tokens = append(tokens, s.Credentials.LeaseToken(address), s.Rotation.Accepted.LeaseToken(address))
	}
	return withoutEmpty(tokens...)
}

func withoutEmpty(tokens ...string) []string {
	return slices.DeleteFunc(tokens, func(token string) bool { return token == "" })
}

// IsAmong reports whether a token is one of the valid ones, in a time that does not help to guess those.
func IsAmong(token string, valid []string) bool {
	return slices.ContainsFunc(valid, func(other string) bool { return subtle.ConstantTimeCompare([]byte(token), []byte(other)) == 1 })
}
