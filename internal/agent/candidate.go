package agent

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// candidateInterval is the pause between two steps while there is more to do, as while the primary is silent.
	candidateInterval = 100 * time.Millisecond
	// maxRequestAge is how long the operator's request may wait for a round or a withdrawal, before it is out of date.
	maxRequestAge = 2 * time.Second
	// manualFailoverTimeout is how long after CLUSTER FAILOVER a replica may still be promoted by it.
	manualFailoverTimeout = 5 * time.Second
)

// candidate stands for election when the operator asks, or by itself if the operator does not act. It keeps the server
// locked against promotion unless it has won.
type candidate struct {
	env      *environment
	status   *statusStore
	settings *settingsStore
	server   *localServer
	peers    *peers
	lease    *leaseState
	lock     *promotionLock
	operator *operatorPresence

	// mutex keeps rounds, withdrawals and changes of the lock apart, and guards the fields below.
	mutex sync.Mutex
	// wonAt is when the server last won, and backedAt when the operator was last told so.
	wonAt, backedAt time.Time
	// isUnlocked means that unlock has succeeded since then.
	isUnlocked bool
	// nextRoundAt is the earliest time at which it stands by itself.
	nextRoundAt time.Time
}

// run takes a step whenever the status changes, until ctx ends. It is started once for each run of the server.
func (c *candidate) run(ctx context.Context) {
	defer c.releaseVotes(context.WithoutCancel(ctx))
	for {
		c.lease.reassess() // The summary depends on the server's state, which may have changed.
		current, changed := c.status.watch()
		var retry <-chan time.Time
		if current.State == agentapi.Up && !current.Stopping {
			if isAtRest := c.step(ctx); !isAtRest {
				retry = time.After(candidateInterval)
			}
		}
		if !waitForChange(ctx, changed, retry) {
			return
		}
	}
}

// step takes the next action of a replica: it sets the lock, stands for election or withdraws. It reports whether there
// is nothing more to do until the status changes.
func (c *candidate) step(ctx context.Context) (isAtRest bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	current := c.status.read()
	switch {
	case current.IsPrimary || current.lease.isExempt:
		err := c.lock.set(ctx, current.Process, unlocked)
		return err == nil && c.lock.applied.promotable
	case current.lease.isElected:
		if !c.mustWithdraw(current) {
			_ = c.unlock(ctx, current) // After a failure, the next step tries again.
		} else if err := c.withdraw(ctx, current); err != nil {
			c.env.log.Error("Cannot withdraw from the election", "error", err)
		}
		return false
	}

	if err := c.lock.set(ctx, current.Process, locked); err != nil {
		return false
	}
	if current.lease.isPromised || !current.lease.isSuccessor {
		return true
	}
	// The operator sees every copy, so it gets one lease duration to act first. The random pause keeps two candidates
	// from standing at the same moment.
	view := c.lease.asReplica(current)
	isLeftToAgents := c.operator.isAway() || time.Since(view.PromisedUntil) > view.Duration
	if isLeftToAgents && time.Now().After(c.nextRoundAt) {
		_ = c.elect(ctx, lease.Backing{}) // It is tried again for as long as the primary is silent.
		c.nextRoundAt = time.Now().Add(rand.N(view.Duration))
	}
	return false
}

// whileUnbackedWinner runs do if the server has won the election, need not withdraw, and is not about to be promoted by
// the operator. Otherwise it returns errRoleChanging. The server cannot withdraw while do runs.
func (c *candidate) whileUnbackedWinner(do func() error) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	current := c.status.read()
	mayBePromoted := c.lease.report(current).Elected && c.isUnlocked
	if !mayBePromoted || c.isBacked(current) || c.mustWithdraw(current) {
		return errRoleChanging
	}
	return do()
}

// electForOperator answers the operator's request to have the server elected, so that it may promote it.
func (c *candidate) electForOperator(ctx context.Context, _ snapshot, request agentapi.Request) error {
	askedAt := time.Now()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	current := c.status.read()
	if time.Since(askedAt) > maxRequestAge || current.Process != request.Process {
		return errRoleChanging
	}
	backing := request.Backing
	backing.ByOperator = true
	if !c.lease.report(current).Elected {
		if err := c.elect(ctx, backing); err != nil {
			return err
		}
	}
	c.backedAt = time.Now()
	return c.unlock(ctx, current)
}

// elect runs one round, and records it if it is won.
func (c *candidate) elect(ctx context.Context, backing lease.Backing) error {
	current := c.status.read()
	if current.IsPrimary || current.Stopping {
		return errRoleChanging
	}
	round := &round{peers: c.peers, lease: c.lease}
	candidacy, err := round.run(ctx, backing)
	if err != nil {
		return err
	}
	c.wonAt = time.Now()
	c.lease.change(func(snapshot) { c.lease.won, c.lease.isContested = candidacy, false })
	c.env.log.Info("Won the election", "oldPrimary", candidacy.Roster.Primary.Name, "byOperator", backing.ByOperator)
	c.isUnlocked = false
	return nil
}

// unlock lets the server that has won be promoted, and take writes from that moment.
func (c *candidate) unlock(ctx context.Context, current snapshot) error {
	if c.isUnlocked {
		return nil
	}
	err := errors.Join(c.lock.set(ctx, current.Process, elected), c.setFence(ctx, c.lease.wonElection(), 0))
	c.isUnlocked = err == nil
	return err
}

// setFence changes min-replicas-to-write. The winner of an election needs none, unless the group has a replica that takes
// no part in the lease.
func (c *candidate) setFence(ctx context.Context, won lease.Candidacy, replicas int) error {
	if c.env.isCluster() || !c.settings.get().managesFence() || won.Roster.HasOutsiders {
		return nil
	}
	return c.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error { return conn.SetFence(ctx, replicas) })
}

// isBacked reports whether the operator is about to promote the server.
func (c *candidate) isBacked(current snapshot) bool {
	return time.Since(c.backedAt) < c.lease.asReplica(current).Duration
}

// mustWithdraw reports whether a server that has won and has not been promoted must give its votes back: the old primary
// is back, a later term has begun, or the operator backs another candidate.
func (c *candidate) mustWithdraw(current snapshot) bool {
	if c.isBacked(current) {
		return false
	}
	view := c.lease.asReplica(current)
	c.lease.mutex.Lock()
	defer c.lease.mutex.Unlock()
	primaryIsBack := view.HeardAt.After(c.wonAt)
	return primaryIsBack || view.Closed || c.lease.isContested
}

// withdraw makes sure that nobody can promote the server any more, and only then releases the votes.
func (c *candidate) withdraw(ctx context.Context, current snapshot) error {
	won := c.lease.wonElection()
	c.isUnlocked = false
	if err := errors.Join(c.lock.set(ctx, current.Process, locked), c.setFence(ctx, won, 1)); err != nil {
		return err
	}
	if c.backedAt.After(c.wonAt) {
		// The operator promotes over the connection that it observed with, and never dials again.
		err := c.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
			return conn.DisconnectUser(ctx, agentapi.OperatorUser)
		})
		if err != nil {
			return err
		}
		if c.env.isCluster() && !sleep(ctx, manualFailoverTimeout) {
			return ctx.Err()
		}
	}
	var info redis.Info
	err := c.server.do(ctx, func(ctx context.Context, conn *redis.Conn) (err error) {
		info, err = conn.Info(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("checking that the server is still a replica: %w", err)
	}
	if info.IsPrimary {
		return c.setFence(ctx, won, 0) // It has been promoted after all, and the termKeeper takes over.
	}
	c.lease.change(func(snapshot) { c.lease.won = lease.Candidacy{} })
	(&round{peers: c.peers, lease: c.lease}).withdraw(ctx, won)
	c.nextRoundAt = time.Now().Add(2 * won.Duration)
	c.env.log.Info("Withdrew from the election")
	return nil
}

// releaseVotes frees the voters of a winner that has exited as a replica, so that they can elect another.
func (c *candidate) releaseVotes(ctx context.Context) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	won := c.lease.wonElection()
	if won.Roster.Term == "" || c.status.read().IsPrimary {
		return
	}
	c.lease.change(func(snapshot) { c.lease.won = lease.Candidacy{} })
	told := (&round{peers: c.peers, lease: c.lease}).withdraw(ctx, won)
	c.lease.exitMessages.Go(told.Wait)
}
