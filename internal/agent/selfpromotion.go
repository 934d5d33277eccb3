package agent

import (
	"context"
	"errors"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/handover"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// minSentinelsToTell is how many Sentinels it takes to tell them of a new primary, as each ignores its own hello.
const minSentinelsToTell = 2

// selfPromoter promotes a server that has won an election which the operator does not act on, and tells the Sentinels.
// They would promote it too, but much later: a Sentinel that has tried before there was a winner was refused, and waits
// for twice its failover timeout. With no Sentinels it does nothing, since only the operator can move the clients then.
type selfPromoter struct {
	env       *environment
	status    *statusStore
	settings  *settingsStore
	server    *localServer
	role      *roleState
	candidate *candidate
}

// run tries to promote the server whenever it has won an election, until ctx ends.
func (p *selfPromoter) run(ctx context.Context) {
	isElected := func(s snapshot) bool { return s.lease.isElected && s.State == agentapi.Up }
	for p.status.waitFor(ctx, isElected) {
		hellos, err := handover.CollectHellos(ctx, p.server.dial)
		isExcludedByUser := p.settings.get().custom.Value("replica-priority", "") == "0"
		mayTakeOver := len(hellos) >= minSentinelsToTell && !isExcludedByUser
		if err == nil && mayTakeOver {
			err = p.candidate.whileUnbackedWinner(func() error { return p.promote(ctx, hellos) })
		}
		isWorthLogging := err != nil && !errors.Is(err, errRoleChanging) && ctx.Err() == nil
		if isWorthLogging {
			p.env.log.Error("Cannot take over in the operator's absence", "error", err)
		}
		if !sleep(ctx, steadyPollInterval) {
			return
		}
	}
}

func (p *selfPromoter) promote(ctx context.Context, hellos []redis.Hello) error {
	// A stop must know for certain that the server stays a replica, so it holds this lock.
	if !p.role.changeLock.TryLock() {
		return errRoleChanging
	}
	defer p.role.changeLock.Unlock()
	err := p.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
		if err := conn.Promote(ctx); err != nil {
			return err
		}
		p.env.log.Info("Took over as primary, since the operator has not acted on the election")
		return handover.Announce(ctx, conn, announcedAddress(p.env, p.settings.get()), hellos)
	})
	p.status.refresh(ctx)
	return err
}
