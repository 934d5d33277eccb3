package gate

import (
	"context"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis-operator/redis-operator/internal/relay"
)

// quietBarriers is how many barriers in a row must see no traffic before a term counts as drained. Each takes the server
// through its event loop, in which it answers what it has been sent.
const quietBarriers = 2

// Replies may keep coming, as to a subscriber of messages that do not come through the gate. A drain gives up after both
// so many barriers and so much time, since on a slow machine the time alone would cut off ordinary replies.
const (
	drainBarrierLimit = 10
	drainTimeLimit    = 200 * time.Millisecond
)

// term runs the barriers for the connections that it has admitted.
type term struct {
	ctx   context.Context //nolint:containedctx // It is the term's lifetime, which its connections share.
	stats *statistics
	// wanted has an element while a reply waits in next.
	wanted chan struct{}
	// resumed is set while the term is drained, and is closed when that ends.
	resumed atomic.Pointer[chan struct{}]
	// transfers counts the reads in either direction.
	transfers atomic.Int64
	// servers has each connection to the server as a key.
	servers sync.Map

	mutex sync.Mutex
	// next is the batch whose barrier has not begun. It is nil once the term has ended.
	next *batch
}

// batch is the replies that wait for one barrier.
type batch struct {
	done chan struct{}
	// hasPassed is set before done is closed.
	hasPassed bool
}

func newBatch() *batch { return &batch{done: make(chan struct{})} }

func newTerm(ctx context.Context, stats *statistics) *term {
	return &term{ctx: ctx, stats: stats, wanted: make(chan struct{}, 1), next: newBatch()}
}

func (t *term) run(ctx context.Context, barrier Barrier) (err error) {
	defer func() { close(t.replaceBatch(nil).done) }()
	maintenance := time.NewTicker(maintainInterval)
	defer maintenance.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-maintenance.C:
			err = barrier.Maintain(ctx)
		case <-t.wanted:
			err = t.passBatch(ctx, barrier)
		}
	}
	return err
}

func (t *term) passBatch(ctx context.Context, barrier Barrier) error {
	runtime.Gosched() // The other replies that have arrived join this batch.
	// A reply that is read from here on may show a write which this barrier does not cover.
	held, began := t.replaceBatch(newBatch()), time.Now()
	defer close(held.done)
	err := barrier.Pass(ctx)
	hasPassed := err == nil && ctx.Err() == nil // guard: gate-drops-after-failure
	held.hasPassed = hasPassed
	if ctx.Err() == nil {
		t.stats.addBarrier(time.Since(began), err)
	}
	return err
}

func (t *term) replaceBatch(next *batch) (previous *batch) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	select {
	case <-t.wanted:
	default:
	}
	previous, t.next = t.next, next
	return previous
}

// awaitBarrier reports whether a barrier has passed that began after the call.
func (t *term) awaitBarrier() bool {
	joined := t.join()
	if joined == nil {
		return false
	}
	<-joined.done
	return joined.hasPassed
}

// join returns the next batch, or nil if the term has ended.
func (t *term) join() *batch {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	select {
	case t.wanted <- struct{}{}:
	default:
	}
	return t.next
}

// relay returns when the server has closed the connection, or a reply cannot be released.
func (t *term) relay(client, server net.Conn) {
	t.stats.connections.Add(1)
	defer t.stats.connections.Add(-1)
	t.servers.Store(server, nil)
	defer t.servers.Delete(server)
	defer server.Close()
	defer context.AfterFunc(t.ctx, func() { _ = server.Close() })()
	go func() { relay.EndRequests(server, pump(server, client, t.admitRequest)) }()
	_ = pump(client, server, t.admitReply)
}

func (t *term) admitRequest(int) bool {
	if resumed := t.resumed.Load(); resumed != nil {
		select {
		case <-*resumed:
		case <-t.ctx.Done():
			return false
		}
	}
	t.transfers.Add(1)
	return true
}

func (t *term) admitReply(size int) bool {
	t.transfers.Add(1)
	defer t.stats.hold(size).release()
	return t.awaitBarrier()
}

func (t *term) isDrained() bool { return t.resumed.Load() != nil }

func (t *term) drain(ctx context.Context) (resume func()) {
	resumed := make(chan struct{})
	t.resumed.Store(&resumed)
	began := time.Now()
	for passed, quiet := 0, 0; quiet < quietBarriers; passed++ {
		before := t.transfers.Load()
		givesUp := passed >= drainBarrierLimit && time.Since(began) > drainTimeLimit
		if givesUp || !t.awaitBarrierUntil(ctx) {
			break
		}
		quiet++
		if t.hasUnreadReplies() || t.transfers.Load() != before {
			quiet = 0
		}
	}
	return func() {
		t.resumed.Store(nil)
		close(resumed)
	}
}

// hasUnreadReplies reports whether a reply is waiting in a socket. On a busy machine its reader may not have run yet.
func (t *term) hasUnreadReplies() bool {
	for server := range t.servers.Range {
		if unreadBytes(server.(net.Conn)) > 0 {
			return true
		}
	}
	return false
}

func (t *term) awaitBarrierUntil(ctx context.Context) bool {
	joined := t.join()
	if joined == nil {
		return false
	}
	select {
	case <-joined.done:
		return joined.hasPassed
	case <-ctx.Done():
		return false
	}
}
