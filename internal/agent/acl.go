package agent

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// usersPerCall keeps each call short, since the server answers no client meanwhile.
const usersPerCall = 100

// aclManager renders the server's users, and keeps the ACL file and the running server in step with them. While the
// server runs, only a holder of the changeLock may call apply.
type aclManager struct {
	env  *environment
	role *roleState
	// applied are the users that the server has been given.
	applied redisconf.ACL
	// owners has the RedisUser that each of them belongs to, if any.
	owners map[string]string
}

// render returns the declared, the managed and the internal users. It always includes a default user, because an ACL file
// without one lets every client in.
func (m *aclManager) render(s *settings) redisconf.ACL {
	acl := s.declaredUsers()
	if !acl.Has(redisconf.DefaultUser) {
		acl = append(acl, agentapi.NewUser(redisconf.DefaultUser, agentapi.AllRights, s.Passwords()...))
	}
	release := m.env.release()
	isValkey8 := release.Flavor == engine.Valkey && release.AtLeast(8, 0)
	managed := slices.Clone(s.managedUsers)
	if m.env.isSentinel() && isValkey8 {
		acl = withRights(acl, agentapi.ValkeyDiscoveryRights, isDiscoveryUser)
		managed = withRights(managed, agentapi.ValkeyDiscoveryRights, func(redisconf.User) bool { return true })
	}
	acl = append(acl, managed...)
	if !m.env.isSentinel() && release.Flavor == engine.Valkey && release.AtLeast(8, 1) {
		acl = withRights(acl, agentapi.ValkeyExporterRight, isExporterUser)
	}
	acl = append(acl, agentapi.NewUser(agentapi.AgentUser, agentapi.AllRights, m.env.login.Password))

	sentinelMayReassign := !m.env.isSentinel() && m.role.promotable.Load() && m.role.unlocked.Load()
	for _, user := range s.InternalUsers(m.env.Pod.Mode, release) {
		if user.Name == agentapi.SentinelUser && sentinelMayReassign {
			user.Rules = append(user.Rules, strings.Fields(agentapi.ReassignRights)...)
		}
		// The replicas of the node that had this address are still dialling it, and would take its empty dataset.
		if user.Name == agentapi.ReplicationUser && m.role.unassigned.Load() {
			user.Rules = append(user.Rules, "-psync")
		}
		acl = append(acl, user)
	}
	return acl
}

// writeFile writes the ACL file, and records its users as applied. The server must have them, or be about to start with
// them.
func (m *aclManager) writeFile(s *settings) error {
	m.applied, m.owners = m.render(s), ownersOf(s)
	return renameio.WriteFile(m.env.aclPath(), []byte(m.applied.String()), 0o600)
}

// apply changes the users that differ, because ACL LOAD would close the replication link on Redis 6.2. After a failure,
// the next call goes on from where this one ended.
func (m *aclManager) apply(ctx context.Context, conn *redis.Conn, next *settings) error {
	if err := m.deleteReassigned(ctx, conn, next); err != nil {
		return err
	}
	desired := m.render(next)
	changed := desired.ChangedSince(m.applied)
	removed := m.applied.Without(desired)

	// Each user is noted with no rules before its command is sent. If the answer is lost, it then differs next time.
	onServer := m.applied.ByName()
	defer func() { m.applied = slices.Collect(maps.Values(onServer)) }()
	markUnknown := func(users redisconf.ACL) {
		for _, user := range users {
			onServer[user.Name] = redisconf.User{Name: user.Name}
		}
	}
	for batch := range slices.Chunk(changed, usersPerCall) {
		markUnknown(batch)
		if err := conn.DeclareUsers(ctx, batch); err != nil {
			return err
		}
		maps.Copy(onServer, batch.ByName())
	}
	for batch := range slices.Chunk(removed, usersPerCall) {
		markUnknown(batch)
		if err := conn.DeleteUsers(ctx, batch); err != nil {
			return err
		}
		for _, user := range batch {
			delete(onServer, user.Name)
		}
	}
	return m.writeFile(next)
}

// deleteReassigned deletes the users whose name passes to or from a RedisUser. Their connections would otherwise stay
// open, with the rights of the new one.
func (m *aclManager) deleteReassigned(ctx context.Context, conn *redis.Conn, next *settings) error {
	owners := ownersOf(next)
	reassigned := slices.DeleteFunc(slices.Clone(m.applied), func(user redisconf.User) bool { return m.owners[user.Name] == owners[user.Name] })
	for batch := range slices.Chunk(reassigned, usersPerCall) {
		m.applied = m.applied.Without(batch)
		err := conn.DeleteUsers(ctx, batch)
		if err != nil { // They are noted with no rules, so that they differ next time.
			for _, user := range batch {
				m.applied = append(m.applied, redisconf.User{Name: user.Name})
			}
			return err
		}
	}
	m.owners = owners
	return nil
}

// ownersOf returns, by username, the UID of each RedisUser whose login is in effect.
func ownersOf(s *settings) map[string]string {
	inEffect, owners := s.managedUsers.ByName(), map[string]string{}
	for _, user := range s.ManagedUsers {
		if _, isInEffect := inEffect[user.Name]; isInEffect {
			owners[user.Name] = user.Owner
		}
	}
	return owners
}

// withRights gives more rights to the users that pass a test. It is for the commands that only some releases have, which
// the operator cannot grant itself, since it does not know the release.
func withRights(acl redisconf.ACL, rights string, isGranted func(redisconf.User) bool) redisconf.ACL {
	for i, user := range acl {
		if isGranted(user) {
			acl[i].Rules = slices.Concat(user.Rules, strings.Fields(rights))
		}
	}
	return acl
}

// isDiscoveryUser reports whether a Sentinel's user is the open default one that the operator declares.
func isDiscoveryUser(user redisconf.User) bool {
	return user.Name == redisconf.DefaultUser && user.Origin == redisconf.OperatorOrigin && user.Open()
}

func isExporterUser(user redisconf.User) bool { return user.Name == agentapi.ExporterUser }
