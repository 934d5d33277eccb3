package topology

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/history"
)

// beforeReboot is the made-up era of all copies that were read from disk by servers with no agent.
var beforeReboot = history.Era{ID: "before-reboot"}

// RankRebooted handles members with no agent that have restarted and taken no write since. Each comes back as a
// primary of a new history, and would read as a fork. It is made an ancestor of the others instead, where there is a
// sign that they hold what it does.
func (g *Group) RankRebooted(names []string) {
	rebooted := func(m Member) bool { return slices.Contains(names, m.Name) }
	others := g.where(func(m Member) bool { return m.up() && !rebooted(m) && !m.Copy.Blank() })
	outranked := g.where(func(m Member) bool {
		return rebooted(m) && !m.Copy.Blank() && (len(others) == 0 || slices.ContainsFunc(others, func(other Member) bool {
			wasInSync := g.Record.Primary != "" && (g.Record.Primary == other.Name || other.Promotable)
			return wasInSync || len(other.Acking) > 0 || other.Copy.Keys >= m.Copy.Keys
		}))
	})
	if len(outranked) == 0 {
		return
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
