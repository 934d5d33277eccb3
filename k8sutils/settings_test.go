package k8sutils_test

import (
	"strings"
	"testing"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// configuredSets returns a set of each mode that reads the ConfigMap "mine".
func configuredSets() map[agentapi.Mode]k8sutils.PodSet {
	data := v1beta2.DataSpec{RedisConfig: &v1beta2.RedisConfig{AdditionalRedisConfig: "mine"}}
	watch := &v1beta2.RedisSentinelConfig{SentinelConfig: v1beta2.SentinelConfig{AdditionalSentinelConfig: "mine"}}
	sets := map[agentapi.Mode]k8sutils.PodSet{}
	for _, instance := range []v1beta2.Instance{
		&v1beta2.Redis{Spec: v1beta2.RedisSpec{DataSpec: data}},
		&v1beta2.RedisReplication{Spec: v1beta2.RedisReplicationSpec{DataSpec: data}},
		&v1beta2.RedisCluster{Spec: v1beta2.RedisClusterSpec{DataSpec: data}},
		&v1beta2.RedisSentinel{Spec: v1beta2.RedisSentinelSpec{RedisSentinelConfig: watch}},
	} {
		instance.Default()
		set := k8sutils.Describe(instance, k8sutils.Platform{})[0]
		sets[set.Mode] = set
	}
	return sets
}

func withConfig(text string) k8sutils.Inputs {
	return k8sutils.Inputs{ConfigFiles: map[string]string{"mine": text}}
}

func TestHarmlessLinesChangeNothing(t *testing.T) {
	const everywhere = "dir /data/\ndir ./\nProtected-Mode YES\ndaemonize no\ntls-port 0\nslaveof NO ONE\ncluster-config-file nodes.conf\n"
	own := map[agentapi.Mode]string{
		agentapi.Standalone:  "cluster-config-file other.conf\ncluster-allow-replica-migration yes",
		agentapi.Replication: "replica-announce-port 6379\nport 6379",
		agentapi.Cluster:     "cluster-enabled yes\ncluster-port 16379\ncluster-config-file /data/nodes.conf",
		agentapi.Sentinel:    "dir /tmp\nport 26379\nsentinel parallel-syncs mymaster 1",
	}
	for mode, set := range configuredSets() {
		plain, _ := set.Settings(withConfig(""))
		got, err := set.Settings(withConfig(everywhere + own[mode]))
		if err != nil || got.Config != plain.Config {
			t.Errorf("%s: got %q, %v; want %q", mode, got.Config, err, plain.Config)
		}
	}
}

func TestALonePodWithASourceDoesNotStartAsPrimary(t *testing.T) {
	other := &agentapi.Source{Standby: true}
	for name, inputs := range map[string]k8sutils.Inputs{"no source": {}, "a standby": {Source: other}, "being demoted": {NextSource: other}} {
		inputs.SingleMember = true
		got, err := configuredSets()[agentapi.Replication].Settings(inputs)
		if err != nil || got.SingleMember != (name == "no source") {
			t.Errorf("%s: SingleMember is %t, %v", name, got.SingleMember, err)
		}
	}
}

func TestEveryBadLineIsNamedAtOnce(t *testing.T) {
	inputs := withConfig("bind 127.0.0.1\nhz 5\ndir /var/lib/redis\nhz \"5\ndaemonize yes\nhz=5")
	inputs.ACLFile = "user a on\nuser a off\nusr b"
	for mode, set := range configuredSets() {
		_, err := set.Settings(inputs)
		for _, line := range []string{"conf line 1:", "conf line 4:", "conf line 5:", "conf line 6:", "acl line 2:", "acl line 3:"} {
			if err == nil || !strings.Contains(err.Error(), line) {
				t.Errorf("%s: %v does not name %s", mode, err, line)
			}
		}
	}
}

func TestARunningSentinelKeepsProtectedModeOnlyWithAPassword(t *testing.T) {
	inputs := withConfig("protected-mode yes")
	inputs.Current = &agentapi.Settings{Config: "protected-mode yes\n"}
	for password, want := range map[string]string{"secret": inputs.Current.Config, "": ""} {
		inputs.Password = []byte(password)
		if got, err := configuredSets()[agentapi.Sentinel].Settings(inputs); err != nil || got.Config != want {
			t.Errorf("with password %q: got %q, %v", password, got.Config, err)
		}
	}

	stored := &agentapi.Settings{Config: "protected-mode yes\n", Password: []byte("secret")}
	for config, want := range map[string]string{"protected-mode yes\nrequirepass secret": stored.Config, "protected-mode yes": ""} {
		inputs := withConfig(config)
		inputs.Current = stored
		if got, err := configuredSets()[agentapi.Sentinel].Settings(inputs); err != nil || got.Config != want {
			t.Errorf("with config %q: got %q, %v", config, got.Config, err)
		}
	}
}
