package agent

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// rejoinPause leaves the first move to the operator, which knows more.
const rejoinPause = 2 * time.Second

// enlist waits for the server's first role, and then lifts the guards that it booted with.
func (a *agent) enlist(ctx context.Context) {
	for !a.enlisted.Load() {
		v, changed := a.board.watch()
		var again <-chan time.Time
		if v.State == agentapi.Up && (v.IsPrimary || v.info.LinkUp) {
			if a.becomePromotable(ctx, v.info) == nil {
				a.log.Info("The server has a role", "primary", v.IsPrimary)
				a.refresh(ctx)
				return
			}
			again = time.After(2 * busyPoll)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-again:
		}
	}
}

func (a *agent) becomePromotable(ctx context.Context, own redis.Info) error {
	if !a.roleChange.TryLock() { // A stop lowers the priority and the primary's fence for good.
		return errRoleChanging
	}
	defer a.roleChange.Unlock()
	if err := a.armFence(ctx, own); err != nil {
		return err
	}
	return a.withServer(ctx, a.liftGuards)
}

// armFence makes sure that a replica does not become promotable while its primary would go on writing without it.
func (a *agent) armFence(ctx context.Context, own redis.Info) error {
	s := a.settings.Load()
	if own.IsPrimary || s.ownFence() || s.Source != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, peerLimit)
	defer cancel()
	return s.peers().With(ctx, own.Follows, func(primary *redis.Conn) error {
		if fence, err := primary.Fence(ctx); err != nil || fence > 0 {
			return err
		}
		if info, err := primary.Info(ctx); err != nil || info.Acking() == 0 {
			return errors.New("the primary does not count this replica yet")
		}
		return primary.SetFence(ctx, 1)
	})
}

func (a *agent) liftGuards(ctx context.Context, conn *redis.Conn) error {
	custom := a.settings.Load().custom
	err := errors.Join(
		conn.Grant(ctx, agentapi.SentinelUser, strings.Fields(agentapi.ReassignRights)...),
		conn.Set(ctx, "replica-serve-stale-data", custom.Value("replica-serve-stale-data", "yes")),
		conn.Set(ctx, "replica-priority", custom.Value("replica-priority", "100")))
	a.enlisted.Store(err == nil)
	return err
}

// rejoin attaches a freshly booted server to the primary that its peers agree on, for when the operator is away.
func (a *agent) rejoin(ctx context.Context) {
	for sleep(ctx, rejoinPause) && !a.enlisted.Load() {
		own := a.board.read()
		if own.State != agentapi.Up || !own.info.Parked() || own.Stopping {
			continue
		}
		primary, ok := a.agreedPrimary(ctx, own.Copy)
		if !ok {
			continue
		}
		err := a.withServer(ctx, func(ctx context.Context, conn *redis.Conn) error {
			if info, err := conn.Info(ctx); err != nil || !info.Parked() {
				return err
			}
			a.log.Info("Rejoining the group", "primary", primary)
			return conn.Follow(ctx, primary)
		})
		if err != nil {
			a.log.Error("Cannot rejoin the group", "error", err)
		}
	}
}

// agreedPrimary needs an answer from every peer: a silent one may be where the operator has just failed over to.
func (a *agent) agreedPrimary(ctx context.Context, own history.Copy) (redis.Address, bool) {
	ctx, cancel := context.WithTimeout(ctx, rejoinPause)
	defer cancel()
	var primaries []redis.Address
	var lineage history.Lineage
	copies := []history.Copy{own}
	for _, peer := range a.members(ctx, a.Pod.Port) {
		status, err := a.peerAgent(peer).Status(ctx)
		detached := status.Copy.Live && status.ParkedFor > 0
		if err != nil || status.State != agentapi.Up || status.HandingOver || detached {
			return redis.Address{}, false
		}
		if status.IsPrimary {
			primaries, lineage = append(primaries, peer), status.Copy.Lineage
		}
		copies = append(copies, status.Copy)
	}
	for _, c := range copies {
		if !c.Blank() && !lineage.Contains(c.Lineage.Head().ID) {
			return redis.Address{}, false
		}
	}
	if len(primaries) != 1 {
		return redis.Address{}, false
	}
	info, err := a.settings.Load().peers().Info(ctx, primaries[0])
	return primaries[0], err == nil && a.program.engine.CanRead(info.Engine)
}

// members returns the group's data pods, this one included, or none if DNS does not answer.
func (a *agent) members(ctx context.Context, port int) []redis.Address {
	hosts, _ := a.LookupHost(ctx, a.settings.Load().Members)
	addresses := make([]redis.Address, len(hosts))
	for i, host := range hosts {
		addresses[i] = redis.Address{Host: host, Port: port}
	}
	return addresses
}
