package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/gate"
	"github.com/redis-operator/redis-operator/internal/handover"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/timing"
)

const (
	// drainTimeout bounds the wait for replicas before a primary with no successor exits. They acknowledge once a second.
	drainTimeout = 1500 * time.Millisecond
	// redirectPeriod is how long a stopping Cluster node stays after a handover, so that its clients are redirected and
	// not refused.
	redirectPeriod = time.Second
	// handoverRetryInterval is the pause between a stopping primary's attempts to hand over.
	handoverRetryInterval = 100 * time.Millisecond
)

// stopper ends the server on SIGTERM without losing an acknowledged write.
type stopper struct {
	env       *environment
	status    *statusStore
	settings  *settingsStore
	server    *localServer
	role      *roleState
	peers     *peers
	handovers *handoverRunner
	cluster   *clusterNode
	suspender *suspender
	gate      *gate.Gate
}

// stop hands over if need be, stops the data from changing, and ends the process. ctx ends when that has exited.
func (st *stopper) stop(ctx context.Context, process *process) {
	began := time.Now()
	st.status.update(func(s *snapshot) { s.Stopping, s.stoppingSince = true, began })
	gracePeriod := st.env.gracePeriod()
	// Until then, a Service may bring clients here that another pod could serve. They must not be refused.
	unroutedAt := began.Add(min(st.env.RouteDelay, gracePeriod/4))
	st.role.changeLock.Lock()
	defer st.role.changeLock.Unlock()
	if st.env.isSentinel() {
		sleep(ctx, time.Until(unroutedAt))
		process.terminate(ctx)
		return
	}

	if !st.env.isStandalone() {
		// The server needs half of the time to save its data, and a handover that was under way may have used up the other.
		stepDownCtx, cancel := context.WithTimeout(ctx, max(gracePeriod/2-time.Since(began), serverTimeout))
		st.stepDown(stepDownCtx)
		cancel()
		sleep(ctx, time.Until(unroutedAt))
	}
	err := st.quiesce(ctx, gracePeriod)
	if err != nil && ctx.Err() == nil {
		st.env.log.Error("Cannot pause or park the server before it stops", "error", err)
	}
	if current := st.status.read(); current.info.HasArchiver && !current.suspended {
		// An archiver acknowledges nothing, so the server would wait for it in vain. Redis 6.2 neither waits nor has the setting.
		_ = st.server.set(ctx, "shutdown-timeout", "0")
	}
	st.suspender.terminate(ctx, process)
}

// stepDown returns once the server is not the primary and cannot be promoted. It gives up when ctx ends, or when no
// successor is to be expected.
func (st *stopper) stepDown(ctx context.Context) {
	// This only saves others a wasted handover to this server, so a failure does no harm.
	_ = st.server.set(ctx, "replica-priority", "0")
	for {
		if !st.isServingPrimary(ctx) {
			// The operator or a Sentinel may have chosen this replica a moment ago. Only a check made after they have
			// lost the right to promote it is final.
			st.forbidPromotion(ctx)
			if !st.isServingPrimary(ctx) {
				break
			}
		}
		err := handover.ErrNoTarget
		if current := st.status.read(); len(current.info.Replicas) > 0 && !current.suspended {
			err = st.handovers.handOver(ctx, nil)
		}
		if err == nil {
			continue
		}
		hasNoSuccessor := errors.Is(err, handover.ErrNoTarget) && !st.expectsSuccessor(ctx)
		if hasNoSuccessor || !sleep(ctx, handoverRetryInterval) {
			st.env.log.Info("Stopping as primary", "reason", err)
			return
		}
	}
	if st.env.isCluster() {
		sleep(ctx, redirectPeriod-time.Since(st.status.read().demotedAt))
	}
	// Clients whose route has not moved yet are better off waiting here than being refused.
	st.status.waitFor(ctx, func(s snapshot) bool { return !s.holdsWrites })
}

func (st *stopper) isServingPrimary(ctx context.Context) bool {
	current := st.status.refresh(ctx)
	return st.env.isServingPrimary(current.IsPrimary, current.Node)
}

// forbidPromotion takes from the operator, the Sentinels and the Cluster the right to change this server's role.
func (st *stopper) forbidPromotion(ctx context.Context) {
	if st.env.isCluster() {
		_ = st.cluster.lockSlots(ctx, true)
		_ = st.server.set(ctx, noFailoverDirective, "yes")
		return
	}
	_ = st.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
		return errors.Join(conn.Grant(ctx, agentapi.OperatorUser, "-replicaof"),
			conn.Grant(ctx, agentapi.SentinelUser, strings.Fields(agentapi.NoReassignRights)...))
	})
}

// expectsSuccessor reports whether waiting for a successor is worthwhile: a replica is syncing or in sync, or the data
// would be lost with this pod and a replica may still come.
func (st *stopper) expectsSuccessor(ctx context.Context) bool {
	info := st.status.read().info
	if slices.ContainsFunc(info.Replicas, func(r redis.Replica) bool { return !r.Online || r.Acking() }) {
		return true
	}
	wouldLoseData := !st.env.Pod.Durable && info.Keys > 0
	if !wouldLoseData || st.settings.get().SingleMember {
		return false
	}
	return len(st.peers.members(ctx)) > 0 // When the instance is deleted, its DNS name goes too.
}

// quiesce stops the copy from changing, so that the history file will describe it exactly. A replica is parked. A
// primary pauses writes, and waits for its replicas to catch up.
func (st *stopper) quiesce(ctx context.Context, gracePeriod time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout+serverTimeout)
	defer cancel()
	current := st.status.refresh(ctx)
	isClusterReplica := st.env.isCluster() && !current.IsPrimary
	if current.State != agentapi.Up || isClusterReplica { // A Cluster node cannot be parked.
		return nil
	}
	defer st.status.refresh(ctx) // The tracker must see the final offset.

	if !current.IsPrimary {
		st.releaseFence(ctx, current.info)
		return st.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error { return conn.Park(ctx) })
	}
	drain(ctx, st.gate)
	st.suspender.keepPause(ctx, gracePeriod)
	err := st.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error { return conn.PauseWrites(ctx, gracePeriod) })
	if err != nil {
		return err
	}
	deadline := time.Now().Add(drainTimeout)
	for time.Now().Before(deadline) && hasLaggingReplica(st.status.refresh(ctx).info) {
		sleep(ctx, fastPollInterval)
	}
	return nil
}

// hasLaggingReplica reports whether a replica that still acknowledges lacks some of the primary's writes.
func hasLaggingReplica(primary redis.Info) bool {
	return slices.ContainsFunc(primary.Replicas, func(r redis.Replica) bool { return r.Acking() && r.Offset < primary.Offset })
}

// releaseFence lets the primary of a pair go on writing without this replica, even with the operator away. In a larger
// group only the operator can know that no other member will be promoted.
func (st *stopper) releaseFence(ctx context.Context, own redis.Info) {
	ctx, cancel := context.WithTimeout(ctx, timing.PeerTimeout)
	defer cancel()
	if own.Parked() || !st.settings.get().managesFence() {
		return
	}
	if len(st.peers.members(ctx)) != 2 {
		return
	}
	err := st.peers.dialer().With(ctx, own.Follows, func(primary *redis.Conn) error {
		info, err := primary.Info(ctx)
		if err != nil || len(info.Replicas) > 1 { // DNS may still give the members from before a scale-out.
			return err
		}
		return primary.SetFence(ctx, 0)
	})
	if err != nil {
		st.env.log.Info("Leaving the primary's fence to the operator", "reason", err)
	}
}
