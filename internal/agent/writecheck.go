package agent

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sys/unix"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/writable"
)

const (
	// pauseTimeout is how long a write may go unanswered by a server that answers reads, before writes count as paused.
	pauseTimeout = 2 * time.Second
	// refusalRecheckInterval applies during a refusal that may pass by itself, since the instance's readiness waits for that.
	refusalRecheckInterval = 100 * time.Millisecond
	// minFreeBytes is the room below which a volume counts as full.
	minFreeBytes = 1 << 20
)

// writeChecker keeps the status current on whether a client's write would be accepted.
type writeChecker struct {
	env    *environment
	status *statusStore
	server *localServer
	// conn is not shared, because a pause of writes blocks it.
	conn     *redis.Conn
	refusals writable.Tracker
	// fullAt is when the volume was last seen full.
	fullAt time.Time
}

// run checks once a second, and at once when the server's state changes, until ctx ends.
func (c *writeChecker) run(ctx context.Context) {
	defer c.disconnect()
	for {
		current, changed := c.status.watch()
		pause := idlePollInterval
		if current.State == agentapi.Up {
			refusal := c.check(ctx, current)
			if refusal.Cause != "" && !refusal.Lasting {
				pause = refusalRecheckInterval
			}
		}
		if !waitForChange(ctx, changed, nextTick(pause)) {
			return
		}
	}
}

// check publishes one sample and returns its refusal. If the server gives no usable answer, the previous sample is kept.
func (c *writeChecker) check(ctx context.Context, current snapshot) writable.Refusal {
	var info redis.Info
	err := c.server.reserve.do(ctx, func(ctx context.Context, conn *redis.Conn) (err error) {
		info, err = conn.Info(ctx)
		return err
	})
	if err != nil {
		return current.Refusal
	}
	var answer writable.Refusal
	if c.env.isServingPrimary(info.IsPrimary, current.Node) {
		if current.HandingOver || current.Stopping { // Both pause writes on purpose.
			return current.Refusal
		}
		answer = c.tryWrite(ctx, info)
		if answer.Cause == "" && current.gateProblem != "" {
			answer = writable.Refusal{Cause: writable.Replicas, Detail: "its gate is closed: " + current.gateProblem}
		}
	}
	refusal := c.refusals.Observe(time.Now(), info, answer)
	disk := readDiskSpace(c.env.DataDir)
	diskProblem := c.checkDisk(info, disk)
	c.status.update(func(s *snapshot) {
		s.Refusal = refusal
		s.DiskProblem = diskProblem
		s.disk = disk
	})
	return refusal
}

// tryWrite returns why the server would refuse a write. If the server cannot be asked, it goes by what INFO shows.
func (c *writeChecker) tryWrite(ctx context.Context, info redis.Info) writable.Refusal {
	answer, err := c.askServer(ctx, info)
	if err == nil {
		return cmp.Or(answer, writable.FromInfo(info))
	}
	c.disconnect()
	// A timeout means a pause only if reads are answered. A slow command delays those too, and shows in the state.
	current := c.status.read()
	answersReads := current.State == agentapi.Up
	if redis.IsTimeout(err) && answersReads && !current.HandingOver {
		return writable.WritesPaused
	}
	return writable.FromInfo(info)
}

func (c *writeChecker) askServer(ctx context.Context, info redis.Info) (writable.Refusal, error) {
	ctx, cancel := context.WithTimeout(ctx, pauseTimeout)
	defer cancel()
	if c.conn == nil {
		conn, err := c.server.dial(ctx)
		if err != nil {
			return writable.Refusal{}, err
		}
		c.conn = conn
	}
	if c.env.isCluster() {
		clusterIsUp, err := c.conn.ClusterServes(ctx)
		if err != nil {
			return writable.Refusal{}, err
		}
		if !clusterIsUp {
			return writable.ClusterDown, nil
		}
	}
	reply, err := c.conn.TryWrite(ctx, info.Engine)
	return writable.FromReply(reply, info), err
}

// checkDisk says what is wrong with the disk, or returns "". It reports a full volume for a while after the last sign of
// it, because a sync that keeps failing fills the volume and frees it again.
func (c *writeChecker) checkDisk(info redis.Info, disk diskSpace) string {
	if problem := writable.DiskProblem(info); problem != "" {
		return problem
	}
	if disk != (diskSpace{}) && disk.free < minFreeBytes {
		c.fullAt = time.Now()
	}
	if time.Since(c.fullAt) < writable.Hold {
		return "its disk is full"
	}
	return ""
}

// diskSpace is in bytes, and zero if it is not known. As in df, the blocks that only root may use count as neither.
type diskSpace struct{ used, free int64 }

func readDiskSpace(dir string) diskSpace {
	var volume unix.Statfs_t
	if unix.Statfs(dir, &volume) != nil || volume.Blocks == 0 {
		return diskSpace{}
	}
	blockSize := uint64(volume.Bsize)
	return diskSpace{used: int64((volume.Blocks - volume.Bfree) * blockSize), free: int64(volume.Bavail * blockSize)}
}

func (c *writeChecker) disconnect() {
	c.conn.Close()
	c.conn = nil
}
