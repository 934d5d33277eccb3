package lease

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// Holder is the primary's side of one term. It is not safe for concurrent use. holderroster.go has how it changes the
// roster.
type Holder struct {
	roster   Roster
	duration time.Duration
	began    time.Time
	peers    map[string]*peer
	// bound has the replicas that may take themselves for successors, and so could win an election.
	bound map[string]*binding
	// formerVoters are those before the last change of voters, which came with the version votersChangedIn. They count
	// too, until every bound replica has confirmed that version.
	formerVoters    []Voter
	votersChangedIn int64

	// replID and attached come from the last Revise.
	replID   string
	attached []string
	ended    bool
	deposed  bool
}

// peer is what the holder knows of another agent.
type peer struct {
	// answer is the last one that granted a beat, sentAt when that beat was sent, and confirmed its roster's version.
	answer    Answer
	sentAt    time.Time
	confirmed int64
	// reliableUntil is when the holder stops relying on the peer's promise.
	reliableUntil time.Time
	// attachedAt is when its server was last seen as a replica of the primary.
	attachedAt time.Time
	// vote is the one for which it refuses beats, and voteSeenAt when that was first heard of.
	vote       Vote
	voteSeenAt time.Time
}

// binding says what will release a bound replica.
type binding struct {
	// removedIn is the version that took it off the successors, or 0 while it is one. Its confirmation releases it.
	removedIn int64
	// isDismissed means that it is released as soon as the voters in awaited have confirmed removedIn instead.
	isDismissed bool
	awaited     []string
}

// NewHolder begins a term with the roster that Ballots.Succeed has returned.
func NewHolder(now time.Time, roster Roster, duration time.Duration) *Holder {
	return &Holder{roster: roster, duration: duration, began: now, peers: map[string]*peer{}, bound: map[string]*binding{}}
}

// Holds reports whether the server may run as primary now.
func (h *Holder) Holds(now time.Time) bool {
	expiry, expires := h.Expiry()
	return !expires || now.Before(expiry)
}

// Expiry returns when the server must be stopped unless more promises come. A term in which nobody can be elected does
// not expire.
func (h *Holder) Expiry() (expiry time.Time, expires bool) {
	if h.deposed {
		return time.Time{}, true
	}
	if len(h.bound) == 0 {
		return time.Time{}, false
	}
	// No election can be won while every possible candidate has promised not to stand, or while a majority has promised
	// not to vote.
	byCandidates := slices.MinFunc(h.promisesOf(slices.Collect(maps.Keys(h.bound))), time.Time.Compare)
	byMajority := h.majorityUntil(h.roster.Voters)
	if h.formerVoters != nil { // guard: lease-former-voters-count
		byMajority = slices.MinFunc([]time.Time{byMajority, h.majorityUntil(h.formerVoters)}, time.Time.Compare)
	}
	return later(byCandidates, byMajority), true
}

// majorityUntil returns until when the primary and the voters that have promised are more than half of these.
func (h *Holder) majorityUntil(voters []Voter) time.Time {
	var others []string
	for _, voter := range voters {
		if voter.Name != h.roster.Primary.Name {
			others = append(others, voter.Name)
		}
	}
	needed := len(voters) / 2
	if needed == 0 {
		return time.Time{} // The primary is the only voter, so a bound replica's own promise is all that there is.
	}
	promises := h.promisesOf(others)
	slices.SortFunc(promises, time.Time.Compare)
	return promises[len(promises)-needed]
}

func (h *Holder) promisesOf(names []string) []time.Time {
	promises := make([]time.Time, len(names))
	for i, name := range names {
		if p := h.peers[name]; p != nil {
			promises[i] = p.reliableUntil
		}
	}
	return promises
}

// Voters returns the voters of the current roster.
func (h *Holder) Voters() []Voter { return h.roster.Voters }

// Depose ends the lease for good. It is called when the operator reports that another server is the primary.
func (h *Holder) Depose() { h.deposed = true }

// IsDeposed reports whether another server has been elected and promoted. This one must never take a write again.
func (h *Holder) IsDeposed() bool { return h.deposed }

// HasListeningSuccessor reports whether a replica is in touch that could take over.
func (h *Holder) HasListeningSuccessor(now time.Time) bool {
	return slices.ContainsFunc(h.roster.SuccessorNames(), func(name string) bool { return !h.isSilent(now, name) })
}

// Beat returns the next beat for the agent beside the server at an address.
func (h *Holder) Beat(now time.Time, address string) Beat {
	beat := Beat{Roster: h.roster, ReplID: h.replID, Duration: h.duration, Ended: h.ended}
	if h.ended {
		beat.Bound = slices.Sorted(maps.Keys(h.bound))
	}
	for _, p := range h.peers {
		// A round lasts less than a Duration. If the lease is held after that, the round has been lost.
		hasStaleVote := p.vote != Vote{} && now.Sub(p.voteSeenAt) > h.duration
		if hasStaleVote && p.isAt(address) && h.Holds(now) {
			beat.Void = p.vote
		}
	}
	return beat
}

// Receive takes in the answer to a beat that was sent at sentAt.
func (h *Holder) Receive(now, sentAt time.Time, beat Beat, answer Answer) {
	name := answer.Voter.Name
	if h.ended || name == h.roster.Primary.Name {
		return
	}
	if answer.Deposed {
		h.deposed = true
		return
	}
	p := h.peers[name]
	if p == nil || p.answer.Ballot != answer.Ballot {
		// The agent is new, or has forgotten the term. It may have voted before, so it must not bring back a lost lease.
		if !h.Holds(now) { // guard: lease-restarted-voter-is-new
			return
		}
		if p != nil && !sentAt.After(p.sentAt) {
			return // This is a late answer of the agent before.
		}
		p = h.replacePeer(now, answer)
	}
	if answer.Vote != p.vote {
		p.vote, p.voteSeenAt = answer.Vote, now
	}
	if !answer.Granted || sentAt.Before(p.sentAt) {
		return
	}
	p.answer, p.sentAt, p.confirmed = answer, sentAt, beat.Roster.Version
	// The promise began no earlier than the beat was sent.
	p.reliableUntil = sentAt.Add(beat.Duration - beat.Duration/driftShare) // guard: lease-counts-from-sending
	h.releaseConfirmed()
}

// replacePeer records a pod's new agent. The previous agent is gone, so the pod is no longer a successor or bound. The
// previous promise still holds.
func (h *Holder) replacePeer(now time.Time, first Answer) *peer {
	name := first.Voter.Name
	p := &peer{answer: Answer{Voter: first.Voter, Alias: first.Alias, Ballot: first.Ballot}, attachedAt: h.began}
	if before := h.peers[name]; before != nil {
		p.sentAt, p.reliableUntil = before.sentAt, before.reliableUntil
	}
	h.peers[name] = p
	h.removeSuccessors(name)
	delete(h.bound, name)
	return p
}

func (h *Holder) removeSuccessors(names ...string) {
	next := h.roster
	next.Successors = maps.Clone(next.Successors)
	for _, name := range names {
		if next.IsSuccessor(name) { // Its server may be acknowledging all the same, until Revise finds otherwise.
			next.Acking = append(slices.Clone(next.Acking), name)
		}
		delete(next.Successors, name)
	}
	h.publish(next)
}

// releaseConfirmed ends the bindings, and the use of former voters, that confirmations have made needless.
func (h *Holder) releaseConfirmed() {
	maps.DeleteFunc(h.bound, func(name string, b *binding) bool {
		if b.removedIn == 0 {
			return false
		}
		knowsItself := h.allConfirmed(b.removedIn, name)
		votersKnow := b.isDismissed && h.allConfirmed(b.removedIn, b.awaited...)
		return knowsItself || votersKnow
	})
	if h.allConfirmed(h.votersChangedIn, slices.Collect(maps.Keys(h.bound))...) {
		h.formerVoters = nil
	}
}

func (h *Holder) allConfirmed(version int64, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return h.peers[name] == nil || h.peers[name].confirmed < version })
}

// isSilent reports whether a peer has missed more than one beat.
func (h *Holder) isSilent(now time.Time, name string) bool {
	heardAt := h.began
	if p := h.peers[name]; p != nil {
		heardAt = later(heardAt, p.sentAt)
	}
	return now.Sub(heardAt) > h.duration/2
}

// LastHeard returns the agent beside the server at an address, and when the last beat was sent that it granted.
func (h *Holder) LastHeard(address string) (agent Voter, at time.Time, isKnown bool) {
	p := h.peerAt(address)
	if p == nil {
		return agent, at, false
	}
	return p.answer.Voter, p.sentAt, true
}

func (p *peer) isAt(address string) bool {
	return address == p.answer.Voter.Address || address == p.answer.Alias
}

// ErrStale means that the operator asked for a change on the grounds of a report that no longer holds.
var ErrStale = errors.New("the lease has changed since it was observed")

// Dismiss releases the replicas among these silent voters, at the operator's request. The operator has recorded that they
// are behind, and has made sure that those named cannot elect one. term and version are those that it has observed.
func (h *Holder) Dismiss(now time.Time, term string, version int64, names []string) error {
	isBack := func(name string) bool { return !h.isSilent(now, name) }
	isCurrent := term == h.roster.Term && version == h.roster.Version && !h.ended
	if !isCurrent || slices.ContainsFunc(names, isBack) {
		return ErrStale
	}
	h.removeSuccessors(names...)

	// All other voters must know first, or a dismissed replica could still get their votes.
	var awaited []string
	for _, voter := range slices.Concat(h.roster.Voters, h.formerVoters) {
		isAwaited := voter.Name != h.roster.Primary.Name && !slices.Contains(names, voter.Name)
		if isAwaited { // guard: lease-dismissal-awaits-voters
			awaited = append(awaited, voter.Name)
		}
	}
	for _, name := range names {
		if b := h.bound[name]; b != nil {
			b.isDismissed, b.awaited = true, awaited
		}
	}
	h.releaseConfirmed()
	return nil
}

// End says that the server takes no more writes. A successor stays one only if staysSuccessor is true of its address or
// its alias.
func (h *Holder) End(staysSuccessor func(address string) bool) {
	h.removeSuccessors(slices.DeleteFunc(h.roster.SuccessorNames(), func(name string) bool {
		answer := h.peers[name].answer
		return staysSuccessor(answer.Voter.Address) || staysSuccessor(answer.Alias)
	})...)
	h.ended = true
}

// Report returns the holder's part of the agent's report.
func (h *Holder) Report(now time.Time) Report {
	report := Report{
		Self: h.roster.Primary, Holding: true, Roster: h.roster,
		Bound: slices.Sorted(maps.Keys(h.bound)), FormerVoters: h.formerVoters,
	}
	for _, voter := range slices.Concat(h.roster.Voters, h.formerVoters) {
		isListed := voter.Name == h.roster.Primary.Name || slices.Contains(report.Silent, voter.Name)
		if !isListed && h.isSilent(now, voter.Name) {
			report.Silent = append(report.Silent, voter.Name)
		}
	}
	return report
}
