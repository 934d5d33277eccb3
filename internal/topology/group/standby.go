package group

import (
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// A standby is an import whose source is another site, with which it can swap roles. This file has the two steps of a
// swap: a group with a primary is demoted and gives a token, and the other site is promoted with that token.

// decideStandby returns the next step for a group that is a standby, or is to become one.
func decideStandby(g Group) Plan {
	if mayHaveOwnPrimary(g) {
		return demote(g)
	}
	// The agent may have demoted the primary since the status was written.
	g.Import.Begun = g.Import.Begun || g.some(followsSource)
	return continueImport(g)
}

// mayHaveOwnPrimary reports whether the group is still one that takes writes, and fails over as usual.
func mayHaveOwnPrimary(g Group) bool {
	if g.some(topology.Member.ClaimsPrimary) || g.some(isHandingOver) {
		return true
	}
	neverHadPrimary := g.State.Primary == ""
	wasDemoted := g.Import.Begun || followsSource(g.member(g.State.Primary))
	// If the other site has been promoted by force, this one must not elect a primary first. That would take writes
	// beside the other site's.
	isReplaced := !g.some(topology.Member.MayHoldUnseenCopy) &&
		g.some(func(m topology.Member) bool { return m.OtherSite == history.SiteLeads })
	return !neverHadPrimary && !wasDemoted && !isReplaced
}

// demote keeps the group serving until its primary's agent has found that the other site can take over.
func demote(g Group) Plan {
	plan := decideWithoutImport(g)
	if len(g.Sentinels) > 0 { // Also those that do not answer, which may monitor the group all the same.
		plan.Report(topology.ImportRefused, "Sentinels monitor the group, and would promote a replica of a standby. "+
			"Delete the RedisSentinel, or remove spec.replicaOf.")
		return plan
	}
	primary := g.member(plan.Primary)
	if !primary.ClaimsPrimary() || g.some(isHandingOver) {
		return plan
	}
	switch {
	case primary.HandoverError != "":
		plan.Report(topology.HandoverFailed, "%s stays the primary, and tries again: %s", primary.Name, primary.HandoverError)
	case primary.OtherSite == "":
		plan.Report(topology.Demoting, "%s stays the primary until its agent has checked the other site. "+
			"A pod from before the last upgrade of the operator needs a restart for that.", primary.Name)
	default:
		plan.Actions = []topology.Action{{Verb: topology.Demote, On: primary.Name}}
		plan.Report(topology.Demoting, "Demoting %s", primary.Name)
	}
	return plan
}

// demotionToken returns the token that a standby offers. Only the server that wrote the last timeline knows where that
// ends. The token outlives that server, and is withdrawn once the group has gone on to another timeline.
func demotionToken(g Group, importer topology.Member) history.Token {
	held, offered := importer.Copy, g.Import.DemotionToken
	hasMovedOn := !held.IsEmpty() && held.Timelines.Head().ID != offered.Timeline
	switch {
	case !offered.IsZero() && !hasMovedOn:
		return offered
	case followsSource(importer) && held.Authoritative && held.InMemorySinceSync:
		return held.Token()
	default:
		return history.Token{}
	}
}

// promotionRefusal says why the member may not be promoted without force, or returns "".
func promotionRefusal(g Group, m topology.Member) string {
	token, reached := g.Import.PromotionToken, m.Copy.Token()
	switch {
	case token.IsZero() && !g.Import.Standby:
		return "" // The cutover of an import needs none.
	case token.IsZero():
		return "A standby needs a token: set spec.promotionToken to status.replicaOf.demotionToken of the other site"
	case token == g.Import.DemotionToken:
		return "spec.promotionToken is this site's own token, which is for the other site"
	case token.Timeline != reached.Timeline:
		return "spec.promotionToken is from an earlier switch or another instance, or " + m.Name + " lacks the other site's last writes"
	case reached.Offset < token.Offset:
		return m.Name + " may lack the last writes that spec.promotionToken stands for"
	default:
		return ""
	}
}

// holdsWritesOfOwnSite reports whether a member of a standby may have writes that never reached the other site, since
// they were made here before it was demoted. One on the importer's timeline that did not write it is merely ahead.
func holdsWritesOfOwnSite(g Group, m, importer topology.Member) bool {
	if !g.Import.Standby {
		return false
	}
	// The token says exactly where its timeline ends, while the offset of a writer that has crashed is an estimate.
	importerHasAll := importer.Copy.Token() == g.Import.DemotionToken
	if topology.SameTimeline(m.Copy, importer.Copy) && (importerHasAll || !m.Copy.Authoritative) {
		return false
	}
	return m.Copy.BytesBeyond(importer.Copy) > 0
}
