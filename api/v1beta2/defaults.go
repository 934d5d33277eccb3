package v1beta2

import (
	"cmp"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	defaultPasswordKey     = "password"
	defaultClaimSize       = "1Gi"
	defaultClusterVersion  = "v7"
	defaultQuorum          = 2
	defaultParallelSyncs   = 1
	defaultFailoverTimeout = 10000
	defaultDownAfter       = 5000
	defaultRotationOverlap = 5 * time.Minute
)

// Default fills in missing values and changes none that is set.
func (r *Redis) Default() {
	r.Spec.CommonSpec.setDefaults(r.Name)
	r.Spec.Probes.setDefaults()
	r.Spec.Storage.setDefaults()
}

// Default fills in missing values and changes none that is set.
func (r *RedisReplication) Default() {
	r.Spec.CommonSpec.setDefaults(r.Name)
	r.Spec.Probes.setDefaults()
	r.Spec.Storage.setDefaults()
	if sentinel := r.Spec.Sentinel; sentinel != nil {
		sentinel.RedisSecret.setDefaults(r.Name)
		sentinel.setDefaults()
	}
	if source := r.Spec.ReplicaOf; source != nil {
		fill(&source.Port, RedisPort)
		source.PasswordSecret.setDefaults("")
	}
}

// Default fills in missing values and changes none that is set.
func (r *RedisSentinel) Default() {
	r.Spec.CommonSpec.setDefaults(r.Name)
	r.Spec.Probes.setDefaults()
	if config := r.Spec.RedisSentinelConfig; config != nil {
		fill(&config.MasterGroupName, DefaultGroupName)
		fill(&config.RedisPort, strconv.Itoa(RedisPort))
		config.setDefaults()
	}
}

// Default fills in missing values and changes none that is set.
func (r *RedisCluster) Default() {
	fill(&r.Spec.Port, RedisPort)
	fill(&r.Spec.ClusterVersion, defaultClusterVersion)
	r.Spec.setDefaults(r.Name)
	r.Spec.RedisLeader.setDefaults()
	r.Spec.RedisFollower.setDefaults()
	if r.Spec.Persistent() {
		setClaimDefaults(&r.Spec.Storage.VolumeClaimTemplate.Spec)
	}
	if r.Spec.Storage.HasNodeConfVolume() {
		setClaimDefaults(&r.Spec.Storage.NodeConfVolumeClaimTemplate.Spec)
	}
}

func (s *CommonSpec) setDefaults(resource string) {
	s.KubernetesConfig.RedisSecret.setDefaults(resource)
	if s.RedisExporter != nil {
		fill(&s.RedisExporter.Port, DefaultExporterPort)
	}
	if s.TLS != nil && !s.TLS.Generate {
		fill(&s.TLS.Cert, corev1.TLSCertKey)
		fill(&s.TLS.Key, corev1.TLSPrivateKeyKey)
	}
}

func (s *SecretKey) setDefaults(resource string) {
	if !s.IsSet() {
		return
	}
	fill(&s.Key, defaultPasswordKey)
	if resource != "" { // With generateName, the webhook runs before the resource has a name.
		fill(&s.Name, resource+"-password")
	}
}

// A probe gets the timings that Kubernetes would give it. Its handler is left to
// the builders, so that a stored spec does not depend on the agent's endpoints.
func (p *Probes) setDefaults() {
	for _, probe := range []*corev1.Probe{p.ReadinessProbe, p.LivenessProbe} {
		if probe != nil {
			fill(&probe.TimeoutSeconds, 1)
			fill(&probe.PeriodSeconds, 10)
			fill(&probe.SuccessThreshold, 1)
			fill(&probe.FailureThreshold, 3)
		}
	}
}

func (s *Storage) setDefaults() {
	if s.Persistent() {
		setClaimDefaults(&s.VolumeClaimTemplate.Spec)
	}
}

func setClaimDefaults(claim *corev1.PersistentVolumeClaimSpec) {
	if len(claim.AccessModes) == 0 {
		claim.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	}
	if _, ok := claim.Resources.Requests[corev1.ResourceStorage]; ok {
		return
	}
	if claim.Resources.Requests == nil {
		claim.Resources.Requests = corev1.ResourceList{}
	}
	claim.Resources.Requests[corev1.ResourceStorage] = resource.MustParse(defaultClaimSize)
}

func (c *SentinelConfig) setDefaults() {
	fill(&c.Quorum, strconv.Itoa(defaultQuorum))
	fill(&c.ParallelSyncs, strconv.Itoa(defaultParallelSyncs))
	fill(&c.FailoverTimeout, strconv.Itoa(defaultFailoverTimeout))
	fill(&c.DownAfterMilliseconds, strconv.Itoa(defaultDownAfter))
	fill(&c.ResolveHostnames, "no")
	fill(&c.AnnounceHostnames, "no")
}

func fill[T comparable](value *T, fallback T) { *value = cmp.Or(*value, fallback) }
