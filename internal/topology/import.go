package topology

import "slices"

// Outside stands, in Follows, for the server that a group imports from.
const Outside = "(the outside server)"

// Actions of an import.
const (
	FollowOutside Verb = "start the import on"
	// CutOver promotes the member once it has all that the outside server has.
	CutOver Verb = "end the import on"
)

// Reasons of an import. The second needs a person.
const (
	Importing     Reason = "Importing"
	ImportRefused Reason = "ImportRefused"
)

// Import says where a group stands with an outside server.
type Import struct {
	// Wanted is what the spec says, and Begun what the record does.
	Wanted, Begun bool
}

// DecideImport returns the next step for a group that imports, or is to, and whether it still does afterwards. One
// member, which clients are routed to, follows the outside server. The others follow it.
func DecideImport(g Group, state Import) (plan Plan, importing bool) {
	heads := g.where(func(m Member) bool { return m.up() && m.Follows == Outside })
	if refusal := g.refuseImport(state); refusal != "" {
		plan = Decide(g)
		plan.report(ImportRefused, "%s. Remove spec.replicaOf, and import into a new instance.", refusal)
		return plan, false
	}
	// The cutover is done, or overridden, or the head is lost and an ordinary failover ends the import.
	if !state.Wanted && (g.some(Member.claimsPrimary) || g.Force != "" || len(heads) == 0 && !g.headIsOccupied()) {
		return Decide(g), false
	}
	plan = Plan{Record: g.Record, Switchover: g.Switchover}
	if unseen := g.where(func(m Member) bool { return !m.up() && !m.holdsNothing() }); !state.Begun && len(unseen) > 0 {
		g.await(&plan, unseen, "")
		return plan, false
	}
	if others := g.where(func(m Member) bool { return canTakeImport(m) && m.Follows != Outside }); g.Switchover == AnyMember && len(others) > 0 {
		g.Switchover, plan.Switchover = others[0].Name, others[0].Name
	}
	head, found := g.chooseHead(heads)
	switch {
	case !found:
		if g.headIsOccupied() {
			plan.report(Importing, "%s is loading data", g.Record.Primary)
		}
		g.await(&plan, g.where(func(m Member) bool { return !m.up() }), "")
		plan.report(Importing, "Waiting for a pod to import with")
		g.maintainWithoutPrimary(&plan)
		return plan, state.Begun
	case head.Follows != Outside:
		plan.Cause = "it imports from the outside server"
		plan.do(FollowOutside, head.Name)
	case !state.Wanted:
		plan.Cause = "the import has ended"
		plan.do(CutOver, head.Name)
	}
	plan.Primary, plan.Record = head.Name, Record{Primary: head.Name}
	g.tendImport(&plan, head)
	return plan, true
}

// refuseImport says what stands in the way of an import, if anything does.
func (g Group) refuseImport(state Import) string {
	// Once the import has begun, only a primary can hold keys that did not come from it.
	holders := g.where(func(m Member) bool { return m.Copy.Keys > 0 && (!state.Begun || m.claimsPrimary()) })
	switch {
	case !state.Wanted:
	case len(holders) > 0:
		return holders[0].Name + " holds data, which an import would overwrite"
	case !state.Begun && slices.ContainsFunc(g.Sentinels, func(s Sentinel) bool { return s.Names != "" }):
		return "Sentinels already monitor the group, and would promote a replica in the middle of an import"
	}
	return ""
}

// headIsOccupied reports whether the member that imports is alive but cannot be asked, as during its first sync.
func (g Group) headIsOccupied() bool {
	state := g.member(g.Record.Primary).State
	return state == Loading || state == Busy
}

func canImport(m Member) bool { return m.up() && !m.Leaving && !m.Surplus }

func canTakeImport(m Member) bool { return canImport(m) && m.LinkUp && m.Available }

// chooseHead keeps the member that imports unless it is to go. Any copy will do, as the outside server has them all.
func (g Group) chooseHead(heads []Member) (Member, bool) {
	for _, preferred := range []func(Member) bool{
		func(m Member) bool { return canTakeImport(m) && m.Name == g.Switchover },
		func(m Member) bool { return canImport(m) && m.Follows == Outside && !m.Outdated },
		func(m Member) bool { return canTakeImport(m) && !m.Outdated && len(heads) > 0 },
		func(m Member) bool { return canImport(m) && m.Follows == Outside },
		func(m Member) bool { return canImport(m) && m.IsPrimary },
	} {
		if chosen := g.where(preferred); len(chosen) > 0 {
			return chosen[0], true
		}
	}
	if g.headIsOccupied() {
		return Member{}, false
	}
	if best, agreed := g.best(g.where(func(m Member) bool { return canImport(m) && !m.Copy.Blank() })); agreed {
		return best, true
	}
	if candidates := g.where(canImport); len(candidates) > 0 {
		return candidates[0], true
	}
	return Member{}, false
}

func (g Group) tendImport(plan *Plan, head Member) {
	serving := func(m Member) bool { return m.up() && !m.Leaving && m.LinkUp && m.Available }
	if plan.Switchover == head.Name {
		plan.Switchover = ""
	} else if plan.Switchover != "" {
		plan.report(HandingOver, "Waiting for a pod that is in sync, for the switchover to %s", plan.Switchover)
	}
	for _, m := range g.Members {
		switch {
		case m.Name == head.Name || m.Leaving:
		case m.State == Unreadable:
			plan.do(SetAside, m.Name)
		case m.up() && !m.Engine.CanRead(head.Engine):
			reportIncompatible(plan, m, head)
		case m.up() && m.Follows != head.Name:
			plan.do(Follow, m.Name)
		}
	}
	if !head.LinkUp {
		plan.report(Importing, "%s is not in sync with the outside server", head.Name)
	}
	for _, m := range g.where(func(m Member) bool { return !serving(m) || m.Surplus }) {
		plan.report(Syncing, "%s is not yet in sync and ready, or is being removed", m.Name)
	}
	plan.MayShrink = true
	if next, open := Gate(g.Members, serving, head.Name); open && len(plan.Actions) == 0 {
		plan.do(Restart, next.Name)
	}
}
