package topology

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/history"
)

// beforeReboot is the made-up era of all copies that were read from disk by servers with no agent.
var beforeReboot = history.Era{ID: "before-reboot"}

// Untraced reports whether an agent has loaded the member's copy from files that no agent wrote, and so has had to make
// up its history.
func (g Group) Untraced(m Member) bool {
	head := m.Copy.Lineage.Head()
	return !m.Bare && !m.Copy.Live && len(m.Copy.Lineage) == 1 && head.Writer == "" &&
		!g.some(func(other Member) bool { return other.Name != m.Name && other.Copy.Lineage.Contains(head.ID) })
}

// RankRebooted handles members that have restarted with no record of their history, and taken no write since. Each would
// read as a fork. It is made an ancestor of the others instead, where there is a sign that they hold what it does.
func (g *Group) RankRebooted(names []string) {
	rebooted := func(m Member) bool { return slices.Contains(names, m.Name) }
	others := g.where(func(m Member) bool { return m.up() && !rebooted(m) && !m.Copy.Blank() })
	outranked := g.where(func(m Member) bool {
		return rebooted(m) && !m.Copy.Blank() && (len(others) == 0 || slices.ContainsFunc(others, func(other Member) bool {
			wasInSync := g.Record.Primary != "" && (g.Record.Primary == other.Name || other.Promotable)
			// A replica that lost its link long ago may have more keys and still be far behind.
			current := other.IsPrimary || other.Promotable
			return wasInSync || len(other.Acking) > 0 || current && other.Copy.Keys >= m.Copy.Keys
		}))
	})
	if len(outranked) == 0 {
		return
	}
	if !slices.Contains(g.Record.Retired, beforeReboot.ID) { // So that the first pod to start waits for the last primary.
		g.Record.Retired = append(slices.Clone(g.Record.Retired), beforeReboot.ID)
	}
	for i := range g.Members {
		switch held := &g.Members[i].Copy; {
		case held.Blank():
		case slices.ContainsFunc(outranked, func(m Member) bool { return m.Name == g.Members[i].Name }):
			held.Lineage, held.Offset = history.Lineage{beforeReboot}, held.Keys
		default:
			held.Lineage = slices.Concat(history.Lineage{beforeReboot}, held.Lineage)
		}
	}
	if len(others) > 0 && rebooted(g.member(g.Record.Primary)) {
		g.Record.Primary = "" // It is no longer in office.
	}
}

// wroteOn reports whether an adopted primary went on after its successor was promoted. It had no fence, and nobody
// recorded a failover, so that is a fork and not the lost tail of an era.
func (g Group) wroteOn(primary, successor Member) bool {
	return g.Record.Primary == "" && primary.Bare && primary.Copy.Live && primary.Copy.Offset > successor.Copy.Lineage.Head().ParentEnd
}

// unseenRivals lists the members that must answer before an adopted primary that nobody vouches for is recorded.
func (g Group) unseenRivals(primary Member) []Member {
	if g.Record.Primary != "" || !primary.Bare || len(primary.Acking) > 0 || g.sentinelsName(primary) || g.Force == primary.Name {
		return nil
	}
	return g.where(Member.mayBeWriting)
}
