package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// refusedStopAfter is how long after SIGTERM a server may still answer. It waits up to 10 s for its replicas, and answers
// nothing while it saves. So one that answers later has failed to save.
const refusedStopAfter = 30 * time.Second

// stopServer stops the server so that its files have all of its data. It reports false if the server goes on, as when it
// cannot save. ctx ends when the server has exited. A discard does not interrupt it, since a signal cannot be taken back.
func (r *restorer) stopServer(ctx context.Context, process *process) bool {
	file := r.read()
	if file.Phase != agentapi.RestoreStopping {
		return false
	}
	r.env.log.Info("Stopping the server for a restore")
	undo, err := r.configureStop(ctx)
	if err != nil {
		r.env.log.Error("Cannot have the server save as it stops", "error", err)
		return false // The operator asks again.
	}
	trying, stopTrying := context.WithCancel(ctx)
	go func() {
		defer stopTrying()
		sleep(trying, refusedStopAfter)
		r.awaitAnswer(trying)
	}()
	r.suspender.terminate(trying, process)
	sleep(ctx, terminateInterval) // The server acts on a signal at its next tick.
	if r.awaitAnswer(ctx); ctx.Err() != nil {
		return true
	}
	cause := errors.New("its server does not stop, as happens when it cannot save its data: see its log")
	r.giveUp(file.Attempt, errors.Join(cause, r.server.do(ctx, undo)))
	return false
}

// awaitAnswer returns once the server answers, or ctx ends.
func (r *restorer) awaitAnswer(ctx context.Context) {
	ping := func(ctx context.Context, conn *redis.Conn) error { return conn.Ping(ctx) }
	for ctx.Err() == nil && r.server.do(ctx, ping) != nil {
		sleep(ctx, terminateInterval)
	}
}

// configureStop has a server with no AOF write a snapshot as it stops, by giving it a save point. It also keeps it from
// waiting for an archiver, which acknowledges nothing. undo takes both back.
func (r *restorer) configureStop(ctx context.Context) (undo func(context.Context, *redis.Conn) error, err error) {
	before := map[string]string{}
	undo = func(ctx context.Context, conn *redis.Conn) (err error) {
		for name, value := range before {
			err = errors.Join(err, conn.Set(ctx, name, value))
		}
		return err
	}
	replace := func(name, value string) error {
		return r.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
			present, err := conn.Get(ctx, name)
			if err != nil {
				return err
			}
			before[name] = present
			return conn.Set(ctx, name, value)
		})
	}

	current := r.status.read()
	if hasLoaded := current.RunID != ""; !hasLoaded || current.State == agentapi.Suspended {
		return undo, nil
	}
	if !current.info.AOF {
		if err := replace("save", "3600 1"); err != nil {
			return undo, err
		}
	}
	if current.info.HasArchiver && r.env.release().AtLeast(7, 0) { // Redis 6.2 neither waits nor has the setting.
		_ = replace("shutdown-timeout", "0") // A failure only makes the stop slower.
	}
	return undo, nil
}

// whileIn returns a context that ends when the restore leaves a phase.
func (r *restorer) whileIn(ctx context.Context, phase agentapi.RestorePhase) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		r.status.waitFor(ctx, func(s snapshot) bool { return s.Restore.Phase != phase })
	}()
	return ctx, cancel
}

// holdServer comes before each start of the server. If a restore has stopped that, it sees the restore through, and returns
// errStartAgain. A prepared pod waits for the operator however long that takes, since the others may have committed.
func (r *restorer) holdServer(ctx context.Context) error {
	if r.env.isSentinel() {
		return nil
	}
	if err := r.load(); err != nil || !hasBegunSwitch(r.read().Phase) {
		return err
	}
	r.status.update(func(s *snapshot) { s.Detail = "its server is stopped for a RedisRestore" })
	for ctx.Err() == nil {
		switch file := r.read(); file.Phase {
		case agentapi.RestoreStopping:
			if err := r.verify(ctx, file); err != nil {
				r.giveUp(file.Attempt, err)
			}
		case agentapi.RestorePrepared:
			r.status.waitFor(ctx, func(s snapshot) bool { return s.Restore.Phase != agentapi.RestorePrepared })
		case agentapi.RestoreCommitting:
			if err := r.switchData(file); err != nil {
				return fmt.Errorf("switching to the restored data: %w", err)
			}
		default:
			return errStartAgain
		}
	}
	return ctx.Err()
}

// verify has a throwaway server load the download, in the memory that the real one has left, and save it as a snapshot.
// Loading it as an AOF also drops the replication ID in it, so that the result is related to no earlier copy.
func (r *restorer) verify(ctx context.Context, file datadir.RestoreFile) error {
	if file.Shard == nil {
		return r.advance(file.Attempt, agentapi.RestoreStopping, agentapi.RestorePrepared)
	}
	if err := r.advance(file.Attempt, agentapi.RestoreStopping, agentapi.RestoreVerifying); err != nil {
		return err
	}
	r.env.log.Info("Loading the data to restore in a throwaway server")
	verifying, cancel := r.whileIn(ctx, agentapi.RestoreVerifying)
	defer cancel()
	var info redis.Info
	err := r.dryRunner.runThrowaway(verifying, r.settings.get(), r.verifyConfig(), func(ctx context.Context, conn *redis.Conn, _ sandbox) (err error) {
		if info, err = conn.Info(ctx); err != nil {
			return err
		}
		if exceedsMaxMemory(info.Memory, info.MaxMemory) {
			return memoryError(info.Memory, info.MaxMemory)
		}
		return conn.Save(ctx, conversionTimeout)
	})
	switch {
	case ctx.Err() != nil:
		return errors.New("it was told to stop while it loaded the data")
	case isRefused(err):
		return fmt.Errorf("its server cannot load the data, or ran out of memory (%w)", err)
	case err != nil:
		return err
	}
	if err := r.dir().RemoveDownload(); err != nil {
		return err
	}
	return r.change(func(now *datadir.RestoreFile) error {
		if now.Attempt != file.Attempt || now.Phase != agentapi.RestoreVerifying {
			return errOtherRestore
		}
		now.Phase, now.Keys = agentapi.RestorePrepared, info.Keys
		return nil
	})
}

func (r *restorer) verifyConfig() (config redisconf.Config) {
	config.Add("dir", r.dir().RestoreFolder())
	config.Add("appendonly", "yes")
	config.Add("appendfilename", datadir.DownloadName)
	config.Add("aof-load-truncated", "no")
	config.Add("auto-aof-rewrite-percentage", "0")
	config.Add("dbfilename", datadir.VerifiedName)
	config.Add("save", "")
	config.Add("maxmemory-policy", "noeviction")
	return config
}

// switchData leaves the volume as restoreFrom leaves that of a new instance: with a shard, or empty. It may be cut short
// and repeated.
func (r *restorer) switchData(file datadir.RestoreFile) error {
	dir := r.settings.dataDir()
	if !file.IsSetAside {
		if err := r.setOldDataAside(dir); err != nil {
			return err
		}
	}
	if shard := file.Shard; shard != nil {
		if r.env.isCluster() {
			if err := WriteFirstIdentity(r.env.nodeFilePath(), shard.Index, shard.Slots); err != nil {
				return err
			}
		}
		if err := dir.InstallVerified(); err != nil {
			return err
		}
		if err := dir.WriteHistory(datadir.HistoryFile{Engine: r.env.release(), AOF: dir.AOFOn}); err != nil {
			return err
		}
	}
	_ = os.RemoveAll(dir.RestoreFolder())
	r.env.log.Info("Switched to the restored data")
	return r.change(func(file *datadir.RestoreFile) error {
		committed := agentapi.AddCommitted(file.Committed, file.Attempt.ID)
		*file = datadir.RestoreFile{RestoreStatus: agentapi.RestoreStatus{Keys: file.Keys, SetAside: file.SetAside, Committed: committed}}
		return nil
	})
}

// setOldDataAside records the folder before it moves anything, so that a second try puts the rest into the same one.
func (r *restorer) setOldDataAside(dir datadir.Dir) error {
	if r.read().AsideFolder == "" {
		if err := r.makeAsideFolder(dir); err != nil {
			return err
		}
	}
	folder := r.read().AsideFolder
	err := dir.MoveAllInto(folder)
	if err == nil && r.env.isCluster() {
		err = setNodeFileAside(r.env.nodeFilePath())
	}
	if err != nil {
		return err
	}
	r.env.log.Info("Set the data aside for a restore", "folder", folder)
	return r.change(func(file *datadir.RestoreFile) error {
		file.IsSetAside = true
		return nil
	})
}

func (r *restorer) makeAsideFolder(dir datadir.Dir) error {
	past, _ := dir.ReadHistory()
	wasReplica := !past.WasPrimary && past.Copy.InMemorySinceSync
	var lostBytes int64
	switch {
	case wasReplica:
	case !past.Exists() && dir.ChangeSince(past).HasData:
		lostBytes = 1 // With no history, nothing shows that another pod has this data. Its folder must not count as redundant.
	default:
		lostBytes = past.Copy.BytesBeyond(history.Copy{})
	}
	folder, err := dir.NewAsideFolder()
	if err != nil {
		return err
	}
	_ = datadir.WriteAsideNote(folder, lostBytes) // A folder with no note is taken to hold unique writes.
	return r.change(func(file *datadir.RestoreFile) error {
		if file.AsideFolder = folder; !wasReplica {
			file.SetAside = folder
		}
		return nil
	})
}
