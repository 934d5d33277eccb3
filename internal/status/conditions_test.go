package status

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

func TestAStallNamesItsRunbook(t *testing.T) {
	for _, cause := range []string{"line 2 is wrong", strings.Repeat("x", 2*maxConditionMessage)} {
		conditions := Conditions{List: new([]metav1.Condition)}
		conditions.SetNotReady(Stalled(v1beta2.ReasonInvalidConfig, "%s", cause))

		stalled := conditions.Get(v1beta2.ConditionStalled).Message
		if !strings.HasPrefix(stalled, cause[:10]) || !strings.HasSuffix(stalled, " (see docs/troubleshooting.md#invalidconfig)") {
			t.Errorf("Stalled says %q", stalled)
		}
		if ready := conditions.Get(v1beta2.ConditionReady).Message; strings.Contains(ready, "docs/") {
			t.Errorf("Ready says %q", ready)
		}
	}
}
