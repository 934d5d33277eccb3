package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/redis-operator/redis-operator/internal/archive"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/engine"
)

const (
	manifestName = "manifest.json"
	// manifestFormat changes only if an older reader would get a backup wrong. Fields may be added without that.
	manifestFormat   = 1
	maxManifestBytes = 8 << 20
	// maxKeyspaces keeps a report within the 4096 bytes of a termination message.
	maxKeyspaces = 150
)

// shardName matches a shard's file. The name has a random ID of the attempt, so that an earlier attempt that still runs
// cannot overwrite the files of a later one.
var shardName = regexp.MustCompile(`^shard-\d+-[a-z0-9]+\.rdb$`)

var (
	errNoBackup = errors.New("there is no complete backup")
	errCorrupt  = errors.New("is corrupt")
)

// manifest describes a backup. It is written last, so a folder without one holds no complete backup.
type manifest struct {
	Format    int       `json:"format"`
	Started   time.Time `json:"started"`
	Completed time.Time `json:"completed"`
	Cluster   bool      `json:"cluster,omitempty"`
	Shards    []shard   `json:"shards"`
	// Dataset is the identity of the source's data when the backup began. It may be empty.
	Dataset string `json:"dataset,omitempty"`
	// Source is the instance, as KIND/NAME. Release 0.1.0 did not record it.
	Source string `json:"source,omitempty"`
}

type shard struct {
	File   string        `json:"file"`
	Bytes  int64         `json:"bytes"`
	SHA256 string        `json:"sha256"`
	Engine engine.Engine `json:"engine"`
	// Keys counts by database, just after the snapshot began.
	Keys map[int]int64 `json:"keys,omitempty"`
	// CountLag is how many bytes the replication stream had grown between the snapshot and that count, if that is known.
	CountLag *int64 `json:"countLag,omitempty"`
	// Slots are all of them if the source was no Cluster.
	Slots clustermap.Slots `json:"slots"`
	// Position is where the replication stream goes on. A backup without one is no base for an archive.
	Position archive.Position `json:"position,omitzero"`
}

func parseManifest(content []byte) (m manifest, err error) {
	// The format is checked before the error, so that a later format which fails to decode is not called corrupt.
	err = json.Unmarshal(content, &m)
	if m.Format > manifestFormat {
		return m, fmt.Errorf("has format %d, and this operator reads only up to %d: upgrade the operator", m.Format, manifestFormat)
	}
	if err == nil {
		err = m.check()
	}
	if err != nil {
		return m, fmt.Errorf("%w: %w", errCorrupt, err)
	}
	return m, nil
}

func (m manifest) check() error {
	if m.Format < 1 {
		return errors.New("it names no format")
	}
	owned := make([]clustermap.Slots, len(m.Shards))
	for i, s := range m.Shards {
		if !shardName.MatchString(s.File) || s.Bytes <= 0 || len(s.Slots) == 0 {
			return fmt.Errorf("shard %d lacks a file name, a size or slots", i)
		}
		owned[i] = s.Slots
	}
	return checkCoverage(owned)
}

func checkCoverage(owned []clustermap.Slots) error {
	var all clustermap.Slots
	for _, slots := range owned {
		if twice := all.Common(slots); len(twice) > 0 {
			return fmt.Errorf("two shards have the slots %s", twice)
		}
		all = all.Union(slots)
	}
	if rest := clustermap.AllSlots().Without(all); len(rest) > 0 {
		return fmt.Errorf("no shard has the slots %s", rest)
	}
	return nil
}

// report sums up a complete backup.
func (m manifest) report() backupapi.Report {
	count := int32(len(m.Shards))
	report := backupapi.Report{Shards: count, ShardsDone: count, Duration: m.Completed.Sub(m.Started), Keyspaces: map[string]int64{}}
	for i, s := range m.Shards {
		report.Bytes += s.Bytes
		report.Engine = s.Engine.String()
		for database, keys := range s.Keys {
			report.Keys += keys
			report.Keyspaces[fmt.Sprintf("%d/%d", i, database)] = keys
		}
	}
	if len(report.Keyspaces) > maxKeyspaces {
		report.Keyspaces = nil
	}
	return report
}

// Find reports on the backup in the folder, or on the only one below it. It writes nothing. If there is none, the
// report is empty.
func (s *Store) Find(ctx context.Context) (backupapi.Report, error) {
	found, m, err := s.findBackup(ctx)
	if errors.Is(err, errNoBackup) {
		return backupapi.Report{}, nil
	}
	if err != nil {
		return backupapi.Report{}, err
	}
	report := m.report()
	report.Found = &backupapi.Found{Folder: found.Folder, Dataset: m.Dataset, Started: m.Started, Completed: m.Completed}
	return report, nil
}

func (s *Store) writeManifest(ctx context.Context, m manifest) error {
	content, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return s.put(ctx, manifestName, "application/json", content)
}

// findBackup reads the manifest in the folder or else the only one below it, and returns the folder that it is in.
func (s *Store) findBackup(ctx context.Context) (*Store, manifest, error) {
	m, err := readFile(ctx, s, manifestName, parseManifest)
	if !isMissing(err) {
		return s, m, err
	}
	if s, err = s.onlyBackupBelow(ctx); err != nil {
		return nil, manifest{}, err
	}
	m, err = readFile(ctx, s, manifestName, parseManifest)
	return s, m, err
}

func (s *Store) onlyBackupBelow(ctx context.Context) (*Store, error) {
	var found []minio.ObjectInfo
	for object := range s.client.ListObjectsIter(ctx, s.Bucket, minio.ListObjectsOptions{Prefix: s.prefix(), Recursive: true}) {
		if object.Err != nil {
			return nil, s.explain(object.Err)
		}
		if path.Base(object.Key) == manifestName {
			found = append(found, object)
		}
	}
	if len(found) == 0 {
		return nil, permanent("%w in %s: it holds no %s", errNoBackup, s, manifestName)
	}
	newest := slices.MaxFunc(found, func(a, b minio.ObjectInfo) int { return a.LastModified.Compare(b.LastModified) })
	below := s.inFolder(path.Dir(newest.Key))
	if len(found) > 1 {
		return nil, permanent("%s holds %d backups: set the prefix to one of them, of which the newest is %s", s, len(found), below.Folder)
	}
	return below, nil
}
