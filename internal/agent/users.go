package agent

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

func (a *agent) aclPath() string { return filepath.Join(a.ConfigDir, "users.acl") }

func (a *agent) writeACL(s *settings) error {
	return renameio.WriteFile(a.aclPath(), []byte(a.acl(s).String()), 0o600)
}

// acl returns the user's users and ours. It always has a default user, since a file without one opens the server.
func (a *agent) acl(s *settings) redisconf.ACL {
	acl := slices.Concat(s.Users, s.fileUsers)
	if !acl.Has(redisconf.DefaultUser) {
		acl = append(acl, agentapi.NewUser(redisconf.DefaultUser, agentapi.AllRights, s.Passwords()...))
	}
	acl = append(acl, agentapi.NewUser(agentapi.AgentUser, agentapi.AllRights, a.local.Password))
	for _, user := range s.Credentials.Users(a.Pod.Mode, a.program.engine) {
		if user.Name == agentapi.SentinelUser && !a.isSentinel() && a.enlisted.Load() {
			user.Rules = append(user.Rules, strings.Fields(agentapi.ReassignRights)...)
		}
		acl = append(acl, user)
	}
	return acl
}
