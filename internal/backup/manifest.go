package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/engine"
)

const (
	manifestName = "manifest.json"
	// manifestFormat changes only if an older reader would get a backup wrong. Fields may be added without that.
	manifestFormat   = 1
	maxManifestBytes = 8 << 20
)

// shardName holds a mark of the attempt, so that one which lingers cannot overwrite the files of a later one.
var shardName = regexp.MustCompile(`^shard-\d+-[a-z0-9]+\.rdb$`)

// manifest is written last: a folder without one is no backup.
type manifest struct {
	Format    int       `json:"format"`
	Started   time.Time `json:"started"`
	Completed time.Time `json:"completed"`
	Cluster   bool      `json:"cluster,omitempty"`
	Shards    []shard   `json:"shards"`
}

type shard struct {
	File   string        `json:"file"`
	Bytes  int64         `json:"bytes"`
	SHA256 string        `json:"sha256"`
	Engine engine.Engine `json:"engine"`
	// Keys counts by database, just after the snapshot began.
	Keys map[int]int64 `json:"keys,omitempty"`
	// Slots are all of them if the source was no Cluster.
	Slots clustermap.Slots `json:"slots"`
}

func parseManifest(content []byte) (m manifest, err error) {
	// A later format may fail to decode, and is still to be named as such.
	if err = json.Unmarshal(content, &m); m.Format > manifestFormat {
		return m, fmt.Errorf("has format %d, and this operator reads only up to %d: upgrade the operator", m.Format, manifestFormat)
	}
	if err == nil {
		err = m.check()
	}
	if err != nil {
		return m, fmt.Errorf("is corrupt: %w", err)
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

func (s *Store) writeManifest(ctx context.Context, m manifest) error {
	content, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	_, err = s.client.PutObject(ctx, s.Bucket, s.key(manifestName), bytes.NewReader(content), int64(len(content)),
		minio.PutObjectOptions{ContentType: "application/json", SendContentMd5: true})
	return s.explain(err)
}

// findBackup reads the manifest in the folder or else the only one below it, and returns the folder that it is in.
func (s *Store) findBackup(ctx context.Context) (*Store, manifest, error) {
	var content bytes.Buffer
	err := s.download(ctx, manifestName, &content, maxManifestBytes)
	if isMissing(err) {
		if s, err = s.onlyBackupBelow(ctx); err != nil {
			return nil, manifest{}, err
		}
		err = s.download(ctx, manifestName, &content, maxManifestBytes)
	}
	if err != nil {
		return nil, manifest{}, s.explain(err)
	}
	m, err := parseManifest(content.Bytes())
	if err != nil {
		return nil, m, hopeless("the manifest in %s %w", s, err)
	}
	return s, m, nil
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
		return nil, hopeless("there is no complete backup in %s: it holds no %s", s, manifestName)
	}
	newest := slices.MaxFunc(found, func(a, b minio.ObjectInfo) int { return a.LastModified.Compare(b.LastModified) })
	below := *s
	if below.Folder = path.Dir(newest.Key); len(found) > 1 {
		return nil, hopeless("%s holds %d backups: set the prefix to one of them, of which the newest is %s", s, len(found), below.Folder)
	}
	return &below, nil
}
