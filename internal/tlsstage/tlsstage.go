package tlsstage

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Initial returns status.TLS for an instance that has none: the stage that it runs at, or the spec's if it is new.
func Initial(snapshot inventory.Snapshot) *v1beta2.TLSStatus {
	w := snapshot.Main
	if w.Live == nil {
		return &v1beta2.TLSStatus{Stage: w.TLSStage}
	}
	inUse := k8sutils.TLSOf(&w.Live.Spec.Template.Spec)
	return &v1beta2.TLSStatus{Stage: templateStage(w), InUse: inUse}
}

// Advance returns the next status.TLS of an instance whose spec could be resolved. The next reconcile acts on it.
func Advance(snapshot inventory.Snapshot, progress desired.ProgressByWorkload, now time.Time) (_ *v1beta2.TLSStatus, report status.Report) {
	recorded, asked := snapshot.Instance.Common().TLS, snapshot.Instance.SharedSpec().TLS
	l := ladder{stage: snapshot.Main.TLSStage, target: asked.FinalStage(), now: now.Truncate(time.Second)}
	// The connection Secrets ask for TLS for as long as the spec has it, so their clients can move only afterwards.
	isNewlyRemoved := asked == nil && recorded.InUse != nil && recorded.InUse.AllowPlaintext
	if recorded.OverlapEnds != nil && !isNewlyRemoved {
		l.overlapEnds = recorded.OverlapEnds.Time
	}
	if l.stage != l.target || l.stage == v1beta2.TLSPreferred {
		l.pods, l.others = positions(snapshot, progress)
	}
	next := l.next()

	result := &v1beta2.TLSStatus{Stage: next.stage}
	if !next.overlapEnds.IsZero() {
		result.OverlapEnds = new(metav1.NewTime(next.overlapEnds))
	}
	// A spec.TLS is recorded only once it has been resolved, so that a bad one can be taken back.
	if l.stage != v1beta2.TLSDisabled && next.stage != v1beta2.TLSDisabled {
		result.InUse = cmp.Or(asked, recorded.InUse).DeepCopy()
		if isNewlyRemoved {
			result.InUse.AllowPlaintext = false
		}
	}
	switch {
	case next.stage != l.stage:
		report.Event(v1beta2.ReasonChangingTLS, "TLS goes to the stage "+string(next.stage))
		report.NotReady(status.Waiting(v1beta2.ReasonChangingTLS, "TLS goes to the stage %s", next.stage))
		report.RequeueIn(status.AfterAction)
	case len(next.awaited) > 0:
		report.NotReady(status.Waiting(v1beta2.ReasonChangingTLS, "Waiting for these to reach the TLS stage %s: %s", l.stage, status.ListNames(next.awaited)))
	case l.stage != l.target:
		report.NotApplied("Clients with and without TLS both work until " + next.overlapEnds.UTC().Format(time.RFC3339) +
			". For longer, set spec.TLS.allowPlaintext.")
		report.RequeueIn(max(next.overlapEnds.Sub(now), status.AfterAction))
	}
	return result, report
}

func positions(snapshot inventory.Snapshot, progress desired.ProgressByWorkload) (pods, others []position) {
	for _, w := range snapshot.Related() {
		var ofPods, ofTemplate []position
		for _, pod := range w.Pods {
			if pod.Exists() {
				ofPods = append(ofPods, podPosition(pod, progress[w.Name].Agents[pod.Name]))
			}
		}
		if w.Live != nil {
			ofTemplate = []position{at("StatefulSet "+w.Name, templateStage(w))}
		}
		switch {
		case slices.Contains(snapshot.Workloads, w):
			pods, others = append(pods, ofPods...), append(others, ofTemplate...)
		case w == snapshot.Monitored: // Servers never dial a Sentinel, so all that counts is what they accept.
			takesBoth := func(p position) bool { return p.lowest.TakesBoth() }
			others = append(others, slices.DeleteFunc(slices.Concat(ofPods, ofTemplate), takesBoth)...)
		default:
			others = slices.Concat(others, ofPods, ofTemplate, []position{at("RedisSentinel "+w.Owner.GetName(), w.TLSStage)})
		}
	}
	return pods, others
}

func podPosition(pod inventory.Pod, agent agentapi.Status) position {
	switch stage := k8sutils.TLSStageOf(&pod.Object.Spec); {
	case !stage.TakesBoth():
		return at(pod.Name, stage)
	case agent.Settings == "":
		return position{name: pod.Name, lowest: v1beta2.TLSAllowed, highest: v1beta2.TLSPreferred}
	case agent.PeersUseTLS:
		return at(pod.Name, v1beta2.TLSPreferred)
	default:
		return at(pod.Name, v1beta2.TLSAllowed)
	}
}

// templateStage returns the stage of a pod that would start now. The StatefulSet must exist.
func templateStage(w *inventory.Workload) v1beta2.TLSStage {
	stage := k8sutils.TLSStageOf(&w.Live.Spec.Template.Spec)
	if stage.TakesBoth() && w.Current != nil && w.Current.PeersUseTLS {
		return v1beta2.TLSPreferred
	}
	return stage
}
