package agent

import (
	"context"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// routeSpread is how much later than this node another may get a Service change: kube-proxy syncs once a second.
	routeSpread = 1500 * time.Millisecond
	// routeHurry is how long after a demotion the route is checked many times a second.
	routeHurry = 5 * time.Second
)

// clientMover tracks the clients that a former primary must still disconnect. A connection made through a Service
// stays where it landed, and would get READONLY for ever.
type clientMover struct {
	mutex sync.Mutex
	// moved is closed once they are disconnected. It is nil when nothing is owed.
	moved chan struct{}
	since time.Time
}

// owe notes a demotion, and returns a channel that is closed once the clients have been moved.
func (m *clientMover) owe() <-chan struct{} {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.moved == nil {
		m.moved = make(chan struct{})
	}
	m.since = time.Now()
	return m.moved
}

func (m *clientMover) owed() (since time.Time, ok bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.since, m.moved != nil
}

func (m *clientMover) settle() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	close(m.moved)
	m.moved = nil
}

// moveClients disconnects clients after each demotion, once reconnecting would take them to the new primary.
func (a *agent) moveClients(ctx context.Context) {
	disconnect := func(ctx context.Context, conn *redis.Conn) error {
		if info, err := conn.Info(ctx); err != nil || info.IsPrimary {
			return err
		}
		return conn.DisconnectClients(ctx)
	}
	for {
		v, changed := a.board.watch()
		since, owed := a.clients.owed()
		var again <-chan time.Time
		switch {
		case !owed:
		case v.IsPrimary && !v.HandingOver:
			a.clients.settle()
		case a.routeMoved(ctx, v.RunID) && a.withServer(ctx, disconnect) == nil:
			a.clients.settle()
			if sleep(ctx, routeSpread) {
				_ = a.withServer(ctx, disconnect) // For clients on nodes that got the route later.
			}
			continue
		case time.Since(since) < routeHurry:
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
