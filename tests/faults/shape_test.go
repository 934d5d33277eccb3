//go:build faults

package faults

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

type topology string

const (
	alone    topology = "replication"
	embedded topology = "embedded"
	separate topology = "redissentinel"
	// synchronous is a replication with synchronous durability.
	synchronous topology = "synchronous"
	// sharded has size shards of two pods.
	sharded topology = "cluster"
)

const sentinelCount = 3

// shape is the kind of instance that a scenario runs on.
type shape struct {
	topology  topology
	size      int32
	volumes   bool
	hostnames bool
	// downAfter is Sentinel's down-after-milliseconds, if not the default.
	downAfter string
	// image overrides FAULT_IMAGE.
	image string
	// large preloads 1 GiB instead of 20,000 small keys.
	large bool
	// pinned keeps one server, and one Sentinel, on the victim node.
	pinned bool
}

func (s shape) hasSentinel() bool { return s.topology == embedded || s.topology == separate }

func (s shape) isPlainReplication() bool { return s.topology == alone || s.topology == synchronous }

// variant is the topology with the settings that differ from the defaults.
func (s shape) variant() string {
	parts := []string{string(s.topology)}
	if s.hostnames {
		parts = append(parts, "hostnames")
	}
	if s.downAfter != "" {
		parts = append(parts, "down"+s.downAfter)
	}
	if s.image != "" {
		parts = append(parts, strings.ReplaceAll(path.Base(s.image), ":", ""))
	}
	if s.large {
		parts = append(parts, "1gib")
	}
	return strings.Join(parts, "-")
}

func (s shape) String() string {
	if s.volumes {
		return fmt.Sprintf("%s-%d-volumes", s.variant(), s.size)
	}
	return fmt.Sprintf("%s-%d-memory", s.variant(), s.size)
}

func (s shape) dataset() load.Keys {
	if s.large {
		return load.Keys{Prefix: "preloaded", Count: 256 << 10, ValueSize: 4 << 10}
	}
	return load.Keys{Prefix: "preloaded", Count: 20_000, ValueSize: load.ValueSize}
}

func (s shape) replication(name string) *v1beta2.RedisReplication {
	resource := &v1beta2.RedisReplication{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	spec := &resource.Spec
	spec.ClusterSize = s.size
	spec.KubernetesConfig.Image = cmp.Or(s.image, settings.image)
	spec.TLS = secure(&spec.KubernetesConfig)
	spec.Affinity = s.affinity(resource.StatefulSetName(), s.size)
	if s.volumes {
		spec.Storage = &v1beta2.Storage{KeepAfterDelete: ptr.To(false)}
		spec.Storage.VolumeClaimTemplate.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
	if s.topology == synchronous {
		spec.Durability = v1beta2.Synchronous
	}
	if s.topology == embedded {
		spec.Sentinel = &v1beta2.EmbeddedSentinel{Size: sentinelCount, SentinelConfig: s.sentinelConfig()}
		spec.Sentinel.Image = spec.KubernetesConfig.Image
		secure(&spec.Sentinel.KubernetesConfig)
		spec.Sentinel.Affinity = s.affinity(resource.SentinelStatefulSetName(), sentinelCount)
	}
	return resource
}

func (s shape) sentinel(name string) *v1beta2.RedisSentinel {
	resource := &v1beta2.RedisSentinel{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	spec := &resource.Spec
	spec.ClusterSize = sentinelCount
	spec.KubernetesConfig.Image = cmp.Or(s.image, settings.image)
	spec.TLS = secure(&spec.KubernetesConfig)
	spec.Affinity = s.affinity(resource.StatefulSetName(), sentinelCount)
	spec.RedisSentinelConfig = &v1beta2.RedisSentinelConfig{RedisReplicationName: name, SentinelConfig: s.sentinelConfig()}
	return resource
}

func (s shape) sentinelConfig() v1beta2.SentinelConfig {
	config := v1beta2.SentinelConfig{DownAfterMilliseconds: s.downAfter}
	if s.hostnames {
		config.ResolveHostnames, config.AnnounceHostnames = "yes", "yes"
	}
	return config
}

func onNodes(names ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: names},
	}}
}

// affinity gives each pod of a pinned StatefulSet a node of its own, starting with the victim.
func (s shape) affinity(statefulSet string, pods int32) *corev1.Affinity {
	if !s.pinned || s.topology == sharded {
		return nil
	}
	return &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{onNodes([]string{victimNode, spareNode, clientNode}[:pods]...)},
		}},
		PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey:   corev1.LabelHostname,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{v1beta2.LabelApp: statefulSet}},
		}}},
	}
}
