// Package tlsstage turns TLS on and off for an instance that runs. It takes the pods through the stages of v1beta2.TLSStage,
// and never lets two of them be more than one stage apart.
package tlsstage

import (
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// Overlap is how long both kinds of client work if the spec goes from one end to the other without asking for that.
const Overlap = 5 * time.Minute

var stages = []v1beta2.TLSStage{v1beta2.TLSDisabled, v1beta2.TLSAllowed, v1beta2.TLSPreferred, v1beta2.TLSRequired}

func rank(stage v1beta2.TLSStage) int { return slices.Index(stages, stage) }

// position is where a pod, or those that a template makes, may be. The two differ for a pod whose agent is silent.
type position struct {
	name            string
	lowest, highest v1beta2.TLSStage
}

func at(name string, stage v1beta2.TLSStage) position { return position{name, stage, stage} }

// ladder is one observation of an instance: the stage that it is at, the one that it is to reach, and where its pods are.
type ladder struct {
	stage, target v1beta2.TLSStage
	// overlapEnds is zero until all pods have been seen at Preferred.
	overlapEnds time.Time
	// pods are the instance's own. others are its templates, and what it shares links with in other resources.
	pods, others []position
	now          time.Time
}

// step is what to record next.
type step struct {
	stage       v1beta2.TLSStage
	overlapEnds time.Time
	// awaited names what keeps the instance from its next stage.
	awaited []string
}

func (l ladder) next() step {
	stay := step{stage: l.stage}
	if l.stage == v1beta2.TLSPreferred {
		stay.overlapEnds = l.endOfOverlap()
	}
	if l.stage == l.target {
		return stay
	}
	stay.awaited = names(slices.Concat(l.pods, l.others), l.isBehind)
	if len(stay.awaited) > 0 {
		return stay
	}
	// A pod that is ahead shows that the spec has been reverted, and that the clients never had to move.
	needsOverlap := l.stage == v1beta2.TLSPreferred && len(l.pods) > 0 && !slices.ContainsFunc(l.pods, l.isAhead)
	if needsOverlap && stay.overlapEnds.IsZero() {
		stay.awaited = names(l.pods, isNotAtPreferred)
		return stay
	}
	if needsOverlap && l.now.Before(stay.overlapEnds) {
		return stay
	}
	if l.isRising() {
		return step{stage: stages[rank(l.stage)+1]}
	}
	return step{stage: stages[rank(l.stage)-1]}
}

// endOfOverlap returns when the instance may leave Preferred, or zero if not all pods have reached that yet. If the spec
// asks for Preferred, there is no wait, since the user then decides when the clients have moved.
func (l ladder) endOfOverlap() time.Time {
	switch {
	case l.overlapEnds.IsZero() && slices.ContainsFunc(l.pods, isNotAtPreferred):
		return time.Time{}
	case l.target == v1beta2.TLSPreferred && (l.overlapEnds.IsZero() || l.overlapEnds.After(l.now)):
		return l.now
	case l.overlapEnds.IsZero():
		return l.now.Add(Overlap)
	default:
		return l.overlapEnds
	}
}

func (l ladder) isRising() bool { return rank(l.target) > rank(l.stage) }

// isBehind reports whether something may not have reached the present stage yet.
func (l ladder) isBehind(p position) bool {
	if l.isRising() {
		return rank(p.lowest) < rank(l.stage)
	}
	return rank(p.highest) > rank(l.stage)
}

// isAhead reports whether something is past the present stage already.
func (l ladder) isAhead(p position) bool {
	if l.isRising() {
		return rank(p.lowest) > rank(l.stage)
	}
	return rank(p.highest) < rank(l.stage)
}

func isNotAtPreferred(p position) bool { return p != at(p.name, v1beta2.TLSPreferred) }

func names(positions []position, test func(position) bool) (names []string) {
	for _, p := range positions {
		if test(p) {
			names = append(names, p.name)
		}
	}
	return names
}
