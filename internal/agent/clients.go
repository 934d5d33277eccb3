package agent

import (
	"context"
	"time"

	"github.com/redis-operator/redis-operator/internal/handover"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// routeSpread is how much later than this node another may get a Service change: kube-proxy syncs once a second.
	routeSpread = 1500 * time.Millisecond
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

// routeMoved asks the Service twice, as it may briefly lead to both servers.
func (a *agent) routeMoved(ctx context.Context, ownRunID string) bool {
	ctx, cancel := context.WithTimeout(ctx, peerLimit)
	defer cancel()
	s := a.settings.Load()
	hosts, err := a.LookupHost(ctx, s.Route)
	if err != nil {
		return false
	}
	for range 2 {
		info, err := s.peers().Info(ctx, redis.Address{Host: hosts[0], Port: a.Pod.Port})
		if err != nil || !info.IsPrimary || info.RunID == ownRunID {
			return false
		}
	}
	return true
}
