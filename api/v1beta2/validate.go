package v1beta2

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var (
	specPath    = field.NewPath("spec")
	namePath    = field.NewPath("metadata", "name")
	storagePath = specPath.Child("storage")
)

// Validate returns what keeps the resource from working.
func (r *Redis) Validate() field.ErrorList {
	var p problems
	resourceSize(&p, r, &r.Spec)
	p.name(r.Name, r.StatefulSetName())
	p.commonSpec(&r.Spec.CommonSpec, RedisPort)
	p.dataSpec(&r.Spec.DataSpec)
	p.placement(specPath, &r.Spec.Placement)
	p.probes(specPath, &r.Spec.Probes)
	p.storage(r.Spec.Storage)
	p.layout(r.layout())
	p.hibernation(r, r.layout())
	return p.sorted()
}

// Validate returns what keeps the resource from working.
func (r *RedisReplication) Validate() field.ErrorList {
	var p problems
	resourceSize(&p, r, &r.Spec)
	if r.Spec.Sentinel.IsEnabled() {
		p.name(r.Name, r.SentinelStatefulSetName())
	} else {
		p.name(r.Name, r.StatefulSetName())
	}
	p.between(specPath.Child("clusterSize"), int64(r.Spec.ClusterSize), 0, MaxReplicationSize)
	p.commonSpec(&r.Spec.CommonSpec, RedisPort)
	p.dataSpec(&r.Spec.DataSpec)
	p.placement(specPath, &r.Spec.Placement)
	p.probes(specPath, &r.Spec.Probes)
	p.storage(r.Spec.Storage)
	p.pdb(specPath.Child("pdb"), r.Spec.PDB)
	p.layout(r.layout())
	p.failover(specPath.Child("failover"), r.Spec.Failover)
	p.replicaOf(&r.Spec)
	p.standby(&r.Spec)
	p.durability(&r.Spec)
	p.externalAccess(r.Spec.ExternalAccess)
	p.hibernation(r, r.layout())
	p.embeddedSentinel(specPath.Child("sentinel"), r.Spec.Sentinel)
	return p.sorted()
}

// Validate returns what keeps the resource from working.
func (r *RedisSentinel) Validate() field.ErrorList {
	var p problems
	resourceSize(&p, r, &r.Spec)
	p.name(r.Name, r.StatefulSetName())
	p.between(specPath.Child("clusterSize"), int64(r.Spec.ClusterSize), 0, MaxSentinels)
	p.externalAccess(r.Spec.ExternalAccess)
	p.commonSpec(&r.Spec.CommonSpec, SentinelPort)
	p.placement(specPath, &r.Spec.Placement)
	p.probes(specPath, &r.Spec.Probes)
	p.pdb(specPath.Child("pdb"), r.Spec.PDB)
	p.layout(r.layout())
	p.monitoredGroup(specPath.Child("redisSentinelConfig"), r.Spec.RedisSentinelConfig)
	return p.sorted()
}

// Validate returns what keeps the resource from working.
func (r *RedisCluster) Validate() field.ErrorList {
	var p problems
	resourceSize(&p, r, &r.Spec)
	spec := &r.Spec
	p.name(r.Name, r.FollowerStatefulSetName())
	p.clusterSizes(spec)
	p.clusterPorts(spec)
	p.externalAccess(spec.ExternalAccess)
	if spec.ExternalAccess != nil && spec.KubernetesConfig.Service.AdditionalType() == corev1.ServiceTypeNodePort {
		p.add(field.Forbidden(externalAccessPath, "cannot be combined with a serviceType of NodePort, which gives each pod another address; remove that"))
	}
	p.hibernation(r, r.layout())
	p.plainText(specPath.Child("clusterVersion"), spec.ClusterVersion)
	p.commonSpec(&spec.CommonSpec, spec.Port)
	p.dataSpec(&spec.DataSpec)
	p.resources(specPath.Child("resources"), spec.Resources)
	p.failover(specPath.Child("failover"), spec.Failover)
	p.clusterRole(specPath.Child("redisLeader"), &spec.RedisLeader)
	p.clusterRole(specPath.Child("redisFollower"), &spec.RedisFollower)
	if spec.Persistent() {
		p.pvcTemplate(storagePath.Child("volumeClaimTemplate"), &spec.Storage.VolumeClaimTemplate)
	}
	if spec.Storage.HasNodeConfVolume() {
		p.pvcTemplate(storagePath.Child("nodeConfVolumeClaimTemplate"), &spec.Storage.NodeConfVolumeClaimTemplate)
	}
	p.layout(r.layout())
	return p.sorted()
}

// name checks a resource's name by the longest StatefulSet name that is made from it. If that fits, so does the name of
// every other generated object. The CRDs repeat these rules for new resources only, which they recognise by a missing
// status: the API server drops it on creation and defaults it from then on. The usual way, optionalOldSelf, needs
// Kubernetes 1.30.
func (p *problems) name(name, statefulSet string) {
	suffix := strings.TrimPrefix(statefulSet, name)
	if limit := maxStatefulSetName - len(suffix); len(name) > limit {
		p.invalid(namePath, name, "must have at most %d characters: Kubernetes cannot create the pods of "+
			"StatefulSet <name>%s if that name has more than %d", limit, suffix, maxStatefulSetName)
	} else if len(validation.IsDNS1035Label(name)) > 0 {
		p.invalid(namePath, name, "must start with a letter and hold only lower-case letters, digits and "+
			"inner hyphens, because the names of the Services are made from it")
	}
}

func (p *problems) clusterSizes(spec *RedisClusterSpec) {
	leaders := spec.RedisLeader.Replicas
	followers := spec.RedisFollower.Replicas
	if leaders == nil || followers == nil {
		p.between(specPath.Child("clusterSize"), int64(spec.ClusterSize), 0, MaxClusterShards)
	}
	if spec.ClusterSize == 0 && leaders != nil && followers == nil {
		p.invalid(specPath.Child("clusterSize"), 0, "would only remove the followers, because redisLeader.replicas is set; use spec.hibernate")
	}
	if leaders != nil {
		p.between(specPath.Child("redisLeader", "replicas"), int64(*leaders), 1, MaxClusterShards)
	}
	if followers != nil {
		p.between(specPath.Child("redisFollower", "replicas"), int64(*followers), 0, MaxClusterFollowers)
	}
}

func (p *problems) durability(spec *RedisReplicationSpec) {
	if spec.Durability != Synchronous {
		return
	}
	if spec.ClusterSize == 1 || spec.ClusterSize == 2 {
		p.invalid(specPath.Child("clusterSize"), spec.ClusterSize, "synchronous durability needs 3 or more pods, so that a majority is left when one fails")
	}
	if spec.Sentinel.IsEnabled() {
		p.add(field.Forbidden(specPath.Child("durability"),
			"cannot be Synchronous with Sentinels, which would send clients past the gate and promote replicas that lack writes; remove spec.sentinel"))
	}
	if spec.ReplicaOf != nil {
		p.add(field.Forbidden(specPath.Child("durability"),
			"cannot be Synchronous during an import or in a standby, as the source acknowledges the writes; set it when you remove spec.replicaOf"))
	}
}

// hibernation refuses to stop pods whose data would go with them.
func (p *problems) hibernation(instance Instance, l layout) {
	if !instance.Hibernates() || l.persistent || l.extra.DataClaimName() != "" {
		return
	}
	path := specPath.Child("clusterSize")
	if instance.SharedSpec().Hibernate {
		path = specPath.Child("hibernate")
	}
	p.add(field.Forbidden(path, "stopping all pods would lose the data, which has no volume; add spec.storage first"))
}

func (p *problems) clusterPorts(spec *RedisClusterSpec) {
	p.between(specPath.Child("port"), int64(spec.Port), 1, maxPort-ClusterBusOffset)
	if exporter := spec.RedisExporter; exporter.IsEnabled() && exporter.Port == spec.Port+ClusterBusOffset {
		p.invalid(specPath.Child("redisExporter", "port"), exporter.Port, "is the port of the cluster bus")
	}
	if spec.HostNetwork && spec.HostPort != 0 && spec.HostPort != spec.Port {
		p.invalid(specPath.Child("hostPort"), spec.HostPort, "must equal spec.port (%d) when hostNetwork is true", spec.Port)
	}
}

func (p *problems) clusterRole(path *field.Path, role *ClusterRole) {
	p.resources(path.Child("resources"), role.Resources)
	p.redisConfig(path.Child("redisConfig"), role.RedisConfig)
	p.pdb(path.Child("pdb"), role.PDB)
	p.placement(path, &role.Placement)
	p.probes(path, &role.Probes)
}

func (p *problems) embeddedSentinel(path *field.Path, sentinel *EmbeddedSentinel) {
	if sentinel == nil {
		return
	}
	p.between(path.Child("size"), int64(sentinel.Size), 0, MaxSentinels)
	if !sentinel.IsEnabled() {
		return
	}
	p.kubernetesConfig(path, &sentinel.KubernetesConfig)
	p.sentinelConfig(path, &sentinel.SentinelConfig)
	p.placement(path, &sentinel.Placement)
	p.podSecurityContext(path.Child("podSecurityContext"), sentinel.PodSecurityContext)
	p.reference(path.Child("priorityClassName"), sentinel.PriorityClassName)
	p.reference(path.Child("serviceAccountName"), sentinel.ServiceAccountName)
}

func (p *problems) commonSpec(spec *CommonSpec, serverPort int32) {
	p.kubernetesConfig(specPath.Child("kubernetesConfig"), &spec.KubernetesConfig)
	p.exporter(specPath.Child("redisExporter"), spec.RedisExporter, serverPort)
	p.tls(specPath.Child("TLS"), spec.TLS)
	p.networkPolicy(spec.NetworkPolicy)
	p.sidecars(specPath.Child("sidecars"), spec.Sidecars, spec.HostPort)
	if c := spec.InitContainer; c.IsEnabled() {
		p.container(specPath.Child("initContainer"), container{c.Image, c.ImagePullPolicy, c.Resources, c.Env, c.SecurityContext})
	}
	p.serverEnv(specPath.Child("env"), spec.Env)
	p.podSecurityContext(specPath.Child("podSecurityContext"), spec.PodSecurityContext)
	p.reference(specPath.Child("priorityClassName"), spec.PriorityClassName)
	p.reference(specPath.Child("serviceAccountName"), spec.ServiceAccountName)
	p.between(specPath.Child("hostPort"), int64(spec.HostPort), 0, maxPort)
}

func (p *problems) serverEnv(path *field.Path, env []corev1.EnvVar) {
	p.env(path, env)
	for i, variable := range env {
		if strings.HasPrefix(variable.Name, AgentEnvPrefix) {
			p.invalid(path.Index(i).Child("name"), variable.Name, "names that start with %s belong to the operator's agent", AgentEnvPrefix)
		}
	}
}

func (p *problems) exporter(path *field.Path, e *RedisExporter, serverPort int32) {
	if !e.IsEnabled() {
		return
	}
	p.container(path, container{e.Image, e.ImagePullPolicy, e.Resources, e.Env, e.SecurityContext})
	p.between(path.Child("port"), int64(e.Port), 1, maxPort)
	if e.PodMonitor != nil {
		p.add(metavalidation.ValidateLabels(e.PodMonitor.Labels, path.Child("podMonitor", "labels"))...)
	}
	switch e.Port {
	case serverPort:
		p.invalid(path.Child("port"), e.Port, "is the port of the server")
	case serverPort + AgentPortOffset:
		p.invalid(path.Child("port"), e.Port, "is the port of the operator's agent")
	}
}
