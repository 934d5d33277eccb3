package group

import (
	"slices"
	"testing"

	"github.com/redis-operator/redis-operator/internal/topology"
)

// startsImporting makes member 0 follow the outside server.
func startsImporting(g *Group) {
	importer := &g.Members[0]
	importer.IsPrimary, importer.Follows, importer.LinkUp, importer.Copy.Authoritative = false, topology.ExternalSource, true, false
}

func TestImport(t *testing.T) {
	start, running, ending := Import{Wanted: true}, Import{Wanted: true, Begun: true}, Import{Begun: true}
	noKeys := each("01", func(m *topology.Member) { m.Copy.Keys = 0 })
	loading := become("0", topology.Member{State: topology.Loading})
	unlinked := each("0", func(m *topology.Member) { m.LinkUp = false })
	lateSentinel := func(g *Group) { g.Sentinels = []Sentinel{{Name: "s0", Answers: true, ReportedPrimary: "0"}} }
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
		"a group with Sentinels": {start, given(2, noKeys, sentinels(Sentinel{ReportedPrimary: "0"})).then("route 0, ImportRefused"), false},

		"settled":                          {running, given(3, startsImporting).then("route 0"), true},
		"a Sentinel turns out to monitor":  {running, given(3, startsImporting, lateSentinel).then("remove the group from s0, route 0"), true},
		"the link is down":                 {running, given(3, startsImporting, unlinked).then("route 0, Importing"), true},
		"the first sync":                   {running, given(2, loading).then("Importing"), true},
		"the importer is gone":             {running, given(3, startsImporting, gone("0")).then("start the import on 1, attach 2, route 1, Importing"), true},
		"the importer is back empty":       {running, given(2, startsImporting, empty("0")).then("start the import on 1, attach 0, route 1, Importing"), true},
		"two importers":                    {running, given(2, startsImporting, each("1", func(m *topology.Member) { m.Follows = topology.ExternalSource })).then("attach 1, route 0"), true},
		"a rollout takes a replica":        {running, given(2, startsImporting, outdated("01")).then("restart 1, route 0"), true},
		"a rollout moves the importer":     {running, given(2, startsImporting, outdated("0")).then("start the import on 1, attach 0, route 1"), true},
		"a switchover to any":              {running, given(2, startsImporting, switchTo(topology.AnyMember)).then("start the import on 1, attach 0, route 1"), true},
		"asked again after cutover":        {running, given(2).then("route 0, ImportRefused"), false},
		"the cutover":                      {ending, given(3, startsImporting).then("end the import on 0, route 0"), true},
		"the cutover waits for load":       {ending, given(2, loading).then("Importing"), true},
		"the only copy is away":            {running, given(2, startsImporting, goneWithVolume("0"), empty("1")).then("WaitingForPods"), true},
		"the importer has lost its copy":   {running, given(2, startsImporting, unlinked, each("0", func(m *topology.Member) { m.Copy.Keys = 0 })).then("start the import on 1, attach 0, route 1, Syncing"), true},
		"the importer dies at the cutover": {ending, given(3, startsImporting, gone("0")).then("start the import on 1, attach 2, route 1, Importing"), true},
		"the cutover is done":              {ending, given(3).then("route 0"), false},
	} {
		t.Run(name, func(t *testing.T) {
			plan, importing := decideWith(changed(c.decision.size, c.decision.changes), c.state)
			if got := summary(plan); got != c.decision.want || importing != c.importing {
				t.Errorf("\n got %s, importing %t (%s)\nwant %s, importing %t", got, importing, plan.Message, c.decision.want, c.importing)
			}
		})
	}
}

func TestASecondImporterDoesNotUndoTheCutover(t *testing.T) {
	plan, importing := decideWith(changed(2, []change{startsImporting, promoted("1", "a0 b1")}), Import{Begun: true})
	overwrites := slices.ContainsFunc(plan.Actions, func(a topology.Action) bool { return a.Verb == topology.Follow && a.On == "1" })
	if importing || overwrites || plan.Primary != "1" {
		t.Errorf("got %s, importing %t", summary(plan), importing)
	}
}

func TestAnImportSetsAsideACopyOfAnotherHistory(t *testing.T) {
	returned := each("1", func(m *topology.Member) {
		m.Follows, m.LinkUp, m.CanSetAside, m.Copy.Timelines = "", false, true, timelines("x")
	})
	plan, _ := decideWith(changed(2, []change{startsImporting, returned}), Import{Wanted: true, Begun: true})
	if !plan.Has(topology.SetAside) || plan.Has(topology.Follow) {
		t.Errorf("got %s", summary(plan))
	}
}

func TestAnImporterThatIsCutOffAtTheCutoverIsNotReplacedAtOnce(t *testing.T) {
	plan, importing := decideWith(changed(3, []change{startsImporting, become("0", topology.Member{State: topology.Unreachable})}), Import{Begun: true})
	if !importing || plan.Has(topology.Promote, topology.FollowSource, topology.CutOver) {
		t.Errorf("got %s, importing %t", summary(plan), importing)
	}
}

func decideWith(g Group, state Import) (plan Plan, importing bool) {
	g.Import = state
	plan = Decide(g)
	return plan, plan.Importing
}
