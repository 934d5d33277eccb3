package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Instance is a resource of any of the four kinds. The webhooks and the
// reconcilers call the same methods, so nothing depends on a webhook having run.
// +kubebuilder:object:generate=false
type Instance interface {
	metav1.Object
	runtime.Object

	// Common returns the part of the status that every kind has.
	Common() *CommonStatus
	// SharedSpec returns the part of the spec that every kind has.
	SharedSpec() *CommonSpec
	// Hibernates reports whether the spec asks for no pods.
	Hibernates() bool
	// Default fills in missing values. It does no I/O, and a second call changes nothing.
	Default()
	// Validate returns what keeps the resource from working. Call Default first.
	Validate() field.ErrorList
	// Warnings returns what is accepted but risky or without effect. Call Default first.
	Warnings() []string
	// Paused reports whether the kind's skip-reconcile annotation is "true".
	Paused() bool
	// ObjectNames lists the objects that the spec generates.
	ObjectNames() []ObjectName
}

// Common implements Instance.
func (r *Redis) Common() *CommonStatus { return &r.Status.CommonStatus }

// SharedSpec implements Instance.
func (r *Redis) SharedSpec() *CommonSpec { return &r.Spec.CommonSpec }

// Hibernates implements Instance.
func (r *Redis) Hibernates() bool { return r.Spec.Hibernate }

// Paused implements Instance.
func (r *Redis) Paused() bool { return annotatedTrue(r, AnnotationSkipReconcileRedis) }

// Common implements Instance.
func (r *RedisReplication) Common() *CommonStatus { return &r.Status.CommonStatus }

// SharedSpec implements Instance.
func (r *RedisReplication) SharedSpec() *CommonSpec { return &r.Spec.CommonSpec }

// Hibernates implements Instance.
func (r *RedisReplication) Hibernates() bool { return r.Spec.Hibernate || r.Spec.ClusterSize == 0 }

// Paused implements Instance.
func (r *RedisReplication) Paused() bool { return annotatedTrue(r, AnnotationSkipReconcileReplication) }

// Common implements Instance.
func (r *RedisSentinel) Common() *CommonStatus { return &r.Status.CommonStatus }

// SharedSpec implements Instance.
func (r *RedisSentinel) SharedSpec() *CommonSpec { return &r.Spec.CommonSpec }

// Hibernates implements Instance.
func (r *RedisSentinel) Hibernates() bool { return r.Spec.Hibernate || r.Spec.ClusterSize == 0 }

// Paused implements Instance.
func (r *RedisSentinel) Paused() bool { return annotatedTrue(r, AnnotationSkipReconcileSentinel) }

// Common implements Instance.
func (r *RedisCluster) Common() *CommonStatus { return &r.Status.CommonStatus }

// SharedSpec implements Instance.
func (r *RedisCluster) SharedSpec() *CommonSpec { return &r.Spec.CommonSpec }

// Hibernates implements Instance.
func (r *RedisCluster) Hibernates() bool {
	isScaledToZero := r.Spec.ClusterSize == 0 && r.Spec.RedisLeader.Replicas == nil
	return r.Spec.Hibernate || isScaledToZero
}

// Paused implements Instance.
func (r *RedisCluster) Paused() bool { return annotatedTrue(r, AnnotationSkipReconcileCluster) }
