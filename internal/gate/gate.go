// Package gate stands between clients and a primary, and lets no reply out before a majority has the writes that it may
// show. It parses nothing. It holds whatever it reads from the server until a barrier that began after that read has passed,
// and one barrier serves all connections.
//
// A connection belongs to one term, which is a span in which the server stays the primary and no barrier fails. When that
// ends, its connections are closed and their held replies are dropped.
package gate

import (
	"context"
	"net"
	"sync"
	"time"
)

const (
	// maintainInterval is how often Barrier.Maintain is called.
	maintainInterval = time.Second
	// maxWait is how long a client waits while the gate is about to open, or until it is sent elsewhere.
	maxWait = 2 * time.Second
	// closedWait is how long a client waits at a gate that is not about to open. It covers a promotion that the agent has
	// not seen yet.
	closedWait = 100 * time.Millisecond
)

// Barrier finds out when the replicas have what the server has. Its methods are never called at the same time.
type Barrier interface {
	// Pass returns nil once a majority has every write that the server had made when Pass was called.
	Pass(ctx context.Context) error
	// Maintain is called every maintainInterval, whether or not there are clients. An error ends the term.
	Maintain(ctx context.Context) error
}

// Gate is safe for concurrent use.
type Gate struct {
	dial  func(ctx context.Context, client net.Conn) (net.Conn, error)
	stats statistics

	mutex sync.Mutex
	// open is the term that admits clients, or nil. isOpening means that one waits for its first barrier.
	open      *term
	isOpening bool
	// awaitsRoute is true from a handover until Dismiss.
	awaitsRoute bool
	// opened and dismissed are closed, and replaced, to wake the clients that wait.
	opened, dismissed chan struct{}
	waiting           int
}

// New returns a closed gate. dial connects to the server on behalf of a client.
func New(dial func(ctx context.Context, client net.Conn) (net.Conn, error)) *Gate {
	return &Gate{dial: dial, opened: make(chan struct{}), dismissed: make(chan struct{})}
}

// RunTerm admits clients from its first barrier on, until ctx ends or a barrier fails. The server must be a primary for
// all of that time.
func (g *Gate) RunTerm(ctx context.Context, barrier Barrier) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	g.change(func() { g.isOpening, g.awaitsRoute = true, false })
	defer g.change(func() { g.open, g.isOpening = nil, false })
	if err := barrier.Pass(ctx); err != nil { // No client is admitted earlier, as its write would run and never be answered.
		return err
	}
	t := newTerm(ctx, &g.stats)
	g.change(func() {
		g.open, g.isOpening = t, false
		close(g.opened)
		g.opened = make(chan struct{})
	})
	return t.run(ctx, barrier)
}

// Serve passes one client's connection on, and returns when that is to be closed.
func (g *Gate) Serve(ctx context.Context, client net.Conn) {
	t := g.admit(ctx)
	if t == nil {
		return
	}
	defer context.AfterFunc(t.ctx, func() { _ = client.SetDeadline(time.Now()) })()
	server, err := g.dial(ctx, client)
	if err != nil {
		return
	}
	t.relay(client, server)
	if t.isDrained() { // If it reconnected now, it would only come back here.
		g.change(func() { g.waiting++ })
		g.wait(ctx, nil)
	}
}

// admit returns the term for a new client, or nil if none has begun in time.
func (g *Gate) admit(ctx context.Context) (t *term) {
	var opened chan struct{}
	g.change(func() {
		if t, opened = g.open, g.opened; t == nil {
			g.waiting++
		}
	})
	if t == nil {
		g.wait(ctx, opened)
		g.change(func() { t = g.open })
	}
	return t
}

// wait holds a client that has been counted as waiting, until wake is closed, it is dismissed, or its time is up.
func (g *Gate) wait(ctx context.Context, wake <-chan struct{}) {
	defer g.change(func() { g.waiting-- })
	var dismissed chan struct{}
	for waited, mayWait := time.Duration(0), true; mayWait && waited < maxWait; waited += closedWait {
		g.change(func() { dismissed = g.dismissed })
		select {
		case <-ctx.Done():
			return
		case <-wake:
			return
		case <-dismissed:
			return
		case <-time.After(closedWait):
		}
		g.change(func() { mayWait = g.isOpening || g.awaitsRoute })
	}
}

// Drain stops passing requests on, and returns once those that were passed are answered, or when ctx ends. A handover
// calls it first, because its pause would hold back the replies to writes that have run. If the server stays the primary,
// call resume.
func (g *Gate) Drain(ctx context.Context) (resume func()) {
	var t *term
	g.change(func() { t, g.awaitsRoute = g.open, g.open != nil })
	if t == nil {
		return func() {}
	}
	resumeTerm := t.drain(ctx)
	return func() {
		resumeTerm()
		g.Dismiss()
	}
}

// Dismiss disconnects the clients that wait, so that they find the new primary.
func (g *Gate) Dismiss() {
	g.change(func() {
		g.awaitsRoute = false
		close(g.dismissed)
		g.dismissed = make(chan struct{})
	})
}

// HasWaitingClients reports whether clients have come that no term has admitted.
func (g *Gate) HasWaitingClients() (has bool) {
	g.change(func() { has = g.waiting > 0 })
	return has
}

func (g *Gate) change(do func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	do()
}
