package backup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"

	"github.com/redis-operator/redis-operator/internal/agent"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// minBytesPerKey is the least that adding or deleting a key adds to the replication stream: one empty argument.
	minBytesPerKey = int64(len("$0\r\n\r\n"))
	// unknownLagDivisor allows a difference of 1% in a backup that does not say how late its keys were counted.
	unknownLagDivisor = 100
)

// errMiscounted means that a shard has loaded, and does not hold what its source did.
var errMiscounted = errors.New("does not hold the keys that were counted when it was taken")

// Verify loads the shards of the backup in the folder one after another, and compares their keys with the manifest. What
// is wrong with the backup is in the report's Flaw. An error says nothing about the backup.
func (s *Store) Verify(ctx context.Context, loader agent.SnapshotLoader, log *slog.Logger) (backupapi.Report, error) {
	report, err := s.verifyShards(ctx, loader, log)
	for _, flaw := range []error{errNoBackup, errCorrupt, agent.ErrDoesNotLoad, errMiscounted} {
		if errors.Is(err, flaw) {
			return backupapi.Report{Flaw: err.Error()}, nil
		}
	}
	return report, err
}

func (s *Store) verifyShards(ctx context.Context, loader agent.SnapshotLoader, log *slog.Logger) (report backupapi.Report, err error) {
	s, m, err := s.findBackup(ctx)
	if err != nil {
		return report, err
	}
	// A server that does not even start without data must not count against the backup.
	if _, err := loader.Load(ctx, "absent.rdb"); errors.Is(err, agent.ErrDoesNotLoad) {
		return report, permanent("the server does not start with the instance's modules: even an empty dataset %s", err.Error())
	} else if err != nil {
		return report, err
	}
	report.Shards = int32(len(m.Shards))
	for _, stored := range m.Shards {
		loaded, err := s.loadShard(ctx, loader, stored)
		if err != nil {
			return report, err
		}
		log.Info("Loaded a shard", "file", stored.File, "keys", loaded.Keys)
		if err := stored.compareKeys(loaded); err != nil {
			return report, err
		}
		report.Keys += loaded.Keys
		report.Engine = loaded.Engine.String()
	}
	return report, nil
}

func (s *Store) loadShard(ctx context.Context, loader agent.SnapshotLoader, stored shard) (redis.Info, error) {
	defer func() { _ = os.Remove(filepath.Join(loader.Dir, downloadName)) }()
	if err := (Volume{DataDir: loader.Dir}).fetch(ctx, s, stored); err != nil {
		return redis.Info{}, err
	}
	loaded, err := loader.Load(ctx, downloadName)
	if err != nil {
		return loaded, fmt.Errorf("%s, which %s wrote, %w", stored.File, stored.Engine, err)
	}
	return loaded, nil
}

// compareKeys allows for the writes between the snapshot and the count. With none, each database must match exactly.
// Otherwise the snapshot may have any number more, since one short command can flush a database.
func (s shard) compareKeys(loaded redis.Info) error {
	var counted int64
	for _, keys := range s.Keys {
		counted += keys
	}
	mayLack := counted / unknownLagDivisor
	if s.CountLag != nil {
		mayLack = *s.CountLag / minBytesPerKey
	}
	wasIdle := s.CountLag != nil && *s.CountLag == 0
	switch {
	case loaded.Keys < counted-mayLack:
		return fmt.Errorf("%s %w: it has %d, not %d", s.File, errMiscounted, loaded.Keys, counted)
	case wasIdle && !maps.Equal(loaded.Databases, s.Keys):
		return fmt.Errorf("%s %w: by database it has %v, not %v", s.File, errMiscounted, loaded.Databases, s.Keys)
	}
	return nil
}
