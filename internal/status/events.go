package status

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
)

// maxEventMessage is the API's limit on an event's note.
const maxEventMessage = 1024

// Event is a Kubernetes event that has yet to be recorded.
type Event struct{ Type, Reason, Message string }

// RecordEvents records each event on a resource, and logs it.
func RecordEvents(ctx context.Context, recorder events.EventRecorder, resource runtime.Object, toRecord ...Event) {
	for _, event := range toRecord {
		RecordRelatedEvent(ctx, recorder, resource, nil, event)
	}
}

// RecordRelatedEvent records and logs an event that also concerns a second object. The recorder merges events with the
// same reason into a series unless their related objects differ.
func RecordRelatedEvent(ctx context.Context, recorder events.EventRecorder, resource, related runtime.Object, event Event) {
	recorder.Eventf(resource, related, event.Type, event.Reason, event.Reason, "%s", Shorten(event.Message))
	ctrl.LoggerFrom(ctx).Info(event.Message, "reason", event.Reason)
}

// RecordFailure records the error that ends a reconcile as a Warning, because the resource's owner may not be able to read
// the operator's log. It leaves out what Result does not return, and what one of the stored conditions already says. ctx is
// the manager's.
func RecordFailure(ctx context.Context, recorder events.EventRecorder, resource runtime.Object, stored []metav1.Condition, err error) {
	if err == nil || ctx.Err() != nil || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return
	}
	unreported := slices.DeleteFunc(splitErrors(err), func(part error) bool {
		isShown := slices.ContainsFunc(stored, func(c metav1.Condition) bool { return strings.Contains(c.Message, part.Error()) })
		return isShown || IsStaleWrite(part)
	})
	if len(unreported) > 0 {
		problem := CallFailure(errors.Join(unreported...))
		recorder.Eventf(resource, nil, corev1.EventTypeWarning, problem.Reason, problem.Reason, "%s", Shorten(problem.Message))
	}
}

// Shorten cuts a text to the length of an event's note.
func Shorten(message string) string { return shorten(message, maxEventMessage) }
