package agent

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/gate"
	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/relay"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// gateDrainTimeout is reached only if barriers do not pass.
const gateDrainTimeout = time.Second

// gateKeeper runs the gate of synchronous durability whenever the server is a primary. Until the settings ask for a gate,
// it does nothing.
type gateKeeper struct {
	env      *environment
	status   *statusStore
	settings *settingsStore
	server   *localServer
	lease    *leaseState
	gate     *gate.Gate
}

// newGate returns a gate in front of the pod's server. TLS passes through it unread.
func newGate(env *environment, server *localServer) *gate.Gate {
	return gate.New(func(ctx context.Context, client net.Conn) (net.Conn, error) {
		port := env.Pod.Port
		if env.Pod.AllowsPlaintext {
			isTLS, err := relay.StartsWithTLS(client)
			if err != nil {
				return nil, err
			}
			if isTLS {
				return server.dialPortNumber(ctx, agentapi.TLSPort(port))
			}
		}
		if env.requiresTLS() || server.trustsLocalClients() {
			return server.dialPortNumber(ctx, port)
		}
		return server.reserve.dialWithinLimit(ctx)
	})
}

// run opens the gate's port once the settings ask for a gate, and runs a term whenever the server is primary. It returns
// when ctx ends.
func (k *gateKeeper) run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { k.followRoute(ctx) })
	if !k.status.waitFor(ctx, func(snapshot) bool { return k.settings.get().Gate != nil }) {
		return
	}
	workers.Go(func() { k.listen(ctx) })
	isPrimary := func(s snapshot) bool { return s.IsPrimary && s.lease.isHolding }
	for k.status.waitFor(ctx, isPrimary) && ctx.Err() == nil {
		k.runTerm(ctx)
		sleep(ctx, fastPollInterval)
	}
}

func (k *gateKeeper) listen(ctx context.Context) {
	every(ctx, time.Second, func() {
		listener, err := k.env.listen(ctx, agentapi.GatePort(k.env.Pod.Port))
		if err != nil {
			k.env.log.Error("Cannot open the gate's port", "error", err)
			return
		}
		relay.Serve(ctx, listener, k.gate.Serve)
	})
}

// runTerm returns when a barrier has failed, or the server has left the timeline that it writes now.
func (k *gateKeeper) runTerm(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	began := k.status.read()
	go func() {
		k.status.waitFor(ctx, func(s snapshot) bool {
			hasLeft := !s.IsPrimary || s.ReplID != began.ReplID // guard: barrier-keeps-to-one-timeline
			return hasLeft
		})
		cancel()
	}()

	conn, err := k.server.dial(ctx)
	if err == nil {
		defer conn.Close()
		context.AfterFunc(ctx, conn.Close)
		// After this long, a busy server has been replaced, or there is no replica to replace it.
		answerTimeout := k.settings.get().busyTimeout() + timing.LongSilence
		err = k.gate.RunTerm(ctx, &replicaBarrier{
			env: k.env, status: k.status, settings: k.settings, lease: k.lease, server: conn.Barrier(k.env.release(), answerTimeout),
		})
	}

	var problem string
	if ctx.Err() == nil {
		problem = redis.Cause(err)
	}
	if problem != "" && problem != began.gateProblem {
		k.env.log.Error("The gate is closed", "reason", problem)
	}
	k.status.update(func(s *snapshot) { s.gatePassedUnder, s.gateProblem = quorum.Rule{}, problem })
}

// followRoute disconnects the clients once after the primary Service has been switched to the gate's port, or back to the
// server's. Open connections would otherwise stay on the old port.
func (k *gateKeeper) followRoute(ctx context.Context) {
	isRouted := k.settings.get().routesToGate()
	for {
		k.status.update(func(s *snapshot) { s.gateIsOnlyRoute = isRouted })
		if !k.status.waitFor(ctx, func(snapshot) bool { return k.settings.get().routesToGate() != isRouted }) {
			return
		}
		k.status.update(func(s *snapshot) { s.gateIsOnlyRoute = false })
		for isSettled := false; !isSettled; {
			isRouted = k.settings.get().routesToGate()
			if !sleep(ctx, k.env.LateRouteDelay) {
				return
			}
			isSettled = isRouted == k.settings.get().routesToGate() && k.disconnectClients(ctx) == nil
		}
	}
}

func (k *gateKeeper) disconnectClients(ctx context.Context) error {
	if !k.status.read().IsPrimary {
		return nil
	}
	return k.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error { return conn.DisconnectApplications(ctx) })
}

// drain lets the gate answer the requests that have run, before a pause of writes stops its barriers.
func drain(ctx context.Context, g *gate.Gate) (resume func()) {
	ctx, cancel := context.WithTimeout(ctx, gateDrainTimeout)
	defer cancel()
	return g.Drain(ctx)
}

// gateStatus returns the Gate of the status.
func gateStatus(current snapshot, s *settings) agentapi.GateStatus {
	if s.Gate == nil {
		return agentapi.GateStatus{}
	}
	hasPassed := current.IsPrimary && current.gatePassedUnder.Equal(s.Gate.Quorum)
	return agentapi.GateStatus{Quorum: s.Gate.Quorum, HasPassed: hasPassed, IsOnlyRoute: current.gateIsOnlyRoute && s.routesToGate()}
}
