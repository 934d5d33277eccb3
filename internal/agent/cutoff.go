package agent

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// fencedGracePeriod is how long a primary must be fenced to count as cut off. It is longer than the fence closes for in
// a healthy group, and shorter than Sentinel takes to demote.
const fencedGracePeriod = 2 * time.Second

// cutOffSnapshotter saves a snapshot of a primary with no AOF that is cut off from its group or Cluster. Such a primary
// may have been replaced, and is then overwritten as soon as it is back. The overwriteGuard sets this snapshot aside in
// that case. The server refuses writes while it is cut off, so one snapshot has all of its writes, and the fork costs no
// memory.
type cutOffSnapshotter struct {
	env    *environment
	status *statusStore
	server *localServer
	// kept is the open snapshot file, while there is one.
	kept atomic.Pointer[datadir.OpenFiles]
}

// run takes a snapshot each time that the server is cut off, and keeps it until the server is back.
func (c *cutOffSnapshotter) run(ctx context.Context) {
	defer c.discard()
	for ctx.Err() == nil {
		if !c.status.waitFor(ctx, isCutOff) {
			return
		}
		if !c.env.isCluster() && !sleep(ctx, fencedGracePeriod) {
			return
		}
		if !isCutOff(c.status.read()) {
			continue
		}
		files, err := c.saveAndOpen(ctx)
		if err != nil && ctx.Err() == nil {
			c.env.log.Error("Cannot take a snapshot of a primary that is cut off", "error", err)
		}
		c.kept.Store(&files)
		if files != nil {
			c.env.log.Info("Keeping a snapshot while this primary is cut off")
		}

		c.status.waitFor(ctx, isReconnected)
		if !c.status.refresh(ctx).IsPrimary { // The guard may take historyTimeout to decide on a rescue.
			sleep(ctx, 2*historyTimeout)
		}
		c.discard()
	}
}

// isCutOff reports whether a primary refuses writes for lack of its peers, after taking some that only memory holds.
func isCutOff(s snapshot) bool {
	isFenced := s.Refusal.IsForLackOfPeers()
	hasWritten := s.Copy.Keys > 0 && s.Copy.Offset-s.Copy.Idle > s.Copy.Timelines.Head().Start
	isInMemoryPrimary := s.State == agentapi.Up && s.IsPrimary && !s.info.AOF
	return isInMemoryPrimary && isFenced && hasWritten
}

// isReconnected reports whether the server takes writes again, or has synced from another primary.
func isReconnected(s snapshot) bool {
	takesWrites := s.IsPrimary && s.Refusal.Cause == ""
	return takesWrites || s.info.LinkUp
}

// take hands the snapshot, if there is one, to the caller, who closes it.
func (c *cutOffSnapshotter) take() datadir.OpenFiles {
	if files := c.kept.Swap(nil); files != nil {
		return *files
	}
	return nil
}

func (c *cutOffSnapshotter) discard() { c.take().Close() }

// saveAndOpen has the server write a snapshot, and opens it.
func (c *cutOffSnapshotter) saveAndOpen(ctx context.Context) (datadir.OpenFiles, error) {
	var config map[string]string
	err := c.server.do(ctx, func(ctx context.Context, conn *redis.Conn) (err error) {
		if config, err = conn.GetKnown(ctx, []string{"dbfilename", "save"}); err != nil {
			return err
		}
		return conn.StartSnapshot(ctx)
	})
	if err != nil {
		return nil, err
	}
	for {
		current := c.status.refresh(ctx)
		if current.State == agentapi.Up && !current.info.Snapshotting {
			break
		}
		if !sleep(ctx, steadyPollInterval) {
			return nil, ctx.Err()
		}
	}
	info := c.status.read().info
	if info.SnapshotFailed || !info.IsPrimary {
		return nil, errors.New("the snapshot failed, or the server was demoted before it was done")
	}

	path := filepath.Join(c.env.DataDir, config["dbfilename"])
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if config["save"] == "" { // No later snapshot would replace it, and the server would load it, stale, after a crash.
		err = os.Remove(path)
	}
	return datadir.OpenFiles{config["dbfilename"]: file}, err
}
