package topology

import (
	"cmp"
	"slices"

	"github.com/redis-operator/redis-operator/internal/history"
)

// supersedes reports whether other may be overwritten with the primary's copy. All that this can lose is the tail of
// an era that no replica received.
func supersedes(primary, other history.Copy) bool {
	return other.Keys == 0 || primary.Lineage.Contains(other.Lineage.Head().ID)
}

// best returns the member with the best copy. It returns false if their histories have forked.
func (g Group) best(holders []Member) (Member, bool) {
	latest := filter(holders, func(m Member) bool {
		return !slices.ContainsFunc(holders, func(other Member) bool {
			return other.Copy.Lineage.DescendsFrom(m.Copy.Lineage) || !supersedes(m.Copy, other.Copy)
		})
	})
	if len(latest) == 0 {
		return Member{}, false
	}
	// MaxFunc returns the first of equals, which is the lowest ordinal.
	top := slices.MaxFunc(latest, func(a, b Member) int {
		return cmp.Or(
			cmp.Compare(a.Copy.Offset, b.Copy.Offset),
			compareBool(!a.Leaving, !b.Leaving),
			compareBool(g.inSync(a), g.inSync(b)),
			compareBool(!a.Surplus, !b.Surplus),
			// An older server cannot follow a newer one.
			compareBool(b.Engine.CanRead(a.Engine), a.Engine.CanRead(b.Engine)),
		)
	})
	// A reloaded offset is only a lower bound, and the era's writer has everything.
	writer := slices.IndexFunc(latest, func(m Member) bool {
		return m.Copy.Complete && m.Copy.Lineage.Head().ID == top.Copy.Lineage.Head().ID
	})
	if writer >= 0 && !g.inSync(top) {
		return latest[writer], true
	}
	return top, true
}

// inSync reports whether a member was following the primary to the end, as far as anyone knows.
func (g Group) inSync(m Member) bool { return m.Copy.Live && m.Promotable && !g.behind(m) }

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}
