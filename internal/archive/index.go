// Package archive is the stored form of a replication stream: its index, its segments, and the places where it may be
// cut. It talks neither to a server nor to a store.
package archive

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/clustermap"
)

const (
	// IndexName is the index's file in a generation's folder.
	IndexName = "archive.json"
	// format changes only if an older reader would get a generation wrong. It stands for the segments too.
	format = 1
	// maxBlindTime is the longest interruption that does not end a span. Its writes count as made when they arrived.
	maxBlindTime = 10 * time.Second
)

// Index describes a generation: the streams of all shards, for as long as none had a gap and no slot moved. It is
// written after each segment, and a segment that it does not name counts for nothing.
type Index struct {
	Format  int       `json:"format"`
	Started time.Time `json:"started"`
	Cluster bool      `json:"cluster,omitempty"`
	Shards  []Shard   `json:"shards"`
	// Watched are the times at which the streams are known to have been complete, oldest first.
	Watched []Span `json:"watched,omitempty"`
	Runs    []Run  `json:"runs,omitempty"`
	// KeptFrom is when the oldest base completed whose stream is kept. The segments of an earlier one may be gone.
	KeptFrom time.Time `json:"keptFrom,omitzero"`
}

// Span is a stretch of time, with both its ends.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Contains reports whether the moment is in the span.
func (s Span) Contains(moment time.Time) bool { return !moment.Before(s.From) && !moment.After(s.To) }

// Run is the work of one archiver process. Two that overlap, as when a node is cut off, do not read each other's segments.
type Run struct {
	ID string `json:"id"`
	// LastSealed is the time in the name of its last segment that counts.
	LastSealed int64 `json:"lastSealed"`
}

// Shard is one shard's stream. Its offsets are the server's.
type Shard struct {
	// Slots are all of them if the source is no Cluster.
	Slots clustermap.Slots `json:"slots"`
	// Timelines are the replication IDs that the stream has had, oldest first.
	Timelines []Timeline `json:"timelines"`
	// End is where the stored bytes end, and Boundary where their last whole command or transaction does.
	End      int64 `json:"end"`
	Boundary int64 `json:"boundary"`
	// LastFlush is the boundary before the last FLUSHALL or FLUSHDB.
	LastFlush Mark `json:"lastFlush,omitzero"`
}

// Timeline is a replication ID, and the offset from which the stream has it.
type Timeline struct {
	ID   string `json:"id"`
	From int64  `json:"from"`
}

// Mark says that the stream had arrived up to a boundary at a time, in Unix milliseconds.
type Mark struct {
	Time   int64 `json:"t"`
	Offset int64 `json:"o"`
}

// Position is a place in a server's history.
type Position struct {
	ReplID string `json:"replID"`
	Offset int64  `json:"offset"`
}

// NewShard returns a stream that begins at a position.
func NewShard(slots clustermap.Slots, start Position) Shard {
	return Shard{Slots: slots, Timelines: []Timeline{{ID: start.ReplID, From: start.Offset}}, End: start.Offset, Boundary: start.Offset}
}

// NewIndex returns the index of a generation that begins now.
func NewIndex(now time.Time, isCluster bool, shards []Shard) Index {
	return Index{Format: format, Started: now.UTC(), Cluster: isCluster, Shards: shards}
}

// ParseIndex reads an index. Its error continues a sentence that names the file.
func ParseIndex(content []byte) (index Index, err error) {
	err = json.Unmarshal(content, &index)
	if index.Format > format {
		return index, fmt.Errorf("has format %d, and this operator reads only up to %d: upgrade the operator", index.Format, format)
	}
	lacksTimeline := slices.ContainsFunc(index.Shards, func(s Shard) bool { return len(s.Timelines) == 0 })
	if isIncomplete := len(index.Shards) == 0 || lacksTimeline; err == nil && isIncomplete {
		err = errors.New("it lacks shards or their timelines")
	}
	if err != nil {
		return index, fmt.Errorf("is corrupt: %w", err)
	}
	return index, nil
}

// Folder returns the name of the generation's folder. Names sort by age.
func (i Index) Folder() string { return i.Started.Format("20060102T150405.000Z") }

func (i Index) clone() Index {
	i.Shards, i.Watched, i.Runs = slices.Clone(i.Shards), slices.Clone(i.Watched), slices.Clone(i.Runs)
	return i
}

// ReplID returns the ID that the stream has now.
func (s Shard) ReplID() string { return s.Timelines[len(s.Timelines)-1].ID }

// PassesThrough reports whether the stream carries on from a position. It does not from one that a failover has undone.
func (s Shard) PassesThrough(position Position) bool {
	at := slices.IndexFunc(s.Timelines, func(t Timeline) bool { return t.ID == position.ReplID })
	if at < 0 || position.Offset < s.Timelines[0].From {
		return false
	}
	until := s.Boundary
	if at+1 < len(s.Timelines) {
		until = min(until, s.Timelines[at+1].From)
	}
	return position.Offset <= until
}

// SpansFrom returns the times that can be restored with a base from this moment.
func (i Index) SpansFrom(base time.Time) (spans []Span) {
	for _, span := range i.Watched {
		if span.From.Before(base) {
			span.From = base
		}
		if !span.To.Before(span.From) {
			spans = append(spans, span)
		}
	}
	return spans
}

// KeepingFrom returns the index without the times before a base, so that the segments before that may be deleted.
func (i Index) KeepingFrom(base time.Time) Index {
	if base.After(i.KeptFrom) {
		i.Watched, i.KeptFrom = i.SpansFrom(base), base
	}
	return i
}

// WatchedUntil returns the zero time if the streams have never been known to be complete.
func (i Index) WatchedUntil() time.Time {
	if len(i.Watched) == 0 {
		return time.Time{}
	}
	return i.Watched[len(i.Watched)-1].To
}

// Counts reports whether a segment belongs to the generation.
func (i Index) Counts(name SegmentName) bool {
	return slices.ContainsFunc(i.Runs, func(run Run) bool { return run.ID == name.Run && name.Sealed <= run.LastSealed })
}
