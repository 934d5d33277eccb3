package archive

import (
	"errors"
	"fmt"
	"io"
	"time"
)

// flushWindow is how far apart the flushes of a Cluster's shards may be, and still count as one.
const flushWindow = 10 * time.Second

// ErrBaseTooLate means that a base holds writes from after the cut.
var ErrBaseTooLate = errors.New("the base is from after the moment to restore")

// Cut is where a shard's stream is to end: before a flush if that is set, and otherwise at a time.
type Cut struct {
	Time  time.Time
	Flush Mark
}

// CutBeforeLastFlush returns the cut of a shard. One that was not flushed with the others is cut at their time.
func (i Index) CutBeforeLastFlush(shard int) Cut {
	cut := Cut{Time: i.LastFlush()}
	if own := i.Shards[shard].LastFlush; own != (Mark{}) && cut.Time.Sub(time.UnixMilli(own.Time)) <= flushWindow {
		cut.Flush = own
	}
	return cut
}

// Splicer writes the stream that follows a base, from the parts of successive segments.
type Splicer struct {
	out io.Writer
	cut Cut
	// base is the offset of the base, written how far the output goes, and end how far it should.
	base, written, end int64
}

// NewSplicer writes the stream from the offset of a base.
func NewSplicer(out io.Writer, base int64, cut Cut) (*Splicer, error) {
	s := &Splicer{out: out, cut: cut, base: base, written: base, end: base}
	if cut.Flush != (Mark{}) {
		s.end = cut.Flush.Offset
	}
	if s.end < base {
		return nil, ErrBaseTooLate
	}
	return s, nil
}

// Add takes the next part. It may write past the cut.
func (s *Splicer) Add(part Part) error {
	if part.Start > s.written {
		return fmt.Errorf("the stream lacks the offsets from %d to %d", s.written, part.Start)
	}
	for _, mark := range part.Marks {
		if s.cut.Flush == (Mark{}) && mark.Time < s.cut.Time.UnixMilli() {
			s.end = max(s.end, mark.Offset)
		}
	}
	written, err := s.out.Write(part.Bytes[min(s.written-part.Start, int64(len(part.Bytes))):])
	s.written += int64(written)
	return err
}

// Length returns how many of the bytes that it has written come before the cut.
func (s *Splicer) Length() (int64, error) {
	if s.written < s.end {
		return 0, fmt.Errorf("the stream lacks the offsets from %d to %d", s.written, s.end)
	}
	return s.end - s.base, nil
}
