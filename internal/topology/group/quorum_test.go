package group

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/topology"
)

func setOf(digits string) quorum.Set {
	if digits == "" {
		return nil
	}
	return strings.Split(digits, "")
}

// ruled gives the group a rule, under which the gates of all its members go.
func ruled(current, next string) change {
	return func(g *Group) {
		g.Synchronous, g.State.Quorum = true, quorum.Rule{Current: setOf(current), Next: setOf(next)}
		for i := range g.Members {
			g.Members[i].GateQuorum, g.Members[i].GateHasPassed = g.State.Quorum, i == 0
		}
	}
}

func TestTheQuorumFollowsTheSpecAndNotFailures(t *testing.T) {
	asynchronous := func(g *Group) { g.Synchronous = false }
	notPassed := each("0", func(m *topology.Member) { m.GateHasPassed = false })
	silent := each("4", func(m *topology.Member) { m.State, m.GateQuorum = topology.Unreachable, quorum.Rule{} })
	uninformed := each("2", func(m *topology.Member) { m.GateQuorum = quorum.Rule{} })
	for name, tc := range map[string]struct {
		size          int
		changes       []change
		current, next string
		mayShrink     bool
	}{
		"turning it on proposes all pods":           {3, []change{ruled("", "")}, "", "012", true},
		"a barrier puts them in force":              {3, []change{ruled("", "012")}, "012", "", true},
		"not before that":                           {3, []change{ruled("", "012"), notPassed}, "", "012", true},
		"nor before every gate knows":               {3, []change{ruled("", "012"), uninformed}, "", "012", true},
		"a pod that fails stays":                    {3, []change{ruled("012", ""), gone("12")}, "012", "", true},
		"a new pod joins once it is in sync":        {5, []change{ruled("012", ""), gone("4")}, "012", "0123", true},
		"it is dropped again if it fails first":     {4, []change{ruled("012", "0123"), gone("3")}, "012", "", true},
		"a scale-in changes the rule first":         {5, []change{ruled("01234", ""), scalingIn("34")}, "01234", "012", false},
		"and waits until the gates have it":         {5, []change{ruled("01234", "012"), scalingIn("34")}, "012", "", false},
		"and then removes the pods":                 {5, []change{ruled("012", ""), scalingIn("34")}, "012", "", true},
		"a silent pod does not hold up its removal": {5, []change{ruled("01234", "012"), scalingIn("34"), silent}, "012", "", false},
		"turning it off":                            {3, []change{ruled("012", ""), asynchronous}, "", "", true},
	} {
		plan := Decide(changed(tc.size, tc.changes))
		if want := (quorum.Rule{Current: setOf(tc.current), Next: setOf(tc.next)}); !plan.State.Quorum.Equal(want) || plan.MayShrink != tc.mayShrink {
			t.Errorf("%s: got %v, and may shrink: %t", name, plan.State.Quorum, plan.MayShrink)
		}
	}
}

func TestASynchronousFailoverNeedsWitnesses(t *testing.T) {
	parked := func(who string) change {
		return each(who, func(m *topology.Member) { m.Follows, m.LinkUp, m.ParkedFor = "", false, time.Minute })
	}
	savedInFull := each("2", func(m *topology.Member) { m.Copy.SavedInFull = true })
	wroteIt := each("0", func(m *topology.Member) {
		m.Copy.Authoritative, m.Copy.ReloadedFromDisk, m.Copy.Unrecorded = true, true, 10
	})
	behindByRecord := behind("1", "2")
	for name, tc := range map[string]struct {
		changes []change
		want    string
	}{
		"the other witness is parked first":        {[]change{goneWithVolume("0")}, "Park 2"},
		"then the best is promoted":                {[]change{goneWithVolume("0"), parked("2")}, "Promote 1"},
		"a replica that came back empty is none":   {[]change{goneWithVolume("0"), empty("2")}, ""},
		"nor is one that crashed":                  {[]change{goneWithVolume("0"), reloaded("2", "a0", 90)}, ""},
		"one that stopped cleanly is":              {[]change{goneWithVolume("0"), reloaded("2", "a0", 90), savedInFull}, "Promote 1"},
		"with nothing to wait for, the best wins":  {[]change{gone("0"), empty("2")}, "Promote 1"},
		"no estimate outranks the witnesses":       {[]change{reloaded("0", "a0", 90), wroteIt, parked("12"), behindByRecord}, "Promote 1"},
		"with too few, the writer's files do":      {[]change{reloaded("0", "a0", 95), wroteIt, parked("1"), empty("2")}, "Promote 0"},
		"unless a witness reaches as far":          {[]change{reloaded("0", "a0", 85), wroteIt, parked("1"), empty("2")}, "Promote 1"},
		"and so do a replica's that reach further": {[]change{gone("0"), parked("1"), reloaded("2", "a0", 90), unrecorded("2", 20)}, "Promote 2"},
		"a person can choose":                      {[]change{goneWithVolume("0"), empty("2"), force("1")}, "Promote 1"},
	} {
		var got []string
		for _, action := range Decide(changed(3, append([]change{ruled("012", "")}, tc.changes...))).Actions {
			if action.Verb == topology.Park || action.Verb == topology.Promote {
				got = append(got, fmt.Sprint(action.Verb, " ", action.On))
			}
		}
		if strings.Join(got, ", ") != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
