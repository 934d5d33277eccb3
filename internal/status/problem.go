// Package status turns what a reconcile found into conditions, events and the time of the next reconcile. Instances,
// backups and schedules all report through it.
package status

import (
	"errors"
	"fmt"
)

// Problem is a reason for not being Ready. It is also an error, so that a step can stop with it.
type Problem struct {
	// Reason is one of the constants in the API package.
	Reason  string
	Message string
	// NeedsPerson makes the resource Stalled. Any other problem is expected to pass by itself.
	NeedsPerson bool
	// IsIntended means that the spec asks for this, so that the resource is neither Stalled nor Reconciling.
	IsIntended bool
}

func (p *Problem) Error() string { return p.Message }

// Waiting returns a problem that is expected to pass by itself.
func Waiting(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Stalled returns a problem that needs a person.
func Stalled(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...), NeedsPerson: true}
}

// AsProblem returns the Problem that err is, or nil if it is another error or none.
func AsProblem(err error) *Problem {
	problem, _ := errors.AsType[*Problem](err)
	return problem
}
