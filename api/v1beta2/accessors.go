package v1beta2

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// The accessors here interpret a spec, so that defaulting never has to rewrite what a user wrote. Those of optional
// blocks accept a nil receiver.

// IsSet reports whether a Secret is named or generated. If none is, there is no password.
func (s *SecretKey) IsSet() bool { return s != nil && (s.Name != "" || s.Generate) }

// Overlap returns how long a replaced password stays valid.
func (s *SecretKey) Overlap() time.Duration {
	if s == nil || s.RotationOverlap == nil {
		return defaultRotationOverlap
	}
	return s.RotationOverlap.Duration
}

// Monitored reports whether the instance gets a PodMonitor.
func (e *RedisExporter) Monitored() bool {
	return e.IsEnabled() && e.PodMonitor != nil && e.PodMonitor.Enabled
}

// IsEnabled reports whether the pods get an exporter.
func (e *RedisExporter) IsEnabled() bool { return e != nil && e.Enabled }

// IsEnabled reports whether the pods get the init container.
func (c *InitContainer) IsEnabled() bool { return c != nil && c.Enabled }

// IsEnabled reports whether the user asks for a PodDisruptionBudget with limits of their own.
func (b *PodDisruptionBudget) IsEnabled() bool { return b != nil && b.Enabled }

// IsEnabled reports whether the replication has Sentinels of its own.
func (s *EmbeddedSentinel) IsEnabled() bool { return s != nil && s.Size > 0 }

// HasAdditionalService reports whether embedded Sentinels get an "-additional"
// Service. Unlike other pods, they get one only if a service block asks for it.
func (s *EmbeddedSentinel) HasAdditionalService() bool {
	return s.IsEnabled() && s.Service != nil && s.Service.AdditionalEnabled()
}

// FromSecret reports whether the ACL file comes from a Secret.
func (a *ACLConfig) FromSecret() bool {
	return a != nil && a.Secret != nil && a.Secret.SecretName != ""
}

// FromPVC reports whether the ACL file comes from a volume claim.
func (a *ACLConfig) FromPVC() bool { return a != nil && a.PersistentVolumeClaim != "" }

// ConfigMapName returns the name of the user's ConfigMap, or "" if there is none.
func (c *RedisConfig) ConfigMapName() string {
	if c == nil {
		return ""
	}
	return c.AdditionalRedisConfig
}

// AdditionalEnabled reports whether the "-additional" Service exists.
func (s *ServiceConfig) AdditionalEnabled() bool {
	return s == nil || s.Additional == nil || ptr.Deref(s.Additional.Enabled, true)
}

// AdditionalType returns the type of the "-additional" Service. The API server
// defaults additional.type, so serviceType has to win over it.
func (s *ServiceConfig) AdditionalType() corev1.ServiceType {
	if s == nil {
		return corev1.ServiceTypeClusterIP
	}
	return cmp.Or(s.ServiceType, ptr.Deref(s.Additional, ServiceOptions{}).Type, corev1.ServiceTypeClusterIP)
}

// External reports whether the "-additional" Service is asked to be reachable from outside the cluster.
func (s *ServiceConfig) External() bool {
	return s.AdditionalEnabled() && s.AdditionalType() != corev1.ServiceTypeClusterIP
}

// Persistent reports whether the pods of a Redis or RedisReplication get a data volume claim. For a RedisCluster, use
// RedisClusterSpec.Persistent.
func (s *Storage) Persistent() bool {
	if s == nil {
		return false
	}
	claim := &s.VolumeClaimTemplate.Spec
	describesVolume := len(claim.AccessModes) > 0 || len(claim.Resources.Requests) > 0
	namesVolume := claim.StorageClassName != nil || claim.VolumeName != ""
	return describesVolume || namesVolume
}

// DeletesVolumes reports whether the PVCs are deleted with the resource. That takes an explicit keepAfterDelete: false.
func (s *Storage) DeletesVolumes() bool { return s != nil && !ptr.Deref(s.KeepAfterDelete, true) }

// KeepsVolumesExplicitly reports whether keepAfterDelete is true, which wins over whenDeleted: Delete.
func (s *Storage) KeepsVolumesExplicitly() bool {
	return s != nil && ptr.Deref(s.KeepAfterDelete, false)
}

// Extra returns the user's own volumes and mounts.
func (s *Storage) Extra() ExtraVolumes {
	if s == nil {
		return ExtraVolumes{}
	}
	return s.VolumeMount
}

// DataVolumeName returns the name of the volume that the user mounts at /data, or "" if there is none.
func (v ExtraVolumes) DataVolumeName() string {
	for _, mount := range v.Mounts {
		if cleanMountPath(mount) == MountData {
			return mount.Name
		}
	}
	return ""
}

// DataClaimName returns the name of the user's own PersistentVolumeClaim at /data, or "" if there is none.
func (v ExtraVolumes) DataClaimName() string {
	for _, volume := range v.Volumes {
		if volume.Name == v.DataVolumeName() && volume.PersistentVolumeClaim != nil {
			return volume.PersistentVolumeClaim.ClaimName
		}
	}
	return ""
}

// Base returns the part of the storage that all kinds share, or nil.
func (s *ClusterStorage) Base() *Storage {
	if s == nil {
		return nil
	}
	return &s.Storage
}

// HasNodeConfVolume reports whether nodes.conf gets a volume claim of its own.
func (s *ClusterStorage) HasNodeConfVolume() bool { return s != nil && s.NodeConfVolume }

// Persistent reports whether the pods get a data volume claim.
func (s *RedisClusterSpec) Persistent() bool { return s.PersistenceEnabled && s.Storage != nil }

// Leaders returns the number of leader pods, which equals the number of shards.
func (s *RedisClusterSpec) Leaders() int32 { return ptr.Deref(s.RedisLeader.Replicas, s.ClusterSize) }

// Followers returns the number of follower pods over all shards.
func (s *RedisClusterSpec) Followers() int32 {
	return ptr.Deref(s.RedisFollower.Replicas, s.ClusterSize)
}

// ResourcesOf returns the resources of a role's server containers, or nil.
func (s *RedisClusterSpec) ResourcesOf(role *ClusterRole) *corev1.ResourceRequirements {
	return cmp.Or(role.Resources, s.KubernetesConfig.Resources, s.Resources)
}

// EffectiveQuorum returns the quorum for that many Sentinels. A quorum above
// their number, such as the default 2 for a single one, could never be met.
func (c *SentinelConfig) EffectiveQuorum(sentinels int32) int32 {
	return max(1, min(sentinelNumber(c.Quorum, defaultQuorum), sentinels))
}

// ParallelSyncCount returns parallelSyncs as a number.
func (c *SentinelConfig) ParallelSyncCount() int32 {
	return sentinelNumber(c.ParallelSyncs, defaultParallelSyncs)
}

// FailoverTimeoutDuration returns failoverTimeout as a duration.
func (c *SentinelConfig) FailoverTimeoutDuration() time.Duration {
	return time.Duration(sentinelNumber(c.FailoverTimeout, defaultFailoverTimeout)) * time.Millisecond
}

// DownAfter returns downAfterMilliseconds as a duration.
func (c *SentinelConfig) DownAfter() time.Duration {
	return time.Duration(sentinelNumber(c.DownAfterMilliseconds, defaultDownAfter)) * time.Millisecond
}

// ResolvesHostnames reports whether resolveHostnames is on.
func (c *SentinelConfig) ResolvesHostnames() bool { return isYes(c.ResolveHostnames) }

// AnnouncesHostnames reports whether announceHostnames is on.
func (c *SentinelConfig) AnnouncesHostnames() bool { return isYes(c.AnnounceHostnames) }

// sentinelNumber returns the fallback for an empty value, and for one that validation refuses.
func sentinelNumber(text string, fallback int32) int32 {
	if number, ok := parseSentinelNumber(text); ok {
		return number
	}
	return fallback
}

func parseSentinelNumber(text string) (int32, bool) {
	number, err := strconv.ParseUint(text, 10, 31)
	return int32(number), err == nil && number >= 1 && number <= maxSentinelNumber
}

// isYes also accepts "true", and isNo "false", because Helm turns an unquoted yes or no in a values file into those.
func isYes(text string) bool {
	return strings.EqualFold(text, "yes") || strings.EqualFold(text, "true")
}

func isNo(text string) bool { return strings.EqualFold(text, "no") || strings.EqualFold(text, "false") }
