package agent

import (
	"context"
	"crypto/rand"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// lastingFailures is how many timers in a row fail to start before that is logged, and the pause between tries stops growing.
const lastingFailures = 10

// backstop has a primary pause its own writes when its lease expires, during one term. That stops it even if the agent
// hangs, or if the whole pod is paused and wakes after it has been replaced.
//
// The agent keeps a redis.PauseTimer running on the server, and replaces it before it fires. One that fires although the
// lease holds, as after a slow command, costs a pause of a few milliseconds: the suspender lifts it.
type backstop struct {
	env       *environment
	status    *statusStore
	server    *localServer
	suspender *suspender
	running   sync.WaitGroup

	// key is what the timers wait on, and slot is its slot in a Cluster. Only the goroutine that is starting one uses them.
	key  string
	slot int

	mutex sync.Mutex
	// timer is nil while none runs.
	timer                *redis.PauseTimer
	isWanted, isStarting bool
	// retryAt is when another timer may be started after a failure.
	retryAt time.Time
	// failures counts those since the last timer that started.
	failures int
}

// keepUpWith keeps the timer in step with the lease's expiry. It does not wait for the server. ctx ends when that has exited.
func (b *backstop) keepUpWith(ctx context.Context, expiry time.Time, duration time.Duration) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.isWanted = true
	interval := lease.BeatInterval(duration)
	if b.timer != nil {
		firesTooSoon := expiry.Sub(b.timer.Earliest) > duration/2
		firesTooLate := b.timer.Latest.Sub(expiry) > interval/4
		if !firesTooSoon && !firesTooLate {
			return
		}
	}
	if b.isStarting || time.Now().Before(b.retryAt) {
		return
	}
	b.isStarting = true
	b.running.Go(func() { b.runTimer(ctx, expiry, interval) })
}

// cancel stops the timer. It is called when the lease no longer expires, and when the term ends.
func (b *backstop) cancel() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.timer.Cancel()
	b.timer, b.isWanted = nil, false
}

// runTimer starts a timer in place of the present one, and returns when it has fired or has been cancelled.
func (b *backstop) runTimer(ctx context.Context, expiry time.Time, retryAfter time.Duration) {
	ctx, closeSocket := context.WithCancel(ctx)
	defer closeSocket()
	timer, err := b.start(ctx, expiry, b.server.dialSocket)
	if redis.IsTurnedAway(err) {
		timer, err = b.start(ctx, expiry, func(ctx context.Context) (net.Conn, error) {
			return b.server.dialPastLimit(ctx, b.server.dialSocket)
		})
	}

	b.mutex.Lock()
	b.isStarting = false
	if err == nil {
		b.failures = 0
	}
	isLastingFailure := b.failures == lastingFailures && ctx.Err() == nil
	switch {
	case err != nil: // The present timer runs on.
		b.failures++
		b.retryAt = time.Now().Add(retryAfter * time.Duration(min(b.failures, lastingFailures)))
	case b.isWanted:
		b.timer.Cancel()
		b.timer = timer
	default:
		timer.Cancel()
	}
	b.mutex.Unlock()
	if isLastingFailure {
		b.env.log.Error("The server cannot pause itself if this agent hangs", "error", err)
	}
	if err != nil {
		return
	}

	mayHavePaused := timer.Wait()
	b.mutex.Lock()
	if b.timer == timer {
		b.timer = nil
	}
	b.mutex.Unlock()
	if mayHavePaused {
		b.suspender.notePause()
	}
}

// start sets a timer on the server for the expiry. The timer's connection is closed when ctx ends.
func (b *backstop) start(ctx context.Context, expiry time.Time, dial dialFunc) (*redis.PauseTimer, error) {
	if err := b.chooseKey(ctx); err != nil {
		return nil, err
	}
	socket, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return b.env.login.StartPauseTimer(socket.(*net.UnixConn), b.key, time.Until(expiry), suspensionPause)
}

// chooseKey finds a key that does not exist, and for which a Cluster node would not redirect the timer.
func (b *backstop) chooseKey(ctx context.Context) error {
	node := b.status.read().Node
	settledSlots := node.Slots.Without(clustermap.SlotsOf(slices.Collect(maps.Keys(node.Migrating))...))
	isServed := !b.env.isCluster() || settledSlots.Has(b.slot)
	if b.key != "" && isServed {
		return nil
	}
	prefix := "redis-operator:lease:" + rand.Text()
	if !b.env.isCluster() {
		b.key = prefix
		return nil
	}
	return b.server.do(ctx, func(ctx context.Context, conn *redis.Conn) (err error) {
		b.key, b.slot, err = conn.FindKeyIn(ctx, prefix, settledSlots)
		return err
	})
}
