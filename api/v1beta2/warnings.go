package v1beta2

import (
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

var (
	kubernetesConfigPath = specPath.Child("kubernetesConfig")
	annotationsPath      = field.NewPath("metadata", "annotations")
)

// Warnings returns what is accepted but risky or without effect.
func (r *Redis) Warnings() []string {
	var w warnings
	w.metadata(r, AnnotationSkipReconcileRedis)
	w.commonSpec(r, &r.Spec.CommonSpec)
	w.busPorts(kubernetesConfigPath, r.Spec.KubernetesConfig.Service)
	w.serverData(&r.Spec.DataSpec, r.Spec.Storage, &r.Spec.KubernetesConfig)
	w.unknownVolumes(r.layout())
	return w
}

// Warnings returns what is accepted but risky or without effect.
func (r *RedisReplication) Warnings() []string {
	var w warnings
	w.metadata(r, AnnotationSkipReconcileReplication)
	w.commonSpec(r, &r.Spec.CommonSpec)
	w.busPorts(kubernetesConfigPath, r.Spec.KubernetesConfig.Service)
	w.serverData(&r.Spec.DataSpec, r.Spec.Storage, &r.Spec.KubernetesConfig)
	w.unknownVolumes(r.layout())
	w.podManagement(r.Spec.PodManagementPolicy)
	w.pdb(specPath.Child("pdb"), r.Spec.PDB, r.Spec.ClusterSize)
	w.externalAccess(r, r.Spec.ExternalAccess, &r.Spec.KubernetesConfig)
	if sentinel := r.Spec.Sentinel; sentinel.IsEnabled() {
		path := specPath.Child("sentinel")
		if r.Spec.ExternalAccess != nil && !sentinel.RedisSecret.IsSet() {
			w.noPassword(r, path)
		}
		w.kubernetesConfig(r, path, &sentinel.KubernetesConfig)
		w.sentinelOnly(path, &sentinel.KubernetesConfig)
		w.sentinelCount(path.Child("size"), sentinel.Size)
		w.sentinelConfig(path, &sentinel.SentinelConfig, sentinel.Size)
	}
	return w
}

// Warnings returns what is accepted but risky or without effect.
func (r *RedisSentinel) Warnings() []string {
	var w warnings
	w.metadata(r, AnnotationSkipReconcileSentinel)
	w.commonSpec(r, &r.Spec.CommonSpec)
	w.sentinelOnly(kubernetesConfigPath, &r.Spec.KubernetesConfig)
	w.externalAccess(r, r.Spec.ExternalAccess, &r.Spec.KubernetesConfig)
	w.podManagement(r.Spec.PodManagementPolicy)
	w.pdb(specPath.Child("pdb"), r.Spec.PDB, r.Spec.ClusterSize)
	w.sentinelCount(specPath.Child("clusterSize"), r.Spec.ClusterSize)
	w.monitoredGroup(specPath.Child("redisSentinelConfig"), r.Spec.RedisSentinelConfig, r.Spec.ClusterSize)
	return w
}

// Warnings returns what is accepted but risky or without effect.
func (r *RedisCluster) Warnings() []string {
	var w warnings
	spec := &r.Spec
	w.metadata(r, AnnotationSkipReconcileCluster)
	w.commonSpec(r, &spec.CommonSpec)
	w.retention(spec.Storage.Base(), &spec.KubernetesConfig)
	w.unknownVolumes(r.layout())
	w.podManagement(spec.PodManagementPolicy)
	w.clusterShape(spec)
	w.externalAccess(r, spec.ExternalAccess, &spec.KubernetesConfig)
	if spec.ClusterVersion != defaultClusterVersion {
		w.add(specPath.Child("clusterVersion"), "has no effect: each pod finds out the version of its own server")
	}
	w.clusterRole(specPath.Child("redisLeader"), spec, &spec.RedisLeader)
	w.clusterRole(specPath.Child("redisFollower"), spec, &spec.RedisFollower)
	w.memoryPercent(specPath.Child("redisConfig"), spec.RedisConfig, spec.ResourcesOf(&spec.RedisLeader))
	if spec.Resources != nil && spec.KubernetesConfig.Resources != nil {
		w.add(specPath.Child("resources"), "has no effect, because kubernetesConfig.resources is set")
	}
	if spec.HostNetwork && !spec.KubernetesConfig.RedisSecret.IsSet() {
		w.noPassword(r, specPath.Child("hostNetwork"))
	}
	return w
}

// warnings collects admission warnings. Each starts with the field it is about.
type warnings []string

func (w *warnings) add(path *field.Path, format string, args ...any) {
	*w = append(*w, path.String()+": "+fmt.Sprintf(format, args...))
}

func (w *warnings) metadata(resource metav1.Object, ownSkipKey string) {
	for _, key := range ReservedLabels() {
		if _, ok := resource.GetLabels()[key]; ok {
			w.add(field.NewPath("metadata", "labels").Key(key), "is not copied to pods or Services, because the operator selects by this label")
		}
	}
	for _, key := range []string{AnnotationSkipReconcileRedis, AnnotationSkipReconcileReplication, AnnotationSkipReconcileSentinel, AnnotationSkipReconcileCluster} {
		if annotatedTrue(resource, key) && !annotatedTrue(resource, ownSkipKey) {
			w.add(annotationsPath.Key(key), "does not pause this kind; use %s", ownSkipKey)
		}
	}
	for _, key := range []string{ownSkipKey, AnnotationAllowUnauthenticated} {
		if value, ok := resource.GetAnnotations()[key]; ok && !annotatedTrue(resource, key) && !isNo(value) {
			w.add(annotationsPath.Key(key), `has no effect unless its value is "true"`)
		}
	}
	if _, ok := resource.GetAnnotations()[AnnotationRecreateStatefulSetStrategy]; ok {
		w.add(annotationsPath.Key(AnnotationRecreateStatefulSetStrategy), "has no effect: a StatefulSet is always replaced without its pods")
	}
}

func (w *warnings) commonSpec(resource metav1.Object, spec *CommonSpec) {
	w.kubernetesConfig(resource, kubernetesConfigPath, &spec.KubernetesConfig)
	for _, name := range IgnoredVariables(spec.Env) {
		w.add(specPath.Child("env").Key(name), "does not configure the server, as it did in an Opstree image; use a field or a config directive")
	}
	if spec.HostPort != 0 && !spec.KubernetesConfig.RedisSecret.IsSet() {
		w.noPassword(resource, specPath.Child("hostPort"))
	}
	if policy := spec.NetworkPolicy; policy != nil && !policy.Enabled && len(policy.From) > 0 {
		w.add(specPath.Child("networkPolicy", "from"), "has no effect unless enabled is true")
	}
	exporter := ptr.Deref(spec.RedisExporter, RedisExporter{})
	wantsPodMonitor := exporter.PodMonitor != nil && exporter.PodMonitor.Enabled
	if wantsPodMonitor && !exporter.Enabled {
		w.add(specPath.Child("redisExporter", "podMonitor"), "has no effect unless the exporter is enabled")
	}
}

func (w *warnings) kubernetesConfig(resource metav1.Object, path *field.Path, config *KubernetesConfig) {
	if rolling := config.UpdateStrategy.RollingUpdate; rolling != nil && rolling.MaxUnavailable != nil {
		w.add(path.Child("updateStrategy", "rollingUpdate", "maxUnavailable"), "has no effect: one pod of a group restarts at a time")
	}
	if secret := config.RedisSecret; secret != nil && secret.RotationOverlap != nil && !secret.IsSet() {
		w.add(path.Child("redisSecret", "rotationOverlap"), "has no effect without name or generate, except on a requirepass in the config")
	}
	service := config.Service
	if service == nil {
		return
	}
	path = path.Child("service")
	if service.External() && !config.RedisSecret.IsSet() {
		w.noPassword(resource, path)
	}
	if !service.AdditionalEnabled() && service.AdditionalType() != corev1.ServiceTypeClusterIP {
		w.add(path.Child("additional", "enabled"), "is false, so no Service of type %s is created", service.AdditionalType())
	}
	if additional := service.Additional; additional.hasExternalType() && additional.Type != service.AdditionalType() {
		w.add(path.Child("additional", "type"), "has no effect, because serviceType is set")
	}
	if service.Headless.hasExternalType() {
		w.add(path.Child("headless", "type"), "has no effect: a headless Service is always of type ClusterIP")
	}
	if service.Headless != nil && !ptr.Deref(service.Headless.Enabled, true) {
		w.add(path.Child("headless", "enabled"), "has no effect: the pods need the headless Service to find each other")
	}
}

func (o *ServiceOptions) hasExternalType() bool {
	return o != nil && o.Type != "" && o.Type != corev1.ServiceTypeClusterIP
}

func (w *warnings) externalAccess(resource metav1.Object, access *ExternalAccess, config *KubernetesConfig) {
	if access != nil && !config.RedisSecret.IsSet() {
		w.noPassword(resource, externalAccessPath)
	}
}

func (w *warnings) noPassword(resource metav1.Object, path *field.Path) {
	if AllowsUnauthenticatedAccess(resource) {
		w.add(path, "is reachable from outside the cluster with no password")
		return
	}
	w.add(path, `with no password a new instance is not exposed; set redisSecret, or the annotation %s: "true"`, AnnotationAllowUnauthenticated)
}

func (w *warnings) busPorts(path *field.Path, service *ServiceConfig) {
	if service == nil {
		return
	}
	headless := ptr.Deref(service.Headless, ServiceOptions{})
	additional := ptr.Deref(service.Additional, ServiceOptions{})
	if service.IncludeBusPort || headless.IncludeBusPort || additional.IncludeBusPort {
		w.add(path.Child("service"), "includeBusPort has no effect: only a RedisCluster has a bus port")
	}
}

func (w *warnings) podManagement(policy appsv1.PodManagementPolicyType) {
	if policy == appsv1.OrderedReadyPodManagement {
		w.add(specPath.Child("podManagementPolicy"), "OrderedReady has no effect: pods start in parallel, and the operator orders their restarts")
	}
}

func (w *warnings) pdb(path *field.Path, pdb *PodDisruptionBudget, pods int32) {
	if !pdb.IsEnabled() {
		return
	}
	if pdb.MaxUnavailable != nil && pdb.MinAvailable != nil {
		w.add(path.Child("minAvailable"), "has no effect, because maxUnavailable is set")
	}
	evictable := ptr.Deref(pdb.MaxUnavailable, pods-ptr.Deref(pdb.MinAvailable, pods/2+1))
	if pods > 0 && evictable <= 0 {
		w.add(path, "allows no eviction, so a drain of a node with one of these pods never ends")
	}
}

func (w *warnings) serverData(data *DataSpec, storage *Storage, config *KubernetesConfig) {
	w.retention(storage, config)
	w.memoryPercent(specPath.Child("redisConfig"), data.RedisConfig, config.Resources)
}

func (w *warnings) retention(storage *Storage, config *KubernetesConfig) {
	if storage == nil {
		return
	}
	if storage.VolumeClaimTemplate.Name != "" {
		w.add(storagePath.Child("volumeClaimTemplate", "metadata", "name"), "has no effect: PersistentVolumeClaims are named after their StatefulSet")
	}
	policy := config.PersistentVolumeClaimRetentionPolicy
	if storage.KeepsVolumesExplicitly() && policy != nil && policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		w.add(kubernetesConfigPath.Child("persistentVolumeClaimRetentionPolicy", "whenDeleted"), "Delete has no effect, because storage.keepAfterDelete is true")
	}
}

func (w *warnings) memoryPercent(path *field.Path, config *RedisConfig, resources *corev1.ResourceRequirements) {
	hasPercent := config != nil && config.MaxMemoryPercentOfLimit != nil
	hasLimit := resources != nil && !resources.Limits.Memory().IsZero()
	if hasPercent && !hasLimit {
		w.add(path.Child("maxMemoryPercentOfLimit"), "has no effect on a server with no memory limit, and the spec sets none")
	}
}

func (w *warnings) unknownVolumes(l layout) {
	if !l.persistent {
		return // Validate refuses them.
	}
	l.mountLists(func(path *field.Path, mounts []corev1.VolumeMount) {
		for i, mount := range mounts {
			if !l.hasVolume(mount.Name) {
				w.add(path.Index(i).Child("name"), "%q is no known volume; pods cannot be created unless their data volumeClaimTemplate has this name", mount.Name)
			}
		}
	})
}

func (w *warnings) sentinelOnly(path *field.Path, config *KubernetesConfig) {
	w.busPorts(path, config.Service)
	if policy := config.PersistentVolumeClaimRetentionPolicy; policy != nil && (policy.WhenDeleted != "" || policy.WhenScaled != "") {
		w.add(path.Child("persistentVolumeClaimRetentionPolicy"), "has no effect: Sentinels have no PersistentVolumeClaims")
	}
}

func (w *warnings) sentinelCount(path *field.Path, count int32) {
	switch {
	case count == 0: // They hibernate.
	case count < 3:
		w.add(path, "with fewer than 3 Sentinels, the loss of one stops failovers")
	case count%2 == 0:
		w.add(path, "%d Sentinels survive no more losses than %d; use an odd number", count, count-1)
	}
}

func (w *warnings) sentinelConfig(path *field.Path, config *SentinelConfig, count int32) {
	if quorum := sentinelNumber(config.Quorum, defaultQuorum); quorum > count && count > 0 {
		w.add(path.Child("quorum"), "%d is more than there are Sentinels, so %d is used", quorum, config.EffectiveQuorum(count))
	}
	if config.AnnouncesHostnames() && !config.ResolvesHostnames() {
		w.add(path.Child("announceHostnames"), "has no effect unless resolveHostnames is yes")
	}
}

func (w *warnings) monitoredGroup(path *field.Path, config *RedisSentinelConfig, count int32) {
	if config == nil {
		w.add(path, "is not set, so the Sentinels monitor nothing")
		return
	}
	w.sentinelConfig(path, &config.SentinelConfig, count)
	if config.RedisPort != "" && config.RedisPort != strconv.Itoa(RedisPort) {
		w.add(path.Child("redisPort"), "has no effect: a RedisReplication always listens on %d", RedisPort)
	}
	if source := config.RedisReplicationPassword; source != nil && *source != (corev1.EnvVarSource{}) {
		w.add(path.Child("redisReplicationPassword"), "has no effect: the Sentinels log in as a user that the operator makes for them")
	}
}

func (w *warnings) clusterShape(spec *RedisClusterSpec) {
	if spec.Leaders() == 0 {
		return // It hibernates.
	}
	if spec.Leaders() < 3 {
		w.add(specPath.Child("clusterSize"), "with fewer than 3 shards a lost primary is replaced only while the operator runs")
	}
	if spec.Followers() < spec.Leaders() {
		w.add(specPath.Child("redisFollower", "replicas"), "with fewer followers (%d) than shards (%d), some shard has no replica", spec.Followers(), spec.Leaders())
	}
	if spec.Leaders() != spec.ClusterSize {
		w.add(specPath.Child("clusterSize"), "does not set the number of shards, because redisLeader.replicas is %d", spec.Leaders())
	}
}

func (w *warnings) clusterRole(path *field.Path, spec *RedisClusterSpec, role *ClusterRole) {
	w.pdb(path.Child("pdb"), role.PDB, ptr.Deref(role.Replicas, spec.ClusterSize))
	if role.PDB.IsEnabled() {
		w.add(path.Child("pdb"), "replaces the PodDisruptionBudgets per shard, and lets a drain evict a primary together with its replica")
	}
	w.memoryPercent(path.Child("redisConfig"), role.RedisConfig, spec.ResourcesOf(role))
}
