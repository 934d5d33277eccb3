package agent

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

func (a *agent) aclPath() string { return filepath.Join(a.ConfigDir, "users.acl") }

// writeACL writes the file for a server that is about to start.
func (a *agent) writeACL(s *settings) error {
	a.users = a.acl(s)
	return renameio.WriteFile(a.aclPath(), []byte(a.users.String()), 0o600)
}

// updateUsers changes the users that differ, one by one. ACL LOAD would close the replication link on Redis 6.2.
func (a *agent) updateUsers(ctx context.Context, conn *redis.Conn, next *settings) error {
	wanted := a.acl(next)
	for _, user := range wanted {
		if slices.ContainsFunc(a.users, func(old redisconf.User) bool { return old.Name == user.Name && slices.Equal(old.Rules, user.Rules) }) {
			continue
		}
		a.users = a.users.Overlay(redisconf.ACL{{Name: user.Name}}) // Unknown, should the answer be lost.
		if err := conn.Grant(ctx, user.Name, append([]string{"reset"}, user.Rules...)...); err != nil {
			return err
		}
		a.users = a.users.Overlay(redisconf.ACL{user})
	}
	for i, user := range a.users {
		if wanted.Has(user.Name) {
			continue
		}
		a.users[i].Rules = nil
		if err := conn.DeleteUser(ctx, user.Name); err != nil {
			return err
		}
	}
	return a.writeACL(next)
}

func (s *settings) ownUsers() redisconf.ACL { return s.Users.Overlay(s.fileUsers) }

// acl returns the user's users and ours. It always has a default user, since a file without one opens the server.
func (a *agent) acl(s *settings) redisconf.ACL {
	acl := s.ownUsers()
	if !acl.Has(redisconf.DefaultUser) {
		acl = append(acl, agentapi.NewUser(redisconf.DefaultUser, agentapi.AllRights, s.Passwords()...))
	}
	acl = append(acl, agentapi.NewUser(agentapi.AgentUser, agentapi.AllRights, a.local.Password))
	for _, user := range s.Credentials.Users(a.Pod.Mode, a.program.engine) {
		if user.Name == agentapi.SentinelUser && !a.isSentinel() && a.enlisted.Load() {
			user.Rules = append(user.Rules, strings.Fields(agentapi.ReassignRights)...)
		}
		// The replicas of the node that had this address are still dialling it, and would take its empty dataset.
		if user.Name == agentapi.ReplicationUser && a.nameless.Load() {
			user.Rules = append(user.Rules, "-psync")
		}
		acl = append(acl, user)
	}
	return acl
}
