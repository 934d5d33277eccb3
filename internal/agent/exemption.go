package agent

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// firstBeatTimeout is how long a replica waits for the first beat of a primary whose server answers.
const firstBeatTimeout = 3 * time.Second

// exemptionChecker finds out whether a replica's primary runs no lease: it is adopted, has the agent of an earlier
// release, or cannot reach this agent. The replica is then exempt from elections, and the fence keeps it to one writer.
type exemptionChecker struct {
	env      *environment
	status   *statusStore
	settings *settingsStore
	role     *roleState
	peers    *peers
	lease    *leaseState
}

func (c *exemptionChecker) run(ctx context.Context) {
	var primary redis.Address
	var linkedAt time.Time
	for {
		current, changed := c.status.watch()
		var retry <-chan time.Time
		isLinked := current.State == agentapi.Up && current.info.LinkUp
		if isLinked && current.info.Follows != primary {
			primary, linkedAt = current.info.Follows, time.Now()
			c.setExempt("")
			continue
		}
		if current.lease.isLeasedReplica {
			primary = redis.Address{} // If the beats end with a new timeline, the wait starts again.
			c.setExempt("")
		} else if isLinked && !current.lease.isExempt {
			if c.runsNoLease(ctx, primary, linkedAt) {
				c.exempt(ctx, current)
			}
			retry = time.After(steadyPollInterval)
		}
		if !waitForChange(ctx, changed, retry) {
			return
		}
	}
}

// exempt makes sure that the primary is fenced, and then marks this run of the server as exempt. After a failure, run
// tries again.
func (c *exemptionChecker) exempt(ctx context.Context, own snapshot) {
	// A stop lowers the primary's fence, and this must not raise it again.
	if !c.role.changeLock.TryLock() {
		return
	}
	defer c.role.changeLock.Unlock()
	if c.ensurePrimaryIsFenced(ctx, own.info) == nil {
		c.setExempt(own.Process)
	}
}

func (c *exemptionChecker) setExempt(process string) {
	c.lease.change(func(snapshot) { c.lease.exemptProcess = process })
}

func (c *exemptionChecker) runsNoLease(ctx context.Context, primary redis.Address, linkedAt time.Time) bool {
	if c.settings.get().Source != nil {
		return true // A group that imports has no primary of its own.
	}
	ctx, cancel := context.WithTimeout(ctx, 2*timing.PeerTimeout)
	defer cancel()
	hasNoAgent := false
	if agent, isReachable := c.peers.agentOfPrimary(primary); isReachable && time.Since(linkedAt) < firstBeatTimeout {
		status, err := agent.Status(ctx)
		if err == nil {
			return status.Protocol < agentapi.LeaseProtocol
		}
		hasNoAgent = errors.Is(err, syscall.ECONNREFUSED)
	}
	if !hasNoAgent && time.Since(linkedAt) < firstBeatTimeout {
		return false
	}
	// Missing beats mean nothing if the primary has failed.
	info, err := c.peers.dialer().Info(ctx, primary)
	return err == nil && info.IsPrimary
}

// ensurePrimaryIsFenced turns on the fence of this replica's primary. Without it, the replica could be promoted while
// the primary goes on taking writes.
func (c *exemptionChecker) ensurePrimaryIsFenced(ctx context.Context, own redis.Info) error {
	if c.env.isCluster() || !c.settings.get().managesFence() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, timing.PeerTimeout)
	defer cancel()
	return c.peers.dialer().With(ctx, own.Follows, func(primary *redis.Conn) error {
		fence, err := primary.Fence(ctx)
		if err != nil {
			return err
		}
		if fence > 0 {
			return nil
		}
		info, err := primary.Info(ctx)
		if err != nil || info.Acking() == 0 { // The fence would make it refuse writes.
			return errors.New("the primary does not count this replica yet")
		}
		return primary.SetFence(ctx, 1)
	})
}
