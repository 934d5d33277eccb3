package topology

import "slices"

// maxLagBytes is how far a replica may trail and still count as caught up. A handover closes the rest of the gap.
const maxLagBytes = 8 << 20

// tend keeps a group with a primary whole.
func (g Group) tend(plan *Plan, primary Member) {
	plan.Primary = primary.Name
	plan.Record = g.recordOf(primary, len(primary.Copy.Lineage)-1)
	if g.Record.Primary != primary.Name && len(g.Sentinels) > 0 && g.sentinelsName(primary) {
		plan.Cause = "Sentinel named another primary"
	}
	if g.sentinelsLeaving(primary) {
		// The replica that Sentinel is promoting must not be attached again.
		plan.report(FailingOver, "Sentinel is failing over from %s", primary.Name)
		return
	}
	g.killFrozenPrimaries(plan)
	g.attachAll(plan, primary)
	if g.Force == primary.Name && !plan.Has(Follow, SetAside) {
		plan.Force = ""
	}
	g.adjustFence(plan, primary)
	g.directSentinels(plan, primary)
	g.maintain(plan, primary)
	for _, m := range g.Members {
		switch {
		case m.Leaving:
			plan.report(WaitingForPods, "%s is stopping", m.Name)
		case !m.up() && m.State != Loading:
			plan.report(WaitingForPods, "Waiting for %s: %s", m.Name, m.Detail)
		case !g.sound(m, primary):
			plan.report(Syncing, "%s is not yet in sync with %s and ready", m.Name, primary.Name)
		}
	}
	g.tidySentinels(plan)
}

// attachAll points every member at the primary whose own copy may be overwritten.
func (g Group) attachAll(plan *Plan, primary Member) {
	for _, m := range g.Members {
		if m.Name == primary.Name || m.Leaving && !m.IsPrimary || !m.up() && m.State != Unreadable {
			continue
		}
		switch {
		case !m.Engine.CanRead(primary.Engine):
			reportIncompatible(plan, m, primary)
		case m.up() && m.Follows == primary.Name && m.LinkUp:
			continue
		case !g.overwritable(m, primary):
			plan.report(DataDiverged, "%s holds data that is not part of the history of the primary %s, so it stays detached. %s",
				m.Name, primary.Name, forceHint)
		case m.State == Unreadable:
			plan.do(SetAside, m.Name)
			continue
		default:
			if m.Follows != primary.Name {
				plan.do(Follow, m.Name)
			}
			continue
		}
		if m.up() && (m.IsPrimary || m.Follows != "") {
			plan.do(Park, m.Name)
		}
	}
}

// reportIncompatible is for a member that would flush its copy and then fail to load the primary's.
func reportIncompatible(plan *Plan, m, primary Member) {
	plan.report(IncompatibleImage, "%s runs %s, which cannot read the data of %s on %s. Restore the image.",
		m.Name, m.Engine, primary.Engine, primary.Name)
}

func (g Group) overwritable(m, primary Member) bool {
	if g.Force == primary.Name || supersedes(primary.Copy, m.Copy) {
		return true
	}
	// A second primary that was fenced from its first moment has added nothing to the era that it left.
	lineage, head := m.Copy.Lineage, m.Copy.Lineage.Head()
	fenced := (len(m.Acking) < m.Fence || m.Bare && !m.IsPrimary) && !m.LinkUp // Otherwise a write may arrive before it is attached.
	idle := m.Copy.Live && fenced && head.Start > 0 && head.Start == m.Copy.Offset && head.Start == head.ParentEnd
	return idle && len(lineage) > 1 && primary.Copy.Lineage.Contains(lineage[len(lineage)-2].ID)
}

// adjustFence keeps the fence at half the group, or at as many replicas as are left. The record goes first: a member
// that the primary may write without is marked Behind, and so is not promoted, before the fence is lowered for it.
func (g Group) adjustFence(plan *Plan, primary Member) {
	replicas := g.where(func(m Member) bool { return m.Name != primary.Name })
	counts := func(m Member) bool { return slices.Contains(primary.Acking, m.Name) && !m.Leaving }
	away := filter(replicas, func(m Member) bool { return !counts(m) })
	unfenced := primary.Fence == 0 && !g.OwnFence
	plan.Record.Behind = names(filter(replicas, func(m Member) bool { return unfenced || !counts(m) }))
	if g.OwnFence {
		return
	}
	full := len(g.Members) / 2
	if want := min(full, len(replicas)-len(away)); want > primary.Fence || want < primary.Fence && g.safeFromSentinels(primary, away) {
		plan.Actions = append(plan.Actions, Action{Verb: SetFence, On: primary.Name, Fence: want})
	}
	for _, m := range replicas {
		if m.up() && !m.Leaving && m.Fence != full {
			plan.Actions = append(plan.Actions, Action{Verb: SetFence, On: m.Name, Fence: full})
		}
	}
}

// sound reports whether a member is serving: the primary, or a replica that is linked to it and has caught up.
func (g Group) sound(m, primary Member) bool {
	if !m.up() || m.Leaving || !m.Available {
		return false
	}
	return m.Name == primary.Name || m.Follows == primary.Name && m.LinkUp && slices.Contains(primary.Acking, m.Name) &&
		m.Copy.Lineage.Head().ID == primary.Copy.Lineage.Head().ID && primary.Copy.Offset-m.Copy.Offset <= maxLagBytes
}
