package lostnode

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/status"
)

// situation is all that the decision goes by.
type situation struct {
	absences []absence
	// obstacles says, by pod, why its data or its group forbid a replacement now.
	obstacles map[string]string
	// refusals says, by pod, why its volume could not be kept a moment ago.
	refusals map[string]string
	timeout  time.Duration
	now      time.Time
}

// decide returns the pod to replace now, or nil, and a report with the NodeLost condition. Pods are replaced one at a time.
// The message holds no running time, so that it is written only when something has changed.
func (s situation) decide() (next *absence, report status.Report) {
	var sentences []string
	var waiting, blocked, refused string
	for i, a := range s.absences {
		name, due := a.pod.Name, a.since.Add(s.timeout)
		outlook := "It is being replaced."
		switch {
		case s.now.Before(due):
			outlook = fmt.Sprintf("It is replaced from %s on.", due.UTC().Format(time.RFC3339))
			waiting = v1beta2.ReasonWaitingForNode
			report.RequeueIn(due.Sub(s.now))
		case s.obstacles[name] != "":
			outlook = fmt.Sprintf("It is not replaced while %s.", s.obstacles[name])
			blocked = v1beta2.ReasonReplacementUnsafe
		case s.refusals[name] != "":
			outlook = s.refusals[name]
			refused = v1beta2.ReasonVolumeNotRetained
		case next == nil:
			next = &s.absences[i]
		}
		sentences = append(sentences, fmt.Sprintf("%s waits for %s. %s", name, a.describeNodes(), outlook))
	}
	if len(sentences) == 0 {
		report.ClearCondition(v1beta2.ConditionNodeLost)
		return nil, report
	}
	report.SetCondition(v1beta2.ConditionNodeLost, cmp.Or(refused, blocked, waiting, v1beta2.ReasonReplacingPods), strings.Join(sentences, " "))
	return next, report
}

func (a absence) describeNodes() string {
	switch len(a.nodes) {
	case 0:
		return "the node of its volume, which no longer exists"
	case 1:
		return "the lost node " + a.nodes[0]
	default:
		return "the lost nodes " + status.ListNames(a.nodes)
	}
}
