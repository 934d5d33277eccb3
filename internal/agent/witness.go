package agent

import (
	"context"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// witness pings the primary whenever its stream has gone quiet. A dead node closes no connection, so Redis would take
// a minute to notice; and the operator needs a second opinion before it acts on its own failure to reach a primary.
func (a *agent) witness(ctx context.Context) {
	var link primaryLink
	defer link.close()
	for pause := restingPoll; sleep(ctx, pause); {
		v := a.board.read()
		if pause = restingPoll; v.idle() {
			pause = idlePoll
		}
		if !v.info.LinkUp || a.importing(v.info) || time.Since(v.lastProgress) < restingPoll+busyPoll {
			continue
		}
		answers := link.ping(ctx, a.settings.Load().peers(), v.info.Follows)
		a.board.update(func(now *view) {
			if now.lastProgress.Equal(v.lastProgress) {
				now.PrimarySilent = !answers
			}
		})
	}
}

// primaryLink keeps one connection, since an idle primary is pinged every second.
type primaryLink struct {
	address redis.Address
	conn    *redis.Conn
}

func (l *primaryLink) ping(parent context.Context, dialer redis.Dialer, primary redis.Address) bool {
	ctx, cancel := context.WithTimeout(parent, peerLimit)
	defer cancel()
	if l.address != primary {
		l.close()
	}
	var err error
	reused := l.conn != nil
	if !reused {
		l.address = primary
		l.conn, err = dialer.Dial(ctx, primary)
	}
	if err == nil {
		err = l.conn.Ping(ctx)
	}
	if err == nil {
		return true
	}
	l.close()
	if reused && !redis.IsTimeout(err) { // The server may only have dropped its clients.
		return l.ping(ctx, dialer, primary)
	}
	return redis.IsReply(err)
}

func (l *primaryLink) close() {
	l.conn.Close()
	l.conn = nil
}
