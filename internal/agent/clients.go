package agent

import (
	"context"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/handover"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// routeSpread is how much later than this node another may get a Service change: kube-proxy syncs once a second.
	routeSpread = 1500 * time.Millisecond
	// routeAhead bounds how long a handover waits for the route before it begins.
	routeAhead = 4 * time.Second
	// routeHurry is how long after a demotion the route is checked many times a second.
	routeHurry = 5 * time.Second
)

// moveClients disconnects clients after each demotion, once reconnecting would take them to the new primary. A
// connection made through a Service stays where it landed, and would get READONLY for ever.
func (a *agent) moveClients(ctx context.Context) {
	var handled time.Time
	for {
		v, changed := a.board.watch()
		var again <-chan time.Time
		switch {
		case v.IsPrimary || v.demoted.Equal(handled):
		case a.routeMoved(ctx, v.RunID) && a.disconnectBetweenRoleChanges(ctx) == nil:
			handled = v.demoted
			if sleep(ctx, routeSpread) {
				_ = a.disconnectBetweenRoleChanges(ctx) // For clients on nodes that got the route later.
			}
			continue
		case time.Since(v.demoted) < routeHurry:
			again = time.After(busyPoll)
		default:
			again = time.After(time.Second)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-again:
		}
	}
}

// dismissClients treats losing the route as a demotion, unless there has just been one.
func (a *agent) dismissClients(context.Context, view, agentapi.Request) error {
	a.board.update(func(v *view) {
		if time.Since(v.demoted) > routeHurry {
			v.demoted = time.Now()
		}
	})
	return nil
}

// sendRouteAhead has the operator point the Service at the successor first. kube-proxy takes a second or more for that,
// which connected clients then spend writing and not waiting.
func (a *agent) sendRouteAhead(ctx context.Context, successor redis.Address) {
	if last := a.watched.Load(); last != nil && time.Since(*last) > time.Second {
		return // The operator is away.
	}
	a.board.update(func(v *view) { v.Successor = successor.Host })
	ctx, cancel := context.WithTimeout(ctx, routeAhead)
	defer cancel()
	own := a.board.read().RunID
	for !a.routeLeadsTo(ctx, func(info redis.Info) bool { return info.RunID != own }) && sleep(ctx, busyPoll) { //nolint:revive // Only waits.
	}
}

// reroute disconnects the clients of a server that is handing over, if the route moves in time.
func (a *agent) reroute(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, handover.RouteLimit)
	defer cancel()
	for runID := a.refresh(limited).RunID; !a.routeMoved(limited, runID); {
		if !sleep(limited, busyPoll) {
			return
		}
	}
	_ = a.withServer(ctx, disconnectUnlessPrimary) // If it fails, moveClients is next.
}

// disconnectBetweenRoleChanges spares the connections that a handover or a stop depends on.
func (a *agent) disconnectBetweenRoleChanges(ctx context.Context) error {
	if !a.roleChange.TryLock() {
		return errRoleChanging
	}
	defer a.roleChange.Unlock()
	return a.withServer(ctx, disconnectUnlessPrimary)
}

func disconnectUnlessPrimary(ctx context.Context, conn *redis.Conn) error {
	if info, err := conn.Info(ctx); err != nil || info.IsPrimary {
		return err
	}
	return conn.DisconnectClients(ctx)
}

func (a *agent) routeMoved(ctx context.Context, ownRunID string) bool {
	return a.routeLeadsTo(ctx, func(info redis.Info) bool { return info.IsPrimary && info.RunID != ownRunID })
}

// routeLeadsTo asks the Service twice, as it may briefly lead to two servers.
func (a *agent) routeLeadsTo(ctx context.Context, wanted func(redis.Info) bool) bool {
	ctx, cancel := context.WithTimeout(ctx, peerLimit)
	defer cancel()
	s := a.settings.Load()
	hosts, err := a.LookupHost(ctx, s.Route)
	if err != nil {
		return false
	}
	for range 2 {
		info, err := s.peers().Info(ctx, redis.Address{Host: hosts[0], Port: a.Pod.Port})
		if err != nil || !wanted(info) {
			return false
		}
	}
	return true
}
