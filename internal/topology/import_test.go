package topology

import (
	"slices"
	"testing"
)

// followsOutside makes member 0 follow the outside server.
func followsOutside(g *Group) {
	head := &g.Members[0]
	head.IsPrimary, head.Follows, head.LinkUp, head.Copy.Complete = false, Outside, true, false
}

func TestImport(t *testing.T) {
	start, running, ending := Import{Wanted: true}, Import{Wanted: true, Begun: true}, Import{Begun: true}
	noKeys := each("01", func(m *Member) { m.Copy.Keys = 0 })
	loading := become("0", Member{State: Loading})
	unlinked := each("0", func(m *Member) { m.LinkUp = false })
	switchTo := func(name string) change { return func(g *Group) { g.Switchover = name } }
	for name, c := range map[string]struct {
		state     Import
		decision  decision
		importing bool
	}{
		"a new group":            {start, given(2, empty("01")).then("start the import on 0, attach 1, route 0, Importing"), true},
		"a running, empty group": {start, given(2, noKeys).then("start the import on 0, route 0, Importing"), true},
		"a group with data":      {start, given(2).then("route 0, ImportRefused"), false},
		"a volume not yet seen":  {start, given(2, empty("0"), goneWithVolume("1")).then("WaitingForPods"), false},
		"a group with Sentinels": {start, given(2, noKeys, sentinels(Sentinel{Names: "0"})).then("route 0, ImportRefused"), false},

		"settled":                    {running, given(3, followsOutside).then("route 0"), true},
		"the link is down":           {running, given(3, followsOutside, unlinked).then("route 0, Importing"), true},
		"the first sync":             {running, given(2, loading).then("Importing"), true},
		"the head is gone":           {running, given(3, followsOutside, gone("0")).then("start the import on 1, attach 2, route 1, Importing"), true},
		"the head is back empty":     {running, given(2, followsOutside, empty("0")).then("start the import on 1, attach 0, route 1, Importing"), true},
		"two heads":                  {running, given(2, followsOutside, each("1", func(m *Member) { m.Follows = Outside })).then("attach 1, route 0"), true},
		"a rollout takes a replica":  {running, given(2, followsOutside, outdated("01")).then("restart 1, route 0"), true},
		"a rollout moves the head":   {running, given(2, followsOutside, outdated("0")).then("start the import on 1, attach 0, route 1"), true},
		"a switchover to any":        {running, given(2, followsOutside, switchTo(AnyMember)).then("start the import on 1, attach 0, route 1"), true},
		"asked again after cutover":  {running, given(2).then("route 0, ImportRefused"), false},
		"the cutover":                {ending, given(3, followsOutside).then("end the import on 0, route 0"), true},
		"the cutover waits for load": {ending, given(2, loading).then("Importing"), true},
		"the cutover is done":        {ending, given(3).then("route 0"), false},
	} {
		t.Run(name, func(t *testing.T) {
			plan, importing := DecideImport(changed(c.decision.size, c.decision.changes), c.state)
			if got := summary(plan); got != c.decision.want || importing != c.importing {
				t.Errorf("\n got %s, importing %t (%s)\nwant %s, importing %t", got, importing, plan.Message, c.decision.want, c.importing)
			}
		})
	}
}

func TestASecondHeadDoesNotUndoTheCutover(t *testing.T) {
	plan, importing := DecideImport(changed(2, []change{followsOutside, promoted("1", "a0 b1")}), Import{Begun: true})
	overwrites := slices.ContainsFunc(plan.Actions, func(a Action) bool { return a.Verb == Follow && a.On == "1" })
	if importing || overwrites || plan.Primary != "1" {
		t.Errorf("got %s, importing %t", summary(plan), importing)
	}
}
