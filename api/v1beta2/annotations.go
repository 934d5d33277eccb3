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

	// AnnotationRecreateStatefulSet is not needed: a StatefulSet whose immutable
	// fields change is always made again.
	AnnotationRecreateStatefulSet = "redis.opstreelabs.in/recreate-statefulset"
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
	// even if another may hold newer data. The operator removes it when done.
	AnnotationForcePrimary = "redis.opstreelabs.in/force-primary"
	// AnnotationRestart starts a gated rollout whenever its value changes.
	AnnotationRestart = "redis.opstreelabs.in/restart"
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
