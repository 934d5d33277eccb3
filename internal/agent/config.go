package agent

import (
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

func (a *agent) socket() string {
	return a.custom.Value("unixsocket", filepath.Join(a.ConfigDir, "server.sock"))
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
func (a *agent) commonConfig(defaults redisconf.Config, dir string) redisconf.Config {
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
	config := defaults.Overlay(a.custom)
	config.Add("port", port)
	config.Add("dir", dir)
	config.Add("unixsocket", a.socket())
	config.Add("aclfile", a.aclPath())
	return config
}

func (a *agent) dataConfig(names redisconf.Config, parked bool) redisconf.Config {
	s := a.settings.Load()
	var defaults redisconf.Config
	for _, module := range bundledModules(a.custom) {
		defaults.Add("loadmodule", module)
	}
	config := slices.Concat(a.commonConfig(defaults, a.DataDir), names)
	if a.Pod.Mode == agentapi.Standalone {
		return config
	}
	config.Add("masteruser", agentapi.ReplicationUser)
	config.Add("masterauth", s.Credentials.Replication)
	config.Add("replica-announce-ip", a.announcedHost(s))
	if !s.OwnFence {
		config.Add("min-replicas-max-lag", strconv.Itoa(redis.MaxLagSeconds))
	}
	if parked {
		config.Add("replicaof", redis.Nowhere.Host, strconv.Itoa(redis.Nowhere.Port))
		config.Add("replica-priority", "0")
		// A client that still reaches this pod must get an error, not an empty or old dataset.
		config.Add("replica-serve-stale-data", "no")
		if !s.OwnFence {
			config.Add(redis.FenceSetting, "1")
		}
	}
	return config
}

func (a *agent) sentinelConfig() redisconf.Config {
	s := a.settings.Load()
	var defaults redisconf.Config
	// The same ID at a new address replaces the old entry in each peer. A new ID would leave a ghost that counts
	// toward the majority.
	defaults.Add("sentinel", "myid", fmt.Sprintf("%.20x", sha256.Sum256([]byte(s.SentinelSeed+"/"+a.Name))))
	defaults.Add("sentinel", "announce-ip", a.announcedHost(s))
	config := a.commonConfig(defaults, a.ConfigDir)
	if s.Credentials.Sentinel != "" {
		config.Add("sentinel", "sentinel-user", agentapi.SentinelUser)
		config.Add("sentinel", "sentinel-pass", s.Credentials.Sentinel)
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
