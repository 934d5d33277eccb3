package backup

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/redis-operator/redis-operator/internal/archive"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

// In this file the Store is an archive's folder, which holds a folder for each generation.

const (
	// maxClockSkew is how far the clocks of a backup's node and the archiver's may be apart.
	maxClockSkew = time.Minute
	// putTimeout ends a request to a store that has stopped answering, so that it is sent again.
	putTimeout = time.Minute
	// deletesAtOnce keeps a survey short, since a new base goes unnoticed meanwhile. It is two hours of segments.
	deletesAtOnce = 2000
)

// base is a backup that a stream may start from.
type base struct {
	manifest
	folder string
}

// backupNameOf returns the name of the RedisBackup that has a folder. Those of one schedule sort by age.
func backupNameOf(folder string) string { return path.Base(path.Dir(folder)) }

// streamFrom returns a time that is before every segment that follows the backup.
func (m manifest) streamFrom() time.Time { return m.Started.Add(-maxClockSkew) }

// liesOn reports whether each of the generation's streams carries on from the base.
func (b base) liesOn(index archive.Index) bool {
	if b.Completed.Before(index.KeptFrom) {
		return false
	}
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

// unreadable is a manifest or an index that is corrupt or in cold storage. It hides no other.
type unreadable struct {
	folder string
	cause  error
}

// readBases returns the schedule's complete backups, oldest first. It reads only those that are not known.
func (s *Store) readBases(ctx context.Context, known []base) (bases []base, skipped []unreadable, err error) {
	byFolder := map[string]base{}
	for _, b := range known {
		byFolder[b.folder] = b
	}
	for object := range s.client.ListObjectsIter(ctx, s.Bucket, minio.ListObjectsOptions{Prefix: backupapi.BasesPrefix(s.Folder), Recursive: true}) {
		if object.Err != nil {
			return nil, nil, s.explain(object.Err)
		}
		folder := path.Dir(object.Key)
		if isOwn := backupapi.IsScheduledName(backupNameOf(folder), path.Base(s.Folder)); !isOwn || path.Base(object.Key) != manifestName {
			continue
		}
		if b, isKnown := byFolder[folder]; isKnown {
			bases = append(bases, b)
			continue
		}
		switch m, err := readFile(ctx, s.inFolder(folder), manifestName, parseManifest); {
		case err == nil:
			bases = append(bases, base{manifest: m, folder: folder})
		case isUnreadable(err):
			skipped = append(skipped, unreadable{folder, err})
		case !isMissing(err): // Otherwise retention has just deleted it.
			return nil, nil, err
		}
	}
	slices.SortFunc(bases, func(a, b base) int { return a.Completed.Compare(b.Completed) })
	return bases, skipped, ctx.Err() // A listing that is cancelled just ends.
}

// readIndexes returns the generations, oldest first.
func (s *Store) readIndexes(ctx context.Context) (indexes []archive.Index, skipped []unreadable, err error) {
	for object := range s.client.ListObjectsIter(ctx, s.Bucket, minio.ListObjectsOptions{Prefix: s.prefix()}) {
		if object.Err != nil {
			return nil, nil, s.explain(object.Err)
		}
		folder, isFolder := strings.CutSuffix(object.Key, "/")
		if !isFolder {
			continue
		}
		switch index, err := readFile(ctx, s.inFolder(folder), archive.IndexName, archive.ParseIndex); {
		case err == nil:
			indexes = append(indexes, index)
		case isUnreadable(err):
			skipped = append(skipped, unreadable{folder, err})
		case !isMissing(err):
			return nil, nil, err
		}
	}
	slices.SortFunc(indexes, func(a, b archive.Index) int { return a.Started.Compare(b.Started) })
	return indexes, skipped, ctx.Err()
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

// deleteSegments deletes those that were sealed before a time, up to deletesAtOnce. It reports whether that were all.
func (s *Store) deleteSegments(ctx context.Context, index archive.Index, before time.Time) (isDone bool, err error) {
	var old []archive.SegmentName
	for name, err := range s.segmentsAfter(ctx, index, time.Time{}) {
		if err != nil {
			return false, err
		}
		if name.Sealed >= before.UnixMilli() || len(old) == deletesAtOnce {
			break
		}
		old = append(old, name)
	}
	// One request for each, since Google Cloud Storage takes no list of objects to delete.
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(parallelRequests)
	for _, name := range old {
		workers.Go(func() error { return s.remove(ctx, s.segmentKey(index, name)) })
	}
	if err := workers.Wait(); err != nil {
		return false, fmt.Errorf("deleting an old segment: %w", err)
	}
	return len(old) < deletesAtOnce, nil
}

// deleteGeneration deletes the index last, so that a half-deleted generation is found again.
func (s *Store) deleteGeneration(ctx context.Context, index archive.Index) (isDone bool, err error) {
	if isDone, err := s.deleteSegments(ctx, index, time.Now().Add(maxClockSkew)); !isDone {
		return false, err
	}
	err = s.remove(ctx, s.key(path.Join(index.Folder(), archive.IndexName)))
	return err == nil, err
}
