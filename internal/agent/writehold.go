package agent

import (
	"context"
	"slices"
	"sync"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// writeHold makes clients' writes wait on a server that has handed over, where they would get READONLY, until the primary
// Service leads to the new primary. The server is a writable replica meanwhile, so only release may end its pause.
type writeHold struct {
	status *statusStore
	server *localServer
	// mutex keeps snapshot.holdsWrites in step with the server.
	mutex sync.Mutex
	// streamReaders are the users that had a connection in XREAD during this hold.
	streamReaders []string
}

// follow makes the server a replica of primary, and begins or continues the hold. Each change of role answers blocked
// clients with UNBLOCKED, which ends most job workers, so those are disconnected with it.
func (h *writeHold) follow(ctx context.Context, conn *redis.Conn, primary redis.Address) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	blockers, err := conn.Blockers(ctx)
	if err != nil {
		return err
	}
	for _, client := range blockers {
		if client.LastCommand == "xread" && !slices.Contains(h.streamReaders, client.User) {
			h.streamReaders = append(h.streamReaders, client.User)
		}
	}
	closing := redis.Closing{Clients: blockers}
	if h.status.read().holdsWrites {
		// The blocked clients are reconnecting right now, so a list of them is out of date at once. The pause holds all
		// of them except the readers of streams, which are therefore closed by user.
		closing = redis.Closing{Users: h.streamReaders}
	}
	h.status.update(func(s *snapshot) { s.holdsWrites = true }) // A command that fails here may still have run.
	return conn.FollowHoldingWrites(ctx, primary, closing)
}

// release ends the hold, and any other pause.
func (h *writeHold) release(ctx context.Context) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	err := h.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error { return conn.ReleaseWrites(ctx) })
	if err == nil {
		h.streamReaders = nil
		h.status.update(func(s *snapshot) { s.holdsWrites = false })
	}
	return err
}

// unpauseUnlessHolding ends a pause that is no part of a hold. During one, its release ends every pause.
func (h *writeHold) unpauseUnlessHolding(ctx context.Context) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.status.read().holdsWrites {
		return nil
	}
	return h.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error { return conn.Unpause(ctx) })
}

// ensureReleased returns when there is no hold, or ctx has ended.
func (h *writeHold) ensureReleased(ctx context.Context) {
	for h.status.read().holdsWrites && h.release(ctx) != nil {
		if !sleep(ctx, fastPollInterval) {
			return
		}
	}
}

// finishHandover lets a server that is still the primary take writes at once. A clientMove releases one that is not.
func (h *writeHold) finishHandover(ctx context.Context) error {
	if current := h.status.refresh(ctx); current.holdsWrites && !current.IsPrimary {
		return nil
	}
	return h.release(ctx)
}
