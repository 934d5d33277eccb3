package agent

import (
	"context"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// primaryChecker pings a replica's primary whenever the replication stream has gone quiet, and reports PrimarySilent. A
// dead Kubernetes node closes no connection, so Redis would take a minute to notice. The operator also needs this
// confirmation before it acts on its own failure to reach a primary. Where there is a lease, its beats serve that purpose
// instead.
type primaryChecker struct {
	env    *environment
	status *statusStore
	peers  *peers
	// conn leads to address. It is kept open, since an idle primary is pinged every second.
	address redis.Address
	conn    *redis.Conn
}

func (c *primaryChecker) run(ctx context.Context) {
	defer c.disconnect()
	pause := steadyPollInterval
	for awaitTick(ctx, pause) {
		before := c.status.read()
		pause = steadyPollInterval
		if before.isIdle() {
			pause = idlePollInterval
		}
		followsMember := before.info.LinkUp && !c.env.isImporting(before.info)
		// Progress is seen only by polls, so the stream is quiet if more than one interval has passed without any.
		isQuiet := time.Since(before.lastProgress) >= steadyPollInterval+fastPollInterval
		if !followsMember || !isQuiet || before.lease.isLeasedReplica {
			continue
		}
		answered := c.ping(ctx, before.info.Follows)
		c.status.update(func(s *snapshot) {
			if s.lastProgress.Equal(before.lastProgress) { // Data that arrived meanwhile overrules the ping.
				s.PrimarySilent = !answered
			}
		})
	}
}

// ping reports whether the primary answered, even with an error.
func (c *primaryChecker) ping(ctx context.Context, primary redis.Address) bool {
	ctx, cancel := context.WithTimeout(ctx, timing.PeerTimeout)
	defer cancel()
	if c.address != primary {
		c.disconnect()
	}
	var err error
	reused := c.conn != nil
	if !reused {
		c.address = primary
		c.conn, err = c.peers.dialer().Dial(ctx, primary)
	}
	if err == nil {
		err = c.conn.Ping(ctx)
	}
	if err == nil {
		return true
	}
	c.disconnect()
	if reused && !redis.IsTimeout(err) { // The server may only have dropped its clients.
		return c.ping(ctx, primary)
	}
	return redis.IsReply(err)
}

func (c *primaryChecker) disconnect() {
	c.conn.Close()
	c.conn = nil
}
