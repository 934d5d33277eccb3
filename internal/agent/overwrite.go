package agent

import (
	"context"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// historyTimeout is how long a replica waits for its primary's history after a full sync. Without it, the guard assumes
// that the primary had none of the old copy's writes.
const historyTimeout = 5 * time.Second

// overwriteGuard rescues a copy that a full sync replaces without warning, as when Sentinel or the Cluster demotes a
// running primary. It keeps the AOF's files open, so that their contents outlast their deletion.
type overwriteGuard struct {
	env      *environment
	settings *settingsStore
	aside    *asideManager
	cutOff   *cutOffSnapshotter

	// copy is the last one that the files were known to hold.
	copy  history.Copy
	files datadir.OpenFiles
	// openedFor says for which state of the AOF the files were opened.
	openedFor aofState
	// replacedAt is when the server was first seen with another history, or zero.
	replacedAt time.Time
	// rescues are the overwritten copies that are being written into set-aside folders.
	rescues sync.WaitGroup
}

// aofState changes whenever the AOF gets other files.
type aofState struct {
	replID        string
	on, rewriting bool
	baseSize      int64
}

func aofStateOf(info redis.Info) aofState {
	return aofState{replID: info.ReplID, on: info.AOF, rewriting: info.AOFRewriting, baseSize: info.AOFBaseSize}
}

// check is called with each INFO of a server that is not loading, and the copy that it now holds. If that has replaced
// the guarded copy and lacks some of its writes, check starts a rescue. It then goes on to guard the current copy.
func (g *overwriteGuard) check(ctx context.Context, conn *redis.Conn, info redis.Info, current history.Copy) error {
	// The relay lets no sync through that would destroy a write of a standby.
	wasChecked := g.env.isImporting(info) && g.settings.get().isStandby()
	if g.wasReplacedBy(current, info) && !wasChecked {
		if g.replacedAt.IsZero() {
			g.replacedAt = time.Now()
		}
		if !knowsHistory(current) && time.Since(g.replacedAt) < historyTimeout {
			return nil // The old files stay open until the loss can be measured.
		}
		if lostBytes := g.lostBytes(current); lostBytes > 0 {
			g.startRescue(lostBytes)
		}
	}
	g.copy = current
	g.replacedAt = time.Time{}
	return g.reopenFiles(ctx, conn, aofStateOf(info))
}

// wasReplacedBy reports whether the server has another history, and did not get there by a promotion or a partial sync.
func (g *overwriteGuard) wasReplacedBy(current history.Copy, info redis.Info) bool {
	if g.copy.Keys == 0 || !current.InMemorySinceSync {
		return false
	}
	guarded := g.copy.Timelines.Head().ID
	continuesGuarded := current.Timelines.Head().ID == guarded || info.PreviousReplID == guarded
	return !info.IsPrimary && !continuesGuarded
}

// lostBytes returns at most how many bytes of writes the full sync has destroyed.
func (g *overwriteGuard) lostBytes(current history.Copy) int64 {
	switch {
	case knowsHistory(current) && g.copy.IsRelatedTo(current):
		return g.copy.BytesBeyond(current)
	case g.copy.Authoritative: // This server was the primary, so all of its writes may be lost.
		return g.copy.BytesBeyond(history.Copy{})
	default: // A replica that has moved to another shard holds only what its old primary has.
		return 0
	}
}

// startRescue sets the old AOF aside in the background, or without one the snapshot taken while the server was cut off.
func (g *overwriteGuard) startRescue(lostBytes int64) {
	files := g.files
	g.files = nil
	if len(files) == 0 {
		files = g.cutOff.take()
	}
	g.rescues.Go(func() { g.aside.rescue(files, lostBytes) })
}

// reopenFiles replaces the open files if the AOF has changed since they were opened.
func (g *overwriteGuard) reopenFiles(ctx context.Context, conn *redis.Conn, state aofState) error {
	if state == g.openedFor {
		return nil
	}
	files := g.settings.dataDir().OpenAOF()
	// If a full sync ended since the last INFO, these are already the next copy's files. A second INFO rules that out.
	after, err := conn.Info(ctx)
	if err != nil {
		files.Close()
		return err
	}
	if after.Loading || aofStateOf(after) != state {
		files.Close()
		return nil
	}
	g.files.Close()
	g.files = files
	g.openedFor = state
	return nil
}

// close waits for the rescues under way, and closes the files.
func (g *overwriteGuard) close() {
	g.rescues.Wait()
	g.files.Close()
}
