package agent

import (
	"context"
	"errors"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/gate"
	"github.com/redis-operator/redis-operator/internal/handover"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// handoverRunner runs handovers from this server, and reports them in the status.
type handoverRunner struct {
	env       *environment
	status    *statusStore
	server    *localServer
	role      *roleState
	peers     *peers
	clients   *clientMover
	cluster   *clusterNode
	suspender *suspender
	gate      *gate.Gate
	importer  *importer
}

// start answers the operator's request for a handover, which goes on in the background.
func (r *handoverRunner) start(ctx context.Context, current snapshot, request agentapi.Request) error {
	mayHandOver := current.IsPrimary && current.HandoverError == ""
	if !mayHandOver || !r.role.changeLock.TryLock() {
		return errors.New("the server is in no state to hand over")
	}
	r.status.update(func(s *snapshot) { s.HandingOver = true }) // The answer to the request must already show it.
	go func() {
		defer r.role.changeLock.Unlock()
		_ = r.handOver(ctx, request.Targets) // The status carries the error.
	}()
	return nil
}

// handOver runs one handover to one of targets, or to any replica if there are none. The caller holds the changeLock.
func (r *handoverRunner) handOver(ctx context.Context, targets []string) error {
	r.status.update(func(s *snapshot) { s.HandingOver = true })
	began := time.Now()
	var mayHavePaused bool
	h := handover.Handover{DialPrimary: r.server.dial, Peers: r.peers.dialer(), Targets: targets}
	h.Prepare = func(ctx context.Context, target redis.Address) {
		if r.env.isCluster() {
			nameWaiter{env: r.env, status: r.status, server: r.server}.await(ctx, target)
		} else {
			r.clients.awaitProxySync(ctx, began, target)
		}
		r.suspender.lendPause(ctx)
		mayHavePaused = true
	}
	resumeGate := func() {}
	h.BeforePause = func(ctx context.Context) { resumeGate = drain(ctx, r.gate) }
	if r.env.isCluster() {
		h.Shard = &handover.Shard{LockSlots: r.cluster.lockSlots}
	} else {
		h.Reassign, h.Finish = r.clients.hold.follow, r.clients.hold.finishHandover
	}
	successor, err := h.Run(ctx)
	if mayHavePaused {
		r.suspender.reclaimPause(ctx, r.pauseAfter(err))
	}
	if err != nil { // The server may have the role back, which the status must show before the handover counts as over.
		refreshCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), serverTimeout)
		r.status.refresh(refreshCtx)
		cancel()
		resumeGate()
	}
	r.finish(err)
	if err == nil {
		r.env.log.Info("Handed over", "primary", successor, "took", time.Since(began).Round(time.Millisecond))
	} else if !errors.Is(err, handover.ErrNoTarget) {
		r.env.log.Error("The handover failed", "error", err)
	}
	return err
}

// finish reports that a handover has ended with this result.
func (r *handoverRunner) finish(err error) {
	r.status.update(func(s *snapshot) {
		s.HandingOver = false
		s.HandoverTarget = ""
		s.HandoverError = ""
		if err != nil {
			s.HandoverError = err.Error()
			s.handoverFailedAt = time.Now()
		}
	})
}

// pauseAfter returns for how long the pause of a handover with this result must stay. In a Cluster, an election that has
// failed may still succeed.
func (r *handoverRunner) pauseAfter(result error) time.Duration {
	if result != nil && r.env.isCluster() {
		return manualFailoverTimeout
	}
	return 0
}
