package status

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Report is the result of one step of a reconcile. Steps return reports and change no condition themselves. The
// reconciler merges the reports in the order in which their problems matter, and publishes the result.
type Report struct {
	// Problems are the reasons for not being Ready, most telling first.
	Problems []*Problem
	// Unapplied has a sentence for each part of the spec that the resource runs without.
	Unapplied []string
	// Conditions are changes to the conditions that are present only while they are true.
	Conditions []ConditionChange
	Events     []Event
	// RequeueAfter is how soon the next reconcile is due, or 0 if only an event should start one.
	RequeueAfter time.Duration
}

// ConditionChange sets a condition to true, or removes it if Reason is empty.
type ConditionChange struct{ Type, Reason, Message string }

// NotReady adds a problem, unless it is nil.
func (r *Report) NotReady(problem *Problem) {
	if problem != nil {
		r.Problems = append(r.Problems, problem)
	}
}

// NotApplied notes a part of the spec that has no effect, unless the sentence is empty.
func (r *Report) NotApplied(sentence string) {
	if sentence != "" && !slices.Contains(r.Unapplied, sentence) {
		r.Unapplied = append(r.Unapplied, sentence)
	}
}

// SetCondition makes a condition true.
func (r *Report) SetCondition(conditionType, reason, message string) {
	r.Conditions = append(r.Conditions, ConditionChange{Type: conditionType, Reason: reason, Message: message})
}

// ClearCondition removes a condition. One that a report neither sets nor clears stays as it is.
func (r *Report) ClearCondition(conditionType string) {
	r.Conditions = append(r.Conditions, ConditionChange{Type: conditionType})
}

// Event adds an event for an action or a transition.
func (r *Report) Event(reason, message string) {
	r.Events = append(r.Events, Event{Type: corev1.EventTypeNormal, Reason: reason, Message: message})
}

// Warning adds an event that a person should look at.
func (r *Report) Warning(reason, message string) {
	r.Events = append(r.Events, Event{Type: corev1.EventTypeWarning, Reason: reason, Message: message})
}

// RequeueIn asks for another reconcile within wait. A wait that is not positive asks for nothing.
func (r *Report) RequeueIn(wait time.Duration) {
	if wait > 0 {
		r.RequeueAfter = min(cmp.Or(r.RequeueAfter, wait), wait)
	}
}

// Merge appends later reports to this one.
func (r *Report) Merge(later ...Report) {
	for _, other := range later {
		r.Problems = append(r.Problems, other.Problems...)
		r.Conditions = append(r.Conditions, other.Conditions...)
		r.Events = append(r.Events, other.Events...)
		for _, sentence := range other.Unapplied {
			r.NotApplied(sentence)
		}
		r.RequeueIn(other.RequeueAfter)
	}
}

// Problem returns the one to show: the first that needs a person, or else the first. It is nil if the resource is Ready.
func (r *Report) Problem() *Problem {
	if i := slices.IndexFunc(r.Problems, func(p *Problem) bool { return p.NeedsPerson }); i >= 0 {
		return r.Problems[i]
	}
	if len(r.Problems) > 0 {
		return r.Problems[0]
	}
	return nil
}
