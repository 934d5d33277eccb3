package tlsstage

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

const (
	disabled  = v1beta2.TLSDisabled
	allowed   = v1beta2.TLSAllowed
	preferred = v1beta2.TLSPreferred
	required  = v1beta2.TLSRequired
)

var now = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func podsAt(first, second v1beta2.TLSStage) []position {
	return []position{at("a", first), at("b", second)}
}

func TestTheNextStage(t *testing.T) {
	silent := position{name: "b", lowest: allowed, highest: preferred}
	for name, c := range map[string]struct {
		ladder ladder
		want   step
	}{
		"there already": {ladder{stage: required, target: required}, step{stage: required}},
		"one stage at a time": {
			ladder{stage: disabled, target: required, pods: podsAt(disabled, disabled)}, step{stage: allowed},
		},
		"a pod is behind": {
			ladder{stage: allowed, target: required, pods: podsAt(allowed, disabled)}, step{stage: allowed, awaited: []string{"b"}},
		},
		"a Sentinel is behind": {
			ladder{stage: allowed, target: required, pods: podsAt(allowed, allowed), others: []position{at("s", disabled)}},
			step{stage: allowed, awaited: []string{"s"}},
		},
		"a silent pod may still use TLS": {
			ladder{stage: allowed, target: disabled, pods: []position{at("a", allowed), silent}}, step{stage: allowed, awaited: []string{"b"}},
		},
		"the overlap starts when all pods take both": {
			ladder{stage: preferred, target: required, pods: podsAt(preferred, preferred)}, step{stage: preferred, overlapEnds: now.Add(Overlap)},
		},
		"the overlap is also there on the way down": {
			ladder{stage: preferred, target: disabled, pods: podsAt(preferred, preferred), overlapEnds: now.Add(time.Second)},
			step{stage: preferred, overlapEnds: now.Add(time.Second)},
		},
		"the overlap has ended": {
			ladder{stage: preferred, target: required, pods: podsAt(preferred, preferred), overlapEnds: now}, step{stage: required},
		},
		"allowPlaintext leaves the time to the user": {
			ladder{stage: preferred, target: preferred, pods: podsAt(preferred, preferred), overlapEnds: now.Add(time.Minute)},
			step{stage: preferred, overlapEnds: now},
		},
		"a change that is taken back has no overlap": {
			ladder{stage: preferred, target: required, pods: podsAt(preferred, required)}, step{stage: required},
		},
		"no pods, no overlap": {ladder{stage: preferred, target: required}, step{stage: required}},
	} {
		c.ladder.now = now
		if diff := cmp.Diff(c.want, c.ladder.next(), cmp.AllowUnexported(step{})); diff != "" {
			t.Errorf("%s, -want +got:\n%s", name, diff)
		}
	}
}

// Two pods can reach each other if their stages are next to each other.
func TestPodsStayOneStageApartHoweverOftenTheSpecChanges(t *testing.T) {
	targets := []v1beta2.TLSStage{disabled, preferred, required}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		start := targets[random.IntN(len(targets))]
		l := ladder{stage: start, target: start, pods: slices.Repeat([]position{at("pod", start)}, 3), now: now}
		const changingRounds, quietRounds = 200, 200
		for round := range changingRounds + quietRounds {
			if round < changingRounds && random.IntN(10) == 0 {
				l.target = targets[random.IntN(len(targets))]
			}
			l.pods[random.IntN(len(l.pods))] = at("pod", l.stage)
			l.now = l.now.Add(time.Minute)
			next := l.next()
			l.stage, l.overlapEnds = next.stage, next.overlapEnds

			ranks := []int{rank(l.stage)}
			for _, pod := range l.pods {
				ranks = append(ranks, rank(pod.lowest))
			}
			if slices.Max(ranks)-slices.Min(ranks) > 1 {
				t.Fatalf("seed %d, round %d: %+v", seed, round, l)
			}
		}
		if l.stage != l.target {
			t.Fatalf("seed %d ends at %+v", seed, l)
		}
	}
}
