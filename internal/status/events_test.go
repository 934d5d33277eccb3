package status

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
)

func TestAFailureThatNoConditionShowsBecomesAnEvent(t *testing.T) {
	jobs := corev1.Resource("jobs")
	conflict, forbidden := apierrors.NewConflict(jobs, "a", errors.New("changed")), apierrors.NewForbidden(jobs, "a", errors.New("quota"))
	shown, other := errors.New("shown"), errors.New("other")
	stored := []metav1.Condition{{Message: "This is shown already"}}
	for name, test := range map[string]struct {
		err  error
		want string
	}{
		"no error":          {},
		"a stale write":     {err: conflict},
		"one that is shown": {err: errors.Join(shown, conflict)},
		"one behind that":   {err: errors.Join(shown, other), want: "Warning CallFailed other"},
		"a refusal":         {err: errors.Join(conflict, forbidden), want: `Warning CallRefused jobs "a" is forbidden: quota`},
	} {
		recorder := events.NewFakeRecorder(2)
		RecordFailure(t.Context(), recorder, &corev1.Pod{}, stored, test.err)
		close(recorder.Events)
		if got := strings.TrimSpace(<-recorder.Events); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
