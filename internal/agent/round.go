package agent

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// unanswered stands for the verdict of a voter that gave none.
const unanswered lease.Verdict = "does not answer"

// round is one attempt to collect the votes for the agent's own server.
type round struct {
	peers *peers
	lease *leaseState
}

// run returns the candidacy if it has won. Otherwise the candidacy has been withdrawn, and the error lists the voters'
// objections.
func (r *round) run(ctx context.Context, backing lease.Backing) (lease.Candidacy, error) {
	candidacy, own := r.stand(ctx, backing)
	if own == lease.VotedOther {
		// Two candidates that have each missed the other's withdrawal would hold each other's vote for good.
		r.withdraw(ctx, candidacy)
	}
	if own != lease.InFavour {
		return candidacy, fmt.Errorf("its own agent %s", own)
	}

	timeout := lease.RoundTimeout(candidacy.Duration)
	if backing.Unopposed && backing.MinVotes <= 1 {
		timeout = timing.SilentPodTimeout // No vote is needed, and only a rival could object.
	}
	askCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type reply struct {
		voter   string
		verdict lease.Verdict
	}
	voters := candidacy.VotersToAsk()
	replies := make(chan reply, len(voters))
	for _, voter := range voters {
		go func() { replies <- reply{voter.Name, r.ask(askCtx, voter, candidacy)} }()
	}

	verdicts := map[string]lease.Verdict{candidacy.Vote.Candidate: own}
	var objections []string
	for range voters {
		if !backing.Unopposed && candidacy.IsWon(verdicts) {
			break
		}
		got := <-replies
		verdicts[got.voter] = got.verdict
		if got.verdict != lease.InFavour {
			objections = append(objections, got.voter+" "+string(got.verdict))
		}
	}
	// Votes count only within the round, which a process that was paused may have overrun.
	isInTime := backing.Unopposed || askCtx.Err() == nil
	if isInTime && candidacy.IsWon(verdicts) {
		return candidacy, nil
	}
	r.withdraw(ctx, candidacy)
	return candidacy, fmt.Errorf("it has too few votes: %s", strings.Join(objections, ", "))
}

// stand votes for the agent's own server. The operator may ask a moment before the agent's promise has run out, or before
// the old primary's last beat has come, so its candidate waits for that.
func (r *round) stand(ctx context.Context, backing lease.Backing) (candidacy lease.Candidacy, verdict lease.Verdict) {
	began := time.Now()
	for {
		r.lease.change(func(current snapshot) {
			candidacy, verdict = r.lease.ballots.Stand(time.Now(), backing, current.asLeaseServer())
		})
		mayWait := backing.ByOperator && time.Since(began) <= min(candidacy.Duration, timing.LeaseDuration)
		if verdict != lease.Promised || !mayWait || !sleep(ctx, fastPollInterval) {
			return candidacy, verdict
		}
	}
}

// ask repeats the request to a voter whose promise is still running, since the voters' promises end a little apart.
func (r *round) ask(ctx context.Context, voter lease.Voter, candidacy lease.Candidacy) lease.Verdict {
	agent, err := r.peers.voterAt(voter.Address)
	if err != nil {
		return unanswered
	}
	verdict := unanswered
	for {
		latest, err := agent.Vote(ctx, candidacy)
		if err != nil {
			return verdict
		}
		verdict = latest
		if verdict != lease.Promised || candidacy.Backing.Unopposed || !sleep(ctx, fastPollInterval) {
			return verdict
		}
	}
}

// withdraw takes back the agent's own vote, and has the other voters told. One that misses this learns it from the primary.
// It does not wait for them.
func (r *round) withdraw(ctx context.Context, candidacy lease.Candidacy) (told *sync.WaitGroup) {
	told = &sync.WaitGroup{}
	var withdrawal lease.Candidacy
	r.lease.change(func(snapshot) { withdrawal = r.lease.ballots.Withdraw(time.Now(), candidacy) })
	for _, voter := range candidacy.VotersToAsk() {
		told.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, candidacy.Duration)
			defer cancel()
			r.ask(ctx, voter, withdrawal)
		})
	}
	return told
}
