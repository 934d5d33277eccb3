package v1beta2

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// AdoptionStatus marks an instance that the Opstree operator made. It stays, so that the
// defaults for new instances never apply to this one.
type AdoptionStatus struct {
	// The generation at adoption. A later one starts the rollout of the old pods.
	// +required
	Generation int64 `json:"generation"`

	// The restart annotation at adoption. Another value starts the rollout too.
	// +optional
	Restart string `json:"restart,omitempty"`

	// The values that labels of the resource gave to the selector keys app, role and redis_setup_type.
	// +optional
	Selector map[string]string `json:"selector,omitempty"`
}

// OpstreeFinalizers returns the finalizers that only the Opstree operator would remove.
func OpstreeFinalizers() []string {
	return []string{"redisFinalizer", "redisReplicationFinalizer", "redisClusterFinalizer", "redisSentinelFinalizer"}
}

// NewlyHonoured lists the fields that are set, that the Opstree operator may have ignored, and that act here.
func NewlyHonoured(instance Instance) []string {
	var h honoured
	switch r := instance.(type) {
	case *Redis:
		h.common(&r.Spec.CommonSpec, r.Spec.RedisConfig)
		h.exporterPort(r.Spec.RedisExporter)
	case *RedisReplication:
		h.common(&r.Spec.CommonSpec, r.Spec.RedisConfig)
		h.exporterPort(r.Spec.RedisExporter)
		h.add("spec.kubernetesConfig.service.additional.enabled", !r.Spec.KubernetesConfig.Service.AdditionalEnabled())
		if s := r.Spec.Sentinel; s.IsEnabled() {
			h.add("spec.sentinel.quorum", s.Quorum != strconv.Itoa(int(s.Size/2+1)))
			h.add("spec.sentinel.redisSecret", s.RedisSecret.IsSet())
			h.add("spec.sentinel.additionalSentinelConfig", s.AdditionalSentinelConfig != "")
			h.add("spec.sentinel.service", s.Service != nil)
		}
	case *RedisSentinel:
		h.common(&r.Spec.CommonSpec, nil)
		h.exporterPort(r.Spec.RedisExporter)
		h.add("spec.kubernetesConfig.service.additional.enabled", !r.Spec.KubernetesConfig.Service.AdditionalEnabled())
	case *RedisCluster:
		h.common(&r.Spec.CommonSpec, r.Spec.RedisConfig)
		h.add("spec.resources", r.Spec.Resources != nil && r.Spec.KubernetesConfig.Resources == nil)
		h.add("spec.redisConfig.additionalRedisConfig", r.Spec.RedisConfig.ConfigMapName() != "")
		for path, role := range map[string]ClusterRole{"spec.redisLeader": r.Spec.RedisLeader, "spec.redisFollower": r.Spec.RedisFollower} {
			config := ptr.Deref(role.RedisConfig, RedisConfig{})
			h.add(path+".redisConfig.dynamicConfig", len(config.DynamicConfig) > 0)
			h.add(path+".redisConfig.maxMemoryPercentOfLimit", config.MaxMemoryPercentOfLimit != nil)
		}
	}
	slices.Sort(h)
	return h
}

type honoured []string

func (h *honoured) add(path string, set bool) {
	if set {
		*h = append(*h, path)
	}
}

func (h *honoured) common(spec *CommonSpec, config *RedisConfig) {
	h.add("spec.redisConfig.maxMemoryPercentOfLimit", config != nil && config.MaxMemoryPercentOfLimit != nil)
	if service := spec.KubernetesConfig.Service; service != nil && service.Additional != nil {
		h.add("spec.kubernetesConfig.service.additional.type", service.ServiceType == "" && service.AdditionalType() != corev1.ServiceTypeClusterIP)
		h.add("spec.kubernetesConfig.service.additional.additionalAnnotations", len(service.Additional.AdditionalAnnotations) > 0)
	}
}

func (h *honoured) exporterPort(exporter *RedisExporter) {
	h.add("spec.redisExporter.port", exporter.IsEnabled() && exporter.Port != DefaultExporterPort)
}
