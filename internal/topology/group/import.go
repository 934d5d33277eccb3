package group

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// Import says where a group stands with an external source. During an import the group has no primary of its own. One
// member, the importer, follows the source and gets the clients. The other members follow the importer.
type Import struct {
	// Wanted means that the spec names a source, and Begun that the status shows an import. Begun without Wanted asks for
	// the cutover.
	Wanted, Begun bool
	// Standby means that the source is another site. See standby.go.
	Standby bool
	// PromotionToken is that of the spec, and DemotionToken that of the status.
	PromotionToken, DemotionToken history.Token
}

// decideImport returns the next step for a group that imports, or is to.
func decideImport(g Group) Plan {
	if g.Import.Wanted && g.Import.Standby {
		return decideStandby(g)
	}
	refusal := importRefusal(g)
	if refusal != "" {
		plan := decideWithoutImport(g)
		plan.Report(topology.ImportRefused, "%s. Remove spec.replicaOf, and import into a new instance. "+
			"To follow another site that has this data, set spec.replicaOf.standby.", refusal)
		return plan
	}
	if g.Import.Wanted {
		return continueImport(g)
	}

	cutoverIsDone := g.some(topology.Member.ClaimsPrimary)
	if cutoverIsDone {
		return decideWithoutImport(g)
	}
	if g.Force != "" {
		plan := decideWithoutImport(g)
		plan.Importing = g.Import.Standby && !plan.Has(topology.Promote) // If the force is given up, it is still a standby.
		return plan
	}
	// An importer that does not answer may have been promoted already, so only an ordinary failover can replace it. If it
	// is proved gone before that promotes anyone, another member finishes the import.
	importerIsLost := !g.some(followsSource) && !importerIsBusy(g)
	mayBePromoted := g.some(func(m topology.Member) bool { return promotionRefusal(g, m) == "" })
	if importerIsLost && mayBePromoted && g.member(g.State.Primary).MayBeWriting() {
		plan := decideWithoutImport(g)
		plan.Importing = !plan.Has(topology.Promote)
		return plan
	}
	return continueImport(g)
}

// importRefusal says what stands in the way of the import that the spec asks for, or returns "".
func importRefusal(g Group) string {
	if !g.Import.Wanted {
		return ""
	}
	for _, m := range g.Members {
		// Once the import has begun, only a primary can hold keys that did not come from it.
		if hasKeys(m) && (!g.Import.Begun || m.ClaimsPrimary()) {
			return m.Name + " holds data, which an import would overwrite"
		}
	}
	if isMonitored(g) && !g.Import.Begun {
		return "Sentinels already monitor the group, and would promote a replica in the middle of an import"
	}
	return ""
}

func isMonitored(g Group) bool {
	return slices.ContainsFunc(g.Sentinels, func(s Sentinel) bool { return s.ReportedPrimary != "" })
}

// continueImport starts the import, keeps it going, or cuts over.
func continueImport(g Group) Plan {
	plan := Plan{State: g.State, Step: topology.Step{Switchover: g.Switchover}}
	unseen := g.where(topology.Member.MayHoldUnseenCopy)
	if !g.Import.Begun && len(unseen) > 0 {
		plan.ReportAwaited(unseen, "") // They may hold data, which would refuse the import.
		return plan
	}
	successors := g.where(func(m topology.Member) bool { return canTakeOverImport(m) && !followsSource(m) })
	if plan.Switchover == topology.AnyMember && len(successors) > 0 {
		plan.Switchover = successors[0].Name
	}

	importer, found := chooseImporter(g, plan.Switchover)
	if !found {
		reportNoImporter(g, &plan)
		maintainWithoutPrimary(g, &plan)
		plan.Importing = g.Import.Begun
		return plan
	}
	if !followsSource(importer) {
		plan.Cause = topology.CauseImport
		plan.Do(topology.FollowSource, importer.Name)
	} else if !g.Import.Wanted {
		cutOver(g, &plan, importer)
	}
	plan.Importing = true
	plan.Primary = importer.Name
	plan.State = FailoverState{Primary: importer.Name}
	maintainImport(g, &plan, importer)
	return plan
}

func cutOver(g Group, plan *Plan, importer topology.Member) {
	if refusal := promotionRefusal(g, importer); refusal != "" {
		plan.Report(topology.PromotionRefused, "%s. If the other site takes no writes and can give no token, "+
			"set the annotation redis.opstreelabs.in/force-primary=%s.", refusal, importer.Name)
		return
	}
	plan.Cause = topology.CauseImportEnded
	plan.Do(topology.CutOver, importer.Name)
}

func followsSource(m topology.Member) bool { return m.IsUp() && m.Follows == topology.ExternalSource }

func canImport(m topology.Member) bool { return m.IsUp() && !m.Terminating && !m.ScalingIn }

// canTakeOverImport reports whether a member can become the importer with no gap in what its clients read.
func canTakeOverImport(m topology.Member) bool { return canImport(m) && m.LinkUp && m.Available }

// importerIsBusy reports whether the stored importer is alive but cannot be asked, as during its first sync.
func importerIsBusy(g Group) bool {
	state := g.member(g.State.Primary).State
	return state == topology.Loading || state == topology.Busy
}

// chooseImporter returns the member that is to follow the source, or false if the group has to wait for one.
//
// The importer's agent refuses a source that has lost imported writes, but it can only compare it with its own copy, and
// the other members then sync from it. So a member with no keys is chosen only if no other can have any.
func chooseImporter(g Group, switchover string) (topology.Member, bool) {
	holders := g.where(func(m topology.Member) bool { return m.IsUp() && hasKeys(m) })
	hasImporter := g.some(followsSource)
	mayContinue := func(m topology.Member) bool {
		lostItsCopy := !hasKeys(m) && !m.LinkUp && len(holders) > 0 // As after a full sync that broke off.
		return canImport(m) && followsSource(m) && !lostItsCopy
	}
	preferences := []func(topology.Member) bool{
		// The member that the user asks for.
		func(m topology.Member) bool { return canTakeOverImport(m) && m.Name == switchover },
		// The present importer, unless it is due for a restart.
		func(m topology.Member) bool { return mayContinue(m) && !m.Outdated },
		// A member that can relieve an importer which is due for a restart or is going away.
		func(m topology.Member) bool { return hasImporter && canTakeOverImport(m) && !m.Outdated },
		// The present importer after all.
		mayContinue,
		// The primary of a group that is still empty, since the clients are there already.
		func(m topology.Member) bool { return canImport(m) && m.IsPrimary && len(holders) == 0 },
	}
	for _, isPreferred := range preferences {
		if i := slices.IndexFunc(g.Members, isPreferred); i >= 0 {
			return g.Members[i], true
		}
	}
	if importerIsBusy(g) {
		return topology.Member{}, false
	}
	return electImporter(g, holders)
}

// electImporter picks the best copy when there is no importer to keep. holders are the members that answer and have keys.
func electImporter(g Group, holders []topology.Member) (topology.Member, bool) {
	candidates := g.where(canImport)
	if len(holders) > 0 {
		candidates = topology.Filter(holders, canImport)
		if len(candidates) == 0 { // A pod that a scale-in is to remove passes its copy on first.
			candidates = topology.Filter(holders, func(m topology.Member) bool { return !m.Terminating })
		}
	}
	best, found := bestCopy(g, topology.Filter(candidates, func(m topology.Member) bool { return !m.Copy.IsEmpty() }))
	if found {
		return best, true
	}
	onlyCopyMayBeAbsent := len(holders) == 0 && g.some(topology.Member.MayHoldUnseenCopy)
	mustWait := onlyCopyMayBeAbsent && g.Force == ""
	if len(candidates) == 0 || mustWait {
		return topology.Member{}, false
	}
	return candidates[0], true
}

func reportNoImporter(g Group, plan *Plan) {
	candidates := g.where(canImport)
	if importerIsBusy(g) {
		plan.Report(topology.Importing, "%s is loading data", g.State.Primary)
	} else if len(candidates) > 0 {
		plan.ReportAwaited(g.where(topology.Member.MayHoldUnseenCopy), candidates[0].Name)
	}
	plan.ReportAwaited(g.where(func(m topology.Member) bool { return !m.IsUp() }), "")
	plan.Report(topology.Importing, "Waiting for a pod to import with")
}

// maintainImport is to an importer what maintain is to a primary.
func maintainImport(g Group, plan *Plan, importer topology.Member) {
	if plan.Switchover == importer.Name {
		plan.Switchover = ""
	} else if plan.Switchover != "" {
		plan.Report(topology.HandingOver, "Waiting for a pod that is in sync, for the switchover to %s", plan.Switchover)
	}
	for _, m := range g.Members {
		if m.Name != importer.Name && !m.Terminating {
			attachToImporter(g, plan, m, importer)
		}
	}
	// The hellos of the source's Sentinels arrive by replication. One of ours that did not answer when the import began would
	// count those as its peers, and send its clients to their primary.
	for _, s := range g.Sentinels {
		if s.ReportedPrimary != "" && !s.Paused {
			plan.Do(topology.Unmonitor, s.Name)
		}
	}

	if !importer.LinkUp {
		plan.Report(topology.Importing, "%s is not in sync with the outside server", importer.Name)
	}
	for _, m := range g.Members {
		if !servesImport(m) || m.ScalingIn {
			plan.Report(topology.Syncing, "%s is not yet in sync and ready, or is being removed", m.Name)
		}
	}

	// A member that is scaling in is the importer only while it holds the only copy.
	plan.MayShrink = !importer.ScalingIn
	next, found := topology.NextRestart(g.Members, servesImport, importer.Name)
	if found && len(plan.Actions) == 0 {
		plan.Do(topology.Restart, next.Name)
	}
}

func servesImport(m topology.Member) bool {
	isRunning := m.IsUp() && !m.Terminating
	return isRunning && m.LinkUp && m.Available
}

func attachToImporter(g Group, plan *Plan, m, importer topology.Member) {
	if isUnreadable(m) {
		plan.Do(topology.SetAside, m.Name)
		return
	}
	if !m.IsUp() {
		return
	}
	if !m.Engine.CanRead(importer.Engine) {
		plan.ReportIncompatible(m, importer)
		return
	}
	if m.Follows == importer.Name {
		return
	}
	if hasKeys(m) && !m.Copy.IsRelatedTo(importer.Copy) {
		// It was absent when a person let the import start anew, so its copy has to be set aside.
		plan.attach(m, importer)
		return
	}
	if holdsWritesOfOwnSite(g, m, importer) {
		plan.attach(m, importer)
		return
	}
	// Any writes that it has beyond the importer came from the source, which still has them.
	plan.Do(topology.Follow, m.Name)
}
