package lease

import (
	"maps"
	"slices"
	"time"
)

// forgetAfter is how long a voter remembers a term that nobody mentions.
const forgetAfter = 10 * time.Minute

// Ballots is one agent's side as a voter and as a candidate. A witness has a ballot for each term that it serves. It is not
// safe for concurrent use.
type Ballots struct {
	self    Voter
	started time.Time
	newID   func() string
	byTerm  map[string]*ballot
	// own is the ballot of the term in which the agent's server is or last was a replica.
	own    *ballot
	rounds int64
}

// ballot is what a voter knows of one term.
type ballot struct {
	id       string
	roster   Roster
	replID   string
	duration time.Duration

	// quietUntil is when the agent has run for long enough to grant beats.
	quietUntil, promisedUntil time.Time
	// heardAt is when the last beat came that asked for a promise, and touchedAt the last message of any kind.
	heardAt, touchedAt time.Time
	vote               Vote
	// ended means that the primary has said so. closed means that a later term has begun.
	ended, closed bool
	// bound is the Beat.Bound of the beat that has ended the term.
	bound []string
	// winner is set once the term's election has led to a new primary.
	winner Voter
}

// NewBallots returns the ballots of an agent that starts now. newID returns a string that it has never returned before.
func NewBallots(self Voter, now time.Time, newID func() string) *Ballots {
	return &Ballots{self: self, started: now, newID: newID, byTerm: map[string]*ballot{}}
}

// Self returns the agent as a voter.
func (v *Ballots) Self() Voter { return v.self }

// open returns the ballot of a term, and makes one if there is none.
func (v *Ballots) open(now time.Time, roster Roster, duration time.Duration) *ballot {
	b := v.byTerm[roster.Term]
	if b == nil {
		maps.DeleteFunc(v.byTerm, func(_ string, old *ballot) bool { return old != v.own && now.Sub(old.touchedAt) > forgetAfter })
		// The agent that ran before this one may have left a promise, which this one keeps.
		inherited := v.started.Add(duration) // guard: lease-restart-keeps-promise
		b = &ballot{id: v.newID(), roster: roster, duration: duration, promisedUntil: inherited, quietUntil: inherited}
		v.byTerm[roster.Term] = b
	}
	b.touchedAt = now
	return b
}

// Answer takes in a beat, and promises what it asks for unless the voter has voted.
func (v *Ballots) Answer(now time.Time, beat Beat, server Server) Answer {
	b := v.open(now, beat.Roster, beat.Duration)
	if beat.Roster.Version >= b.roster.Version {
		b.roster, b.replID, b.duration = beat.Roster, beat.ReplID, beat.Duration
	}
	answer := Answer{Voter: v.self, Ballot: b.id}
	followsTerm := server.ReplID != "" && server.ReplID == beat.ReplID && beat.Roster.Primary.Name != v.self.Name
	if followsTerm {
		v.own = b
	}
	if beat.Ended {
		b.ended, b.bound, b.promisedUntil = true, beat.Bound, now
	}
	if b.ended {
		return answer
	}

	// A server that is demoted and promoted again between two polls stays in its term, which the one in between has closed.
	b.heardAt, b.closed = now, b.winner != Voter{}
	v.closeEarlierTerms(b)
	if b.vote.isUpTo(beat.Void) && !v.isStanding(b, server) { // A candidate's own vote ends only by Withdraw.
		b.vote = Vote{}
	}
	answer.Vote, answer.Deposed = b.vote, b.winner != Voter{}
	hasVoted := b.vote != Vote{} || answer.Deposed
	if hasVoted { // guard: lease-vote-ends-promises
		return answer
	}
	if now.Before(b.quietUntil) {
		return answer // The agent before this one may have voted, in a round that is still going on.
	}

	answer.Granted = true
	b.promisedUntil = later(b.promisedUntil, now.Add(beat.Duration))
	if followsTerm && server.CanSucceed {
		answer.Process, answer.Offset = server.Process, server.Offset
	}
	return answer
}

// closeEarlierTerms rules out elections in the terms that a running one has replaced.
func (v *Ballots) closeEarlierTerms(running *ballot) {
	roster := running.roster
	for _, b := range v.byTerm {
		switch {
		case b == running:
		case b.roster.Term == roster.Previous:
			b.closed = true
			if roster.Elected {
				b.winner = roster.Primary
			}
		case b.roster.Primary.Name == roster.Primary.Name && b.heardAt.Before(running.heardAt.Add(-b.duration)):
			b.closed = true // The same pod has restarted, and is the primary again.
		}
	}
}

// Vote answers a candidate, which may be this agent itself.
func (v *Ballots) Vote(now time.Time, c Candidacy, server Server) Verdict {
	isKnown := v.byTerm[c.Roster.Term] != nil
	if !isKnown && (c.Withdrawn || !c.Backing.ByOperator) {
		return Uninformed
	}
	b := v.open(now, c.Roster, c.Duration)
	if c.Withdrawn {
		if b.vote.isUpTo(c.Vote) {
			b.vote = Vote{}
		}
		if b.vote.Candidate != c.Vote.Candidate && v.isStanding(b, server) {
			return Standing // A winner learns from this that the operator backs one whose vote it holds.
		}
		return Uninformed
	}
	verdict := v.judge(now, b, c, server)
	if verdict == InFavour && !c.Vote.isUpTo(b.vote) {
		b.vote = c.Vote
	}
	return verdict
}

func (v *Ballots) judge(now time.Time, b *ballot, c Candidacy, server Server) Verdict {
	backing := c.Backing
	votedForAnother := b.vote != Vote{} && (b.vote.Candidate != c.Vote.Candidate || b.vote.Process != c.Vote.Process)
	// A vote for an earlier run of the candidate's own server does not count, since that run cannot be promoted. Nor does
	// one for a pod in backing.Restarted.
	votedForRival := votedForAnother && b.vote.Candidate != c.Vote.Candidate && !slices.Contains(backing.Restarted, b.vote.Candidate)
	isPromised := now.Before(b.promisedUntil) && !backing.Forced
	isBehind := b.roster.Successors[c.Vote.Candidate] != c.Vote.Process
	hasNewerCopy := b == v.own && v.isSuccessor(server) && server.Offset > c.Offset

	switch {
	case votedForAnother && v.isStanding(b, server):
		return Standing
	case isPromised: // guard: lease-promise-is-kept
		return Promised
	case votedForRival && !backing.Forced: // guard: lease-one-vote
		return VotedOther
	case backing.Unopposed:
		return InFavour
	case b.roster.Primary == v.self: // guard: lease-primary-abstains
		return Abstains // The operator breaks a tie in the belief that the primary's vote is lost to every candidate.
	case b.closed:
		return Closed
	case isBehind: // guard: lease-behind-gets-no-vote
		return LeftBehind
	case hasNewerCopy && !backing.ByOperator:
		return Outranked
	}
	return InFavour
}

// isStanding reports whether the agent has voted for the server that it runs now.
func (v *Ballots) isStanding(b *ballot, server Server) bool {
	return b.vote.Candidate == v.self.Name && b.vote.Process == server.Process
}

// ownBallot returns the ballot of the term whose history the server is on, or nil.
func (v *Ballots) ownBallot(server Server) *ballot {
	if v.own == nil || v.own.replID != server.ReplID {
		return nil
	}
	return v.own
}

func (v *Ballots) isSuccessor(server Server) bool {
	b := v.ownBallot(server)
	return b != nil && !b.closed && b.roster.Successors[v.self.Name] == server.Process
}

// Stand begins a round for the agent's own server, and votes for it. Unless the verdict is InFavour, there is no round.
// Otherwise the caller asks the other voters within RoundTimeout, and must Withdraw if it loses.
func (v *Ballots) Stand(now time.Time, backing Backing, server Server) (Candidacy, Verdict) {
	b := v.ownBallot(server)
	if b == nil {
		return Candidacy{}, Uninformed
	}
	v.rounds++
	c := Candidacy{
		Vote:   Vote{Candidate: v.self.Name, Process: server.Process, Round: v.rounds},
		Roster: b.roster, Duration: b.duration, Offset: server.Offset, Backing: backing, rivals: b.bound,
	}
	return c, v.Vote(now, c, server)
}

// Withdraw takes back the agent's own vote, and returns the message that has the other voters do so. The server must be
// a replica that nobody can promote any more.
func (v *Ballots) Withdraw(now time.Time, c Candidacy) Candidacy {
	c.Withdrawn = true
	v.Vote(now, c, Server{})
	return c
}

// Close rules out that the server wins the term whose history it is on, unless that term's primary is heard from again. If it
// has won already, it must withdraw.
func (v *Ballots) Close(server Server) {
	if b := v.ownBallot(server); b != nil {
		b.closed = true
	}
}

// Succeed notes that the agent's server has become a primary, and returns the roster that its term starts with. won is the
// election that led to that, or zero.
func (v *Ballots) Succeed(term string, won Candidacy) Roster {
	roster := Roster{Term: term, Version: 1, Primary: v.self, Voters: []Voter{v.self}}
	b := v.own
	if b == nil {
		return roster
	}
	v.own = nil
	b.closed = true
	roster.Previous, roster.Elected, roster.Witness = b.roster.Term, won.Roster.Term == b.roster.Term, b.roster.Witness
	if roster.Elected {
		b.winner = v.self
	}
	for _, voter := range b.roster.Voters {
		if voter.Name != v.self.Name {
			roster.Voters = append(roster.Voters, voter)
		}
	}
	return roster
}

// Witnessed returns the rosters that name this agent as their witness, of the terms that are not known to be over.
func (v *Ballots) Witnessed() (rosters []Roster) {
	for _, term := range slices.Sorted(maps.Keys(v.byTerm)) {
		if b := v.byTerm[term]; !b.closed && b.roster.Witness.Name == v.self.Name {
			rosters = append(rosters, b.roster)
		}
	}
	return rosters
}

// ReplicaView is how the term looks from one of its replicas.
type ReplicaView struct {
	Roster    Roster
	Duration  time.Duration
	Successor bool
	// PromisedUntil is when the last promise ends, and HeardAt when the primary last asked for one.
	PromisedUntil, HeardAt time.Time
	// Closed means that a later term has begun. Winner is its primary, if that was elected.
	Closed bool
	Winner Voter
}

// AsReplica returns the term whose history the server is on. It is zero if the agent has heard no beat of it.
func (v *Ballots) AsReplica(server Server) ReplicaView {
	b := v.ownBallot(server)
	if b == nil {
		return ReplicaView{}
	}
	return ReplicaView{
		Roster: b.roster, Duration: b.duration, Successor: v.isSuccessor(server) && server.CanSucceed,
		PromisedUntil: b.promisedUntil, HeardAt: b.heardAt, Closed: b.closed, Winner: b.winner,
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
