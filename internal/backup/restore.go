package backup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agent"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

// Files of a restore in the data directory. Hidden files do not count as data.
const (
	receiptName  = ".restore.json"
	downloadName = ".restore.part"
	snapshotName = "dump.rdb"
)

// Volume is the storage of one pod of the instance to restore into.
type Volume struct {
	// UID is the instance's.
	UID     string
	Cluster bool
	DataDir string
	// NodeDir holds nodes.conf.
	NodeDir string
	// Ordinal is the pod's, and so the number of its shard.
	Ordinal int
	// Moment is what to restore, if the location is an archive.
	Moment backupapi.Moment
}

// receipt lets a container that runs again tell its own work from data that was there before.
type receipt struct {
	UID    string           `json:"uid"`
	Source string           `json:"source"`
	Done   bool             `json:"done"`
	Report backupapi.Report `json:"report"`
}

// Restore puts the volume's shard onto it, unless it holds data. It needs the store only if there may be work to do:
// the container runs again whenever its node restarts, by when the backup or the credentials may be gone.
func Restore(ctx context.Context, v Volume, location backupapi.Store, keys Keys) (report backupapi.Report, err error) {
	past := v.readReceipt()
	isOwnReceipt := past.UID == v.UID
	if isOwnReceipt && past.Done && past.Source == v.source(location) {
		return past.Report, nil
	}
	// The files of an interrupted restore may be overwritten. Any others are left alone.
	wasInterrupted := isOwnReceipt && !past.Done
	if !wasInterrupted {
		report.Skipped, err = v.holdsData()
		if err != nil || report.Skipped {
			return report, err
		}
	}
	if v.Ordinal > 0 && !v.Cluster {
		// A replica gets the data from its primary.
		return report, nil
	}
	if location == (backupapi.Store{}) {
		return report, permanent("its volume holds no data")
	}
	store, err := Open(location, keys)
	if err != nil {
		return report, err
	}
	data, err := v.findData(ctx, store, false)
	if err != nil {
		return report, err
	}
	report.Shards = int32(data.shards)
	if v.Ordinal >= data.shards {
		// The Cluster has more leaders than the backup has shards.
		return report, nil
	}
	report.RestoredFrom = data.String()
	var own shard
	err = data.withSnapshot(v.Ordinal, func(folder *Store, m manifest) (err error) {
		own = m.Shards[v.Ordinal]
		report.Bytes, report.Engine = own.Bytes, own.Engine.String()
		if err = v.fetch(ctx, folder, own); err == nil && data.stream != nil {
			report.Bytes, err = data.stream.appendTo(ctx, v.file(downloadName), m, v.Ordinal)
		}
		return err
	})
	if err != nil {
		_ = os.Remove(v.file(downloadName))
		return report, err
	}
	return report, v.install(own, receipt{UID: v.UID, Source: v.source(location), Report: report})
}

// source names what is restored, for the receipt.
func (v Volume) source(location backupapi.Store) string {
	if v.Moment.IsZero() {
		return location.String()
	}
	return fmt.Sprint(location, " ", v.Moment.Time.UnixMilli(), " ", v.Moment.BeforeLastFlush)
}

// restorable is a backup, or a moment of an archive.
type restorable struct {
	folder *Store
	shards int
	// manifest is that of a backup, and stream that of an archive.
	manifest manifest
	stream   *replay
}

func (r restorable) String() string {
	if r.stream != nil {
		return fmt.Sprintf("%s from %s", r.stream, r.folder)
	}
	return r.folder.String()
}

// withSnapshot calls restore with the backup that has a shard's snapshot. An archive may have several to try.
func (r restorable) withSnapshot(shard int, restore func(folder *Store, m manifest) error) error {
	if r.stream != nil {
		return r.stream.withBase(shard, restore)
	}
	return restore(r.folder, r.manifest)
}

// findData returns what the store has for the volume's instance. replacesData is true for an instance that runs.
func (v Volume) findData(ctx context.Context, store *Store, replacesData bool) (restorable, error) {
	if v.Moment.IsZero() {
		folder, m, err := store.findBackup(ctx)
		if err != nil {
			return restorable{}, err
		}
		return restorable{folder: folder, shards: len(m.Shards), manifest: m}, v.checkCompatible(m)
	}
	stream, err := store.findReplay(ctx, v.Moment, replacesData)
	if err != nil {
		return restorable{}, err
	}
	if v.Cluster != stream.index.Cluster {
		return restorable{}, permanent("only a RedisCluster can restore the archive of a RedisCluster, and it can restore no other")
	}
	return restorable{folder: store, shards: len(stream.index.Shards), stream: stream}, nil
}

func (v Volume) file(name string) string { return filepath.Join(v.DataDir, name) }

// readReceipt returns the zero receipt if there is none or it cannot be read. Any data on the volume is then left
// alone.
func (v Volume) readReceipt() (r receipt) {
	if content, err := os.ReadFile(v.file(receiptName)); err != nil || json.Unmarshal(content, &r) != nil {
		return receipt{}
	}
	return r
}

// holdsData reports whether the volume has a visible file or a multi-part AOF. Any file counts, since the user's config
// may give the data any name.
func (v Volume) holdsData() (bool, error) {
	for _, dir := range []string{v.DataDir, v.NodeDir} {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() && !strings.HasPrefix(e.Name(), ".") }) {
			return true, nil
		}
	}
	logs, err := fs.Glob(os.DirFS(v.DataDir), "*/*.manifest")
	return len(logs) > 0, err
}

// checkCompatible returns an error if this kind of instance cannot hold the backup.
func (v Volume) checkCompatible(m manifest) error {
	if !v.Cluster && len(m.Shards) > 1 {
		return permanent("the backup has %d shards, so only a RedisCluster can restore it", len(m.Shards))
	}
	databases := slices.Sorted(maps.Keys(m.Shards[0].Keys))
	if v.Cluster && !m.Cluster && slices.ContainsFunc(databases, func(number int) bool { return number != 0 }) {
		return permanent("the backup has keys in the databases %v, and a RedisCluster has only database 0: restore it into a Redis or a RedisReplication", databases)
	}
	return nil
}

// fetch downloads a shard to a hidden file, and verifies its checksum.
func (v Volume) fetch(ctx context.Context, store *Store, own shard) (err error) {
	file, err := os.OpenFile(v.file(downloadName), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := store.copyShard(ctx, own, file); err != nil {
		return err
	}
	return file.Sync()
}

// copyShard downloads a shard's snapshot, and then verifies its checksum.
func (s *Store) copyShard(ctx context.Context, own shard, to io.Writer) error {
	digest := sha256.New()
	err := s.download(ctx, own.File, io.MultiWriter(to, digest), own.Bytes+1)
	_, local := errors.AsType[*fs.PathError](err)
	switch {
	case local:
		return fmt.Errorf("the volume cannot take the %d bytes of %s: %w", own.Bytes, own.File, err)
	case isMissing(err):
		return permanent("the backup in %s %w: %s is missing", s, errCorrupt, own.File)
	case err != nil:
		return s.explain(err)
	case hex.EncodeToString(digest.Sum(nil)) != own.SHA256:
		return permanent("the backup in %s %w: %s does not match its checksum", s, errCorrupt, own.File)
	}
	return nil
}

// install moves the downloaded snapshot into place. It writes the receipt before the first step and marks it done after
// the last, so that an interrupted run is repeated.
func (v Volume) install(own shard, r receipt) error {
	if err := v.writeReceipt(r); err != nil {
		return err
	}
	if v.Cluster {
		if err := agent.WriteFirstIdentity(filepath.Join(v.NodeDir, agentapi.NodeFile), v.Ordinal, own.Slots); err != nil {
			return err
		}
	}
	// Only the agent knows which server the image holds, and it refuses to start one that is too old.
	isAOF := !v.Moment.IsZero()
	if err := agent.RecordWriter(v.DataDir, own.Engine, isAOF); err != nil {
		return err
	}
	name, other := snapshotName, agent.RestoredAOF
	if isAOF {
		name, other = other, name
	}
	_ = os.Remove(v.file(other)) // An interrupted restore of the other kind may have left it.
	if err := os.Rename(v.file(downloadName), v.file(name)); err != nil {
		return err
	}
	r.Done = true
	return v.writeReceipt(r)
}

func (v Volume) writeReceipt(r receipt) error {
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return writeFile(v.DataDir, receiptName, content)
}

func writeFile(dir, name string, content []byte) error {
	return renameio.WriteFile(filepath.Join(dir, name), content, 0o644, renameio.WithTempDir(dir))
}
