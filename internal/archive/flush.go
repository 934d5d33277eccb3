package archive

import (
	"slices"
	"time"
)

// A FLUSHALL or FLUSHDB concerns one shard. The flush of a Cluster is that of each of its shards, at about the same time.
const (
	// flushWindow is how far apart the flushes of shards may be, and still count as one.
	flushWindow = 10 * time.Second
	// slowFlushWindow is how far apart they may be, and still have been meant as one.
	slowFlushWindow = time.Hour
)

// flushTime returns the time just after the shard's last flush arrived, or the zero time if there was none.
func (s Shard) flushTime() time.Time {
	if s.LastFlush == (Mark{}) {
		return time.Time{}
	}
	return time.UnixMilli(s.LastFlush.Time + 1).UTC()
}

func (s Shard) wasFlushedWith(flush time.Time) bool {
	own := s.flushTime()
	return !own.IsZero() && !own.After(flush) && flush.Sub(own) <= flushWindow
}

// LastFlush returns the time of the last flush of any shard, or the zero time if there was none.
func (i Index) LastFlush() (last time.Time) {
	for _, shard := range i.Shards {
		if own := shard.flushTime(); own.After(last) {
			last = own
		}
	}
	return last
}

// HasFlushAt reports whether a time is exactly that of a shard's last flush.
func (i Index) HasFlushAt(moment time.Time) bool {
	return !moment.IsZero() && slices.ContainsFunc(i.Shards, func(s Shard) bool { return s.flushTime().Equal(moment) })
}

// FlushesAllAt reports whether every shard was flushed with the flush at that time.
func (i Index) FlushesAllAt(flush time.Time) bool {
	return !slices.ContainsFunc(i.Shards, func(s Shard) bool { return !s.wasFlushedWith(flush) })
}

// SlowFlushBegan returns when the first shard was flushed, if that was too early to count as part of the last flush, and
// too late to be unrelated. Otherwise it returns the zero time.
func (i Index) SlowFlushBegan() (first time.Time) {
	last := i.LastFlush()
	for _, shard := range i.Shards {
		own := shard.flushTime()
		isInDoubt := !own.IsZero() && !shard.wasFlushedWith(last) && last.Sub(own) <= slowFlushWindow
		if isInDoubt && (first.IsZero() || own.Before(first)) {
			first = own
		}
	}
	return first
}

// CutBeforeFlush returns the cut of a shard. One that was not flushed with the others is cut at their time.
func (i Index) CutBeforeFlush(flush time.Time, shard int) Cut {
	cut := Cut{Time: flush}
	if own := i.Shards[shard]; own.wasFlushedWith(flush) {
		cut.Flush = own.LastFlush
	}
	return cut
}
