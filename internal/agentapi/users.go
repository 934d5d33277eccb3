package agentapi

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// The internal users.
const (
	OperatorUser    = redisconf.InternalUserPrefix
	AgentUser       = redisconf.InternalUserPrefix + "-agent"
	ReplicationUser = redisconf.InternalUserPrefix + "-replication"
	SentinelUser    = redisconf.InternalUserPrefix + "-sentinel"
	ExporterUser    = redisconf.InternalUserPrefix + "-exporter"
)

// Rights that the agent grants and withdraws while its server runs.
const (
	AllRights = "~* &* +@all"
	// ReassignRights let Sentinel change the server's role. A server that has not synced withholds them: Sentinel
	// acts on cached answers, and could promote it empty or overwrite data that nobody has ranked yet.
	ReassignRights = "+slaveof +replicaof"
	// ClusterReadRights are what the operator keeps on a Cluster node that is handing over or stopping. Redis 6.2
	// cannot take away a single subcommand.
	ClusterReadRights = "-cluster +cluster|nodes +cluster|info +cluster|meet +cluster|forget"
)

const (
	helloRights = "resetchannels &" + redis.HelloChannel + " +publish "
	// No SYNC: a replica falls back to it when PSYNC is refused, and then never acknowledges a write.
	replicationRights = "+psync +replconf +ping"
	sentinelRights    = helloRights + "+subscribe +multi +exec +ping +info +role +config|rewrite +client|setname +client|kill +script|kill"
	exporterRights    = "~* +@read +select +eval +ping +info +client|setname +client|list +config|get +cluster|info +slowlog +latency"

	// On a Sentinel, peers and the operator need the same few commands.
	sentinelPeerRights     = helloRights + "+ping +info +sentinel +client"
	sentinelExporterRights = "+ping +info +sentinel +client|setname"
)

// ClusterRights returns the CLUSTER subcommands that the operator uses on this release.
func ClusterRights(release engine.Engine) string {
	rights := ClusterReadRights + " +cluster|replicate +cluster|failover +cluster|set-config-epoch +cluster|addslots " +
		"+cluster|delslots +cluster|bumpepoch +cluster|setslot +cluster|getkeysinslot"
	switch {
	case !release.MigratesAtomically():
		return rights
	case release.Flavor == engine.Valkey:
		return rights + " +cluster|migrateslots +cluster|getslotmigrations +cluster|cancelslotmigrations"
	default:
		return rights + " +cluster|migration"
	}
}

// NewUser returns a user with these passwords, or with no need of one if there are none.
func NewUser(name, rights string, passwords ...string) redisconf.User {
	rules := []string{"on"}
	for _, password := range passwords {
		rules = append(rules, redisconf.PasswordRule([]byte(password)))
	}
	if len(passwords) == 0 {
		rules = append(rules, "nopass")
	}
	return redisconf.User{Name: name, Rules: slices.Concat(rules, strings.Fields(rights))}
}

// Users returns the users with which the operator, the exporter and other servers log in to a server.
func (c Credentials) Users(mode Mode, release engine.Engine) (acl redisconf.ACL) {
	add := func(name, password, rights string) {
		if password != "" {
			acl = append(acl, NewUser(name, rights, password))
		}
	}
	switch mode {
	case Sentinel:
		add(OperatorUser, c.Operator, sentinelPeerRights)
		add(SentinelUser, c.SentinelPeer(), sentinelPeerRights)
		add(ExporterUser, c.Exporter, sentinelExporterRights)
		return acl
	case Cluster:
		add(OperatorUser, c.Operator, "~* +ping +info +migrate +restore-asking +select +client|pause +client|unpause "+ClusterRights(release))
		rights := replicationRights
		if release.Flavor == engine.Valkey && release.MigratesAtomically() { // Its source replays writes as this user.
			rights += " ~* +cluster|syncslots +select +multi +exec +@write -flushall -flushdb"
		}
		add(ReplicationUser, c.Replication, rights)
	default:
		add(OperatorUser, c.Operator, helloRights+"+ping +info +replicaof +config|get +config|set")
		add(ReplicationUser, c.Replication, replicationRights)
		add(SentinelUser, c.Sentinel, sentinelRights)
	}
	add(ExporterUser, c.Exporter, exporterRights)
	return acl
}

// SentinelPeer returns the password of Sentinels among themselves. Their clients can read it, so it must not open the
// data servers.
func (c Credentials) SentinelPeer() string {
	if c.Sentinel == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte("peer "+c.Sentinel)))
}
