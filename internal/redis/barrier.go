package redis

import (
	"context"
	"errors"
	"net"
	"strconv"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/redis-operator/redis-operator/internal/engine"
)

// barrierChannel is a shard channel, so that no pattern of a subscriber matches it.
const barrierChannel = "redis-operator:barrier"

var errNotPrimary = errors.New("the server is not a primary")

// Barrier asks a primary how far its replicas have come.
type Barrier struct {
	client  *goredis.Client
	release engine.Engine
}

// Barrier returns a Barrier that uses this connection, which must not be used otherwise. timeout bounds the wait for each
// answer, which a slow command can delay.
func (c *Conn) Barrier(release engine.Engine, timeout time.Duration) Barrier {
	return Barrier{client: c.client.WithTimeout(timeout), release: release}
}

// Progress is the result of one Await.
type Progress struct {
	// Target is an offset past every write that the server had made before the call.
	Target int64
	// Acknowledged has each replica's offset, by its address.
	Acknowledged map[string]int64
}

// ReachesReplicas reports whether each Await needs a new answer from the replicas. Before Redis 7, an idle server is
// satisfied by their earlier acknowledgements.
func (b Barrier) ReachesReplicas() bool { return b.release.AtLeast(7, 0) }

// Await waits until so many replicas have all that the server has now, or until the timeout.
//
// WAIT alone would return at once, since it covers only the writes of its own connection. From Redis 7.2 on, that takes a
// command which goes to the replicas. SPUBLISH does, without changing any data and even when memory is full.
func (b Barrier) Await(ctx context.Context, replicas int, timeout time.Duration) (progress Progress, err error) {
	pipe := b.client.Pipeline()
	if b.ReachesReplicas() {
		pipe.SPublish(ctx, barrierChannel, "")
	}
	before := pipe.Do(ctx, "ROLE")
	pipe.Do(ctx, "WAIT", replicas, timeout.Milliseconds())
	after := pipe.Do(ctx, "ROLE")
	if _, err := pipe.Exec(ctx); err != nil {
		return progress, err
	}
	if progress.Target, _, err = parsePrimaryRole(before); err != nil {
		return progress, err
	}
	_, links, err := parsePrimaryRole(after)
	progress.Acknowledged = acknowledgedOffsets(links)
	return progress, err
}

// KeepAlive keeps the server's idle timeout from closing the connection.
func (b Barrier) KeepAlive(ctx context.Context) error {
	if err := b.client.Ping(ctx).Err(); !IsReply(err) {
		return err
	}
	return nil
}

func parsePrimaryRole(role *goredis.Cmd) (offset int64, links []any, err error) {
	fields, err := role.Slice()
	if err != nil || len(fields) != 3 || fields[0] != "master" {
		return 0, nil, errNotPrimary
	}
	offset, hasOffset := fields[1].(int64)
	if !hasOffset {
		return 0, nil, errNotPrimary
	}
	links, _ = fields[2].([]any)
	return offset, links, nil
}

// acknowledgedOffsets reads links of a host, a port and an offset. A replica that has reconnected can have two.
func acknowledgedOffsets(links []any) map[string]int64 {
	offsets := make(map[string]int64, len(links))
	for _, link := range links {
		fields, _ := link.([]any)
		if len(fields) != 3 {
			continue
		}
		text := func(i int) string {
			value, _ := fields[i].(string)
			return value
		}
		address := net.JoinHostPort(text(0), text(1))
		offset, _ := strconv.ParseInt(text(2), 10, 64)
		offsets[address] = max(offsets[address], offset)
	}
	return offsets
}
