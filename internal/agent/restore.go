package agent

import (
	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/engine"
)

// RestoredAOF is the name under which the agent finds an AOF that has been restored.
const RestoredAOF = "appendonly.aof"

// RecordWriter notes which release wrote the data that is being restored into an empty data directory. If that is an AOF,
// the agent refuses to start a server that would not load it.
func RecordWriter(dataDir string, writer engine.Engine, isAOF bool) error {
	return datadir.Dir{Path: dataDir, AOFName: RestoredAOF}.WriteHistory(datadir.HistoryFile{Engine: writer, AOF: isAOF})
}
