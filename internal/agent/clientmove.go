package agent

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/handover"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// clientMove gets the clients off the server after one demotion. Each Kubernetes node learns of the Service's new pod in
// its own time, and a client on a late one reconnects to this server. So they are disconnected:
//
//  1. when the Service has moved on this node;
//  2. again and again after that, if writers have come back. Writes stay held for as long as they do, or until
//     timing.LateRoute where routes are slow, since a client that seldom writes may still come;
//  3. after timing.LateRoute, if they are on a host that had a connection at first. Those are idle or subscribed.
type clientMove struct {
	*clientMover
	demotedAt time.Time
	// formerHosts are those that had a connection at the first disconnect.
	formerHosts map[string]bool
}

// run takes the three steps. It returns early if the server's role changes again, and always ends the hold on writes.
func (m *clientMove) run(ctx context.Context) {
	defer m.hold.ensureReleased(ctx)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		m.status.waitFor(ctx, func(s snapshot) bool { return s.IsPrimary || !s.demotedAt.Equal(m.demotedAt) })
		cancel()
	}()

	if !m.awaitRoute(ctx) {
		return
	}
	routedAt := time.Now()
	sleep(ctx, timing.RouteSkew)
	for m.disconnectUnlessPrimary(ctx, m.disconnectAndRemember) != nil {
		if !sleep(ctx, steadyPollInterval) {
			return
		}
	}

	routesAreSlow := routedAt.Sub(m.demotedAt) > timing.SlowRoute
	m.sendBackWriters(ctx, routesAreSlow)
	// The last two steps leave a failure to moveRefusedWriters.
	if m.status.read().holdsWrites {
		m.hold.ensureReleased(ctx) // That disconnects them too.
	} else {
		_ = m.disconnectUnlessPrimary(ctx, (*redis.Conn).DisconnectApplications)
	}
	if sleep(ctx, timing.LateRoute-time.Since(routedAt)) {
		_ = m.disconnectUnlessPrimary(ctx, m.disconnectFormerHosts)
	}
}

// sendBackWriters disconnects the clients again whenever writers have come back, at growing intervals, until the hold can end.
func (m *clientMove) sendBackWriters(ctx context.Context, routesAreSlow bool) {
	lastWriters := time.Now()
	for pause := 3 * timing.RouteSkew; m.holdFor(ctx, pause); pause = min(3*pause, timing.RouteSpread) {
		if m.hasWriters(ctx) {
			_ = m.disconnectUnlessPrimary(ctx, (*redis.Conn).DisconnectApplications) // After a failure, the next iteration tries again.
			lastWriters = time.Now()
		} else if !routesAreSlow && time.Since(lastWriters) >= timing.RouteSpread {
			return
		}
	}
}

// holdFor waits for this long, or until the hold must end, and reports whether it may go on.
func (m *clientMove) holdFor(ctx context.Context, pause time.Duration) bool {
	return sleep(ctx, min(pause, timing.LateRoute-time.Since(m.demotedAt))) && m.mayHold()
}

// awaitRoute reports whether the Service has come to lead to another primary before ctx ended.
func (m *clientMove) awaitRoute(ctx context.Context) bool {
	ownRunID := m.status.read().RunID
	var hasMovedSentinelClients bool
	for !m.serviceLeadsToOtherPrimary(ctx, ownRunID) {
		waited := time.Since(m.demotedAt)
		switch {
		case !m.mayHold():
			m.hold.ensureReleased(ctx)
		case waited > handover.RerouteTimeout && !hasMovedSentinelClients:
			hasMovedSentinelClients = m.disconnectUnlessPrimary(ctx, disconnectIfMonitored) == nil
		}
		pause := time.Second
		if waited < timing.LateRoute {
			pause = fastPollInterval
		}
		if !sleep(ctx, pause) {
			return false
		}
	}
	return true
}

// mayHold reports whether writes are held, and it is still worth waiting for routes to move. Only the operator moves them.
func (m *clientMove) mayHold() bool {
	return m.status.read().holdsWrites && time.Since(m.demotedAt) < timing.LateRoute && !m.operator.isAway()
}

func (m *clientMove) hasWriters(ctx context.Context) bool {
	var writers []redis.Client
	err := m.server.do(ctx, func(ctx context.Context, conn *redis.Conn) (err error) {
		writers, err = conn.Writers(ctx)
		return err
	})
	serverHasWriters := err == nil && len(writers) > 0
	return serverHasWriters || m.gate.HasWaitingClients()
}

// disconnectIfMonitored disconnects the clients if Sentinels monitor the server. Clients of Sentinel need no Service to
// find the new primary.
func disconnectIfMonitored(conn *redis.Conn, ctx context.Context) error {
	sentinels, err := conn.Sentinels(ctx)
	if err != nil || sentinels == 0 {
		return err
	}
	return conn.DisconnectApplications(ctx)
}

func (m *clientMove) disconnectAndRemember(conn *redis.Conn, ctx context.Context) error {
	clients, err := conn.Applications(ctx)
	if err != nil {
		return err
	}
	for _, client := range clients {
		m.formerHosts[hostOf(client)] = true
	}
	return conn.DisconnectApplications(ctx)
}

func (m *clientMove) disconnectFormerHosts(conn *redis.Conn, ctx context.Context) error {
	clients, err := conn.Applications(ctx)
	if err != nil {
		return err
	}
	return conn.Disconnect(ctx, slices.DeleteFunc(clients, func(c redis.Client) bool { return !m.formerHosts[hostOf(c)] })...)
}

// hostOf returns "" for a client that has no network address.
func hostOf(client redis.Client) string {
	host, _, _ := net.SplitHostPort(client.Address)
	return host
}
