package agent

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

const (
	allRights   = "~* &* +@all"
	helloRights = "resetchannels &" + redis.HelloChannel + " +publish "

	operatorRights = helloRights +
		"+ping +info +replicaof +config|get +config|set"
	replicationRights = "+psync +replconf +ping"
	sentinelRights    = helloRights +
		"+subscribe +multi +exec +ping +info +role +config|rewrite +client|setname +client|kill +script|kill"
	// reassignRights let Sentinel change the server's role. A server that has not synced withholds them: Sentinel
	// acts on cached answers, and could promote it empty or overwrite data that nobody has ranked yet.
	reassignRights = "+slaveof +replicaof"
	exporterRights = "~* +@read +select +eval +ping +info +client|setname +client|list +config|get +cluster|info +slowlog +latency"

	// On a Sentinel, peers and the operator need the same few commands.
	sentinelPeerRights     = helloRights + "+ping +info +sentinel +client"
	sentinelExporterRights = "+ping +info +sentinel +client|setname"
)

func (a *agent) aclPath() string { return filepath.Join(a.ConfigDir, "users.acl") }

func (a *agent) writeACL(s *settings) error {
	return renameio.WriteFile(a.aclPath(), []byte(a.acl(s).String()), 0o600)
}

// acl returns the user's users and ours. It always has a default user, since a file without one opens the server.
func (a *agent) acl(s *settings) redisconf.ACL {
	acl := slices.Clone(s.Users)
	add := func(name, password, rights string) {
		login := "nopass"
		if password != "" {
			login = redisconf.PasswordRule([]byte(password))
		}
		acl = append(acl, redisconf.User{Name: name, Rules: append([]string{"on", login}, strings.Fields(rights)...)})
	}
	if !acl.Has(redisconf.DefaultUser) {
		add(redisconf.DefaultUser, string(s.Password), allRights)
	}
	add(agentapi.AgentUser, a.local.Password, allRights)
	internal := func(name, password, rights string) {
		if password != "" {
			add(name, password, rights)
		}
	}
	if a.isSentinel() {
		internal(agentapi.OperatorUser, s.Credentials.Operator, sentinelPeerRights)
		internal(agentapi.SentinelUser, s.Credentials.Sentinel, sentinelPeerRights)
		internal(agentapi.ExporterUser, s.Credentials.Exporter, sentinelExporterRights)
		return acl
	}
	rights := sentinelRights
	if a.enlisted.Load() {
		rights += " " + reassignRights
	}
	internal(agentapi.OperatorUser, s.Credentials.Operator, operatorRights)
	internal(agentapi.ReplicationUser, s.Credentials.Replication, replicationRights)
	internal(agentapi.SentinelUser, s.Credentials.Sentinel, rights)
	internal(agentapi.ExporterUser, s.Credentials.Exporter, exporterRights)
	return acl
}
