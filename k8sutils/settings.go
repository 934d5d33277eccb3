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

const (
	// defaultMemoryPercent leaves room under the limit for forks, buffers, fragmentation and the agent.
	defaultMemoryPercent = 70
	// The backlog lets a replica resume after a failover or a blip instead of syncing anew. Redis's 1 MiB is a
	// fraction of a second on a busy server.
	minBacklog, maxBacklog = 1 << 20, 32 << 20
)

// Inputs are what the settings need besides the spec.
type Inputs struct {
	Credentials agentapi.Credentials
	// Password, ConfigFile and ACLFile are the contents of what the spec refers to.
	Password   []byte
	ConfigFile string
	ACLFile    string
	// Lone means no second pod exists or is wanted.
	Lone bool
	// ByHostname means that Sentinels know the pods by their DNS names.
	ByHostname bool
}

// Settings returns what the set's agents are told. An error names the line of the user's input that is at fault.
func (s PodSet) Settings(inputs Inputs) (agentapi.Settings, error) {
	custom, err := s.customConfig(inputs.ConfigFile)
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
	settings.Config = s.dataConfig().Overlay(custom.Config).String()
	if s.Mode == agentapi.Replication {
		settings.Members = settings.Domain + "."
		settings.Route = s.ServiceHost(v1beta2.PrimaryServiceName(s.Name)) + "."
		settings.Lone = inputs.Lone
		settings.OwnFence = custom.Config.Has(redis.FenceSetting)
	}
	return settings, nil
}

func (s PodSet) customConfig(file string) (redisconf.Custom, error) {
	name, key := s.ConfigMapName()
	config, err := redisconf.Parse(fmt.Sprintf("ConfigMap %s, %s", name, key), file)
	if err != nil {
		return redisconf.Custom{}, err
	}
	var dynamic redisconf.Config
	for i, item := range ptr.Deref(s.RedisConfig, v1beta2.RedisConfig{}).DynamicConfig {
		dynamic = append(dynamic, redisconf.ParseSetting(fmt.Sprintf("spec.redisConfig.dynamicConfig[%d]", i), item))
	}
	return redisconf.Sort(config.Overlay(dynamic), map[string]string{
		"port": strconv.Itoa(int(s.Port)), "dir": agentapi.DataDir, "daemonize": "no", "cluster-enabled": "no",
		"replica-read-only": "yes", "sentinel": ptr.Deref(s.Watch, Watch{}).Group,
	})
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
	backlog := int64(maxBacklog)
	limits := s.resources().Limits
	if limit := limits.Memory().Value(); limit > 0 {
		percent := ptr.Deref(ptr.Deref(s.RedisConfig, v1beta2.RedisConfig{}).MaxMemoryPercentOfLimit, defaultMemoryPercent)
		config.Add("maxmemory", strconv.FormatInt(limit/100*int64(percent)+limit%100*int64(percent)/100, 10))
		backlog = min(max(limit/64, minBacklog), maxBacklog)
	}
	if s.Mode != agentapi.Standalone {
		config.Add("repl-diskless-sync", "yes")
		config.Add("repl-diskless-sync-delay", "0")
		config.Add("repl-backlog-size", strconv.FormatInt(backlog, 10))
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
	settings.Config = config.Overlay(custom.Config).String()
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
func (s PodSet) CAKey() string { return cmp.Or(s.TLS.CA, "ca.crt") }

// mustJSON encodes one of our own or Kubernetes' types, which cannot fail.
func mustJSON[T any](value T) []byte {
	content, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return content
}
