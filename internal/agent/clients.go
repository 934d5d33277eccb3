package agent

import (
	"context"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/gate"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// recentDemotionPeriod is how long after a demotion the operator's notice of it is ignored, as the clients are being
// moved already.
const recentDemotionPeriod = 5 * time.Second

// clientMover gets clients from this server to the new primary. A connection made through a Service stays where it
// landed, and would get READONLY for ever. So it is closed, but only once reconnecting leads to the new primary.
type clientMover struct {
	status   *statusStore
	server   *localServer
	hold     *writeHold
	gate     *gate.Gate
	peers    *peers
	operator *operatorPresence
}

// run moves the clients after each demotion, until ctx ends.
func (m *clientMover) run(ctx context.Context) {
	var handledDemotion time.Time
	hasWork := func(s snapshot) bool {
		isNewlyDemoted := !s.IsPrimary && !s.demotedAt.Equal(handledDemotion)
		return !s.HandingOver && (isNewlyDemoted || s.holdsWrites)
	}
	for m.status.waitFor(ctx, hasWork) && ctx.Err() == nil {
		handledDemotion = m.status.read().demotedAt
		(&clientMove{clientMover: m, demotedAt: handledDemotion, formerHosts: map[string]bool{}}).run(ctx)
	}
}

// moveRefusedWriters disconnects the clients that keep writing to a replica, until ctx ends. They came through the primary
// Service after run had done its work, as from a Kubernetes node that was cut off when the Service moved.
func (m *clientMover) moveRefusedWriters(ctx context.Context) {
	var handled int64
	for awaitTick(ctx, idlePollInterval) {
		current := m.status.read()
		hasRefused := current.State == agentapi.Up && !current.IsPrimary && current.info.ReadOnlyErrors != handled
		if !hasRefused || !m.serviceLeadsToOtherPrimary(ctx, current.RunID) {
			continue
		}
		if m.disconnectUnlessPrimary(ctx, disconnectWriters) == nil {
			handled = current.info.ReadOnlyErrors
		}
	}
}

func disconnectWriters(conn *redis.Conn, ctx context.Context) error {
	writers, err := conn.Writers(ctx)
	if err != nil {
		return err
	}
	return conn.Disconnect(ctx, writers...)
}

// dismiss answers the operator's notice that the Service no longer leads here. It counts as a demotion, so that run
// moves the clients, unless there has just been one.
func (m *clientMover) dismiss(context.Context, snapshot, agentapi.Request) error {
	m.status.update(func(s *snapshot) {
		if time.Since(s.demotedAt) > recentDemotionPeriod {
			s.demotedAt = time.Now()
		}
	})
	return nil
}

// awaitProxySync delays a handover that began at this time, while writes still flow, until just before kube-proxy's next
// sync. That applies the first change of a Service at once, and all that follow only timing.ProxySync later. Moving the
// primary takes several, so writes would otherwise wait for that long.
//
// The first change is the deletion of this pod, or else that the operator takes the target out of the replicas' Service.
// It leaves the only replica of a pair there, whose switchover therefore stalls for up to timing.ProxySync.
func (m *clientMover) awaitProxySync(ctx context.Context, began time.Time, target redis.Address) {
	if m.operator.isAway() {
		return
	}
	firstChange := began
	if !m.status.read().Stopping {
		sleep(ctx, timing.ProxyIdle-time.Since(began)) // A rollout has just changed another pod.
		m.status.update(func(s *snapshot) { s.HandoverTarget = target.String() })
		firstChange = time.Now()
	}
	sleep(ctx, timing.HandoverLead-time.Since(firstChange))
}

func (m *clientMover) disconnectUnlessPrimary(ctx context.Context, disconnect func(*redis.Conn, context.Context) error) error {
	return m.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
		info, err := conn.Info(ctx)
		if err != nil {
			return err
		}
		if info.IsPrimary {
			return nil
		}
		m.gate.Dismiss()
		return disconnect(conn, ctx)
	})
}

// serviceLeadsToOtherPrimary reports whether the primary Service leads to a primary other than this server. It asks
// twice, because the Service may briefly lead to two servers.
func (m *clientMover) serviceLeadsToOtherPrimary(ctx context.Context, ownRunID string) bool {
	ctx, cancel := context.WithTimeout(ctx, timing.PeerTimeout)
	defer cancel()
	service, err := m.peers.primaryService(ctx)
	if err != nil {
		return false
	}
	for range 2 {
		info, err := m.peers.dialer().Info(ctx, service)
		isOtherPrimary := info.IsPrimary && info.RunID != ownRunID
		if err != nil || !isOtherPrimary {
			return false
		}
	}
	return true
}
