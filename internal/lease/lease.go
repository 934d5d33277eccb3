// Package lease decides which server of a group or a shard may take writes. It does no I/O and reads no clock: the agents
// and the simulations pass in messages and times.
//
// A term is one server's time as primary. During it:
//
//   - The primary's agent (Holder) sends beats to the voters. A voter that grants a beat promises to vote for nobody for
//     one Duration. The primary may run only for as long as those promises rule out an election.
//   - Each beat carries the Roster: the voters, and the successors, which are the replicas that keep up.
//   - A successor may be promoted once it has the votes of a majority. A voter (Ballots) gives one vote, only after its
//     promise has run out, and grants no beat while that vote stands.
//
// Nothing is stored. An agent that restarts is a new voter, and the Holder counts it only if it still has the lease then.
//
// Clocks need not agree. They must only run at rates that differ by less than driftShare.
package lease

import (
	"maps"
	"slices"
	"time"
)

const (
	beatsPerDuration = 5
	// driftShare is the part of each promise that the holder does not rely on. It covers clocks that run at different
	// rates, and the time that stopping a server takes.
	driftShare = 10
)

// BeatInterval returns the time between two beats.
func BeatInterval(duration time.Duration) time.Duration { return duration / beatsPerDuration }

// RoundTimeout returns how long a candidate may collect the votes of one round. It is well within the time for which a
// restarted agent grants nothing, so no voter can both vote in a round and grant a beat before the round has ended.
func RoundTimeout(duration time.Duration) time.Duration { return duration / 2 }

// Voter is a pod, and the address of its server.
type Voter struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

// Roster is who takes part in a term. Only the term's Holder changes it, and never in place.
type Roster struct {
	Term    string `json:"term"`
	Version int64  `json:"version"`
	Primary Voter  `json:"primary"`
	// Voters include the primary.
	Voters []Voter `json:"voters"`
	// Successors has, by pod name, the run of the server that keeps up with the primary.
	Successors map[string]string `json:"successors,omitempty"`
	// Acking names the other replicas that acknowledge writes. One of them may have confirmed a write that no successor has.
	Acking []string `json:"acking,omitempty"`
	// Witness is a pod outside the group, which becomes a voter while the group has an even number of its own.
	Witness Voter `json:"witness,omitzero"`
	// HasOutsiders means that a replica is attached whose agent takes no part.
	HasOutsiders bool `json:"hasOutsiders,omitempty"`
	// Previous is the term in which this primary was a replica, if any. Elected means that it won that term's election,
	// and was not handed the role.
	Previous string `json:"previous,omitempty"`
	Elected  bool   `json:"elected,omitempty"`
}

// IsVoter reports whether the named pod has a vote.
func (r Roster) IsVoter(name string) bool { return hasVoter(r.Voters, name) }

// IsSuccessor reports whether any run of the named pod's server is a successor.
func (r Roster) IsSuccessor(name string) bool { return r.Successors[name] != "" }

// SuccessorNames returns the successors in order.
func (r Roster) SuccessorNames() []string { return slices.Sorted(maps.Keys(r.Successors)) }

// IsQuorum reports whether so many votes win an election. If the voters are an even number, the operator breaks the tie.
func (r Roster) IsQuorum(votes int, byOperator bool) bool {
	isTie := 2*votes == len(r.Voters)
	return 2*votes > len(r.Voters) || isTie && byOperator
}

func (r Roster) equal(other Roster) bool {
	sameMembers := slices.Equal(r.Voters, other.Voters) && maps.Equal(r.Successors, other.Successors)
	sameOthers := slices.Equal(r.Acking, other.Acking) && r.HasOutsiders == other.HasOutsiders
	return sameMembers && sameOthers && r.Witness == other.Witness
}

func hasVoter(voters []Voter, name string) bool {
	return slices.ContainsFunc(voters, func(v Voter) bool { return v.Name == name })
}

// Server is what an agent knows of its own server.
type Server struct {
	// Process identifies this run of it.
	Process string
	// ReplID and Offset say how far its copy has come.
	ReplID string
	Offset int64
	// CanSucceed means that it is a replica which has synced and is not stopping.
	CanSucceed bool
}

// Beat is the holder's request for a promise.
type Beat struct {
	Roster   Roster        `json:"roster"`
	ReplID   string        `json:"replID"`
	Duration time.Duration `json:"duration"`
	// Ended means that the server takes no more writes in this term, so that nobody need wait for a promise to run out.
	Ended bool `json:"ended,omitempty"`
	// Bound comes with Ended. It names the replicas that may take themselves for successors.
	Bound []string `json:"bound,omitempty"`
	// Void is a vote of the receiver that has led to nothing, and that it may forget.
	Void Vote `json:"void,omitzero"`
}

// Answer is a voter's reply to a Beat.
type Answer struct {
	Voter Voter `json:"voter"`
	// Alias is another address under which the primary may list the voter's server.
	Alias string `json:"alias,omitempty"`
	// Ballot changes whenever the voter has lost its memory of the term.
	Ballot  string `json:"ballot"`
	Granted bool   `json:"granted,omitempty"`
	// Vote or Deposed says why the beat was not granted. Deposed means that another server has won, and been promoted.
	Vote    Vote `json:"vote,omitzero"`
	Deposed bool `json:"deposed,omitempty"`
	// Process and Offset are set if the voter's server could succeed the primary.
	Process string `json:"process,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
}

// Vote names one round of one candidate.
type Vote struct {
	Candidate string `json:"candidate"`
	Process   string `json:"process"`
	Round     int64  `json:"round"`
}

// isUpTo reports whether v is for the other's round, or for an earlier one of the same candidate.
func (v Vote) isUpTo(other Vote) bool {
	return v.Candidate == other.Candidate && v.Process == other.Process && v.Round <= other.Round
}

// Backing is what the operator adds to a candidacy. It is zero for a replica that stands by itself.
type Backing struct {
	// ByOperator means that the operator has chosen the candidate. It keeps its own record of who is behind, so even
	// a voter that has restarted may vote.
	ByOperator bool `json:"byOperator,omitempty"`
	// Unopposed means that the old primary is proved to take no writes, or that the user has forced the choice. The
	// candidate then needs no majority, and need not be a successor.
	Unopposed bool `json:"unopposed,omitempty"`
	// MinVotes is how many votes an unopposed candidate needs all the same, so that too few are left for a rival.
	MinVotes int `json:"minVotes,omitempty"`
	// Forced means that the candidate does not wait for its own promise either.
	Forced bool `json:"forced,omitempty"`
	// Restarted names the members that nothing would promote any more, so that votes for them do not count.
	Restarted []string `json:"restarted,omitempty"`
}

// Candidacy is a request for a vote.
type Candidacy struct {
	Vote     Vote          `json:"vote"`
	Roster   Roster        `json:"roster"`
	Duration time.Duration `json:"duration"`
	Offset   int64         `json:"offset"`
	Backing  Backing       `json:"backing,omitzero"`
	// Withdrawn asks for the vote to be dropped instead: the candidate has given up, and its server cannot be promoted.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// rivals is set if the candidate has heard from the primary's agent that the term is over. It is that beat's Bound.
	rivals []string
}

// Verdict is a voter's reply to a Candidacy. It reads as the end of a sentence that starts with the voter's name.
type Verdict string

// The verdicts.
const (
	InFavour   Verdict = "votes for it"
	Promised   Verdict = "still hears from the primary"
	Uninformed Verdict = "has restarted since it heard from the primary"
	LeftBehind Verdict = "knows that it is behind"
	Outranked  Verdict = "has a newer copy"
	VotedOther Verdict = "has voted for another"
	Standing   Verdict = "is a candidate itself"
	Abstains   Verdict = "was the primary itself"
	Closed     Verdict = "knows of a newer primary"
)

// VotersToAsk returns the other voters whose verdicts matter.
func (c Candidacy) VotersToAsk() (voters []Voter) {
	ownVotes := 0
	if c.Roster.IsVoter(c.Vote.Candidate) {
		ownVotes = 1
	}
	needsVotes := !c.Backing.Unopposed || c.Backing.MinVotes > ownVotes
	for _, voter := range c.Roster.Voters {
		matters := needsVotes || c.Roster.IsSuccessor(voter.Name)
		if matters && voter.Name != c.Vote.Candidate {
			voters = append(voters, voter)
		}
	}
	return voters
}

// IsWon reports whether these verdicts, by voter, elect the candidate. They include its own.
func (c Candidacy) IsWon(verdicts map[string]Verdict) bool {
	if verdicts[c.Vote.Candidate] != InFavour {
		return false
	}
	var votes int
	for _, voter := range c.Roster.Voters {
		if verdicts[voter.Name] == InFavour {
			votes++
		}
	}
	objects := func(name string) bool { return verdicts[name] != InFavour }
	rivalsAgree := !slices.ContainsFunc(c.rivals, objects) // guard: lease-ended-term-needs-all-rivals
	switch {
	case c.Backing.Forced:
		return true
	case c.Backing.Unopposed:
		hasRival := slices.Contains(slices.Collect(maps.Values(verdicts)), Standing)
		return !hasRival && votes >= c.Backing.MinVotes
	case len(c.rivals) > 0 && rivalsAgree:
		return true // There is neither a primary nor a rival left to exclude.
	}
	return c.Roster.IsQuorum(votes, c.Backing.ByOperator) // guard: lease-election-needs-majority
}
