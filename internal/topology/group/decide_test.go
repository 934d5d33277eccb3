package group

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/timing"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// summary shows a plan's actions, then where clients go, then its reason.
func summary(plan Plan) string {
	var steps []string
	for _, a := range plan.Actions {
		step := a.Describe()
		switch a.Verb {
		case topology.SetFence:
			step = fmt.Sprintf("fence %s=%d", a.On, a.Fence)
		case topology.HandOver:
			step += " to " + strings.Join(a.Targets, " ")
		}
		steps = append(steps, step)
	}
	switch {
	case plan.Primary != "":
		steps = append(steps, "route "+plan.Primary)
	case plan.Successor != "":
		steps = append(steps, "route ahead "+plan.Successor)
	case plan.Unroute:
		steps = append(steps, "unroute")
	}
	if plan.DataLost {
		steps = append(steps, "DataLost")
	}
	if plan.Reason != "" {
		steps = append(steps, string(plan.Reason))
	}
	return strings.Join(steps, ", ")
}

type decision struct {
	size    int
	changes []change
	want    string
}

func given(size int, changes ...change) decision { return decision{size: size, changes: changes} }

func (d decision) then(want string) decision { d.want = want; return d }

func decide(t *testing.T, cases map[string]decision, stalls bool) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			plan := Decide(changed(c.size, c.changes))
			if got := summary(plan); got != c.want || plan.Reason.Stalls() != stalls {
				t.Errorf("\n got %s (%s)\nwant %s", got, plan.Message, c.want)
			}
			forceable := []topology.Reason{topology.BetterCopyMayExist, topology.DataDiverged, topology.DataUnreadable}
			if slices.Contains(forceable, plan.Reason) && !strings.Contains(plan.Message, "force-primary") {
				t.Errorf("the message names no override: %s", plan.Message)
			}
		})
	}
}

func TestSettledGroupsNeedNothing(t *testing.T) {
	decide(t, map[string]decision{
		"one":            given(1).then("route 0"),
		"two":            given(2).then("route 0"),
		"five":           given(5).then("route 0"),
		"with Sentinels": given(3, sentinels(Sentinel{ReportedPrimary: "0"})).then("route 0"),
	}, false)
}

func TestElections(t *testing.T) {
	isNew := func(g *Group) { g.State = FailoverState{} }
	ahead := each("2", func(m *topology.Member) { m.Copy.Offset++ })
	parkedFor := func(d time.Duration) change {
		return each("12", func(m *topology.Member) { m.Follows, m.LinkUp, m.ParkedFor = "", false, d })
	}
	frozen := become("0", topology.Member{State: topology.Frozen, IsPrimary: true})
	decide(t, map[string]decision{
		"a new group":                 given(2, isNew, empty("01")).then("promote 0, attach 1, route 0, FailingOver"),
		"a new group waits for pod 0": given(2, isNew, gone("0"), empty("1")).then("unroute, WaitingForPods"),
		"no copy is left":             given(2, empty("01")).then("promote 0, attach 1, route 0, DataLost, FailingOver"),
		"a volume may return":         given(2, empty("0"), goneWithVolume("1")).then("unroute, WaitingForPods"),

		"the primary is gone":          given(3, goneWithVolume("0"), ahead).then("promote 2, attach 1, route 2, FailingOver"),
		"the primary came back empty":  given(2, empty("0")).then("promote 1, attach 0, route 1, FailingOver"),
		"the primary came back stale":  given(2, reloaded("0", "a0", 50)).then("promote 1, attach 0, route 1, FailingOver"),
		"an empty primary is demoted":  given(2, promoted("0", "x0"), each("0", func(m *topology.Member) { m.Copy.Keys = 0 })).then("detach 0, unroute, FailingOver"),
		"the only replica was behind":  given(2, goneWithVolume("0"), behind("1")).then("unroute, WaitingForPods"),
		"a replica hears the primary":  given(3, unreachable("0"), silent("1")).then("PrimaryUnreachable"),
		"no replica hears the primary": given(3, unreachable("0"), silent("12")).then("detach 1, detach 2, route ahead 1, FailingOver"),
		"the fence is closing":         given(3, unreachable("0"), parkedFor(timing.FenceDelay-1)).then("route ahead 1, FailingOver"),
		"the fence has closed":         given(3, unreachable("0"), parkedFor(timing.FenceDelay)).then("promote 1, attach 2, route 1, FailingOver"),
		"a frozen primary":             given(3, frozen, parkedFor(timing.FenceDelay)).then("kill 0, promote 1, attach 2, route 1, FailingOver"),

		"a later word beats an offset": given(2, reloaded("0", "a0", 900), reloaded("1", "a0 b1", 5)).then("promote 1, attach 0, route 1, FailingOver"),
		"the writer beats an offset":   given(2, reloaded("0", "a0", 50), complete("0"), unrecorded("0", 40), reloaded("1", "a0", 90)).then("promote 0, attach 1, route 0, FailingOver"),
		"a whole copy does not wait":   given(2, reloaded("0", "a0", 50), complete("0"), goneWithVolume("1"), behind("1")).then("promote 0, route 0, FailingOver"),
		"an old snapshot waits":        given(2, reloaded("0", "a0", 50), goneWithVolume("1"), behind("1")).then("unroute, WaitingForPods"),
		"unreadable data is forced":    given(2, unreadable("1", "a0 b1", 5), force("1")).then("detach 0, unroute, FailingOver"),
		"a fork is forced":             given(2, reloaded("0", "a0 b0", 5), reloaded("1", "a0 c1", 5), force("1")).then("promote 1, set aside the data of 0, route 1, FailingOver"),
	}, false)
}

func TestGroupsWithAPrimary(t *testing.T) {
	decide(t, map[string]decision{
		"a restarted replica":   given(3, empty("2")).then("attach 2, route 0, Syncing"),
		"the last replica left": given(2, gone("1")).then("fence 0=0, route 0, WaitingForPods"),
		"the replicas are back": given(5, each("0", func(m *topology.Member) { m.Fence = 1 })).then("fence 0=2, route 0"),
		"the user's own fence":  given(2, gone("1"), func(g *Group) { g.UserSetsFence = true }).then("route 0, WaitingForPods"),
		"a volume from before a restore": given(3, reloaded("2", "x9", 5), func(g *Group) { g.ReplacedDataset = "x" }).
			then("set aside the data of 2, route 0, Syncing"),
		"an unreadable replica":   given(3, unreadable("2", "a0", 50)).then("set aside the data of 2, route 0, WaitingForPods"),
		"the old primary returns": given(2, promoted("1", "a0 b1")).then("detach 0, route 1, Syncing"),
	}, false)
}

func TestSentinels(t *testing.T) {
	decide(t, map[string]decision{
		"all restarted": given(2, sentinels(Sentinel{})).
			then("register the primary with s0, register the primary with s1, register the primary with s2, route 0"),
		"a stale address": given(2, sentinels(Sentinel{ReportedPrimary: topology.UnknownAddress})).
			then("announce the primary to s0, announce the primary to s1, announce the primary to s2, route 0"),
		"paused":                       given(2, sentinels(Sentinel{Paused: true})).then("route 0"),
		"stale peers go one at a time": given(2, sentinels(Sentinel{ReportedPrimary: "0", HasStalePeers: true})).then("remove stale peers from s0, route 0"),
		"their failover is let be":     given(3, empty("2"), sentinels(Sentinel{ReportedPrimary: "0", FailingOver: true})).then("route 0, FailingOver"),
		"a lost node is theirs":        given(2, unreachable("0"), silent("1"), sentinels(Sentinel{ReportedPrimary: "0"})).then("unroute, FailingOver"),
		"a proved exit is not":         given(2, gone("0"), sentinels(Sentinel{ReportedPrimary: "0"})).then("promote 1, route 1, FailingOver"),
		"nor one that they sit on":     given(2, gone("0"), sentinels(Sentinel{ReportedPrimary: "0", DownFor: sentinelFailoverTimeout})).then("promote 1, route 1, FailingOver"),
		"they may promote the away":    given(2, unreachable("1"), sentinels(Sentinel{ReportedPrimary: "0", DownFor: 1})).then("route 0, WaitingForPods"),
	}, false)
}

func TestPlannedWork(t *testing.T) {
	switchTo := func(name string) change { return func(g *Group) { g.Switchover = name } }
	decide(t, map[string]decision{
		"replicas restart first":          given(3, outdated("012")).then("restart 2, route 0, RollingOut"),
		"then the primary hands over":     given(3, outdated("0")).then("hand over from 0 to 1 2, route 0, HandingOver"),
		"a lone server with a volume":     given(1, outdated("0"), each("0", func(m *topology.Member) { m.Durable = true })).then("restart 0, route 0, RollingOut"),
		"a revision that cannot start":    given(3, outdated("01"), stuck("2")).then("route 0, WaitingForPods"),
		"a reverted spec":                 given(3, stuck("2"), outdated("2")).then("restart 2, route 0, RollingOut"),
		"a reverted spec, all down":       given(2, stuck("01"), outdated("01")).then("restart 0, restart 1, unroute, WaitingForPods"),
		"a reverted spec, scaling in":     given(3, stuck("1"), outdated("1"), scalingIn("02")).then("restart 1, route 0, HandingOver"),
		"a mended sidecar":                given(3, brokenSidecar("012")).then("restart 2, route 0, RollingOut"),
		"a mended sidecar on the primary": given(2, brokenSidecar("0")).then("hand over from 0 to 1, route 0, HandingOver"),
		"a reverted probe":                given(3, outdated("2"), each("2", func(m *topology.Member) { m.Available, m.Unready = false, true })).then("restart 2, route 0, RollingOut"),
		"a primary to remove":             given(3, scalingIn("02")).then("hand over from 0 to 1, route 0, HandingOver"),
		"a switchover":                    given(3, switchTo("2")).then("hand over from 0 to 2, route 0, HandingOver"),
		"a switchover has to wait":        given(3, switchTo("2"), gone("2")).then("route 0, HandingOver"),
		"a successor that has no replica": given(2, handedOver()).then("HandingOver"),
		"and once it has one":             given(2, handedOver("0")).then("route 1, HandingOver"),
		"between demote and promote":      given(2, each("0", func(m *topology.Member) { m.IsPrimary, m.HandingOver = false, true })).then("HandingOver"),
	}, false)
}

func TestStalls(t *testing.T) {
	runs := func(who string, minor int) change {
		return each(who, func(m *topology.Member) { m.Engine = engine.Engine{Flavor: engine.Redis, Major: 7, Minor: minor} })
	}
	replaced := func(g *Group) { g.State = FailoverState{Primary: "1", Retired: []string{"a"}} }
	decide(t, map[string]decision{
		"a replica may have confirmed a write": given(3, gone("0"), unreachable("2")).then("unroute, BetterCopyMayExist"),
		"Sentinels may have promoted one unseen": given(2, reloaded("0", "a0", 50), complete("0"), unreachable("1"), behind("1"), sentinels(Sentinel{})).
			then("unroute, BetterCopyMayExist"),
		"unknown is not empty":            given(2, empty("0"), unreachable("1")).then("unroute, BetterCopyMayExist"),
		"a replaced primary":              given(2, unreachable("1"), replaced).then("unroute, BetterCopyMayExist"),
		"Sentinels name one out of sight": given(2, unreachable("1"), sentinels(Sentinel{ReportedPrimary: "1"})).then("unroute, BetterCopyMayExist"),

		"forked copies":    given(2, reloaded("0", "a0 b0", 5), reloaded("1", "a0 c1", 5)).then("unroute, DataDiverged"),
		"forked primaries": given(3, gone("0"), promoted("1", "a0 b1"), promoted("2", "a0 c2")).then("DataDiverged"),
		"a foreign volume": given(3, reloaded("2", "x9", 5), outdated("2")).then("route 0, DataDiverged"),

		"the only copy is unreadable":     given(2, unreadable("0", "a0", 100), empty("1")).then("unroute, DataUnreadable"),
		"the writer's copy is unreadable": given(2, unreadable("0", "a0", 50), complete("0"), reloaded("1", "a0", 90)).then("unroute, DataUnreadable"),

		"the replacement is unreadable": given(2, unreadable("1", "a0 b1", 5), replaced).then("unroute, DataUnreadable"),

		"a downgraded replica": given(3, empty("2"), runs("01", 4), runs("2", 2)).then("route 0, IncompatibleImage"),
		"a failed handover":    given(2, outdated("0"), each("0", func(m *topology.Member) { m.HandoverError = "no" })).then("route 0, HandoverFailed"),
		"the only copy":        given(1, outdated("0")).then("route 0, RestartWouldLoseData"),
	}, true)
}

func TestSecondPrimaryIsOverwrittenOnlyIfItCannotHaveWritten(t *testing.T) {
	second := func(acking ...string) change {
		return each("2", func(m *topology.Member) {
			m.IsPrimary, m.Follows, m.LinkUp, m.Acking = true, "", false, acking
			m.Copy.Timelines = m.Copy.Timelines.Extend(history.Timeline{ID: "b", Writer: "2", Start: 100, ParentEnd: 100})
		})
	}
	wrote := each("2", func(m *topology.Member) { m.Copy.Offset++ })
	decide(t, map[string]decision{
		"fenced":            given(3, second()).then("detach 2, route 0, Syncing"),
		"fenced and parked": given(3, second(), each("2", func(m *topology.Member) { m.IsPrimary = false })).then("attach 2, route 0, Syncing"),
	}, false)
	decide(t, map[string]decision{
		"it has written":   given(3, second(), wrote).then("detach 2, route 0, DataDiverged"),
		"it has a replica": given(3, second("1")).then("detach 2, route 0, DataDiverged"),
	}, true)
}

func TestTheStateMarksWhoThePrimaryMayWriteWithout(t *testing.T) {
	if got := Decide(changed(3, []change{unreachable("2")})).State.Behind; !slices.Equal(got, []string{"2"}) {
		t.Errorf("behind: got %v, want 2", got)
	}
	if got := Decide(changed(2, []change{gone("0")})).State; got.Primary != "1" || !slices.Equal(got.Retired, []string{"a"}) {
		t.Errorf("after a failover: got %+v, want primary 1 and word a retired", got)
	}
}

func TestShrinkingWaitsForTheData(t *testing.T) {
	for name, c := range map[string]struct {
		changes []change
		want    bool
	}{
		"one that Sentinel may have promoted": {[]change{unreachable("1"), scalingIn("1"), sentinels(Sentinel{})}, false},
		"a replica to remove":                 {[]change{scalingIn("1")}, true},
		"a primary to remove":                 {[]change{scalingIn("0")}, false},
		"no primary, and a volume to remove":  {[]change{goneWithVolume("01"), scalingIn("1")}, false},
	} {
		if got := Decide(changed(2, c.changes)).MayShrink; got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestNextRestart(t *testing.T) {
	terminating := each("2", func(m *topology.Member) { m.Terminating = true })
	lagging := each("2", func(m *topology.Member) { m.Available = false })
	for name, c := range map[string]decision{
		"nothing is outdated":         given(3).then(""),
		"the highest ordinal first":   given(3, outdated("012")).then("2"),
		"the last one last":           given(3, outdated("0")).then("0"),
		"a restarted one is not back": given(3, outdated("01"), empty("2")).then(""),
		"one is stopping":             given(3, outdated("012"), terminating).then(""),
		"one is out of sight":         given(3, unreachable("2"), outdated("012")).then(""),
		"one is a moment behind":      given(3, lagging, outdated("012")).then(""),
		"a stuck one goes first":      given(3, stuck("1"), outdated("012")).then("1"),
		"a parked one goes first":     given(3, empty("1"), outdated("012")).then("1"),
		"but not if it is to be last": given(3, stuck("0"), outdated("012")).then(""),
	} {
		next, open := topology.NextRestart(changed(c.size, c.changes).Members, func(m topology.Member) bool { return m.IsUp() && m.Available && !m.Terminating }, "0")
		if next.Name != c.want || open != (c.want != "") {
			t.Errorf("%s: got %q, %t; want %q", name, next.Name, open, c.want)
		}
	}
}

func TestConfirmation(t *testing.T) {
	settled := Decide(healthy(3))
	promotes1 := Decide(changed(3, []change{gone("0")}))
	promotes2 := Decide(changed(3, []change{gone("01")}))
	for name, c := range map[string]struct {
		earlier, later Plan
		confirmed      bool
	}{
		"the same promotion twice":        {promotes1, promotes1, true},
		"two different promotions":        {promotes1, promotes2, false},
		"a promotion only seen once":      {settled, promotes1, false},
		"the primary was there all along": {promotes1, settled, true},
	} {
		if _, confirmed := c.later.ConfirmedBy(c.earlier); confirmed != c.confirmed {
			t.Errorf("%s: got %t", name, confirmed)
		}
	}
}
