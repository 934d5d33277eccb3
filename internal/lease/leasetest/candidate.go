package leasetest

import (
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// retryInterval is how soon an agent asks again while a promise is running.
const retryInterval = 50 * time.Millisecond

// candidate is the agent's state as a replica that may stand for election.
type candidate struct {
	round *round
	won   lease.Candidacy
	// isContested means that the operator has backed another candidate since the server won.
	isContested bool
	// backedAt is when the operator was last told that the server has won.
	wonAt, backedAt, nextRoundAt time.Time
}

// round is one attempt to collect votes.
type round struct {
	candidacy lease.Candidacy
	verdicts  map[string]lease.Verdict
	// open counts the voters whose final verdict has not come yet.
	open int
	done func(hasWon bool)
}

// IsElected reports whether the server has won an election, and has neither been promoted nor withdrawn.
func (a *Agent) IsElected() bool {
	if !a.IsRunning() || a.won.Roster.Term == "" {
		return false
	}
	return a.won.Roster.Term == a.view().Roster.Term && a.won.Vote.Process == a.server.Process
}

// IsUnclaimedWinner reports whether the agent may promote its server by itself.
func (a *Agent) IsUnclaimedWinner() bool { return a.IsElected() && !a.isBacked() && !a.mustMakeWay() }

func (a *Agent) isBacked() bool { return a.now().Sub(a.backedAt) < duration }

func (a *Agent) mustMakeWay() bool {
	view := a.view()
	return view.HeardAt.After(a.wonAt) || view.Closed || a.isContested
}

func (a *Agent) considerStanding() {
	isAvailable := a.server.Answers && !a.server.Stopping
	if !isAvailable || a.round != nil {
		return
	}
	if a.IsElected() {
		if a.mustMakeWay() && !a.isBacked() {
			a.giveUpVictory()
		}
		return
	}
	view, now := a.view(), a.now()
	lapsedFor := now.Sub(view.PromisedUntil)
	isLeftToAgents := lapsedFor > duration || lapsedFor >= 0 && a.IsOperatorAway()
	if view.Successor && isLeftToAgents && now.After(a.nextRoundAt) {
		a.stand(lease.Backing{}, now, func(bool) { a.nextRoundAt = a.now().Add(a.net.Within(duration)) })
	}
}

// Elect is the operator's call. done is called once, when the round is over.
func (a *Agent) Elect(backing lease.Backing, done func(hasWon bool)) {
	a.Refresh()
	backing.ByOperator = true
	note := func(hasWon bool) {
		if hasWon {
			a.backedAt = a.now()
		}
		done(hasWon)
	}
	switch {
	case !a.IsRunning():
		done(false)
	case a.round != nil:
		a.net.After(retryInterval, func() { a.Elect(backing, done) })
	case a.IsElected():
		note(true)
	case a.server.IsPrimary || a.server.Stopping:
		done(false)
	default:
		a.stand(backing, a.now(), note)
	}
}

// CloseTerm is the operator's call.
func (a *Agent) CloseTerm() { a.ballots.Close(a.leaseServer()) }

func (a *Agent) stand(backing lease.Backing, began time.Time, done func(bool)) {
	candidacy, own := a.ballots.Stand(a.now(), backing, a.leaseServer())
	r := &round{candidacy: candidacy, verdicts: map[string]lease.Verdict{a.self.Name: own}, done: done}
	a.round = r
	mayWait := backing.ByOperator && a.now().Sub(began) <= duration
	if own == lease.Promised && mayWait {
		a.after(retryInterval, func() { a.stand(backing, began, done) })
		return
	}
	if own == lease.VotedOther { // That other may be held up by an earlier vote for this one.
		a.withdraw(candidacy)
	}
	if own != lease.InFavour {
		a.finishRound(false)
		return
	}

	if a.pod.OnRound != nil {
		a.pod.OnRound(candidacy)
	}
	timeout := lease.RoundTimeout(duration)
	if backing.Unopposed {
		timeout = timing.SilentPodTimeout
	}
	a.after(timeout, func() {
		r.open = 0
		a.count(r)
	})
	for _, voter := range candidacy.VotersToAsk() {
		r.open++
		a.ask(r, voter)
	}
	a.count(r)
}

func (a *Agent) ask(r *round, voter lease.Voter) {
	other := a.net.byAddress[voter.Address]
	if other == nil {
		r.open--
		return
	}
	a.net.send(a, other, func() {
		verdict := other.vote(r.candidacy)
		a.net.send(other, a, func() {
			if a.round != r {
				return
			}
			r.verdicts[voter.Name] = verdict
			if verdict == lease.Promised && !r.candidacy.Backing.Unopposed {
				a.after(retryInterval, func() { a.askAgain(r, voter) })
				return
			}
			r.open--
			a.count(r)
		})
	})
}

func (a *Agent) askAgain(r *round, voter lease.Voter) {
	if a.round == r {
		a.ask(r, voter)
	}
}

func (a *Agent) vote(c lease.Candidacy) lease.Verdict {
	verdict := a.ballots.Vote(a.now(), c, a.leaseServer())
	if verdict == lease.Standing && c.Backing.ByOperator {
		a.isContested = true
	}
	return verdict
}

// count ends the round if its result is known.
func (a *Agent) count(r *round) {
	c := r.candidacy
	awaitsObjections := c.Backing.Unopposed && r.open > 0
	switch {
	case a.round != r || awaitsObjections:
	case c.IsWon(r.verdicts):
		a.won, a.wonAt, a.isContested = c, a.now(), false
		a.net.Log("%s wins in %s/%d with %+v: %v", a.self.Name, c.Roster.Term, c.Roster.Version, c.Backing, r.verdicts)
		if a.pod.OnElection != nil {
			a.pod.OnElection(c, true)
		}
		a.finishRound(true)
	case r.open <= 0:
		a.withdraw(c)
		a.finishRound(false)
	}
}

func (a *Agent) finishRound(hasWon bool) {
	if r := a.round; r != nil {
		a.round = nil
		r.done(hasWon)
	}
}

func (a *Agent) giveUpVictory() {
	won := a.won
	a.won, a.nextRoundAt = lease.Candidacy{}, a.now().Add(2*duration)
	a.net.Log("%s withdraws", a.self.Name)
	if a.pod.OnElection != nil {
		a.pod.OnElection(won, false)
	}
	a.withdraw(won)
}

// releaseVotes is for a server that has exited. The agent may have missed that it was promoted just before.
func (a *Agent) releaseVotes() {
	if won := a.won; won.Roster.Term != "" {
		a.won = lease.Candidacy{}
		a.withdraw(won)
	}
}

func (a *Agent) withdraw(c lease.Candidacy) {
	withdrawal := a.ballots.Withdraw(a.now(), c)
	for _, voter := range c.VotersToAsk() {
		other := a.net.byAddress[voter.Address]
		a.net.send(a, other, func() { other.vote(withdrawal) })
	}
}

// AwaitElection is Elect for a simulation that runs in ticks. It calls step, which lets one tick pass, until the round is
// over.
func (a *Agent) AwaitElection(backing lease.Backing, step func()) (hasWon bool) {
	var isOver bool
	a.Elect(backing, func(won bool) { isOver, hasWon = true, won })
	for a.net.RunUntil(a.net.now); !isOver; {
		step()
	}
	return hasWon
}

// HasWonUninformed reports whether the operator has had the server elected after a voter restarted that may have known it to
// be behind. Agents store nothing, so that is lost if the operator could not see it in time.
func (a *Agent) HasWonUninformed() bool {
	if !a.IsElected() || !a.won.Backing.ByOperator {
		return false
	}
	return slices.ContainsFunc(a.won.Roster.Voters, func(voter lease.Voter) bool {
		other := a.net.byAddress[voter.Address]
		return voter != a.won.Roster.Primary && (other == nil || other.startedAt > a.informedAt)
	})
}
