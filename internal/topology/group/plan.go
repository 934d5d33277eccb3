package group

import (
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// Plan is the next step for a group.
type Plan struct {
	topology.Step
	// State must be stored, under an optimistic lock, before the first action.
	State FailoverState
	// Primary is the member that clients belong on once the actions have run. If it is empty, the primary Service stays
	// as it is, unless Unroute asks to send clients nowhere.
	Primary string
	Unroute bool
	// Successor is the member that a later step will promote. The Service goes there first, as it is slow to move.
	Successor string
	// Importing means that the group follows an external source after this step.
	Importing bool
	// DemotionToken is what a standby that has been demoted offers to the other site.
	DemotionToken history.Token
}

// NeedsConfirmation reports whether the plan may run only if a second observation confirms it. Servers are not all
// sampled at one instant, so a handover or a Sentinel failover can look like no primary, or the wrong one.
func (p Plan) NeedsConfirmation() bool {
	return p.Has(topology.Promote, topology.Park, topology.Follow, topology.SetAside, topology.SendHello) // guard: confirm-role-changes
}

// ConfirmedBy returns the plan, and whether it may run given the plan of the observation before. It may if it needs no
// confirmation, or if both name the same primary and agree on whether they promote, park and send a hello.
func (p Plan) ConfirmedBy(earlier Plan) (Plan, bool) {
	if !p.NeedsConfirmation() {
		return p, true
	}
	for _, verb := range []topology.Verb{topology.Promote, topology.Park, topology.SendHello} {
		if p.Has(verb) != earlier.Has(verb) {
			return p, false
		}
	}
	return p, p.Primary == earlier.Primary
}

func (p *Plan) setAside(name string, lostBytes int64) {
	p.Add(topology.Action{Verb: topology.SetAside, On: name, LostBytes: lostBytes})
}

func (p *Plan) setFence(name string, replicas int) {
	p.Add(topology.Action{Verb: topology.SetFence, On: name, Fence: replicas})
}
