package backup

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/redis-operator/redis-operator/internal/archive"
)

// segmentsAhead is how many segments are downloaded while one is written.
const segmentsAhead = 4

// replay is the stream that takes a base to a moment.
type replay struct {
	store *Store
	index archive.Index
	// moment is the time to restore. With isFlush it is just after the flush, and the cut is before it.
	moment  time.Time
	isFlush bool
	// bases lie on the stream and completed before the moment. The newest is first.
	bases []base
}

func (r *replay) String() string {
	if r.isFlush {
		return "the moment before the flush at " + r.moment.Format(time.RFC3339Nano)
	}
	return r.moment.UTC().Format(time.RFC3339Nano)
}

func (r *replay) cut(shard int) archive.Cut {
	if r.isFlush {
		return r.index.CutBeforeFlush(r.moment, shard)
	}
	return archive.Cut{Time: r.moment}
}

// withBase calls restore with the newest base from before the cut, and with older ones for as long as their snapshots are
// corrupt. A flush may have arrived late, after a base that has it.
func (r *replay) withBase(shard int, restore func(folder *Store, m manifest) error) error {
	err := permanent("the archive has no backup from before %s", r)
	for _, b := range r.bases {
		if !r.cut(shard).IsAfter(b.Shards[shard].Position.Offset) {
			continue
		}
		if err = restore(r.store.inFolder(b.folder), b.manifest); !errors.Is(err, errCorrupt) {
			break
		}
	}
	return err
}

// appendTo turns a shard's snapshot into an AOF that ends at the moment. It returns the length of the file.
//
// The stream must never be sent to a server as commands, since keys would then expire on the way.
func (r *replay) appendTo(ctx context.Context, path string, b manifest, shard int) (length int64, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if length, err = r.writeAfter(ctx, file, file, b, shard); err != nil {
		return 0, err
	}
	return length, errors.Join(file.Truncate(length), file.Sync())
}

// writeAfter writes the stream that follows a shard's snapshot, of which it reads the start. It may write past the moment,
// and returns how many bytes of the snapshot and the stream together come before that.
func (r *replay) writeAfter(ctx context.Context, snapshot io.Reader, out io.Writer, b manifest, shard int) (length int64, err error) {
	database, err := streamDatabase(snapshot)
	if err != nil {
		return 0, err
	}
	number := strconv.Itoa(database)
	selected, err := fmt.Fprintf(out, "*2\r\n$6\r\nSELECT\r\n$%d\r\n%s\r\n", len(number), number)
	if err != nil {
		return 0, err
	}
	splicer := archive.NewSplicer(out, b.Shards[shard].Position.Offset, r.cut(shard))
	if err := r.readParts(ctx, b.streamFrom(), shard, splicer.Add); err != nil {
		return 0, err
	}
	if length, err = splicer.Length(r.index.Shards[shard].End); err != nil {
		return 0, fmt.Errorf("the archive in %s is damaged: %w", r.store, err)
	}
	return length + b.Shards[shard].Bytes + int64(selected), nil
}

// readParts passes on a shard's parts in order, up to the first segment that was sealed after the moment.
func (r *replay) readParts(ctx context.Context, from time.Time, shard int, add func(archive.Part) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	downloads := make(chan chan archive.Part, segmentsAhead)
	workers.Go(func() error {
		defer close(downloads)
		for name, err := range r.store.segmentsAfter(ctx, r.index, from) {
			if err != nil {
				return err
			}
			if !r.index.Counts(name) {
				continue
			}
			result := make(chan archive.Part, 1)
			select {
			case downloads <- result:
			case <-ctx.Done():
				return ctx.Err()
			}
			workers.Go(func() error {
				part, err := r.readPart(ctx, name, shard)
				if err == nil {
					result <- part
				}
				return err
			})
			if name.Sealed > r.moment.UnixMilli() {
				break
			}
		}
		return nil
	})
	workers.Go(func() error {
		for result := range downloads {
			select {
			case part := <-result:
				if err := add(part); err != nil {
					return fmt.Errorf("restoring the stream in %s: %w", r.store, err)
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	return workers.Wait()
}

func (r *replay) readPart(ctx context.Context, name archive.SegmentName, shard int) (archive.Part, error) {
	object, err := r.store.client.GetObject(ctx, r.store.Bucket, r.store.segmentKey(r.index, name), minio.GetObjectOptions{})
	if err != nil {
		return archive.Part{}, r.store.explain(err)
	}
	defer func() { _ = object.Close() }()
	part, err := archive.ReadPart(object, shard)
	if err != nil {
		return part, fmt.Errorf("reading segment %s: %w", name, r.store.explain(err))
	}
	return part, nil
}

// snapshotFieldsSize is how much of a snapshot streamDatabase reads.
const snapshotFieldsSize = 1024

// streamDatabase returns the database that the stream had selected when a snapshot was taken. A replica passes the stream
// on without selecting it again. The snapshot has it among its first fields, as an integer of 1, 2 or 4 bytes.
func streamDatabase(snapshot io.Reader) (int, error) {
	const field = "\xfa\x0erepl-stream-db"
	head, _ := bufio.NewReaderSize(snapshot, snapshotFieldsSize).Peek(snapshotFieldsSize)
	_, value, _ := bytes.Cut(head, []byte(field))
	switch {
	case len(value) < 5:
	case value[0] == 0xc0:
		return int(value[1]), nil
	case value[0] == 0xc1:
		return int(binary.LittleEndian.Uint16(value[1:])), nil
	case value[0] == 0xc2:
		return int(binary.LittleEndian.Uint32(value[1:])), nil
	}
	return 0, permanent("the backup does not say in which database its stream goes on")
}
