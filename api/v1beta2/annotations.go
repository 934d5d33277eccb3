package v1beta2

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotations that the Opstree operator defined.
const (
	// With the value "true", each of these pauses its own kind, except for deletion.
	AnnotationSkipReconcileRedis       = "redis.opstreelabs.in/skip-reconcile"
	AnnotationSkipReconcileReplication = "redisreplication.opstreelabs.in/skip-reconcile"
	AnnotationSkipReconcileSentinel    = "redissentinel.opstreelabs.in/skip-reconcile"
	AnnotationSkipReconcileCluster     = "rediscluster.opstreelabs.in/skip-reconcile"

	// AnnotationRecreateStatefulSetStrategy has no effect: the pods are always orphaned.
	AnnotationRecreateStatefulSetStrategy = "redis.opstreelabs.in/recreate-statefulset-strategy"
	// AnnotationRoleAntiAffinity asks to keep a shard's members on different nodes.
	AnnotationRoleAntiAffinity = "redisclusters.redis.redis.opstreelabs.in/role-anti-affinity"

	// AnnotationManaged, with the value "true", marks generated objects.
	AnnotationManaged = "redis.opstreelabs.in"
	// AnnotationInstance holds the name of the resource that an object was generated from.
	AnnotationInstance = "redis.opstreelabs.instance"
)

// Annotations that this operator adds.
const (
	// AnnotationSwitchover asks for a planned change of primary, to the named
	// pod or to SwitchoverAny. The operator removes it when done.
	AnnotationSwitchover = "redis.opstreelabs.in/switchover"
	// AnnotationForcePrimary overrides a stall: the named pod becomes primary
	// even if another may hold newer data. The operator removes it when done, and
	// at once if the pod is not up or there is no stall.
	AnnotationForcePrimary = "redis.opstreelabs.in/force-primary"
	// AnnotationAcceptSource lets an import overwrite its copy with the outside
	// server's data, while that server has the replication ID given as the value.
	AnnotationAcceptSource = "redis.opstreelabs.in/accept-source"
	// AnnotationRestart starts a gated rollout whenever its value changes.
	AnnotationRestart = "redis.opstreelabs.in/restart"
	// AnnotationRenewCA replaces the CA of TLS.generate whenever its value changes.
	AnnotationRenewCA = "redis.opstreelabs.in/renew-ca"

	// AnnotationRotatePassword replaces the generated password of a RedisUser whenever its value changes.
	AnnotationRotatePassword = "redis.opstreelabs.in/rotate-password"

	// AnnotationSpread, with the value "false", keeps the operator from changing a Cluster's
	// primaries and replicas in order to spread them over nodes and zones.
	AnnotationSpread = "redis.opstreelabs.in/spread"
	// AnnotationAdopted is set by the operator. It repeats status.adoption, which a restored resource has lost.
	AnnotationAdopted = "redis.opstreelabs.in/adopted"
	// AnnotationChartDefaults is set by an instance chart that could not read the running resource. It lists the fields
	// that the chart has filled in unasked, separated by commas.
	AnnotationChartDefaults = "redis.opstreelabs.in/chart-defaults"
	// AnnotationAllowUnauthenticated, with the value "true", lets servers and
	// Sentinels with no password be exposed by NodePort, LoadBalancer or host port.
	AnnotationAllowUnauthenticated = "redis.opstreelabs.in/allow-unauthenticated-access"
)

// SwitchoverAny, as the value of AnnotationSwitchover, leaves the choice of replica to the operator.
const SwitchoverAny = "any"

// Labels that the operator selects pods by. A resource's own labels with these keys are never copied.
const (
	LabelApp       = "app"
	LabelRole      = "role"
	LabelSetupType = "redis_setup_type"
	LabelRedisRole = "redis-role"
	LabelCluster   = "cluster"
	LabelShard     = "redis.opstreelabs.in/shard"
)

// LabelKeptFrom marks a PersistentVolume that was kept when the pod of a lost node was replaced. Its value is the pod's namespace.
const LabelKeptFrom = "redis.opstreelabs.in/kept-from"

// ReservedLabels returns the keys of the labels that are never copied from a resource.
func ReservedLabels() []string {
	return []string{LabelApp, LabelRole, LabelSetupType, LabelRedisRole, LabelCluster, LabelShard}
}

// AllowsUnauthenticatedAccess reports whether the resource may be exposed with no password.
func AllowsUnauthenticatedAccess(resource metav1.Object) bool {
	return annotatedTrue(resource, AnnotationAllowUnauthenticated)
}

func annotatedTrue(resource metav1.Object, key string) bool {
	return strings.EqualFold(resource.GetAnnotations()[key], "true")
}

// RequiresAntiAffinity reports whether a shard's members must run on different nodes.
func RequiresAntiAffinity(resource metav1.Object) bool {
	return annotatedTrue(resource, AnnotationRoleAntiAffinity)
}

// AllowsSpreading reports whether a Cluster's roles may be changed in order to spread it.
func AllowsSpreading(resource metav1.Object) bool {
	return !strings.EqualFold(resource.GetAnnotations()[AnnotationSpread], "false")
}
