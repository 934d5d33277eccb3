package topology

import (
	"slices"
	"testing"

	"github.com/redis-operator/redis-operator/internal/history"
)

func TestRebootedMembers(t *testing.T) {
	rebooted := func(who, era string, keys int64) change {
		return become(who, Member{State: Up, Bare: true, IsPrimary: true, Copy: history.Copy{Lineage: lineage(era), Keys: keys}})
	}
	unrecorded := func(g *Group) { g.Record = Record{} }
	stale := each("12", func(m *Member) { m.Promotable = false })
	split := func(at int64) change {
		return func(g *Group) {
			promoted("2", "a0 b2")(g)
			g.Members[2].Copy.Lineage[1].ParentEnd, g.Record = at, Record{}
			each("012", func(m *Member) { m.Bare = true })(g)
		}
	}
	for name, test := range map[string]struct {
		changes []change
		bare    []string
		primary string
		reason  Reason
		// follows and parks name the one member that is to do so.
		follows, parks string
	}{
		"a replica follows again":     {changes: []change{rebooted("2", "x2", 12)}, bare: []string{"2"}, primary: "0", reason: Syncing, follows: "2"},
		"so does its first agent":     {changes: []change{reloaded("2", "x", 0)}, primary: "0", reason: Syncing, follows: "2"},
		"a recorded fork stays aside": {changes: []change{reloaded("2", "x2", 0)}, primary: "0", reason: DataDiverged},
		"a primary yields to replicas in sync": {
			changes: []change{rebooted("0", "x0", 8)}, bare: []string{"0"}, reason: FailingOver, parks: "0",
		},
		"but not to stale ones with more keys": {
			changes: []change{rebooted("0", "x0", 8), stale, unrecorded, gone("2")}, bare: []string{"0"}, primary: "0", reason: DataDiverged, parks: "1",
		},
		"the first to start waits for the last primary": {
			changes: []change{goneWithVolume("02"), rebooted("1", "x1", 10)}, bare: []string{"1"}, reason: BetterCopyMayExist,
		},
		"two primaries that both wrote stall": {changes: []change{split(90)}, reason: DataDiverged},
		"also while one is out of sight":      {changes: []change{split(90), unreachable("0")}, reason: BetterCopyMayExist},
		"one that wrote no more follows":      {changes: []change{split(100), gone("1")}, primary: "2", reason: Syncing, follows: "0"},
		"a parked rival that wrote nothing follows": {
			changes: []change{split(200), promoted("0", "a0 c0"), func(g *Group) {
				g.Members[2].IsPrimary, g.Members[2].Copy.Lineage[1].Start, g.Record.Primary = false, 200, "0"
			}, gone("1")}, primary: "0", reason: WaitingForPods, follows: "2",
		},
		"the last primary leads": {
			changes: []change{rebooted("0", "y0", 10), rebooted("1", "x1", 10), goneWithVolume("2")}, bare: []string{"0", "1"},
			primary: "0", reason: Syncing, follows: "1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := changed(3, test.changes)
			g.RankRebooted(append(names(g.where(func(m Member) bool { return m.up() && g.Untraced(m) })), test.bare...))
			plan := Decide(g)
			target := func(verb Verb) string {
				if i := slices.IndexFunc(plan.Actions, func(a Action) bool { return a.Verb == verb }); i >= 0 {
					return plan.Actions[i].On
				}
				return ""
			}
			if plan.Primary != test.primary || plan.Reason != test.reason || target(Follow) != test.follows || target(Park) != test.parks {
				t.Errorf("the plan is %+v", plan)
			}
		})
	}
}
