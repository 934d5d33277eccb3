package topology

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis-operator/redis-operator/internal/history"
)

// lineage makes eras from words such as "a0 b1": an ID, and the name of its writer.
func lineage(eras string) (l history.Lineage) {
	for _, era := range strings.Fields(eras) {
		l = l.Extend(history.Era{ID: era[:1], Writer: era[1:]})
	}
	return l
}

// whole returns a settled group whose members are named by ordinal, and whose primary is 0.
func whole(size int) Group {
	g := Group{Record: Record{Primary: "0"}}
	for i := range size {
		g.Members = append(g.Members, Member{
			Name: strconv.Itoa(i), State: Up, Available: true, Fence: size / 2,
			IsPrimary: i == 0, LinkUp: i > 0, Promotable: i > 0,
			Copy: history.Copy{Lineage: lineage("a0"), Offset: 100, Keys: 10, Live: true, Complete: i == 0},
		})
		if i > 0 {
			g.Members[i].Follows = "0"
			g.Members[0].Acking = append(g.Members[0].Acking, strconv.Itoa(i))
		}
	}
	return g
}

// A change makes a group differ from a whole one.
type change func(*Group)

// each changes the members whose ordinals are the digits of who.
func each(who string, edit func(*Member)) change {
	return func(g *Group) {
		for _, digit := range who {
			edit(&g.Members[digit-'0'])
		}
	}
}

// become replaces members, and ends their links.
func become(who string, state Member) change {
	return func(g *Group) {
		each(who, func(m *Member) { state.Name = m.Name; *m = state })(g)
		for i := range g.Members {
			m := &g.Members[i]
			m.Acking = slices.DeleteFunc(m.Acking, func(name string) bool { return strings.Contains(who, name) })
			if m.LinkUp && strings.Contains(who, m.Follows) {
				m.LinkUp = state.mayBeWriting()
			}
		}
	}
}

func gone(who string) change           { return become(who, Member{State: Gone}) }
func goneWithVolume(who string) change { return become(who, Member{State: Gone, MayHoldData: true}) }
func unreachable(who string) change    { return become(who, Member{State: Unreachable, Available: true}) }
func empty(who string) change          { return become(who, Member{State: Up, Fence: 1}) }
func outdated(who string) change       { return each(who, func(m *Member) { m.Outdated = true }) }
func surplus(who string) change        { return each(who, func(m *Member) { m.Surplus = true }) }
func stuck(who string) change          { return become(who, Member{State: Gone, Stuck: true}) }
func silent(who string) change         { return each(who, func(m *Member) { m.PrimarySilent = true }) }
func complete(who string) change       { return each(who, func(m *Member) { m.Copy.Complete = true }) }
func behind(names ...string) change    { return func(g *Group) { g.Record.Behind = names } }
func force(name string) change         { return func(g *Group) { g.Force = name } }

// brokenSidecar leaves the server running in a pod that cannot become ready.
func brokenSidecar(who string) change {
	return each(who, func(m *Member) { m.Stuck, m.Available, m.Outdated = true, false, true })
}

func onDisk(eras string, offset int64) history.Copy {
	return history.Copy{Lineage: lineage(eras), Offset: offset, Keys: 10}
}

func reloaded(who, eras string, offset int64) change {
	return become(who, Member{State: Up, Fence: 1, Copy: onDisk(eras, offset)})
}

func unreadable(who, eras string, offset int64) change {
	return become(who, Member{State: Unreadable, MayHoldData: true, Copy: onDisk(eras, offset)})
}

func promoted(who, eras string) change {
	held := history.Copy{Lineage: lineage(eras), Offset: 200, Keys: 10, Live: true, Complete: true}
	return become(who, Member{State: Up, IsPrimary: true, Available: true, Copy: held})
}

func sentinels(s Sentinel) change {
	return func(g *Group) {
		for i := range 3 {
			s.Name, s.Answers, s.KnowsAll = fmt.Sprint("s", i), true, true
			g.Sentinels = append(g.Sentinels, s)
		}
	}
}

func changed(size int, changes []change) Group {
	g := whole(size)
	for _, apply := range changes {
		apply(&g)
	}
	return g
}
