package archive

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"
)

// markInterval, in milliseconds, is how precisely a time can be restored.
const markInterval = 100

// Recorder collects the streams of a generation into segments. Its methods may be called concurrently.
type Recorder struct {
	mutex    sync.Mutex
	index    Index
	run      SegmentName
	scanners []scanner
	parts    []Part
	size     int
	// pending is the last checkpoint, until the streams have reached it.
	pending *checkpoint
}

// checkpoint is where each shard's primary was, just after a time.
type checkpoint struct {
	time      time.Time
	primaries []Position
}

// NewRecorder carries on from an index. Each stream must be sent again from its boundary, which Position returns.
func NewRecorder(index Index) *Recorder {
	r := &Recorder{index: index.clone(), run: SegmentName{Run: strings.ToLower(rand.Text()[:8])}}
	for _, run := range index.Runs {
		r.run.Sealed = max(r.run.Sealed, run.LastSealed)
	}
	r.index.Runs = append(r.index.Runs, Run{ID: r.run.Run})
	for _, shard := range index.Shards {
		r.scanners = append(r.scanners, newScanner(shard.Boundary))
	}
	r.beginSegment()
	return r
}

func (r *Recorder) beginSegment() {
	r.parts, r.size = make([]Part, len(r.index.Shards)), 0
	for i, shard := range r.index.Shards {
		r.parts[i].Start = shard.End
	}
}

// Position returns where the bytes for the next Write must begin.
func (r *Recorder) Position(shard int) Position {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return Position{ReplID: r.index.Shards[shard].ReplID(), Offset: r.scanners[shard].offset}
}

// Write adds the next bytes of a shard's stream. It returns how many of them are new, and the size of the open segment.
func (r *Recorder) Write(shard int, piece []byte, now time.Time) (added, size int, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	stream, scan, part := &r.index.Shards[shard], &r.scanners[shard], &r.parts[shard]
	stored := min(stream.End-scan.offset, int64(len(piece)))
	arrived := now.UnixMilli()
	if err := scan.scan(piece, func(boundary int64) { stream.LastFlush = Mark{Time: arrived, Offset: boundary} }); err != nil {
		return 0, r.size, err
	}
	fresh := piece[stored:]
	part.Bytes = append(part.Bytes, fresh...)
	stream.End += int64(len(fresh))
	r.size += len(fresh)
	if scan.boundary > stream.Boundary {
		stream.Boundary = scan.boundary
		if last := len(part.Marks) - 1; last >= 0 && part.Marks[last].Time/markInterval == arrived/markInterval {
			part.Marks = part.Marks[:last]
		}
		part.Marks = append(part.Marks, Mark{Time: arrived, Offset: scan.boundary})
	}
	return len(fresh), r.size, nil
}

// Follow notes that a shard's history goes on under a new ID, from a fork. It reports false, and changes nothing, if the
// stream has taken another way.
func (r *Recorder) Follow(shard int, fork Position, newID string) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	stream := &r.index.Shards[shard]
	if stream.ReplID() != fork.ReplID || stream.End > fork.Offset {
		return false
	}
	stream.Timelines = append(slices.Clip(stream.Timelines), Timeline{ID: newID, From: fork.Offset})
	return true
}

// Expect notes where each primary was just after a moment, at which no slot had moved. That moment can be restored if the
// streams get there before the next call.
func (r *Recorder) Expect(moment time.Time, primaries []Position) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.confirm()
	r.pending = &checkpoint{time: moment.UTC(), primaries: primaries}
}

func (r *Recorder) confirm() {
	if r.pending == nil {
		return
	}
	for i, primary := range r.pending.primaries {
		if !r.index.Shards[i].PassesThrough(primary) {
			return
		}
	}
	moment := r.pending.time
	r.pending = nil
	if last := len(r.index.Watched) - 1; last >= 0 && moment.Sub(r.index.Watched[last].To) <= maxBlindTime {
		r.index.Watched[last].To = moment
	} else {
		r.index.Watched = append(r.index.Watched, Span{From: moment, To: moment})
	}
}

// Forget drops from the index the times before a base, so that the segments before it may be deleted.
func (r *Recorder) Forget(base time.Time) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.index = r.index.KeepingFrom(base)
}

// ForgetRuns drops from the index the earlier runs whose segments are all from before a time.
func (r *Recorder) ForgetRuns(before time.Time) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.index.Runs = slices.DeleteFunc(r.index.Runs, func(run Run) bool { return run.ID != r.run.Run && run.LastSealed < before.UnixMilli() })
}

// Seal ends the open segment, and begins the next.
func (r *Recorder) Seal(now time.Time) Segment {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.confirm()
	r.run.Sealed = max(r.run.Sealed+1, now.UnixMilli()) // Names keep their order even if the clock is set back.
	r.index.Runs[len(r.index.Runs)-1].LastSealed = r.run.Sealed
	sealed := Segment{Name: r.run, Parts: r.parts, Index: r.index.clone()}
	r.beginSegment()
	return sealed
}
