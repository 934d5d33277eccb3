package topology

import (
	"slices"
	"strings"
)

// forceHint ends each message that the force-primary annotation resolves.
const forceHint = "To go on with one pod's data and overwrite the rest, set the annotation redis.opstreelabs.in/force-primary to that pod's name."

// Decide returns the next step for a group.
func Decide(g Group) Plan {
	plan := Plan{Record: g.Record, Force: g.Force, Switchover: g.Switchover}
	claimants := g.where(Member.claimsPrimary)
	standing := filter(claimants, func(m Member) bool { return !g.deposed(m) })
	if forced := g.member(g.Force); forced.up() || forced.State == Unreadable {
		standing = filter(claimants, func(m Member) bool { return m.Name == forced.Name })
	}
	primary, settled := g.settle(standing)

	switch {
	case g.some(func(m Member) bool { return m.HandingOver }):
		g.followHandover(&plan, primary)
	case settled && g.doubt(primary) != "":
		plan.Unroute = true
		g.await(&plan, g.where(func(m Member) bool { return m.State == Unreadable }), "")
		plan.report(BetterCopyMayExist, "%s is a primary, but %s replaced it and does not answer. %s",
			primary.Name, g.doubt(primary), forceHint)
	case settled && len(g.unseenRivals(primary)) > 0:
		plan.report(BetterCopyMayExist, "%s is a primary with no replica, and %s may be another. %s",
			primary.Name, list(g.unseenRivals(primary)), forceHint)
	case settled:
		g.tend(&plan, primary)
	case len(standing) > 1:
		plan.report(DataDiverged, "%s are each primary of a different history. %s", list(standing), forceHint)
	case len(claimants) > 0:
		plan.Unroute = true
		for _, m := range claimants {
			plan.do(Park, m.Name)
		}
		plan.report(FailingOver, "Demoting %s: another pod holds a newer copy", list(claimants))
	default:
		g.elect(&plan)
		g.maintainWithoutPrimary(&plan)
	}
	return plan
}

// deposed reports whether a primary must give way to a copy that another member holds.
func (g Group) deposed(primary Member) bool {
	// A replica promoted by hand has the newer history, but the primary that clients still write to has the data.
	inOffice := g.Record.Primary == primary.Name && len(primary.Acking) >= primary.Fence && !g.sentinelsDissent(primary)
	return g.some(func(m Member) bool {
		if !m.up() || m.Name == primary.Name || m.Follows == primary.Name && m.LinkUp {
			return false
		}
		if m.Copy.Lineage.DescendsFrom(primary.Copy.Lineage) {
			return (!inOffice || !m.Copy.Live) && !g.wroteOn(primary, m)
		}
		return primary.Copy.Keys == 0 && !supersedes(primary.Copy, m.Copy)
	})
}

// settle picks the one primary among those that no better copy deposes.
func (g Group) settle(standing []Member) (Member, bool) {
	for _, preferred := range []func(Member) bool{
		func(Member) bool { return true },
		g.sentinelsName,
		func(m Member) bool { return m.Name == g.Record.Primary },
	} {
		if chosen := filter(standing, preferred); len(chosen) == 1 {
			return chosen[0], true
		}
	}
	if len(standing) > 1 && !slices.ContainsFunc(standing, func(m Member) bool { return m.Copy.Keys > 0 }) {
		return standing[0], true
	}
	return Member{}, false
}

// doubt names the absent member that seems to have replaced this primary, if there is one.
func (g Group) doubt(primary Member) string {
	if primary.Name == g.Force {
		return ""
	}
	if slices.Contains(g.Record.Retired, primary.Copy.Lineage.Head().ID) && g.Record.Primary != primary.Name {
		// The later history may have spread to any member that cannot be asked.
		if absent := g.where(func(m Member) bool { return !m.up() && !m.holdsNothing() }); len(absent) > 0 {
			return g.Record.Primary
		}
	}
	for _, s := range g.Sentinels {
		named := g.member(s.Names)
		// Sentinels may not have heard yet that this primary took over from the one that they name.
		tookOver := primary.Copy.Lineage.Predecessor() == named.Name && (g.Record.Primary == named.Name || s.DownFor > 0)
		if named.mayBeWriting() && len(primary.Acking) == 0 && !tookOver {
			return named.Name
		}
	}
	return ""
}

// followHandover only moves the clients: the agent that is handing over owns the roles until it is done.
func (g Group) followHandover(plan *Plan, primary Member) {
	giver := g.where(func(m Member) bool { return m.HandingOver })[0]
	plan.Cause = g.handoverCause(giver)
	plan.report(HandingOver, "%s is handing over", giver.Name)
	if primary.up() && primary.Name != giver.Name && g.doubt(primary) == "" {
		plan.Primary = primary.Name
		plan.Record = g.recordOf(primary, len(primary.Copy.Lineage)-1)
		g.directSentinels(plan, primary)
	}
}

const (
	causeStopping   = "its pod is stopping"
	causeSwitchover = "a switchover was asked for"
	causeScaleIn    = "a scale-in removes its pod"
	causeRollout    = "a rollout restarts its pod"
)

// IsHandover reports whether a plan's Cause is that of a planned change of primary.
func IsHandover(cause string) bool {
	return cause == causeStopping || cause == causeSwitchover || cause == causeScaleIn || cause == causeRollout
}

func (g Group) handoverCause(giver Member) string {
	switch {
	case giver.Leaving:
		return causeStopping
	case g.Switchover != "":
		return causeSwitchover
	case giver.Surplus:
		return causeScaleIn
	default:
		return causeRollout
	}
}

// retiredKept is how many replaced replication IDs the record holds.
const retiredKept = 8

// recordOf returns the record with this primary, and with its first eras, up to the given count, retired.
func (g Group) recordOf(primary Member, eras int) Record {
	record := Record{
		Primary: primary.Name,
		Behind:  filter(g.Record.Behind, func(name string) bool { return name != primary.Name }),
	}
	for _, era := range primary.Copy.Lineage[max(0, eras-retiredKept):max(0, eras)] {
		record.Retired = append(record.Retired, era.ID)
	}
	return record
}

func list(members []Member) string { return strings.Join(names(members), ", ") }
