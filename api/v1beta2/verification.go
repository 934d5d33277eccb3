package v1beta2

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ConditionVerified is on a complete backup with spec.verify, and on its schedule. It is Unknown until there is a result.
const ConditionVerified = "Verified"

// The reasons of ConditionVerified.
const (
	ReasonVerified = "Verified"
	// ReasonVerificationFailed means that the backup is damaged, does not load, or lacks keys.
	ReasonVerificationFailed = "VerificationFailed"
	// ReasonVerificationIncomplete means that the check could not be carried out, and says nothing about the backup.
	ReasonVerificationIncomplete = "VerificationIncomplete"
	ReasonVerificationWaiting    = "Waiting"
	ReasonVerifying              = "Verifying"
	ReasonVerificationSkipped    = "Skipped"
)

// AnnotationVerification repeats the final reason of ConditionVerified, so that a RedisBackup which is applied again
// without its status keeps its result.
const AnnotationVerification = "redis.opstreelabs.in/verification"

// Verification returns ConditionVerified, or the zero condition.
func (b *RedisBackup) Verification() metav1.Condition {
	if condition := meta.FindStatusCondition(b.Status.Conditions, ConditionVerified); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}
