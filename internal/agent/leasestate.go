package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// exitMessageTimeout is how long an agent that is about to exit waits for the voters to receive its exitMessages.
const exitMessageTimeout = time.Second

var errNoTerm = errors.New("the server holds no lease")

// leaseState is the agent's part in the lease, shared by the HTTP API, the termKeeper of a primary and the candidate of
// a replica. It outlasts the runs of the server. Its lock is never held during a call, so that nothing delays a suspension.
type leaseState struct {
	env      *environment
	status   *statusStore
	settings *settingsStore
	// exitMessages tracks the calls that must be sent before the agent exits: the last beats of a term that has ended,
	// and the withdrawal of a winner whose server has exited.
	exitMessages sync.WaitGroup

	mutex   sync.Mutex
	ballots *lease.Ballots
	// holder is nil unless the server is a primary. enforce stops or continues the server according to it.
	holder  *lease.Holder
	enforce func(*lease.Holder)
	// won is the election that the server has won, and that has neither been used nor withdrawn.
	won lease.Candidacy
	// isContested means that the operator has since backed another candidate.
	isContested bool
	// exemptProcess is the run of the server that follows a primary with no lease, if there is one.
	exemptProcess string
	// lapse fires when the promise to the server's primary runs out.
	lapse *time.Timer
}

// leaseSummary is the part of the lease whose changes wake the workers and the operator. Unlike a lease.Report, it can be
// compared with ==.
type leaseSummary struct {
	term          string
	version       int64
	bound, silent int

	isHolding       bool
	hasSuccessor    bool
	isLeasedReplica bool
	isSuccessor     bool
	isPromised      bool
	isElected       bool
	isExempt        bool
	hasWinner       bool
}

func newLeaseState(env *environment, status *statusStore, settings *settingsStore) *leaseState {
	self := lease.Voter{Name: env.Name, Address: env.address().String()}
	l := &leaseState{env: env, status: status, settings: settings, ballots: lease.NewBallots(self, time.Now(), rand.Text)}
	l.lapse = time.AfterFunc(time.Hour, l.reassess)
	l.lapse.Stop()
	return l
}

// asLeaseServer returns the server as the lease sees it.
func (s *snapshot) asLeaseServer() lease.Server {
	isRunning := s.State == agentapi.Up || s.State == agentapi.Busy
	isSyncedReplica := !s.IsPrimary && s.Copy.InMemorySinceSync && !s.hasChangedShard
	return lease.Server{Process: s.Process, ReplID: s.ReplID, Offset: s.info.Offset, CanSucceed: isRunning && isSyncedReplica && !s.Stopping}
}

// change runs do under the lock. It then has the server stopped or continued, and wakes those that wait for the result.
func (l *leaseState) change(do func(current snapshot)) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	current := l.status.read()
	do(current)
	if l.holder != nil {
		l.enforce(l.holder)
	}

	report, view := l.reportLocked(current)
	if report.Promised {
		l.lapse.Reset(time.Until(view.PromisedUntil))
	}
	summary := leaseSummary{
		term: report.Roster.Term, version: report.Roster.Version, bound: len(report.Bound), silent: len(report.Silent),
		isHolding:       report.Holding,
		hasSuccessor:    l.holder != nil && l.holder.HasListeningSuccessor(time.Now()),
		isLeasedReplica: report.IsLeasedReplica(), isSuccessor: report.Successor, isPromised: report.Promised,
		isElected: report.Elected, isExempt: report.Exempt, hasWinner: view.Winner != lease.Voter{},
	}
	if summary != current.lease {
		l.status.update(func(s *snapshot) { s.lease = summary })
	}
}

// reassess enforces and publishes the lease again, after time has passed or the server's state has changed.
func (l *leaseState) reassess() { l.change(func(snapshot) {}) }

// report returns the agent's part in the lease, for the server as it is in a snapshot.
func (l *leaseState) report(current snapshot) lease.Report {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	report, _ := l.reportLocked(current)
	report.Witnessed = l.ballots.Witnessed()
	return report
}

func (l *leaseState) reportLocked(current snapshot) (lease.Report, lease.ReplicaView) {
	now := time.Now()
	if l.env.isStandalone() {
		return lease.Report{}, lease.ReplicaView{}
	}
	if l.holder != nil {
		return l.holder.Report(now), lease.ReplicaView{}
	}
	view := l.ballots.AsReplica(current.asLeaseServer())
	hasTerm := view.Roster.Term != ""
	return lease.Report{
		Self: l.ballots.Self(), Roster: view.Roster, Successor: view.Successor, Promised: now.Before(view.PromisedUntil),
		Elected: hasTerm && l.won.Roster.Term == view.Roster.Term && l.won.Vote.Process == current.Process,
		Exempt:  !hasTerm && l.exemptProcess == current.Process,
	}, view
}

func (l *leaseState) asReplica(current snapshot) lease.ReplicaView {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.ballots.AsReplica(current.asLeaseServer())
}

func (l *leaseState) wonElection() lease.Candidacy {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.won
}

// answer replies to a primary's beat.
func (l *leaseState) answer(beat lease.Beat) (answer lease.Answer) {
	l.change(func(current snapshot) { answer = l.ballots.Answer(time.Now(), beat, current.asLeaseServer()) })
	answer.Alias = announcedAddress(l.env, l.settings.get()).String()
	return answer
}

// vote replies to another replica's candidacy.
func (l *leaseState) vote(candidacy lease.Candidacy) (verdict lease.Verdict) {
	l.change(func(current snapshot) {
		verdict = l.ballots.Vote(time.Now(), candidacy, current.asLeaseServer())
		if verdict == lease.Standing && candidacy.Backing.ByOperator {
			l.isContested = true
		}
	})
	return verdict
}

// holds reports whether the server has a lease that has not run out.
func (l *leaseState) holds(now time.Time) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.holder != nil && l.holder.Holds(now)
}

// withHolder runs do on the term that the server holds.
func (l *leaseState) withHolder(do func(*lease.Holder) error) error {
	err := errNoTerm
	l.change(func(snapshot) {
		if l.holder != nil {
			err = do(l.holder)
		}
	})
	return err
}

// lastHeard returns the agent beside one of the primary's replicas, and when it last answered.
func (l *leaseState) lastHeard(replica redis.Address) (agent lease.Voter, at time.Time, isKnown bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.holder == nil {
		return agent, at, false
	}
	return l.holder.LastHeard(replica.String())
}

// voters returns the names and addresses of the voters in the term that the server holds, or nil if it holds none.
func (l *leaseState) voters() []lease.Voter {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.holder == nil {
		return nil
	}
	return l.holder.Voters()
}

// dismiss answers the operator's request that the primary go on without some silent replicas.
func (l *leaseState) dismiss(_ context.Context, _ snapshot, request agentapi.Request) error {
	return l.withHolder(func(holder *lease.Holder) error {
		return holder.Dismiss(time.Now(), request.Term, request.RosterVersion, request.Dismissed)
	})
}

// setWitness answers the operator's choice of a witness.
func (l *leaseState) setWitness(_ context.Context, _ snapshot, request agentapi.Request) error {
	return l.withHolder(func(holder *lease.Holder) error {
		holder.SetWitness(request.Witness)
		return nil
	})
}

// closeTerm answers the operator's notice that it is about to promote a server outside the replica's term. The replica
// can then no longer be elected.
func (l *leaseState) closeTerm(context.Context, snapshot, agentapi.Request) error {
	l.change(func(current snapshot) { l.ballots.Close(current.asLeaseServer()) })
	return nil
}

// depose answers the operator's notice that a suspended primary has been replaced.
func (l *leaseState) depose() error {
	return l.withHolder(func(holder *lease.Holder) error {
		holder.Depose()
		return nil
	})
}

// announceExit is called when the server has exited for good. It waits until the other agents no longer count on this
// one: a primary's voters have heard that its term is over, and a successor has been released by its primary.
func (l *leaseState) announceExit() {
	delivered := make(chan struct{})
	go func() {
		l.exitMessages.Wait()
		close(delivered)
	}()
	waitForChange(context.Background(), delivered, time.After(exitMessageTimeout))

	ctx, cancel := context.WithTimeout(context.Background(), l.settings.get().leaseDuration())
	defer cancel()
	for {
		view := l.asReplica(l.status.read())
		isCountedOn := view.Roster.IsSuccessor(l.env.Name) && time.Now().Before(view.PromisedUntil)
		// The pause also lets the answer to the releasing beat go out.
		if view.Roster.Term == "" || !sleep(ctx, fastPollInterval) || !isCountedOn {
			l.lapse.Stop()
			return
		}
	}
}
