package status

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

const (
	// maxConditionMessage has room to name every bad line of a config.
	maxConditionMessage = 8192
	// maxListedNames keeps a message about a large Cluster readable.
	maxListedNames = 12
)

// Conditions writes to one resource's list of conditions.
type Conditions struct {
	List *[]metav1.Condition
	// Generation is that of the spec which the conditions describe.
	Generation int64
}

// ConditionsOf returns the conditions of an instance.
func ConditionsOf(instance v1beta2.Instance) Conditions {
	return Conditions{List: &instance.Common().Conditions, Generation: instance.GetGeneration()}
}

// SetReady sets Ready, Reconciling and Stalled for a resource with no problem.
func (c Conditions) SetReady(reason, message string) {
	c.Set(v1beta2.ConditionReady, metav1.ConditionTrue, reason, message)
	c.Set(v1beta2.ConditionReconciling, metav1.ConditionFalse, reason, "")
	c.Set(v1beta2.ConditionStalled, metav1.ConditionFalse, reason, "")
}

// SetNotReady sets the same three conditions for a problem. All carry its reason, as kstatus expects. The message of
// Stalled also names the runbook. That of Ready does not, because other resources quote it.
func (c Conditions) SetNotReady(problem *Problem) {
	setIf := func(holds bool, conditionType, message string) {
		if holds {
			c.Set(conditionType, metav1.ConditionTrue, problem.Reason, message)
		} else {
			c.Set(conditionType, metav1.ConditionFalse, problem.Reason, "")
		}
	}
	c.Set(v1beta2.ConditionReady, metav1.ConditionFalse, problem.Reason, problem.Message)
	setIf(!problem.NeedsPerson && !problem.IsIntended, v1beta2.ConditionReconciling, problem.Message)
	runbook := " (see " + Runbook(problem.Reason) + ")"
	setIf(problem.NeedsPerson, v1beta2.ConditionStalled, shorten(problem.Message, maxConditionMessage-len(runbook))+runbook)
}

// Runbook returns the place in the manual that says what to do about a Stalled reason.
func Runbook(reason string) string { return "docs/troubleshooting.md#" + strings.ToLower(reason) }

// Set sets one condition.
func (c Conditions) Set(conditionType string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(c.List, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: shorten(message, maxConditionMessage), ObservedGeneration: c.Generation,
	})
}

// Remove removes one condition.
func (c Conditions) Remove(conditionType string) { meta.RemoveStatusCondition(c.List, conditionType) }

// Apply makes the changes of a report.
func (c Conditions) Apply(changes []ConditionChange) {
	for _, change := range changes {
		if change.Reason == "" {
			c.Remove(change.Type)
		} else {
			c.Set(change.Type, metav1.ConditionTrue, change.Reason, change.Message)
		}
	}
}

// Get returns a condition, or the zero one if it is absent.
func (c Conditions) Get(conditionType string) metav1.Condition {
	if condition := meta.FindStatusCondition(*c.List, conditionType); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

// IsTrue reports whether a condition is present and true.
func (c Conditions) IsTrue(conditionType string) bool {
	return c.Get(conditionType).Status == metav1.ConditionTrue
}

// IsStalledFor reports whether the resource is Stalled with this reason.
func (c Conditions) IsStalledFor(reason string) bool {
	return c.IsTrue(v1beta2.ConditionStalled) && c.Get(v1beta2.ConditionStalled).Reason == reason
}

// ListNames joins names for a message, and only counts those past the first dozen.
func ListNames(names []string) string {
	if len(names) <= maxListedNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListedNames], ", "), len(names)-maxListedNames)
}

func shorten(message string, limit int) string {
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit-3], "") + "..."
}
