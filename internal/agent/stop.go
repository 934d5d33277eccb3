package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/handover"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// drainLimit bounds the wait for replicas before a primary with no successor exits. They acknowledge once a second.
const drainLimit = 1500 * time.Millisecond

// stop ends the server without losing an acknowledged write. ctx ends when the server has exited.
func (a *agent) stop(ctx context.Context, server *process) {
	a.board.update(func(v *view) { v.Stopping = true })
	a.roleChange.Lock()
	defer a.roleChange.Unlock()
	if !a.isSentinel() {
		grace := time.Duration(a.Pod.GraceSeconds) * time.Second
		limited, cancel := context.WithTimeout(ctx, grace/2)
		if a.Pod.Mode != agentapi.Standalone {
			a.stepDown(limited)
		}
		cancel()
		if err := a.quiesce(ctx, grace); err != nil && ctx.Err() == nil {
			a.log.Error("Cannot bring the server to rest", "error", err)
		}
	}
	server.terminate(ctx)
}

// stepDown makes sure that the server is not the primary, as long as there is hope of a successor.
func (a *agent) stepDown(ctx context.Context) {
	_ = a.withServer(ctx, func(ctx context.Context, conn *redis.Conn) error {
		return conn.Set(ctx, "replica-priority", "0") // Without it, a handover to this server is merely wasted.
	})
	for a.inOffice(ctx) || a.promotedBeforeWithdrawing(ctx) {
		err := handover.ErrNoTarget
		if len(a.board.read().info.Replicas) > 0 {
			err = a.handOver(ctx, nil)
		}
		if errors.Is(err, handover.ErrNoTarget) && !a.expectsSuccessor(ctx, a.board.read().info) || err != nil && !sleep(ctx, 4*busyPoll) {
			a.log.Info("Stopping as primary", "reason", err)
			return
		}
	}
	if a.isCluster() {
		sleep(ctx, redirectTime-time.Since(a.board.read().demoted))
	}
}

// inOffice reports whether clients write to this server.
func (a *agent) inOffice(ctx context.Context) bool {
	v := a.refresh(ctx)
	return v.IsPrimary && (!a.isCluster() || len(v.Node.Slots) > 0)
}

// promotedBeforeWithdrawing takes from others the right to change the role of this stopping replica, as they may have
// chosen it a moment ago. It reports whether one of them was quicker.
func (a *agent) promotedBeforeWithdrawing(ctx context.Context) bool {
	if a.isCluster() {
		_ = a.lockSlots(ctx, true)
		return a.inOffice(ctx)
	}
	_ = a.withServer(ctx, func(ctx context.Context, conn *redis.Conn) error {
		return errors.Join(conn.Grant(ctx, agentapi.OperatorUser, "-replicaof"),
			conn.Grant(ctx, agentapi.SentinelUser, "-replicaof", "-slaveof"))
	})
	return a.inOffice(ctx)
}

// expectsSuccessor reports whether a replica is on its way, or the data would die with this pod and one may yet come.
func (a *agent) expectsSuccessor(ctx context.Context, info redis.Info) bool {
	if slices.ContainsFunc(info.Replicas, func(r redis.Replica) bool { return !r.Online || r.Acking() }) {
		return true
	}
	// When the instance is deleted, its DNS name goes too.
	return !a.Pod.Durable && info.Keys > 0 && !a.settings.Load().Lone && len(a.members(ctx, a.Pod.Port)) > 0
}

// handOver runs one handover. The caller holds roleChange.
func (a *agent) handOver(ctx context.Context, targets []string) error {
	a.board.update(func(v *view) { v.HandingOver = true })
	began := time.Now()
	h := handover.Handover{DialPrimary: a.dial, Peers: a.settings.Load().peers(), Targets: targets, Reroute: a.reroute}
	if a.isCluster() {
		h.Shard = &handover.Shard{LockSlots: a.lockSlots}
	} else {
		h.Prepare = a.sendRouteAhead
	}
	successor, err := h.Run(ctx)
	a.board.update(func(v *view) {
		v.HandingOver, v.Successor, v.HandoverError = false, "", ""
		if err != nil {
			v.HandoverError, v.handoverFailed = err.Error(), time.Now()
		}
	})
	if err == nil {
		a.log.Info("Handed over", "primary", successor, "took", time.Since(began).Round(time.Millisecond))
	} else if !errors.Is(err, handover.ErrNoTarget) {
		a.log.Error("The handover failed", "error", err)
	}
	return err
}

// quiesce stops the copy from changing, so that the history file will describe it exactly.
func (a *agent) quiesce(ctx context.Context, grace time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, drainLimit+answerLimit)
	defer cancel()
	v := a.refresh(ctx)
	if v.State != agentapi.Up || a.isCluster() && !v.IsPrimary { // A Cluster node cannot be parked.
		return nil
	}
	defer a.refresh(ctx)
	if !v.IsPrimary {
		a.releaseFence(ctx, v.info)
		return a.withServer(ctx, func(ctx context.Context, conn *redis.Conn) error { return conn.Park(ctx) })
	}
	err := a.withServer(ctx, func(ctx context.Context, conn *redis.Conn) error { return conn.PauseWrites(ctx, grace) })
	for began := time.Now(); err == nil && time.Since(began) < drainLimit; sleep(ctx, busyPoll) {
		info := a.refresh(ctx).info
		if !slices.ContainsFunc(info.Replicas, func(r redis.Replica) bool { return r.Acking() && r.Offset < info.Offset }) {
			break
		}
	}
	return err
}

// releaseFence lets the primary of a pair write on without this replica, even with the operator away. In a larger
// group only the operator can know that no other member will be promoted.
func (a *agent) releaseFence(ctx context.Context, own redis.Info) {
	ctx, cancel := context.WithTimeout(ctx, peerLimit)
	defer cancel()
	s := a.settings.Load()
	if own.Parked() || s.ownFence() || s.Source != nil || len(a.members(ctx, a.Pod.Port)) != 2 {
		return
	}
	err := s.peers().With(ctx, own.Follows, func(primary *redis.Conn) error { return primary.SetFence(ctx, 0) })
	if err != nil {
		a.log.Info("Leaving the primary's fence to the operator", "reason", err)
	}
}
