package backup

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// cleanupTimeout is how long a failed attempt may spend on taking back what it has stored.
const cleanupTimeout = 10 * time.Second

// Attempt is one try at a backup.
type Attempt struct {
	Source Source
	Store  *Store
	Log    *slog.Logger

	mutex    sync.Mutex
	progress backupapi.Report
}

// Progress returns how far the attempt has come. It may be called while Save runs.
func (a *Attempt) Progress() backupapi.Report {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.progress
}

func (a *Attempt) updateProgress(change func(*backupapi.Report)) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	change(&a.progress)
}

// Save stores each shard and then the manifest. If the folder holds a complete backup already, it reports that one.
func (a *Attempt) Save(ctx context.Context) (backupapi.Report, error) {
	// A failure here does not count, since the credentials need not allow reading.
	if stored, err := a.Store.Find(ctx); err == nil && stored.Found != nil {
		return stored, nil
	}
	began := time.Now()
	m := manifest{Format: manifestFormat, Started: began.UTC(), Cluster: a.Source.Cluster, Dataset: a.Source.Dataset, Source: a.Source.Instance}
	var err error
	if m.Shards, err = a.saveShards(ctx); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		for _, s := range m.Shards {
			_ = a.Store.remove(ctx, a.Store.key(s.File)) // If this fails, the file goes when the backup is deleted.
		}
		return backupapi.Report{}, err
	}
	m.Completed = time.Now().UTC()
	if err := a.Store.writeManifest(ctx, m); err != nil {
		return backupapi.Report{}, err // The shards stay, as the manifest may have arrived.
	}
	a.updateProgress(func(r *backupapi.Report) { r.Duration, r.Keyspaces = time.Since(began), m.report().Keyspaces })
	return a.Progress(), nil
}

// saveShards returns those that it has stored, even with an error.
func (a *Attempt) saveShards(ctx context.Context) (shards []shard, err error) {
	groups, err := a.Source.discoverShards(ctx)
	if err != nil {
		return nil, fmt.Errorf("the source cannot be backed up now: %w", err)
	}
	a.updateProgress(func(r *backupapi.Report) { r.Shards = int32(len(groups)) })
	attemptID := strings.ToLower(rand.Text()[:8])
	for i, g := range groups {
		stored, err := a.saveShard(ctx, g, fmt.Sprintf("shard-%d-%s.rdb", i, attemptID))
		if err != nil {
			return shards, err
		}
		shards = append(shards, stored)
	}
	if !a.Source.Cluster {
		return shards, nil
	}
	// A key that moved between two snapshots would be in both or in neither.
	after, err := a.Source.discoverShards(ctx)
	if err == nil && !sameOwners(groups, after) {
		err = errors.New("slots have a new owner")
	}
	if err != nil {
		return shards, fmt.Errorf("the Cluster changed during the backup: %w", err)
	}
	return shards, nil
}

func (a *Attempt) saveShard(ctx context.Context, g liveShard, file string) (shard, error) {
	from := a.Source.chooseServer(ctx, g)
	a.Log.Info("Storing a shard", "file", file, "server", from.address, "primary", from.info.IsPrimary)
	t := &transfer{Attempt: a, ctx: ctx, from: from, digest: sha256.New()}
	defer func() { t.conn.Close() }()
	err := a.Store.upload(ctx, file, t, from.info.Memory)
	switch {
	case t.err != nil && !errors.Is(t.err, io.EOF):
		return shard{}, fmt.Errorf("reading from %s: %w", from.address, t.err)
	case err != nil:
		return shard{}, err
	}
	a.updateProgress(func(r *backupapi.Report) {
		r.ShardsDone = r.ShardsDone + 1
		r.Keys = r.Keys + t.info.Keys
		r.Engine = t.info.Engine.String()
	})
	return shard{
		File: file, Bytes: t.bytes, SHA256: hex.EncodeToString(t.digest.Sum(nil)),
		Engine: t.info.Engine, Keys: t.info.Databases, Slots: g.slots, Position: t.snapshot.position,
		CountLag: t.countLag(),
	}, nil
}

// transfer streams one server's snapshot, and counts and hashes it. It asks for the snapshot only at its first Read, so
// that the server does not fork for an upload that S3 refuses.
type transfer struct {
	*Attempt
	ctx  context.Context
	from server

	conn     *redis.Conn
	snapshot *snapshot
	info     redis.Info
	digest   hash.Hash
	bytes    int64
	// err is what ended the reading: io.EOF if all went well.
	err error
}

func (t *transfer) Read(into []byte) (n int, err error) {
	if t.conn == nil && t.err == nil {
		if err := t.begin(); err != nil {
			t.err = errors.New("asking for a snapshot: " + err.Error()) // Not wrapped: the uploader would take an EOF for the end of the data.
		}
	}
	if t.err == nil {
		n, t.err = t.snapshot.Read(into)
	}
	t.digest.Write(into[:n])
	t.bytes += int64(n)
	t.updateProgress(func(r *backupapi.Report) { r.Bytes += int64(n) })
	return n, t.err
}

// countLag returns nil if the offsets cannot be compared, as after a failover.
func (t *transfer) countLag() *int64 {
	lag := t.info.Offset - t.snapshot.position.Offset
	if t.info.ReplID != t.snapshot.position.ReplID || lag < 0 {
		return nil
	}
	return &lag
}

func (t *transfer) begin() (err error) {
	var socket net.Conn
	if t.conn, socket, err = t.Source.dialAsReplica(t.ctx, t.from.address, nil); err != nil {
		return err
	}
	if t.snapshot, err = requestSnapshot(socket, t.from.info.Engine); err != nil {
		return err
	}
	if t.info, err = t.Source.operatorDialer().Info(t.ctx, t.from.address); err != nil {
		return err
	}
	if t.info.RunID != t.from.info.RunID {
		return errors.New("the server has restarted")
	}
	return nil
}
