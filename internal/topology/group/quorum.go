package group

import (
	"slices"

	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// This file has the operator's part in synchronous durability. The primary's gate acknowledges a write once a majority of
// State.Quorum.Current has it. So a promotion must see an intact copy from every such majority, at a time when the old
// primary can no longer form one. The names of the guards call a member with an intact copy a witness. It has nothing to
// do with the witness of a lease.

// hasIntactCopy reports whether a member is sure to have every write that it has confirmed. One that has crashed may not.
func hasIntactCopy(m topology.Member) bool {
	return m.IsUp() && (m.Copy.InMemorySinceSync || m.Copy.SavedInFull)
}

// counts reports whether a member's confirmations count toward the quorum.
func (g Group) counts(m topology.Member) bool { return slices.Contains(g.State.Quorum.Current, m.Name) }

// seesEveryConfirmedWrite reports whether each write that the gate has acknowledged is on a member that answers.
func (g Group) seesEveryConfirmedWrite() bool {
	current := g.State.Quorum.Current
	return len(current) > 0 && current.IsCoveredBy(topology.Names(g.where(hasIntactCopy)))
}

// parkQuorumMembers parks the members that count toward the quorum and still follow the old primary, and reports whether
// the promotion of chosen must wait for that. Such a member could confirm a write after the copies have been ranked. What
// chosen itself confirms is not lost.
func parkQuorumMembers(g Group, plan *Plan, chosen topology.Member) (mustWait bool) {
	following := g.where(func(m topology.Member) bool {
		mayStillConfirm := g.counts(m) && hasIntactCopy(m) && m.Follows != ""
		return mayStillConfirm && m.Name != chosen.Name
	})
	if len(following) == 0 {
		return false
	}
	for _, m := range following {
		plan.Do(topology.Park, m.Name)
	}
	plan.Unroute, plan.Successor = true, chosen.Name
	plan.Report(topology.FailingOver, "%s takes over once the other copies can no longer change", chosen.Name)
	return true
}

// planQuorum takes the rule one step toward the pods that the spec asks for. A pod that fails stays in it.
func planQuorum(g Group, plan *Plan) {
	rule := g.State.Quorum
	switch primary := g.member(plan.Primary); {
	case !g.Synchronous:
		rule = quorum.Rule{}
	case primary.ClaimsPrimary() || len(rule.Current) == 0:
		rule = nextRule(g, primary)
	}
	plan.State.Quorum = rule

	// A gate that still counts on a pod which has been removed could find no majority.
	isCountedOn := func(m topology.Member) bool { return slices.Contains(slices.Concat(rule.Current, rule.Next), m.Name) }
	removesOthersOnly := !g.some(func(m topology.Member) bool { return m.ScalingIn && isCountedOn(m) })
	if len(rule.Current) > 0 && g.some(isScalingIn) {
		hasShrunk := removesOthersOnly && g.allGatesHave(rule) // guard: quorum-shrinks-first
		plan.MayShrink = plan.MayShrink && hasShrunk
	}
}

func isScalingIn(m topology.Member) bool { return m.ScalingIn }

func nextRule(g Group, primary topology.Member) quorum.Rule {
	rule := g.State.Quorum
	// A new pod joins only when it can confirm, or it would raise the majority and not help to reach it.
	wanted := quorum.Set(topology.Names(g.where(func(m topology.Member) bool {
		mayCount := len(rule.Current) == 0 || g.counts(m) || m.IsHealthy(primary)
		return mayCount && !m.ScalingIn
	})))
	isProposed := slices.Equal(wanted, rule.Next)
	// A barrier under the new rule has taken every earlier write to a majority of the new pods.
	hasPassed := primary.GateHasPassed   // guard: quorum-changes-after-a-barrier
	isEverywhere := g.allGatesHave(rule) // guard: quorum-changes-when-all-know
	mayTakeEffect := isProposed && hasPassed && isEverywhere
	if slices.Equal(wanted, rule.Current) || mayTakeEffect {
		return quorum.Rule{Current: wanted}
	}
	return quorum.Rule{Current: rule.Current, Next: wanted}
}

// allGatesHave reports whether every member that could become the primary goes by this rule. Two kinds are exempt: one
// that is not running reads the current settings when it starts, and one that is to be removed and does not answer is
// never promoted.
func (g Group) allGatesHave(rule quorum.Rule) bool {
	return !g.some(func(m topology.Member) bool {
		isExempt := m.State == topology.Gone || m.ScalingIn && !m.IsUp()
		return !isExempt && !m.GateQuorum.Equal(rule)
	})
}
