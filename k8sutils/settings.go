package k8sutils

import (
	"maps"
	"strconv"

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

func addSentinelSettings(s PodSet, settings *agentapi.Settings, custom redisconf.Custom) {
	settings.SentinelSeed = string(s.Owner.GetUID())
	var config redisconf.Config
	if monitor := s.Monitor; monitor != nil {
		if monitor.ResolvesHostnames() {
			config.Add("sentinel", "resolve-hostnames", "yes")
		}
		if monitor.ByHostname() {
			config.Add("sentinel", "announce-hostnames", "yes")
		}
		options := map[string]string{
			"quorum":                  strconv.Itoa(int(monitor.EffectiveQuorum(s.Replicas))),
			"parallel-syncs":          strconv.Itoa(int(monitor.ParallelSyncCount())),
			"down-after-milliseconds": strconv.FormatInt(monitor.DownAfter().Milliseconds(), 10),
			"failover-timeout":        strconv.FormatInt(monitor.FailoverTimeoutDuration().Milliseconds(), 10),
		}
		maps.Copy(options, custom.GroupOptions)
		settings.Group = &redis.Group{Name: monitor.Group, Options: options}
		settings.Members = s.ServiceHost(v1beta2.HeadlessServiceName(monitor.Replication)) + "."
		settings.MemberPort = v1beta2.RedisPort
	}
	config = config.Overlay(custom.Config)
	settings.Config = config.String()
	settings.Origins = config.Origins()
}
