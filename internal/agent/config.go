package agent

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

func (a *agent) socket(custom redisconf.Config) string {
	return custom.Value("unixsocket", filepath.Join(a.ConfigDir, "server.sock"))
}

// announcedHost is how other servers and Sentinel's clients reach this pod. It is always stated, because behind a
// service mesh the peer address of a connection is the proxy's.
func (a *agent) announcedHost(s *settings) string {
	if s.AnnounceHostname {
		return a.Name + "." + s.Domain
	}
	return a.IP
}

// commonConfig is the user's config between our defaults and what no user may change.
func (a *agent) commonConfig(s *settings, defaults redisconf.Config, dir string) redisconf.Config {
	defaults.Add("protected-mode", "no") // The ACL file decides who gets in.
	if a.Bind != "" {
		defaults.Add("bind", a.Bind)
		if a.program.engine.AtLeast(7, 0) {
			defaults.Add("bind-source-addr", a.Bind)
		}
	}
	port := strconv.Itoa(a.Pod.Port)
	if files := a.Pod.TLS; files != nil {
		defaults.Add("tls-port", port)
		defaults.Add("tls-cert-file", files.Cert)
		defaults.Add("tls-key-file", files.Key)
		if _, err := os.Stat(files.CA); err == nil {
			defaults.Add("tls-ca-cert-file", files.CA)
		} else {
			defaults.Add("tls-ca-cert-dir", "/etc/ssl/certs")
		}
		defaults.Add("tls-auth-clients", "optional")
		defaults.Add("tls-replication", "yes")
		port = "0"
	}
	config := defaults.Overlay(s.custom)
	config.Add("port", port)
	config.Add("dir", dir)
	config.Add("unixsocket", a.socket(s.custom))
	config.Add("aclfile", a.aclPath())
	return config
}

// config returns the whole config that follows from the settings. A change of it is what gets applied live.
func (a *agent) config(s *settings) redisconf.Config {
	if a.isSentinel() {
		return a.sentinelConfig(s)
	}
	defaults := a.memoryConfig(s)
	for _, module := range bundledModules(s.custom) {
		defaults.Add("loadmodule", module)
	}
	switch {
	case a.Pod.Mode == agentapi.Standalone:
		return a.commonConfig(s, defaults, a.DataDir)
	case a.isCluster():
		defaults = append(defaults, a.clusterConfig(s)...)
	case !s.custom.Has(redis.FenceSetting):
		defaults.Add("min-replicas-max-lag", strconv.Itoa(redis.MaxLagSeconds))
	}
	config := a.commonConfig(s, defaults, a.DataDir)
	config.Add("masteruser", agentapi.ReplicationUser)
	config.Add("masterauth", s.Credentials.Replication)
	config.Add("replica-announce-ip", a.announcedHost(s))
	return config
}

// The backlog lets a replica resume after a failover or a blip instead of syncing anew. Redis's 1 MiB is a fraction of
// a second on a busy server.
const minBacklog, maxBacklog = 1 << 20, 32 << 20

// memoryConfig goes by this pod's own limit, which during a rollout is not the spec's.
func (a *agent) memoryConfig(s *settings) (config redisconf.Config) {
	backlog := int64(maxBacklog)
	if limit, percent := a.Pod.MemoryLimit, int64(s.MemoryPercent); limit > 0 {
		backlog = min(max(limit/64, minBacklog), maxBacklog)
		if percent > 0 {
			config.Add("maxmemory", strconv.FormatInt(limit/100*percent+limit%100*percent/100, 10))
		}
	}
	if a.Pod.Mode != agentapi.Standalone {
		config.Add("repl-backlog-size", strconv.FormatInt(backlog, 10))
	}
	return config
}

func (a *agent) clusterConfig(s *settings) (config redisconf.Config) {
	config.Add("cluster-enabled", "yes")
	config.Add("cluster-config-file", a.nodeFile())
	config.Add("cluster-node-timeout", cmp.Or(a.NodeTimeout, "5000"))
	config.Add("cluster-require-full-coverage", "no")
	// The operator places replicas, and a primary that gives away its last slot must stay one to confirm that.
	config.Add("cluster-allow-replica-migration", "no")
	host, clientPort := a.IP, "cluster-announce-port"
	if a.Pod.TLS != nil {
		clientPort = "cluster-announce-tls-port"
		config.Add("tls-cluster", "yes")
	}
	ports, exposed := s.NodePorts[a.Name]
	if exposed {
		host = a.HostIP
		config.Add(clientPort, strconv.Itoa(ports.Client))
		config.Add("cluster-announce-bus-port", strconv.Itoa(ports.Bus))
	}
	config.Add("cluster-announce-ip", host)
	if a.program.engine.AtLeast(7, 0) && s.Domain != "" {
		config.Add("cluster-announce-hostname", a.Name+"."+s.Domain)
		if a.Pod.TLS != nil && !exposed { // Clients check the certificate against the name in a redirect.
			config.Add("cluster-preferred-endpoint-type", "hostname")
		}
	}
	return config
}

// parking returns the directives that keep a server from serving or overwriting anything until it is given a role.
func (a *agent) parking(parked bool) (config redisconf.Config) {
	if !parked {
		return nil
	}
	config.Add("replicaof", redis.Nowhere.Host, strconv.Itoa(redis.Nowhere.Port))
	config.Add("replica-priority", "0")
	// A client that still reaches this pod must get an error, not an empty or old dataset.
	config.Add("replica-serve-stale-data", "no")
	if !a.settings.Load().ownFence() {
		config.Add(redis.FenceSetting, "1")
	}
	return config
}

func (a *agent) sentinelConfig(s *settings) redisconf.Config {
	var defaults redisconf.Config
	// The same ID at a new address replaces the old entry in each peer. A new ID would leave a ghost that counts
	// toward the majority.
	defaults.Add("sentinel", "myid", fmt.Sprintf("%.20x", sha256.Sum256([]byte(s.SentinelSeed+"/"+a.Name))))
	defaults.Add("sentinel", "announce-ip", a.announcedHost(s))
	config := a.commonConfig(s, defaults, a.ConfigDir)
	if s.Credentials.Sentinel != "" {
		config.Add("sentinel", "sentinel-user", agentapi.SentinelUser)
		config.Add("sentinel", "sentinel-pass", s.Credentials.SentinelPeer())
	}
	return config
}

// moduleFolders are where the entrypoints of the stock Redis 8 and Valkey bundle images look for modules.
var moduleFolders = []string{"/usr/local/lib/redis/modules", "/usr/lib/valkey"}

// bundledModules lists the image's modules, less those that the user loads with arguments of their own.
func bundledModules(custom redisconf.Config) []string {
	var modules []string
	for _, folder := range moduleFolders {
		modules = append(modules, glob(folder, "*.so")...)
	}
	return slices.DeleteFunc(modules, func(module string) bool {
		return slices.ContainsFunc(custom, func(d redisconf.Directive) bool {
			return d.Name == "loadmodule" && filepath.Base(d.Args[0]) == filepath.Base(module)
		})
	})
}
