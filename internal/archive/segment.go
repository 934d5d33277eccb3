package archive

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A segment is one line of JSON that describes a part for each shard, and then each part's bytes as a Zstandard frame.

// SegmentName names a segment's file. Names sort by time.
type SegmentName struct {
	// Sealed is a time, in Unix milliseconds, by which all its bytes had arrived.
	Sealed int64
	Run    string
}

var segmentPattern = regexp.MustCompile(`^(\d{14})-([a-z0-9]+)\.seg$`)

func (n SegmentName) String() string { return fmt.Sprintf("%014d-%s.seg", n.Sealed, n.Run) }

// ParseSegmentName reports false for any other file.
func ParseSegmentName(file string) (SegmentName, bool) {
	match := segmentPattern.FindStringSubmatch(file)
	if match == nil {
		return SegmentName{}, false
	}
	sealed, err := strconv.ParseInt(match[1], 10, 64)
	return SegmentName{Sealed: sealed, Run: match[2]}, err == nil
}

// Part is what a segment holds of one shard's stream.
type Part struct {
	// Start is the offset before its first byte.
	Start int64  `json:"start"`
	Marks []Mark `json:"marks,omitempty"`
	// Sealed is that of the segment's name.
	Sealed int64 `json:"sealed"`
	// Packed is the length of its frame.
	Packed int    `json:"packed"`
	Bytes  []byte `json:"-"`
}

// Segment is the bytes that arrived between two times, and the index as it is with them.
type Segment struct {
	Name  SegmentName
	Parts []Part
	Index Index
}

// Size returns how many bytes of stream the segment holds.
func (s Segment) Size() (size int) {
	for _, part := range s.Parts {
		size += len(part.Bytes)
	}
	return size
}

// With valid options, neither constructor fails.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxPartSize))
		return d
	})
)

// maxPartSize is more than an archiver ever holds.
const maxPartSize = 64 << 20

// Encode returns the content of the segment's file.
func (s Segment) Encode() ([]byte, error) {
	var frames []byte
	for i := range s.Parts {
		before := len(frames)
		frames = encoder().EncodeAll(s.Parts[i].Bytes, frames)
		s.Parts[i].Sealed, s.Parts[i].Packed = s.Name.Sealed, len(frames)-before
	}
	header, err := json.Marshal(s.Parts)
	return slices.Concat(header, []byte("\n"), frames), err
}

// ReadPart reads one shard's part from a segment's file, and skips the others.
func ReadPart(file io.ReadSeeker, shard int) (Part, error) {
	buffered := bufio.NewReader(file)
	header, err := buffered.ReadBytes('\n')
	if err != nil {
		return Part{}, err
	}
	var parts []Part
	if err := json.Unmarshal(header, &parts); err != nil {
		return Part{}, err
	}
	if shard >= len(parts) || parts[shard].Packed < 0 || parts[shard].Packed > maxPartSize {
		return Part{}, fmt.Errorf("it has no part for shard %d", shard)
	}
	part := parts[shard]
	if part.Packed == 0 {
		return part, nil
	}
	var skipped int
	for _, earlier := range parts[:shard] {
		skipped += earlier.Packed
	}
	if skipped > 0 {
		if _, err := file.Seek(int64(len(header)+skipped), io.SeekStart); err != nil {
			return part, err
		}
		buffered.Reset(file)
	}
	frame := make([]byte, part.Packed)
	if _, err := io.ReadFull(buffered, frame); err != nil {
		return part, err
	}
	part.Bytes, err = decoder().DecodeAll(frame, nil)
	return part, err
}
