package archive

import (
	"fmt"
	"io"
	"time"
)

// Cut is where a shard's stream is to end: before a flush if that is set, and otherwise at a time.
type Cut struct {
	Time  time.Time
	Flush Mark
}

// IsAfter reports whether a base at this offset is without the flush. A cut by time is after every base that is older.
func (c Cut) IsAfter(offset int64) bool { return c.Flush == (Mark{}) || offset <= c.Flush.Offset }

// Splicer writes the stream that follows a base, from the parts of successive segments.
type Splicer struct {
	out io.Writer
	cut Cut
	// base is the offset of the base, written how far the output goes, and end how far it should.
	base, written, end int64
	// hasPassedCut means that a part has come from a segment that was sealed after the cut.
	hasPassedCut bool
}

// NewSplicer writes the stream from the offset of a base, which the cut must be after.
func NewSplicer(out io.Writer, base int64, cut Cut) *Splicer {
	return &Splicer{out: out, cut: cut, base: base, written: base, end: max(base, cut.Flush.Offset)}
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
	s.hasPassedCut = s.hasPassedCut || part.Sealed > s.cut.Time.UnixMilli()
	written, err := s.out.Write(part.Bytes[min(s.written-part.Start, int64(len(part.Bytes))):])
	s.written += int64(written)
	return err
}

// Length returns how many of the bytes that it has written come before the cut. stored is the end of the shard's stream,
// by which it notices that the last segments before the cut are missing.
func (s *Splicer) Length(stored int64) (int64, error) {
	if s.written < s.end {
		return 0, fmt.Errorf("the stream lacks the offsets from %d to %d", s.written, s.end)
	}
	if !s.hasPassedCut && s.written < stored {
		return 0, fmt.Errorf("the stream lacks the offsets after %d", s.written)
	}
	return s.end - s.base, nil
}
