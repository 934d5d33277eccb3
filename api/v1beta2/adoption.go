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
	// The generation at adoption. A later one starts the rollout of the old pods, and it then becomes 0.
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

// EnvExternalConfig is the variable that names the file of additional config.
const EnvExternalConfig = "EXTERNAL_CONFIG_FILE"

// ignoredVariables configured the Opstree images. Each has a field or a config directive here, or is not needed.
var ignoredVariables = []string{
	"ACL_FILE_PATH", "ACL_MODE", "ANNOUNCE_HOSTNAMES", "DOWN_AFTER_MILLISECONDS", "FAILOVER_TIMEOUT", "IP", "MASTER_GROUP_NAME",
	"MASTER_PASSWORD", "NODEPORT", "PARALLEL_SYNCS", "PERSISTENCE_ENABLED", "PORT", "QUORUM", "REDIS_CONFIG_FILE",
	"REDIS_MAJOR_VERSION", "REDIS_MAX_MEMORY", "REDIS_PORT", "REDIS_TLS_CA_CERT", "REDIS_TLS_CA_KEY", "REDIS_TLS_CERT",
	"REDIS_TLS_CERT_KEY", "RESOLVE_HOSTNAMES", "SENTINEL_CONFIG_FILE", "SENTINEL_ID", "SENTINEL_PORT", "TLS_MODE",
}

// IgnoredVariables lists the variables in env that configured an Opstree image, and have no effect here.
func IgnoredVariables(env []corev1.EnvVar) (names []string) {
	for _, variable := range env {
		if slices.Contains(ignoredVariables, variable.Name) {
			names = append(names, variable.Name)
		}
	}
	return names
}

// NewlyHonoured lists the fields of the spec that take effect here, and that the Opstree operator may have ignored.
func NewlyHonoured(instance Instance) []string {
	var fields fieldList
	switch r := instance.(type) {
	case *Redis:
		fields.common(&r.Spec.CommonSpec, r.Spec.RedisConfig)
		fields.exporterPort(r.Spec.RedisExporter)
	case *RedisReplication:
		fields.common(&r.Spec.CommonSpec, r.Spec.RedisConfig)
		fields.exporterPort(r.Spec.RedisExporter)
		if s := r.Spec.Sentinel; s.IsEnabled() {
			fields.add("spec.sentinel.quorum", s.Quorum != strconv.Itoa(int(s.Size/2+1)))
			fields.add("spec.sentinel.redisSecret", s.RedisSecret.IsSet())
			fields.add("spec.sentinel.additionalSentinelConfig", s.AdditionalSentinelConfig != "")
			fields.add("spec.sentinel.announceHostnames", s.AnnouncesHostnames())
			fields.add("spec.TLS for spec.sentinel", r.Spec.TLS != nil)
			fields.add("spec.sentinel.service", s.Service != nil)
		}
	case *RedisSentinel:
		fields.common(&r.Spec.CommonSpec, nil)
		fields.exporterPort(r.Spec.RedisExporter)
	case *RedisCluster:
		fields.common(&r.Spec.CommonSpec, r.Spec.RedisConfig)
		isNodeTimeout := func(variable corev1.EnvVar) bool { return variable.Name == "CLUSTER_NODE_TIMEOUT" }
		fields.add("CLUSTER_NODE_TIMEOUT in spec.env", slices.ContainsFunc(r.Spec.Env, isNodeTimeout))
		fields.add("spec.resources", r.Spec.Resources != nil && r.Spec.KubernetesConfig.Resources == nil)
		fields.add("spec.redisConfig.additionalRedisConfig", r.Spec.RedisConfig.ConfigMapName() != "")
		for path, role := range map[string]ClusterRole{"spec.redisLeader": r.Spec.RedisLeader, "spec.redisFollower": r.Spec.RedisFollower} {
			config := ptr.Deref(role.RedisConfig, RedisConfig{})
			fields.add(path+".redisConfig.dynamicConfig", len(config.DynamicConfig) > 0)
			fields.add(path+".redisConfig.maxMemoryPercentOfLimit", config.MaxMemoryPercentOfLimit != nil)
		}
	}
	slices.Sort(fields)
	return fields
}

type fieldList []string

func (fields *fieldList) add(path string, set bool) {
	if set {
		*fields = append(*fields, path)
	}
}

func (fields *fieldList) common(spec *CommonSpec, config *RedisConfig) {
	fields.add("spec.redisConfig.maxMemoryPercentOfLimit", config != nil && config.MaxMemoryPercentOfLimit != nil)
	fields.add("spec.kubernetesConfig.service.additional.enabled", !spec.KubernetesConfig.Service.AdditionalEnabled())
	if service := spec.KubernetesConfig.Service; service != nil && service.Additional != nil {
		fields.add("spec.kubernetesConfig.service.additional.type", service.ServiceType == "" && service.AdditionalType() != corev1.ServiceTypeClusterIP)
		fields.add("spec.kubernetesConfig.service.additional.additionalAnnotations", len(service.Additional.AdditionalAnnotations) > 0)
	}
}

func (fields *fieldList) exporterPort(exporter *RedisExporter) {
	fields.add("spec.redisExporter.port", exporter.IsEnabled() && exporter.Port != DefaultExporterPort)
}
