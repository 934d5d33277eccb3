package agent

import "github.com/redis-operator/redis-operator/internal/engine"

// RecordWriter notes which release wrote the snapshot that is being restored into an empty data directory.
func RecordWriter(dataDir string, writer engine.Engine) error {
	return dataFiles{dir: dataDir, aofName: "appendonly.aof"}.writeRecord(record{Engine: writer})
}
