package backup

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/archive"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

// This file finds the place in an archive that a user means, or says why there is none.

const (
	// growingLag is how far behind an archive may be, and still be waited for.
	growingLag = 15 * time.Second
	// growthPoll is the pause between two looks at it.
	growthPoll = 250 * time.Millisecond
)

// archiveContents is what an archive held once it had the writes that a restore may need, or was found not to grow.
type archiveContents struct {
	generations []storedGeneration
	bases       []base
	skipped     []unreadable
	// isBehind means that it lacks some of the writes from before the request.
	isBehind bool
}

// readArchive first waits for the writes up to a time, which may be on their way.
func (s *Store) readArchive(ctx context.Context, until time.Time) (contents archiveContents, err error) {
	var indexes []archive.Index
	for {
		if indexes, contents.skipped, err = s.readIndexes(ctx); err != nil {
			return contents, err
		}
		completeUntil := completeUntil(indexes)
		if contents.isBehind = completeUntil.Before(until); !contents.isBehind || time.Since(completeUntil) > growingLag {
			break
		}
		select {
		case <-ctx.Done():
			return contents, ctx.Err()
		case <-time.After(growthPoll):
		}
	}
	if len(indexes)+len(contents.skipped) == 0 {
		return contents, permanent("there is no archive in %s: the folder of one is PREFIX/NAMESPACE/_archive/SCHEDULE", s)
	}
	bases, skipped, err := s.readBases(ctx, nil)
	contents.bases, contents.skipped = bases, append(contents.skipped, skipped...)
	for _, index := range indexes {
		contents.generations = append(contents.generations, storedGeneration{Index: index, oldestBase: oldestBaseOf(index, bases)})
	}
	return contents, err
}

func completeUntil(indexes []archive.Index) (newest time.Time) {
	for _, index := range indexes {
		if until := index.WatchedUntil(); until.After(newest) {
			newest = until
		}
	}
	return newest
}

// String says what can be restored.
func (c archiveContents) String() string {
	description := backupapi.DescribeSpans(spansOf(c.generations))
	if len(c.skipped) > 0 {
		description = strings.TrimSuffix(description, ".") + ". Note that " + c.skipped[len(c.skipped)-1].cause.Error()
	}
	return description
}

// lastFlush returns the time of the flush that beforeLastFlush means. It refuses where that could be another one.
// replacesData asks for proof that no flush came after the archive's end. Without it, the source may be long gone.
func (c archiveContents) lastFlush(replacesData bool) (time.Time, error) {
	const remedy = `To restore the moment before that flush, replace beforeLastFlush with time: "%[1]s"`
	for i, g := range slices.Backward(c.generations) {
		flushed := g.LastFlush()
		if flushed.IsZero() {
			continue
		}
		if isFollowedByGap := i < len(c.generations)-1; isFollowedByGap || replacesData && c.isBehind {
			return flushed, permanent("the last flush in the archive was at %s, but it lacks writes after %s, which may hold a later one. "+remedy,
				flushed.Format(time.RFC3339Nano), g.WatchedUntil().Format(time.RFC3339))
		}
		if first := g.SlowFlushBegan(); !first.IsZero() {
			return flushed, permanent("one shard was flushed at %s, and another only at %s. "+remedy,
				first.Format(time.RFC3339Nano), flushed.Format(time.RFC3339))
		}
		return flushed, nil
	}
	return time.Time{}, permanent("the archive holds no FLUSHALL or FLUSHDB. %s", c)
}

// findReplay returns how to restore a moment from the archive in the folder, or says which moments it has.
func (s *Store) findReplay(ctx context.Context, wanted backupapi.Moment, replacesData bool) (*replay, error) {
	until := time.Now()
	if !wanted.BeforeLastFlush && wanted.Time.Before(until) {
		until = wanted.Time
	}
	contents, err := s.readArchive(ctx, until)
	if err != nil {
		return nil, err
	}
	r := &replay{store: s, moment: wanted.Time}
	if wanted.BeforeLastFlush {
		if r.moment, err = contents.lastFlush(replacesData); err != nil {
			return nil, err
		}
	}
	r.isFlush = slices.ContainsFunc(contents.generations, func(g storedGeneration) bool { return g.HasFlushAt(r.moment) })
	for _, g := range contents.generations {
		if g.oldestBase != nil && r.isCoveredBy(g) {
			r.index = g.Index
			r.bases = slices.DeleteFunc(contents.bases, func(b base) bool { return b.Completed.After(r.moment) || !b.liesOn(g.Index) })
			slices.Reverse(r.bases)
			return r, nil
		}
	}
	return nil, permanent("the archive does not cover %s. %s", r, contents)
}

// isCoveredBy asks less of a flush of all shards, whose places in the streams are known even if they arrived during an
// interruption.
func (r *replay) isCoveredBy(g storedGeneration) bool {
	spans := g.SpansFrom(g.oldestBase.Completed)
	isInSpan := slices.ContainsFunc(spans, func(span archive.Span) bool { return span.Contains(r.moment) })
	if !r.isFlush {
		return isInSpan
	}
	slotsMayHaveMoved := g.Cluster && g.WatchedUntil().Before(r.moment)
	hasEarlierStream := len(spans) > 0 && !spans[0].From.After(r.moment)
	isKnownInEachStream := g.FlushesAllAt(r.moment) && hasEarlierStream && !slotsMayHaveMoved
	return g.HasFlushAt(r.moment) && (isInSpan || isKnownInEachStream)
}
