package agent

import (
	"context"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// busyPoll applies right after a change, when the next is likely to follow. It then slows to restingPoll, or to
	// idlePoll for a ready server that gets no writes.
	busyPoll    = 25 * time.Millisecond
	restingPoll = 250 * time.Millisecond
	idlePoll    = time.Second
	// answerLimit is how long the server may take before it counts as frozen.
	answerLimit = time.Second
)

// poll keeps the board current.
func (a *agent) poll(ctx context.Context, w watcher) {
	var conn *redis.Conn
	defer func() { conn.Close() }()
	var waiter chan struct{}
	var version int64
	var changed time.Time
	for {
		conn = a.lookOnce(ctx, w, conn)
		if waiter != nil {
			close(waiter)
			waiter = nil
		}
		v := a.board.read()
		if v.Version != version {
			version, changed = v.Version, time.Now()
		}
		slowest := restingPoll
		if v.idle() && !a.isSentinel() {
			slowest = idlePoll
		}
		pause := min(max(busyPoll, time.Since(changed)/8), slowest)
		select {
		case <-ctx.Done():
			return
		case waiter = <-a.pollNow:
		case <-time.After(pause):
		}
	}
}

func (v *view) idle() bool {
	return v.ready && !v.PrimarySilent && (v.IsPrimary || v.info.LinkUp) && time.Since(v.lastProgress) > idlePoll
}

// lookOnce returns the connection to use next time. It keeps one open so that it has a slot when clients fill the rest.
func (a *agent) lookOnce(parent context.Context, w watcher, conn *redis.Conn) *redis.Conn {
	ctx, cancel := context.WithTimeout(parent, answerLimit)
	defer cancel()
	var publish func(*view)
	var err error
	reused := conn != nil
	if !reused {
		conn, err = a.dial(ctx)
	}
	if err == nil {
		publish, err = w.look(ctx, conn)
	}
	switch {
	case err == nil:
		a.board.update(publish)
		return conn
	case parent.Err() != nil:
	case redis.IsReply(err):
		a.board.update(func(v *view) { v.State = agentapi.Busy })
	case redis.IsTimeout(err):
		a.board.update(func(v *view) { v.State = agentapi.Frozen })
	case reused: // Role changes disconnect every client, this one too.
		conn.Close()
		return a.lookOnce(parent, w, nil)
	}
	conn.Close()
	return nil
}

// refresh returns a view taken after the call began. If the server does not answer before ctx ends, it says Frozen.
func (a *agent) refresh(ctx context.Context) view {
	if v := a.board.read(); v.State == agentapi.Frozen || v.State == agentapi.Exited || !v.started {
		return v
	}
	done := make(chan struct{})
	select {
	case a.pollNow <- done:
		select {
		case <-done:
			return a.board.read()
		case <-ctx.Done():
		}
	case <-ctx.Done():
	}
	v := a.board.read()
	if v.State == agentapi.Up {
		v.State = agentapi.Frozen
	}
	return v
}

func (a *agent) dial(ctx context.Context) (*redis.Conn, error) {
	return a.local.DialSocket(ctx, a.socket(*a.startedWith.Load()))
}

// withServer runs do on a new connection to this pod's server.
func (a *agent) withServer(ctx context.Context, do func(context.Context, *redis.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	conn, err := a.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return do(ctx, conn)
}
