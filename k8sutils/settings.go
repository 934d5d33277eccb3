package k8sutils

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// defaultMemoryPercent leaves room under the limit for forks, buffers, fragmentation and the agent.
const defaultMemoryPercent = 70

// Inputs are what the settings need besides the spec.
type Inputs struct {
	Credentials agentapi.Credentials
	// Password, ConfigFiles and ACLFile are the contents of what the spec refers to. ConfigFiles is by ConfigMap.
	Password    []byte
	ConfigFiles map[string]string
	ACLFile     string
	Source      *agentapi.Source
	NextSource  *agentapi.Source
	NodePorts   map[string]agentapi.NodePorts
	External    map[string]redis.Address
	// SingleMember means no second pod exists or is wanted.
	SingleMember bool
	// ByHostname means that Sentinels know the pods by their DNS names.
	ByHostname bool
	// Current are the settings that the pods have now, or nil.
	Current *agentapi.Settings
	// SomeLackVolume means that the spec has a data volume, and that a pod does not yet.
	SomeLackVolume bool
	// OldAgents means that HasOldAgent is true of one of the pods.
	OldAgents bool
}

// Settings returns what the set's agents are told. An error names the line of the user's input that is at fault.
func (s PodSet) Settings(inputs Inputs) (agentapi.Settings, error) {
	custom, configErr := customConfig(s, inputs)
	users, aclErr := redisconf.ParseACL("the ACL Secret's user.acl", inputs.ACLFile)
	var problems redisconf.Problems
	problems.Add(configErr)
	problems.Add(aclErr)
	if len(problems) > 0 {
		return agentapi.Settings{}, problems
	}
	settings := agentapi.Settings{
		Credentials:      inputs.Credentials,
		Password:         inputs.Password,
		Users:            append(users, custom.Users.Without(users)...),
		Domain:           s.ServiceHost(s.HeadlessService),
		AnnounceHostname: inputs.ByHostname,
		PeersUseTLS:      s.TLSStage.PeersUseTLS(),
		External:         inputs.External,
	}
	if len(settings.Password) == 0 && custom.Password != "" {
		settings.Password = []byte(custom.Password)
	}
	if s.IsSentinel() {
		addSentinelSettings(s, &settings, custom)
		return settings, checkLimits(s, settings, custom.Config, inputs.OldAgents)
	}
	config := keepWritingBesideAOF(dataConfig(s).Overlay(custom.Config))
	settings.Config = config.String()
	settings.Origins = config.Origins()
	settings.MemoryPercent = memoryPercent(s)
	if inputs.SomeLackVolume {
		settings.VolumelessConfig = volumelessConfig(custom.Config).String()
	}
	if s.Mode != agentapi.Standalone {
		settings.Members = settings.Domain + "."
		settings.PrimaryService = s.ServiceHost(v1beta2.PrimaryServiceName(s.Owner.GetName())) + "."
		settings.Source, settings.NextSource = inputs.Source, inputs.NextSource
		// A single member starts as a primary. One that has just been demoted must not, or both sites would take writes.
		settings.SingleMember = inputs.SingleMember && settings.SourceOrNext() == nil
		settings.UserSetsFence = custom.Config.Has(redis.FenceSetting)
	}
	// The defaults are left out, so that the settings of an instance that states none never change for them.
	if duration := s.Failover.Lease(); duration != timing.LeaseDuration {
		settings.LeaseDuration = duration
	}
	if timeout := s.Failover.Busy(); timeout != timing.BusyTimeout {
		settings.BusyTimeout = timeout
	}
	if announcesNodePorts(s, settings) {
		settings.NodePorts = inputs.NodePorts
	}
	return settings, checkLimits(s, settings, custom.Config, inputs.OldAgents)
}

// memoryPercent returns the share of the memory limit that becomes maxmemory, or 0 for no maxmemory.
func memoryPercent(s PodSet) (percent int32) {
	if !s.Adopted() {
		percent = defaultMemoryPercent
	}
	for _, config := range []*v1beta2.RedisConfig{s.RedisConfig, s.RoleConfig} {
		percent = ptr.Deref(ptr.Deref(config, v1beta2.RedisConfig{}).MaxMemoryPercentOfLimit, percent)
	}
	return percent
}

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
	if s.IsSentinel() && staysGuarded(s, inputs) {
		server.KeepsProtectedMode = strings.Contains(strings.ToLower(inputs.Current.Config), "protected-mode yes\n")
	}
	return server
}

// staysGuarded reports whether the pods have settings already, and the inputs still give them a password.
func staysGuarded(s PodSet, inputs Inputs) bool {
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

// volumelessConfig takes back the defaults for persistence. All pods would otherwise write their data to their nodes' disks at
// once, and could be evicted for that before any volume has a copy.
func volumelessConfig(custom redisconf.Config) (config redisconf.Config) {
	config.Add("appendonly", "no")
	config.Add("save", "")
	return slices.DeleteFunc(config, func(d redisconf.Directive) bool { return custom.Has(d.Name) })
}

func addSentinelSettings(s PodSet, settings *agentapi.Settings, custom redisconf.Custom) {
	settings.SentinelSeed = string(s.Owner.GetUID())
	var config redisconf.Config
	if w := s.Monitor; w != nil {
		if w.ResolvesHostnames() {
			config.Add("sentinel", "resolve-hostnames", "yes")
		}
		if w.ByHostname() {
			config.Add("sentinel", "announce-hostnames", "yes")
		}
		options := map[string]string{
			"quorum":                  strconv.Itoa(int(w.EffectiveQuorum(s.Replicas))),
			"parallel-syncs":          strconv.Itoa(int(w.ParallelSyncCount())),
			"down-after-milliseconds": strconv.FormatInt(w.DownAfter().Milliseconds(), 10),
			"failover-timeout":        strconv.FormatInt(w.FailoverTimeoutDuration().Milliseconds(), 10),
		}
		maps.Copy(options, custom.GroupOptions)
		settings.Group = &redis.Group{Name: w.Group, Options: options}
		settings.Members = s.ServiceHost(v1beta2.HeadlessServiceName(w.Replication)) + "."
		settings.MemberPort = v1beta2.RedisPort
	}
	config = config.Overlay(custom.Config)
	settings.Config = config.String()
	settings.Origins = config.Origins()
}

// SavesOnExit reports whether a server with these settings has all its data on disk once it has stopped.
func SavesOnExit(settings agentapi.Settings) bool {
	config, _ := redisconf.Parse("", settings.Config) // The operator has written it.
	const defaultSavePoint = "3600"
	hasSavePoints := config.Value("save", defaultSavePoint) != ""
	return hasSavePoints || strings.EqualFold(config.Value("appendonly", "no"), "yes")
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
