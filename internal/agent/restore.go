package agent

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// RestoredAOF is the name under which the agent finds an AOF that has been restored.
const RestoredAOF = "appendonly.aof"

// conversionTimeout is ample for a snapshot of any size.
const conversionTimeout = 6 * time.Hour

// RecordWriter notes which release wrote the data that is being restored into an empty data directory, and whether that
// data is an AOF.
func RecordWriter(dataDir string, writer engine.Engine, isAOF bool) error {
	file := datadir.HistoryFile{Engine: writer, AOF: isAOF, RestoredAOF: isAOF}
	return datadir.Dir{Path: dataDir, AOFName: RestoredAOF}.WriteHistory(file)
}

// WriteFirstIdentity writes the nodes.conf of a new node that owns the slots of a restored shard.
func WriteFirstIdentity(path string, shard int, slots clustermap.Slots) error {
	id := make([]byte, 20)
	_, _ = rand.Read(id)
	identity := clustermap.InitialNodesConf(hex.EncodeToString(id), shard+1, slots)
	return renameio.WriteFile(path, []byte(identity), 0o644, renameio.WithTempDir(filepath.Dir(path)))
}

// convertRestoredAOF turns a restored AOF into a snapshot, for a server that has appendonly off and would ignore it. It
// returns the new history file. An interrupted conversion is repeated at the next start.
func (a *agent) convertRestoredAOF(ctx context.Context, dir datadir.Dir) (converted datadir.HistoryFile, err error) {
	a.env.log.Info("Converting the restored data to a snapshot, since appendonly is off")
	var config redisconf.Config
	config.Add("dir", dir.Path)
	config.Add("appendonly", "yes")
	config.Add("appendfilename", RestoredAOF)
	config.Add("dbfilename", filepath.Base(dir.RDBName))
	config.Add("save", "")
	save := func(ctx context.Context, conn *redis.Conn, _ sandbox) error { return conn.Save(ctx, conversionTimeout) }
	if err := a.dryRunner.runThrowaway(ctx, a.settings.get(), config, save); err != nil {
		return converted, fmt.Errorf("converting the restored AOF: %w", err)
	}
	if err := dir.WriteHistory(datadir.HistoryFile{Engine: a.env.release()}); err != nil {
		return converted, err
	}
	if err := dir.RemoveAOFs(); err != nil {
		return converted, err
	}
	return dir.ReadHistory()
}
