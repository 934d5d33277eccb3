package k8sutils

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// customConfig lays dynamicConfig over the ConfigMap, and a Cluster role's own over both.
func customConfig(s PodSet, inputs Inputs) (redisconf.Custom, error) {
	var problems redisconf.Problems
	var config redisconf.Config
	layers := []v1beta2.RedisConfig{ptr.Deref(s.RedisConfig, v1beta2.RedisConfig{}), ptr.Deref(s.RoleConfig, v1beta2.RedisConfig{})}
	if s.Monitor != nil {
		layers[0].AdditionalRedisConfig = s.Monitor.AdditionalSentinelConfig
	}
	paths := []string{"spec", map[string]string{RoleLeader: "spec.redisLeader", RoleFollower: "spec.redisFollower"}[s.Role]}
	for i, layer := range layers {
		name := layer.AdditionalRedisConfig
		file, err := redisconf.Parse(fmt.Sprintf("ConfigMap %s, %s", name, s.ConfigKey()), inputs.ConfigFiles[name])
		problems.Add(err)
		var dynamic redisconf.Config
		for j, item := range layer.DynamicConfig {
			dynamic = append(dynamic, redisconf.ParseSetting(fmt.Sprintf("%s.redisConfig.dynamicConfig[%d]", paths[i], j), item))
		}
		config = config.Overlay(file).Overlay(dynamic)
	}
	custom, err := redisconf.Classify(config, serverDescription(s, inputs))
	problems.Add(err)
	return custom, problems.Err()
}

// serverDescription describes the set's servers, for checking the user's config against them.
func serverDescription(s PodSet, inputs Inputs) redisconf.Server {
	server := redisconf.Server{
		Port: int(s.Port), BusPort: int(busPort(s)),
		TLS: s.TLS != nil, Cluster: s.IsCluster(), Sentinel: s.IsSentinel(),
		DataDir: agentapi.DataDir, NodeFile: path.Join(agentapi.DataDir, agentapi.NodeFile),
		Group: ptr.Deref(s.Monitor, Monitor{}).Group, ByHostname: s.Monitor.ByHostname(),
	}
	if s.NodeConf != nil {
		server.NodeFile = path.Join(v1beta2.MountNodeConf, agentapi.NodeFile)
	}
	if s.ACL.FromSecret() {
		server.ACLFile = v1beta2.MountACLSecret
	} else if s.ACL.FromPVC() {
		server.ACLFile = path.Join(v1beta2.MountACLPVC, aclFileName)
	}
	// A Sentinel that already runs with protected-mode yes may keep that line, since a password makes it harmless and any
	// change to a Sentinel's config restarts it.
	if s.IsSentinel() && keepsPassword(s, inputs) {
		server.KeepsProtectedMode = strings.Contains(strings.ToLower(inputs.Current.Config), "protected-mode yes\n")
	}
	return server
}

// keepsPassword reports whether the pods have settings already, and the inputs still give them a password.
func keepsPassword(s PodSet, inputs Inputs) bool {
	if inputs.Current == nil {
		return false
	}
	if len(inputs.Password) > 0 || passwordFromEnv(s) {
		return true
	}
	loginsInConfig := slices.ContainsFunc(slices.Collect(maps.Values(inputs.ConfigFiles)), redisconf.DeclaresLogins)
	return loginsInConfig && s.RequiresAuth(*inputs.Current)
}

// dataConfig returns the operator's defaults for persistence and replication, which the user's config may override.
func dataConfig(s PodSet) redisconf.Config {
	var config redisconf.Config
	if s.Durable {
		config.Add("appendonly", "yes")
		config.Add("save", "900", "1")
		config.Add("save", "300", "10")
		config.Add("save", "60", "10000")
	} else if s.Extra.DataVolumeName() == "" {
		// A snapshot would only come back, stale, after a crash.
		config.Add("save", "")
		config.Add("rdb-del-sync-files", "yes")
	}
	if s.Mode == agentapi.Standalone {
		config.Add("repl-diskless-sync-delay", "0") // A backup would wait for other replicas that never come.
	} else {
		config.Add("repl-diskless-sync", "yes")
		config.Add("repl-diskless-sync-delay", "0")
		config.Add("repl-backlog-ttl", "0") // Freeing the backlog would change the replication ID.
	}
	return config
}

// volumelessConfig turns the default persistence off for the pods that have no volume yet, while one is being added. They
// would otherwise all write their data to their nodes' disks at once, and could be evicted for that before any volume has
// a copy.
func volumelessConfig(custom redisconf.Config) (config redisconf.Config) {
	config.Add("appendonly", "no")
	config.Add("save", "")
	return slices.DeleteFunc(config, func(d redisconf.Directive) bool { return custom.Has(d.Name) })
}

// keepWritingBesideAOF keeps a failed snapshot from stopping writes that the append-only file makes durable anyway.
// A failure of that file still stops them.
func keepWritingBesideAOF(config redisconf.Config) redisconf.Config {
	const setting = "stop-writes-on-bgsave-error"
	if strings.EqualFold(config.Value("appendonly", "no"), "yes") && !config.Has(setting) {
		config.Add(setting, "no")
	}
	return config
}

// SavesOnExit reports whether a server with these settings has all its data on disk once it has stopped.
func SavesOnExit(settings agentapi.Settings) bool {
	config, _ := redisconf.Parse("", settings.Config) // The operator has written it.
	const defaultSavePoint = "3600"
	hasSavePoints := config.Value("save", defaultSavePoint) != ""
	return hasSavePoints || strings.EqualFold(config.Value("appendonly", "no"), "yes")
}
