package agent

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// renderConfig returns the server's whole config for these settings. When they change, the difference between the two
// results is applied to the running server.
func renderConfig(env *environment, s *settings) redisconf.Config {
	if env.isSentinel() {
		return sentinelConfig(env, s)
	}
	defaults := memoryConfig(env, s)
	// Without this, a replica whose disk is full crashes at its primary's next write, and then syncs in a loop.
	if !env.isStandalone() && env.release().AtLeast(7, 0) {
		defaults.Add("replica-ignore-disk-write-errors", "yes")
	}
	if !env.isStandalone() {
		// Without this, a replica answers nothing while it empties its data for a full sync: half a second per million keys.
		defaults.Add("replica-lazy-flush", "yes")
	}
	defaults = append(defaults, bundledModules("/", s.custom)...)
	switch {
	case env.isStandalone():
		return commonConfig(env, s, defaults, env.DataDir)
	case env.isCluster():
		defaults = append(defaults, clusterConfig(env, s)...)
	case !s.userSetsFence():
		defaults.Add("min-replicas-max-lag", strconv.Itoa(redis.MaxLagSeconds))
	}
	config := commonConfig(env, s, defaults, env.DataDir)
	config.Add("masteruser", agentapi.ReplicationUser)
	config.Add("masterauth", s.Credentials.Replication)
	config.Add("replica-announce-ip", announcedHost(env, s))
	return config
}

// announcedHost is how other servers and Sentinel's clients reach this pod. It is always stated, because behind a
// service mesh the peer address of a connection is the proxy's.
func announcedHost(env *environment, s *settings) string {
	if s.AnnounceHostname {
		return env.Name + "." + s.Domain
	}
	return env.IP
}

// announcedAddress returns the address under which the primary and the Sentinels list the server.
func announcedAddress(env *environment, s *settings) redis.Address {
	return redis.Address{Host: announcedHost(env, s), Port: env.Pod.Port}
}

// commonConfig puts together, in rising precedence, our defaults, the user's config and the directives that no user may
// change. dir is the server's working directory.
func commonConfig(env *environment, s *settings, defaults redisconf.Config, dir string) redisconf.Config {
	defaults.Add("protected-mode", "no") // The ACL file decides who gets in.
	if env.Bind != "" {
		defaults.Add("bind", env.Bind)
		if env.release().AtLeast(7, 0) {
			defaults.Add("bind-source-addr", env.Bind)
		}
	}
	defaults = append(defaults, tlsDefaults(env, s)...)
	config := defaults.Overlay(s.custom)
	config = append(config, redisconf.WidenBind(s.custom, env.IP)...)
	config = append(config, portConfig(env, s)...)
	config.Add("dir", dir)
	config.Add("unixsocket", env.socketPath(s.custom))
	config.Add("aclfile", env.aclPath())
	return config
}

// The backlog lets a replica resume after a failover or a blip instead of syncing anew. Redis's 1 MiB is a fraction of
// a second on a busy server.
const (
	minBacklog = 1 << 20
	maxBacklog = 32 << 20
)

// memoryConfig sizes maxmemory and the replication buffers from this pod's own memory limit, which during a rollout
// may differ from the spec's.
func memoryConfig(env *environment, s *settings) (config redisconf.Config) {
	limit := env.Pod.MemoryLimit
	// An entry with another declared limit is about an earlier pod of this name.
	if known, ok := s.MemoryLimits[env.Name]; ok && known.Declared == limit {
		limit = known.Actual
	}
	maxMemory := agentapi.MaxMemory(limit, s.MemoryPercent)
	if maxMemory > 0 {
		config.Add("maxmemory", strconv.FormatInt(maxMemory, 10))
	}
	backlog := int64(maxBacklog)
	if limit > 0 {
		backlog = min(max(limit/64, minBacklog), maxBacklog)
	}
	config.Add("repl-backlog-size", strconv.FormatInt(backlog, 10))
	if maxMemory > 0 {
		// What waits for a slow replica does not count toward maxmemory. Redis's 256 MiB would get a small container
		// killed, and cuts off the full sync of a large one.
		config.Add("client-output-buffer-limit", "replica", strconv.FormatInt(limit/5, 10), strconv.FormatInt(limit/10, 10), "60")
	}
	return config
}

// defaultNodeTimeout, in milliseconds, outlasts the 5 s after which a server in a script answers pings again. The other
// nodes would otherwise flag it as failed, and clients would refuse its slots for ten seconds more.
const defaultNodeTimeout = "6000"

func clusterConfig(env *environment, s *settings) (config redisconf.Config) {
	config.Add("cluster-enabled", "yes")
	config.Add("cluster-config-file", env.nodeFilePath())
	config.Add("cluster-node-timeout", cmp.Or(env.NodeTimeout, defaultNodeTimeout))
	config.Add("cluster-require-full-coverage", "no")
	// The operator places replicas, and a primary that gives away its last slot must stay one to confirm that.
	config.Add("cluster-allow-replica-migration", "no")
	if env.build.hasBusProtection { // The bus has no TLS until every node can use that.
		config.Add(busProtectionDirective, "no")
	}
	return append(config, clusterAddresses(env, s)...)
}

// clusterAddresses says where the other nodes and the clients are to find this node.
//
// Before 7.2, a replica dials its primary's TLS port whenever the bus has TLS, even if replication has none. Announcing
// one port for both keeps replication where it is on every release.
func clusterAddresses(env *environment, s *settings) (config redisconf.Config) {
	host, port, busPort := env.IP, env.Pod.Port, agentapi.BusPort(env.Pod.Port)
	name := env.Name + "." + s.Domain
	prefersName := env.Pod.TLS != nil // Clients check the certificate against the name in a redirect.
	if ports, isOnNodePorts := s.NodePorts[env.Name]; isOnNodePorts {
		host, port, busPort, prefersName = env.HostIP, ports.Client, ports.Bus, false
	}
	if external, isExternal := externalAddress(env, s); isExternal {
		name, port, prefersName = external.Host, external.Port, true
	}
	config.Add("cluster-announce-ip", host)
	config.Add("cluster-announce-bus-port", strconv.Itoa(busPort))
	if !env.requiresTLS() {
		config.Add("cluster-announce-port", strconv.Itoa(port))
	}
	if hasTLSPort(env, s) {
		config.Add("cluster-announce-tls-port", strconv.Itoa(port))
	}
	if !env.release().AtLeast(7, 0) {
		return config
	}
	config.Add("cluster-port", strconv.Itoa(agentapi.BusPort(env.Pod.Port)))
	if s.Domain != "" {
		config.Add("cluster-announce-hostname", name)
		if prefersName {
			config.Add("cluster-preferred-endpoint-type", "hostname")
		}
	}
	return config
}

// externalAddress returns where clients outside Kubernetes reach the server, if they are to be sent there. A Cluster node
// can name such an address only as a host name, which Redis 6.2 lacks and which cannot hold an IPv6 address.
func externalAddress(env *environment, s *settings) (address redis.Address, exists bool) {
	address, exists = s.External[env.Name]
	address.Host = cmp.Or(address.Host, env.HostIP)
	canAnnounce := env.release().AtLeast(7, 0) && !strings.Contains(address.Host, ":")
	if !exists || env.isCluster() && !canAnnounce {
		return redis.Address{}, false
	}
	return address, true
}

// parkedConfig returns the directives that keep a server from serving or overwriting anything until it is given a role.
func parkedConfig(s *settings) (config redisconf.Config) {
	config.Add("replicaof", redis.Nowhere.Host, strconv.Itoa(redis.Nowhere.Port))
	config.Add("replica-priority", "0")
	// A client that still reaches this pod must get an error, not an empty or old dataset.
	config.Add("replica-serve-stale-data", "no")
	if !s.userSetsFence() {
		config.Add(redis.FenceSetting, "1")
	}
	return config
}

func sentinelConfig(env *environment, s *settings) redisconf.Config {
	var defaults redisconf.Config
	// The same ID at a new address replaces the old entry in each peer. A new ID would leave a stale entry that
	// counts toward the majority.
	defaults.Add("sentinel", "myid", fmt.Sprintf("%.20x", sha256.Sum256([]byte(s.SentinelSeed+"/"+env.Name))))
	defaults.Add("sentinel", "announce-ip", announcedHost(env, s))
	config := commonConfig(env, s, defaults, env.ConfigDir)
	if s.Credentials.Sentinel != "" {
		config.Add("sentinel", "sentinel-user", agentapi.SentinelUser)
		config.Add("sentinel", "sentinel-pass", s.Credentials.SentinelPeer())
	}
	return config
}
