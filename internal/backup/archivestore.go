package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/redis-operator/redis-operator/internal/archive"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

// In this file the Store is an archive's folder, which holds a folder for each generation.

const (
	// maxClockSkew is how far the clocks of a backup's node and the archiver's may be apart.
	maxClockSkew = time.Minute
	// putTimeout ends a request to a store that has stopped answering, so that it is sent again.
	putTimeout = time.Minute
)

// base is a backup that a stream may start from.
type base struct {
	manifest
	folder string
}

// backupName returns the name of the RedisBackup. Those of one schedule sort by age.
func (b base) backupName() string { return path.Base(path.Dir(b.folder)) }

// streamFrom returns a time that is before every segment that follows the backup.
func (m manifest) streamFrom() time.Time { return m.Started.Add(-maxClockSkew) }

// liesOn reports whether each of the generation's streams carries on from the base.
func (b base) liesOn(index archive.Index) bool {
	return slices.EqualFunc(b.Shards, index.Shards, func(snapshot shard, stream archive.Shard) bool {
		return slices.Equal(snapshot.Slots, stream.Slots) && stream.PassesThrough(snapshot.Position)
	})
}

// oldestBaseOf returns nil if none of the bases, which are sorted, lies on the generation.
func oldestBaseOf(index archive.Index, bases []base) *base {
	if at := slices.IndexFunc(bases, func(b base) bool { return b.liesOn(index) }); at >= 0 {
		return &bases[at]
	}
	return nil
}

func (s *Store) inFolder(folder string) *Store {
	other := *s
	other.Folder = folder
	return &other
}

// readBases returns the schedule's complete backups, oldest first. It reads only those that are not known.
func (s *Store) readBases(ctx context.Context, known []base) (bases []base, err error) {
	byFolder := map[string]base{}
	for _, b := range known {
		byFolder[b.folder] = b
	}
	for object := range s.client.ListObjectsIter(ctx, s.Bucket, minio.ListObjectsOptions{Prefix: backupapi.BasesPrefix(s.Folder), Recursive: true}) {
		if object.Err != nil {
			return nil, s.explain(object.Err)
		}
		isOwn := backupapi.IsScheduledName(base{folder: path.Dir(object.Key)}.backupName(), path.Base(s.Folder))
		if !isOwn || path.Base(object.Key) != manifestName {
			continue
		}
		b, isKnown := byFolder[path.Dir(object.Key)]
		if !isKnown {
			b.folder = path.Dir(object.Key)
			if _, b.manifest, err = s.inFolder(b.folder).findBackup(ctx); err != nil {
				return nil, err
			}
		}
		bases = append(bases, b)
	}
	slices.SortFunc(bases, func(a, b base) int { return a.Completed.Compare(b.Completed) })
	return bases, ctx.Err() // A listing that is cancelled just ends.
}

// readIndexes returns the generations, oldest first.
func (s *Store) readIndexes(ctx context.Context) (indexes []archive.Index, err error) {
	for object := range s.client.ListObjectsIter(ctx, s.Bucket, minio.ListObjectsOptions{Prefix: s.prefix()}) {
		if object.Err != nil {
			return nil, s.explain(object.Err)
		}
		if !strings.HasSuffix(object.Key, "/") {
			continue
		}
		name := path.Join(path.Base(object.Key), archive.IndexName)
		var content bytes.Buffer
		if err := s.download(ctx, name, &content, maxManifestBytes); isMissing(err) {
			continue
		} else if err != nil {
			return nil, s.explain(err)
		}
		index, err := archive.ParseIndex(content.Bytes())
		if err != nil {
			return nil, permanent("%s/%s %w", s, name, err)
		}
		indexes = append(indexes, index)
	}
	slices.SortFunc(indexes, func(a, b archive.Index) int { return a.Started.Compare(b.Started) })
	return indexes, ctx.Err()
}

// writeSegment stores a segment, unless it is empty, and then the index that makes it count.
func (s *Store) writeSegment(ctx context.Context, segment archive.Segment) error {
	ctx, cancel := context.WithTimeout(ctx, putTimeout)
	defer cancel()
	if segment.Size() > 0 {
		content, err := segment.Encode()
		if err != nil {
			return err
		}
		if err := s.put(ctx, path.Join(segment.Index.Folder(), segment.Name.String()), "application/octet-stream", content); err != nil {
			return err
		}
	}
	return s.writeIndex(ctx, segment.Index)
}

func (s *Store) writeIndex(ctx context.Context, index archive.Index) error {
	content, err := json.Marshal(index)
	if err != nil {
		return err
	}
	return s.put(ctx, path.Join(index.Folder(), archive.IndexName), "application/json", content)
}

// segmentsAfter lists a generation's segments that were sealed after a time, in order, whether they count or not.
func (s *Store) segmentsAfter(ctx context.Context, index archive.Index, after time.Time) iter.Seq2[archive.SegmentName, error] {
	return func(yield func(archive.SegmentName, error) bool) {
		prefix := s.key(index.Folder()) + "/"
		first := archive.SegmentName{Sealed: max(0, after.UnixMilli())}
		for object := range s.client.ListObjectsIter(ctx, s.Bucket, minio.ListObjectsOptions{Prefix: prefix, StartAfter: prefix + first.String()}) {
			name, isSegment := archive.ParseSegmentName(path.Base(object.Key))
			if object.Err == nil && !isSegment {
				continue
			}
			if !yield(name, s.explain(object.Err)) || object.Err != nil {
				return
			}
		}
		if ctx.Err() != nil {
			yield(archive.SegmentName{}, ctx.Err())
		}
	}
}

func (s *Store) segmentKey(index archive.Index, name archive.SegmentName) string {
	return s.key(path.Join(index.Folder(), name.String()))
}

// deleteSegments deletes those that were sealed before a time.
func (s *Store) deleteSegments(ctx context.Context, index archive.Index, before time.Time) error {
	for name, err := range s.segmentsAfter(ctx, index, time.Time{}) {
		if err != nil || name.Sealed >= before.UnixMilli() {
			return err
		}
		if err := s.remove(ctx, s.segmentKey(index, name)); err != nil {
			return fmt.Errorf("deleting an old segment: %w", err)
		}
	}
	return nil
}

// deleteGeneration deletes the index last, so that a half-deleted generation is found again.
func (s *Store) deleteGeneration(ctx context.Context, index archive.Index) error {
	if err := s.deleteSegments(ctx, index, time.Now().Add(maxClockSkew)); err != nil {
		return err
	}
	return s.remove(ctx, s.key(path.Join(index.Folder(), archive.IndexName)))
}
