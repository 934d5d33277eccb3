package group

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// lastWrite is the point that the copies of a healthy group have reached.
var lastWrite = history.Token{Timeline: "a", Offset: 100}

func otherSite(who string, site history.OtherSite) change {
	return each(who, func(m *topology.Member) { m.OtherSite = site })
}

// demoted is a group whose member 0 wrote the timeline, and now waits for the other site to be promoted.
func demoted(g *Group) {
	primary := &g.Members[0]
	primary.IsPrimary, primary.Follows = false, topology.ExternalSource
}

func TestStandby(t *testing.T) {
	var none history.Token
	asked, running := Import{Wanted: true, Standby: true}, Import{Wanted: true, Standby: true, Begun: true}
	offering := Import{Wanted: true, Standby: true, Begun: true, DemotionToken: lastWrite}
	given3 := func(changes ...change) decision { return given(3, changes...) }
	promotedWith := func(token history.Token) Import { return Import{Standby: true, Begun: true, PromotionToken: token} }
	follows := otherSite("0", history.SiteFollows)
	failed := each("0", func(m *topology.Member) { m.HandoverError = "behind" })
	onNextTimeline := each("012", func(m *topology.Member) { m.Copy.Timelines = timelines("a0 b") })
	takesOver := each("1", func(m *topology.Member) { m.Follows = topology.ExternalSource })
	monitoring := func(g *Group) { g.Sentinels = []Sentinel{{Name: "s0", Answers: true, ReportedPrimary: "0"}} }
	silentSentinel := func(g *Group) { g.Sentinels = []Sentinel{{Name: "s0"}} }
	replaced := otherSite("0", history.SiteLeads)
	newResource := func(g *Group) { g.State = FailoverState{} }

	for name, c := range map[string]struct {
		state     Import
		decision  decision
		importing bool
		token     history.Token
	}{
		"a new standby":                           {asked, given(2, empty("01"), newResource).then("start the import on 0, attach 1, route 0, Importing"), true, none},
		"a standby over kept volumes":             {asked, given(2, reloaded("0", "a0", 90), reloaded("1", "a0", 100), newResource).then("start the import on 1, attach 0, route 1, Importing"), true, none},
		"the other site is not checked yet":       {asked, given3().then("route 0, Demoting"), false, none},
		"the other site is in sync":               {asked, given3(follows).then("demote 0, route 0, Demoting"), false, none},
		"a site that has lost a pod":              {asked, given3(follows, gone("2")).then("demote 0, route 0, WaitingForPods"), false, none},
		"the other site did not catch up":         {asked, given3(follows, failed).then("route 0, HandoverFailed"), false, none},
		"Sentinels":                               {asked, given3(follows, sentinels(Sentinel{ReportedPrimary: "0"})).then("route 0, ImportRefused"), false, none},
		"a Sentinel that does not answer":         {asked, given3(follows, silentSentinel).then("route 0, ImportRefused"), false, none},
		"Sentinels that wait for a promotion":     {running, given3(startsImporting, sentinels(Sentinel{})).then("route 0"), true, none},
		"a lost site returns with a Sentinel":     {asked, given(2, reloaded("01", "a0", 100), replaced, monitoring).then("start the import on 0, attach 1, remove the group from s0, route 0, Importing"), true, none},
		"the primary dies first":                  {asked, given3(gone("0")).then("promote 1, attach 2, route 1, FailingOver"), false, none},
		"demoted, and not yet in the status":      {asked, given3(demoted).then("route 0, Importing"), true, lastWrite},
		"the demoted server dies":                 {offering, given3(demoted, gone("0")).then("start the import on 1, attach 2, route 1, Importing"), true, lastWrite},
		"the demoted server is back from a crash": {offering, given(2, reloaded("0", "a0", 100), complete("0"), unrecorded("0", 50), takesOver).then("attach 0, route 1, Importing"), true, lastWrite},
		"the other site is promoted":              {offering, given3(startsImporting, onNextTimeline).then("route 0"), true, none},
		"a replica is promoted by hand":           {offering, given(2, demoted, promoted("1", "a0 b1")).then("attach 0, route 1, Syncing"), false, none},
		"a lost site returns":                     {asked, given(2, reloaded("01", "a0", 100), replaced).then("start the import on 0, attach 1, route 0, Importing"), true, none},
		"its old primary returns late":            {running, given3(startsImporting, onNextTimeline, reloaded("2", "a2", 2000)).then("set aside the data of 2, route 0, Syncing"), true, none},

		"the right token":              {promotedWith(lastWrite), given3(startsImporting).then("end the import on 0, route 0"), true, none},
		"the importer dies first":      {promotedWith(lastWrite), given3(startsImporting, gone("0")).then("start the import on 1, attach 2, route 1, Importing"), true, none},
		"the promotion is done":        {promotedWith(lastWrite), given3().then("route 0"), false, none},
		"no token":                     {promotedWith(none), given3(startsImporting).then("route 0, PromotionRefused"), true, none},
		"a token of an earlier switch": {promotedWith(lastWrite), given3(startsImporting, onNextTimeline).then("route 0, PromotionRefused"), true, none},
		"a token that is ahead":        {promotedWith(history.Token{Timeline: "a", Offset: 101}), given3(startsImporting).then("route 0, PromotionRefused"), true, none},
		"its own token": {
			Import{Standby: true, Begun: true, PromotionToken: lastWrite, DemotionToken: lastWrite},
			given3(demoted).then("route 0, PromotionRefused"), true, lastWrite,
		},
		"forced":                    {promotedWith(none), given(2, demoted, force("0")).then("promote 0, route 0, FailingOver"), false, none},
		"forced while still linked": {promotedWith(none), given(2, startsImporting, force("0")).then("detach 0, route ahead 0, FailingOver"), true, none},
	} {
		t.Run(name, func(t *testing.T) {
			plan, importing := decideWith(changed(c.decision.size, c.decision.changes), c.state)
			if got := summary(plan); got != c.decision.want || importing != c.importing {
				t.Errorf("\n got %s, importing %t (%s)\nwant %s, importing %t", got, importing, plan.Message, c.decision.want, c.importing)
			}
			if plan.DemotionToken != c.token {
				t.Errorf("got the token %q, want %q", plan.DemotionToken, c.token)
			}
		})
	}
}

func TestNoFailurePromotesAStandbyWhoseTokenDoesNotFit(t *testing.T) {
	tokens := []history.Token{{}, {Timeline: "x", Offset: 100}, {Timeline: "a", Offset: 101}}
	rapid.Check(t, func(t *rapid.T) {
		changes := []change{rapid.SampledFrom([]change{startsImporting, demoted}).Draw(t, "importer")}
		for _, who := range []string{"0", "1", "2"} {
			faults := []change{func(*Group) {}, gone(who), goneWithVolume(who), unreachable(who), empty(who), silent(who), reloaded(who, "a0", 100)}
			changes = append(changes, rapid.SampledFrom(faults).Draw(t, "fault"))
		}
		state := Import{Standby: true, Begun: true, Wanted: rapid.Bool().Draw(t, "wanted"), PromotionToken: rapid.SampledFrom(tokens).Draw(t, "token")}
		if plan, importing := decideWith(changed(3, changes), state); !importing || plan.Has(topology.Promote, topology.CutOver) {
			t.Errorf("got %s, importing %t", summary(plan), importing)
		}
	})
}
