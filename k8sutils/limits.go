package k8sutils

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// The limits of what goes into the agent's Secret. All of them together fit into the 1 MiB that a Secret holds.
const (
	MaxUsers            = redisconf.MaxUsers
	MaxUsersBytes       = agentapi.MaxUsersBytes
	MaxDirectives       = 2000
	MaxPasswordBytes    = 4 << 10
	MaxRetiredPasswords = 8
	MaxSourceTLSBytes   = 64 << 10
)

// fixLargeACL names the fix by which an agent reads compressed users.
const fixLargeACL = "large-acl"

// HasOldAgent reports whether a pod runs an agent that cannot read compressed users.
func (s PodSet) HasOldAgent(pod *corev1.Pod) bool {
	if pod == nil || !HasAgent(&pod.ObjectMeta) {
		return false
	}
	return lacksFix(s, pod, fixLargeACL)
}

// checkLimits returns an error that names each input which is too large for the agent's Secret.
func checkLimits(s PodSet, settings agentapi.Settings, config redisconf.Config, oldAgents bool) error {
	var problems redisconf.Problems
	check := func(input string, amount, limit int, unit string) {
		if amount > limit {
			problems.Add(fmt.Errorf("%s: %d %s, and the limit is %d", input, amount, unit, limit))
		}
	}
	const acl = "the ACL (spec.acl and the user lines of the config)"
	check(acl, len(settings.Users), MaxUsers, "users")
	if size := agentapi.UsersSize(settings.Users); size > MaxUsersBytes {
		switch {
		case s.IsSentinel():
			check(acl, size, MaxUsersBytes, "bytes as stored")
		case oldAgents:
			check(acl, size, MaxUsersBytes, "bytes as stored for pods that have not been restarted since the operator's upgrade")
		default:
			check(acl, agentapi.CompressedUsersSize(settings.Users), MaxUsersBytes, "bytes after compression")
		}
	}
	check(configSources(s), len(config), MaxDirectives, "directives")
	check(configSources(s), agentapi.ConfigSize(config), v1beta2.MaxConfigBytes, "bytes of directives")
	check("the password (redisSecret or requirepass)", len(settings.Password), MaxPasswordBytes, "bytes")
	if source := settings.SourceOrNext(); source != nil {
		check("the password of spec.replicaOf.passwordSecret", len(source.Password), MaxPasswordBytes, "bytes")
		if files := source.TLS; files != nil {
			check("the Secret of spec.replicaOf.tls", len(files.CA)+len(files.Cert)+len(files.Key), MaxSourceTLSBytes, "bytes of certificates and key")
		}
	}
	return problems.Err()
}

func configSources(s PodSet) string {
	sources := "the config ("
	for _, name := range s.ConfigMapNames() {
		sources += "ConfigMap " + name + ", "
	}
	if s.IsSentinel() {
		return sources + "additionalSentinelConfig)"
	}
	return sources + "dynamicConfig)"
}

// NewestRetired drops the oldest retired passwords past MaxRetiredPasswords, which ends their overlap early. The list
// is oldest first.
func NewestRetired(retired []agentapi.RetiredPassword) []agentapi.RetiredPassword {
	var kept []agentapi.RetiredPassword
	room := MaxRetiredPasswords
	for _, old := range slices.Backward(retired) {
		switch {
		case len(old.Password) == 0: // It records that servers may still be open.
			kept = append(kept, old)
		case room > 0:
			kept = append(kept, old)
			room--
		}
	}
	slices.Reverse(kept)
	return kept
}
