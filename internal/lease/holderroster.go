package lease

import (
	"maps"
	"slices"
	"time"
)

// detachedDurations is for how many Durations a pod keeps its vote after its server has left the primary.
const detachedDurations = 5

// Primary is what the holder's agent knows of its server.
type Primary struct {
	ReplID string
	// Attached are the addresses of its replicas, and Acking of those that have acknowledged of late.
	Attached, Acking []string
	// InSyncFrom is the offset that a replica must have reached to be a successor.
	InSyncFrom int64
}

// Revise brings the roster in line with the server's state. It is called before each round of beats.
func (h *Holder) Revise(now time.Time, server Primary, duration time.Duration) {
	h.replID, h.attached, h.duration = server.ReplID, server.Attached, duration
	if h.ended || !h.Holds(now) {
		return // A primary that is cut off must not disqualify those that are to replace it.
	}
	for _, p := range h.peers {
		if slices.ContainsFunc(h.attached, p.isAt) {
			p.attachedAt = now
		}
	}

	next := h.roster
	next.Voters = h.withCurrentAddresses(next.Voters)
	// A candidate counts by the voters that it knows. So they change by one at a time, which keeps any two majorities
	// overlapping, and only when every possible candidate knows the present ones.
	if h.formerVoters == nil {
		if changed, differs := h.oneChangeOfVoters(now, next.Voters); differs {
			h.formerVoters, h.votersChangedIn = next.Voters, next.Version+1
			next.Voters = changed
		}
	}
	next.Successors = h.successorsAmong(now, next.Voters, server.InSyncFrom)
	next.Acking = h.ackingBeside(next.Successors, server.Acking)
	next.HasOutsiders = slices.ContainsFunc(h.attached, func(address string) bool { return h.peerAt(address) == nil })
	h.publish(next)
	h.releaseConfirmed()
}

// SetWitness names the pod that breaks ties, or none if witness is zero.
func (h *Holder) SetWitness(witness Voter) {
	next := h.roster
	next.Witness = witness
	h.publish(next)
}

// publish makes next the roster, with a new version if it differs, and binds its successors.
func (h *Holder) publish(next Roster) {
	if next.equal(h.roster) {
		return
	}
	next.Version++
	h.roster = next
	for name, b := range h.bound {
		if b.removedIn == 0 && !next.IsSuccessor(name) {
			b.removedIn = next.Version
		}
	}
	for name := range next.Successors {
		h.bound[name] = &binding{}
	}
}

// successorsAmong returns the voters that are in touch and keep up. One that has lost its link stays a successor for as
// long as it lacks no write.
func (h *Holder) successorsAmong(now time.Time, voters []Voter, inSyncFrom int64) map[string]string {
	successors := map[string]string{}
	for _, voter := range voters {
		p := h.peers[voter.Name]
		if p == nil || !now.Before(p.reliableUntil) {
			continue
		}
		isRecent := p.answer.Offset >= inSyncFrom // guard: lease-successor-keeps-up
		keepsUp := p.answer.Process != "" && isRecent
		isSuccessor := h.roster.Successors[voter.Name] == p.answer.Process
		mayJoin := p.attachedAt.Equal(now) && !h.isSilent(now, voter.Name)
		if keepsUp && (isSuccessor || mayJoin) {
			successors[voter.Name] = p.answer.Process
		}
	}
	return successors
}

// ackingBeside returns, in order, the names of the replicas at these addresses that are not successors.
func (h *Holder) ackingBeside(successors map[string]string, addresses []string) (names []string) {
	for name, p := range h.peers {
		if successors[name] == "" && slices.ContainsFunc(addresses, p.isAt) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (h *Holder) withCurrentAddresses(voters []Voter) []Voter {
	voters = slices.Clone(voters)
	for i, voter := range voters {
		if p := h.peers[voter.Name]; p != nil {
			voters[i] = p.answer.Voter
		}
	}
	return voters
}

// oneChangeOfVoters adds or removes one voter, on the way to those that are wanted.
func (h *Holder) oneChangeOfVoters(now time.Time, voters []Voter) (changed []Voter, differs bool) {
	wanted := h.wantedMembers(now)
	if witness := h.roster.Witness; h.needsWitness(now) && h.hasAnswered(now, witness.Name) {
		wanted = append(wanted, h.peers[witness.Name].answer.Voter)
	}
	for _, voter := range wanted {
		if !hasVoter(voters, voter.Name) {
			return append(slices.Clone(voters), voter), true
		}
	}
	for i, voter := range voters {
		isNewTerm := now.Sub(h.began) < h.duration // The voters of the last term get the time to hear of this one.
		if !hasVoter(wanted, voter.Name) && !isNewTerm {
			return slices.Delete(slices.Clone(voters), i, i+1), true
		}
	}
	return voters, false
}

// wantedMembers returns the voters that the group itself is to have: the primary, the bound replicas, and the other
// replicas that answer.
func (h *Holder) wantedMembers(now time.Time) []Voter {
	members := []Voter{h.roster.Primary}
	for _, name := range slices.Sorted(maps.Keys(h.peers)) {
		p := h.peers[name]
		isAttached := p.attachedAt.Equal(now)
		wasAttached := h.roster.IsVoter(name) && now.Sub(p.attachedAt) < detachedDurations*h.duration
		isReplica := isAttached || (wasAttached && name != h.roster.Witness.Name)
		isAnsweringReplica := isReplica && h.hasAnswered(now, name)
		if h.bound[name] != nil || isAnsweringReplica {
			members = append(members, p.answer.Voter)
		}
	}
	return members
}

func (h *Holder) needsWitness(now time.Time) bool {
	return h.roster.Witness != Voter{} && len(h.wantedMembers(now))%2 == 0
}

// hasAnswered reports whether a peer's promise is running.
func (h *Holder) hasAnswered(now time.Time, name string) bool {
	p := h.peers[name]
	return p != nil && now.Before(p.reliableUntil)
}

func (h *Holder) peerAt(address string) *peer {
	for _, p := range h.peers {
		if p.isAt(address) {
			return p
		}
	}
	return nil
}

// Contacts returns the addresses of the servers whose agents are to get beats, in order.
func (h *Holder) Contacts(now time.Time) []string {
	var contacts []string
	for _, voter := range slices.Concat(h.roster.Voters, h.formerVoters) {
		if voter.Name != h.roster.Primary.Name {
			contacts = append(contacts, voter.Address)
		}
	}
	for _, address := range h.attached {
		// A host name may lead to a new pod by now, so it is tried as soon as the known one is silent.
		if p := h.peerAt(address); p != nil && !h.isSilent(now, p.answer.Voter.Name) {
			address = p.answer.Voter.Address
		}
		contacts = append(contacts, address)
	}
	if h.needsWitness(now) {
		contacts = append(contacts, h.roster.Witness.Address)
	}
	slices.Sort(contacts)
	return slices.Compact(contacts)
}
