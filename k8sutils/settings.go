package k8sutils

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// Keys of the agent's Secret that containers read as variables.
const (
	keyPassword         = "password"
	keyExporterPassword = "exporter-password"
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
	NodePorts   map[string]agentapi.NodePorts
	// Lone means no second pod exists or is wanted.
	Lone bool
	// ByHostname means that Sentinels know the pods by their DNS names.
	ByHostname bool
}

// Settings returns what the set's agents are told. An error names the line of the user's input that is at fault.
func (s PodSet) Settings(inputs Inputs) (agentapi.Settings, error) {
	custom, err := s.customConfig(inputs.ConfigFiles)
	if err != nil {
		return agentapi.Settings{}, err
	}
	users, err := redisconf.ParseACL("the ACL Secret's user.acl", inputs.ACLFile)
	if err != nil {
		return agentapi.Settings{}, err
	}
	settings := agentapi.Settings{
		Credentials:      inputs.Credentials,
		Password:         inputs.Password,
		Users:            append(users, slices.DeleteFunc(custom.Users, func(u redisconf.User) bool { return users.Has(u.Name) })...),
		Domain:           s.ServiceHost(s.Headless),
		AnnounceHostname: inputs.ByHostname,
	}
	if len(settings.Password) == 0 && custom.Password != "" {
		settings.Password = []byte(custom.Password)
	}
	if s.IsSentinel() {
		s.addSentinelSettings(&settings, custom)
		return settings, nil
	}
	config := s.dataConfig().Overlay(custom.Config)
	settings.Config, settings.Origins, settings.MemoryPercent = config.String(), config.Origins(), s.memoryPercent()
	if s.Mode != agentapi.Standalone {
		settings.Members = settings.Domain + "."
		settings.Route = s.ServiceHost(v1beta2.PrimaryServiceName(s.Owner.GetName())) + "."
		settings.Lone, settings.Source = inputs.Lone && inputs.Source == nil, inputs.Source
		settings.OwnFence = custom.Config.Has(redis.FenceSetting)
	}
	if s.AnnouncesNodePorts(settings) {
		settings.NodePorts = inputs.NodePorts
	}
	return settings, nil
}

func (s PodSet) memoryPercent() (percent int32) {
	if !s.Adopted() {
		percent = defaultMemoryPercent
	}
	for _, config := range []*v1beta2.RedisConfig{s.RedisConfig, s.RoleConfig} {
		percent = ptr.Deref(ptr.Deref(config, v1beta2.RedisConfig{}).MaxMemoryPercentOfLimit, percent)
	}
	return percent
}

// customConfig lays dynamicConfig over the ConfigMap, and a Cluster role's own over both.
func (s PodSet) customConfig(files map[string]string) (redisconf.Custom, error) {
	var config redisconf.Config
	layers := []v1beta2.RedisConfig{ptr.Deref(s.RedisConfig, v1beta2.RedisConfig{}), ptr.Deref(s.RoleConfig, v1beta2.RedisConfig{})}
	if s.Watch != nil {
		layers[0].AdditionalRedisConfig = s.Watch.AdditionalSentinelConfig
	}
	paths := []string{"spec", map[string]string{RoleLeader: "spec.redisLeader", RoleFollower: "spec.redisFollower"}[s.Role]}
	for i, layer := range layers {
		name := layer.AdditionalRedisConfig
		file, err := redisconf.Parse(fmt.Sprintf("ConfigMap %s, %s", name, s.ConfigKey()), files[name])
		if err != nil {
			return redisconf.Custom{}, err
		}
		var dynamic redisconf.Config
		for j, item := range layer.DynamicConfig {
			dynamic = append(dynamic, redisconf.ParseSetting(fmt.Sprintf("%s.redisConfig.dynamicConfig[%d]", paths[i], j), item))
		}
		config = config.Overlay(file).Overlay(dynamic)
	}
	fixed := map[string]string{
		"port": strconv.Itoa(int(s.Port)), "dir": agentapi.DataDir, "daemonize": "no", "cluster-enabled": "no",
		"replica-read-only": "yes", "cluster-allow-replica-migration": "no", "sentinel": ptr.Deref(s.Watch, Watch{}).Group,
	}
	if s.IsCluster() {
		fixed["cluster-enabled"] = "yes"
	}
	return redisconf.Sort(config, fixed)
}

func (s PodSet) dataConfig() redisconf.Config {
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
	if s.Mode != agentapi.Standalone {
		config.Add("repl-diskless-sync", "yes")
		config.Add("repl-diskless-sync-delay", "0")
		config.Add("repl-backlog-ttl", "0") // Freeing the backlog would change the replication ID.
	}
	return config
}

func (s PodSet) addSentinelSettings(settings *agentapi.Settings, custom redisconf.Custom) {
	settings.SentinelSeed = string(s.Owner.GetUID())
	var config redisconf.Config
	if w := s.Watch; w != nil {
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
		settings.Members, settings.MemberPort = s.ServiceHost(v1beta2.HeadlessServiceName(w.Replication))+".", v1beta2.RedisPort
	}
	config = config.Overlay(custom.Config)
	settings.Config, settings.Origins = config.String(), config.Origins()
}

// Secret returns the Secret that the set's pods mount.
func (s PodSet) Secret(settings agentapi.Settings) *corev1.Secret {
	secret := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: s.objectMeta(v1beta2.AgentSecretName(s.Name)),
		Data: map[string][]byte{
			agentapi.SettingsKey: mustJSON(settings),
			keyExporterPassword:  []byte(settings.Credentials.Exporter),
		},
	}
	// A variable cannot hold a NUL.
	if len(settings.Password) > 0 && bytes.IndexByte(settings.Password, 0) < 0 {
		secret.Data[keyPassword] = settings.Password
	}
	return secret
}

// ReadSettings returns the settings in an agent's Secret, and the hash by which agents report them.
func ReadSettings(secret *corev1.Secret) (settings agentapi.Settings, hash string, err error) {
	content := secret.Data[agentapi.SettingsKey]
	err = json.Unmarshal(content, &settings)
	return settings, agentapi.Hash(content), err
}

// CAKey returns the key of the CA in the TLS Secret, which need not be there unless the spec names it.
func (s PodSet) CAKey() string { return cmp.Or(s.TLS.CA, defaultCAKey) }

const defaultCAKey = "ca.crt"

// mustJSON encodes one of our own or Kubernetes' types, which cannot fail.
func mustJSON[T any](value T) []byte {
	content, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return content
}
