package backup

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/redis-operator/redis-operator/internal/backupapi"
)

// parallelRequests is how many small requests are under way at once. It is the number of connections that the S3 library keeps open.
const parallelRequests = 16

// runFolder matches the last part of a backup's folder, whose manifest can then be read without listing the folder.
var runFolder = regexp.MustCompile(`^\d{8}T\d{6}Z-[0-9a-f]+$`)

// listing is a walk through the folders of a store. It goes level by level, because a recursive listing would pass
// through every segment of every archive. That costs two requests for each backup.
type listing struct {
	store *Store

	mutex    sync.Mutex
	backups  []base
	archives []string
	problems []string
}

// List writes a backupapi.ListingLine for each backup and archive in the folder or below it. One that cannot be read
// gets a line too, and hides no other.
func (s *Store) List(ctx context.Context, out io.Writer) (backupapi.Report, error) {
	l := &listing{store: s}
	if err := l.walk(ctx); err != nil {
		return backupapi.Report{}, err
	}
	slices.SortFunc(l.backups, func(a, b base) int { return a.Started.Compare(b.Started) })
	slices.Sort(l.archives)

	var lines []backupapi.ListingLine
	for _, b := range l.backups {
		lines = append(lines, backupapi.ListingLine{Backup: b.listed()})
	}
	for _, folder := range l.archives {
		listed, err := l.describeArchive(ctx, s.inFolder(folder))
		if IsPermanent(err) {
			l.problems = append(l.problems, fmt.Sprintf("the archive in %s cannot be read: %v", folder, err))
		} else if err != nil {
			return backupapi.Report{}, err
		} else if listed != nil {
			lines = append(lines, backupapi.ListingLine{Archive: listed})
		}
	}
	for _, problem := range slices.Sorted(slices.Values(l.problems)) {
		lines = append(lines, backupapi.ListingLine{Problem: problem})
	}
	encoder := json.NewEncoder(out)
	for _, line := range lines {
		if err := encoder.Encode(line); err != nil {
			return backupapi.Report{}, err
		}
	}
	return backupapi.Report{Listed: len(lines)}, nil
}

func (l *listing) walk(ctx context.Context) error {
	for level := []string{enclosingArchiveOr(l.store.Folder)}; len(level) > 0; {
		below := make([][]string, len(level))
		workers, ctx := errgroup.WithContext(ctx)
		workers.SetLimit(parallelRequests)
		for i, folder := range level {
			workers.Go(func() (err error) {
				below[i], err = l.visit(ctx, l.store.inFolder(folder))
				return err
			})
		}
		if err := workers.Wait(); err != nil {
			return err
		}
		level = slices.Concat(below...)
	}
	return nil
}

// enclosingArchiveOr returns the archive that a generation's folder is in, and any other folder as it is.
func enclosingArchiveOr(folder string) string {
	if backupapi.IsArchiveFolder(path.Dir(folder)) {
		return path.Dir(folder)
	}
	return folder
}

// visit notes a folder that is a backup or an archive. Of any other it returns the subfolders.
func (l *listing) visit(ctx context.Context, folder *Store) (subfolders []string, err error) {
	if backupapi.IsArchiveFolder(folder.Folder) {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.archives = append(l.archives, folder.Folder)
		return nil, nil
	}
	if runFolder.MatchString(path.Base(folder.Folder)) {
		return nil, l.readBackup(ctx, folder)
	}
	for object := range folder.client.ListObjectsIter(ctx, folder.Bucket, minio.ListObjectsOptions{Prefix: folder.prefix()}) {
		if object.Err != nil {
			return nil, folder.explain(object.Err)
		}
		name := strings.TrimPrefix(object.Key, folder.prefix())
		if subfolder, isFolder := strings.CutSuffix(name, "/"); isFolder && subfolder != "" {
			subfolders = append(subfolders, folder.prefix()+subfolder)
		} else if name == manifestName {
			if err := l.readBackup(ctx, folder); err != nil {
				return nil, err
			}
		}
	}
	return subfolders, ctx.Err() // A listing that is cancelled just ends.
}

// readBackup passes over a folder with no manifest: its backup is running, has failed, or is being deleted.
func (l *listing) readBackup(ctx context.Context, folder *Store) error {
	m, err := readFile(ctx, folder, manifestName, parseManifest)
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch {
	case err == nil:
		l.backups = append(l.backups, base{manifest: m, folder: folder.Folder})
	case isUnreadable(err):
		l.problems = append(l.problems, err.Error())
	case !isMissing(err):
		return err
	}
	return nil
}

func (b base) listed() *backupapi.ListedBackup {
	sums := b.report()
	return &backupapi.ListedBackup{
		Folder: b.folder, Source: b.Source, Started: b.Started, Completed: b.Completed,
		Keys: sums.Keys, Bytes: sums.Bytes, Shards: sums.Shards, Engine: sums.Engine,
	}
}

// describeArchive reads the indexes of the archive in a folder, and none of its segments. It returns nil if there is no index.
func (l *listing) describeArchive(ctx context.Context, s *Store) (*backupapi.ListedArchive, error) {
	indexes, skipped, err := s.readIndexes(ctx)
	for _, index := range skipped {
		l.problems = append(l.problems, index.cause.Error())
	}
	if err != nil || len(indexes) == 0 {
		return nil, err
	}
	bases, _, err := s.readBases(ctx, l.backups)
	if err != nil {
		return nil, err
	}
	listed := &backupapi.ListedArchive{Folder: s.Folder, Spans: []backupapi.Span{}}
	for _, index := range indexes {
		oldest := oldestBaseOf(index, bases)
		if oldest != nil {
			listed.Source = oldest.Source
		}
		listed.Spans = append(listed.Spans, spansOf([]storedGeneration{{Index: index, oldestBase: oldest}})...)
		if flushed := index.LastFlush(); !flushed.IsZero() {
			listed.LastFlush = flushed
		}
	}
	return listed, nil
}
