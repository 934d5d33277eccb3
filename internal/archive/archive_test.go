package archive

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/internal/clustermap"
)

var epoch = time.UnixMilli(1_800_000_000_000)

func command(words ...string) string {
	text := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		text += fmt.Sprintf("$%d\r\n%s\r\n", len(word), word)
	}
	return text
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// history is a stream, with what its writer knows about it.
type history struct {
	stream     []byte
	boundaries []int64
	lastFlush  int64
}

func randomHistory(random *rand.Rand) (h history) {
	values := []string{"", "1", "flushall", command("FLUSHALL"), command("MULTI"), "\r\n", strings.Repeat("x\n", 700)}
	h.boundaries, h.lastFlush = []int64{0}, -1
	for range 200 {
		unit := command("SET", "key", values[random.IntN(len(values))])
		switch random.IntN(40) {
		case 0:
			unit, h.lastFlush = command("flushDB", "ASYNC"), int64(len(h.stream))
		case 1:
			unit, h.lastFlush = command("MULTI")+unit+command("FLUSHALL")+command("EXEC"), int64(len(h.stream))
		case 2, 3, 4:
			unit = command("multi") + unit + unit + command("exec")
		case 5:
			unit = command("flushallx")
		}
		h.stream = append(h.stream, unit...)
		h.boundaries = append(h.boundaries, int64(len(h.stream)))
	}
	return h
}

// recording is a history in the second of two shards, stored by archivers that were killed at random.
type recording struct {
	files [][]byte
	index Index
	// arrivals says how far the stream had come after each piece that was stored.
	arrivals []Mark
}

func record(t *testing.T, random *rand.Rand, stream []byte) (stored recording) {
	start := NewShard(clustermap.AllSlots(), Position{ReplID: "a"})
	stored.index = NewIndex(epoch, true, []Shard{start, start})
	recorder, now := NewRecorder(stored.index), epoch
	var unsealed []Mark
	for stored.index.Shards[1].End < int64(len(stream)) {
		now = now.Add(markInterval * time.Millisecond)
		from := recorder.Position(1).Offset
		to := min(from+1+random.Int64N(600), int64(len(stream)))
		_, _, err := recorder.Write(1, stream[from:to], now)
		must(t, err)
		_, _, err = recorder.Write(0, []byte(command("PING")), now)
		must(t, err)
		unsealed = append(unsealed, Mark{Time: now.UnixMilli(), Offset: to})
		switch random.IntN(12) {
		case 0:
			recorder, unsealed = NewRecorder(stored.index), nil
		case 1, 2, 3:
			segment := recorder.Seal(now)
			file, err := segment.Encode()
			must(t, err)
			stored.files, stored.index = append(stored.files, file), segment.Index
			stored.arrivals, unsealed = append(stored.arrivals, unsealed...), nil
		}
	}
	return stored
}

func (r recording) splice(files [][]byte, base int64, cut Cut) ([]byte, error) {
	var out bytes.Buffer
	splicer := NewSplicer(&out, base, cut)
	for _, file := range files {
		part, err := ReadPart(bytes.NewReader(file), 1)
		if err != nil {
			return nil, err
		}
		if err := splicer.Add(part); err != nil {
			return nil, err
		}
	}
	length, err := splicer.Length(r.index.Shards[1].End)
	return out.Bytes()[:length], err
}

func TestAStreamIsCutAtTheLastBoundaryThatHadArrived(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		h := randomHistory(random)
		stored := record(t, random, h.stream)
		for range 10 {
			moment := stored.arrivals[random.IntN(len(stored.arrivals))].Time
			var arrived int64
			for _, arrival := range stored.arrivals {
				if arrival.Time < moment {
					arrived = max(arrived, arrival.Offset)
				}
			}
			count, _ := slices.BinarySearch(h.boundaries, arrived+1)
			base, end := h.boundaries[random.IntN(count)], h.boundaries[count-1]
			got, err := stored.splice(stored.files, base, Cut{Time: time.UnixMilli(moment)})
			if err != nil || !bytes.Equal(got, h.stream[base:end]) {
				t.Fatalf("seed %d: got %d bytes after %d, want them up to %d: %v", seed, len(got), base, end, err)
			}
		}
		if h.lastFlush >= 0 {
			got, err := stored.splice(stored.files, 0, stored.index.CutBeforeFlush(stored.index.LastFlush(), 1))
			if err != nil || !bytes.Equal(got, h.stream[:h.lastFlush]) {
				t.Fatalf("seed %d: got %d bytes before the flush at %d: %v", seed, len(got), h.lastFlush, err)
			}
		}
	}
}

func TestADamagedArchiveIsRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	stored := record(t, random, randomHistory(random).stream)
	changed := slices.Clone(stored.files)
	changed[3] = slices.Clone(changed[3])
	changed[3][len(changed[3])-1]++
	for name, files := range map[string][][]byte{
		"a segment is missing": slices.Delete(slices.Clone(stored.files), 3, 4),
		"the last are missing": stored.files[:1],
		"a byte has changed":   changed,
	} {
		for _, cut := range []Cut{stored.index.CutBeforeFlush(stored.index.LastFlush(), 1), {Time: stored.index.LastFlush()}} {
			if _, err := stored.splice(files, 0, cut); err == nil {
				t.Errorf("%s: the stream is accepted up to %v", name, cut)
			}
		}
	}
}

func TestAStreamFollowsOnlyAForkThatIsAheadOfIt(t *testing.T) {
	ping := []byte(command("PING"))
	size := int64(len(ping))
	recorder := NewRecorder(NewIndex(epoch, false, []Shard{NewShard(clustermap.AllSlots(), Position{"a", 100})}))
	write := func() {
		_, _, err := recorder.Write(0, ping, epoch)
		must(t, err)
	}
	write()
	if recorder.Follow(0, Position{"a", 100}, "b") || recorder.Follow(0, Position{"other", 500}, "b") {
		t.Fatal("it follows a history that lacks its bytes")
	}
	if !recorder.Follow(0, Position{"a", 100 + 2*size}, "b") {
		t.Fatal("it does not follow a failover")
	}
	write()
	write()
	stream := recorder.Seal(epoch).Index.Shards[0]
	for position, want := range map[Position]bool{
		{"a", 99}: false, {"a", 100}: true, {"a", 100 + 2*size}: true, {"a", 100 + 3*size}: false,
		{"b", 100 + 3*size}: true, {"b", 100 + 4*size}: false, {"other", 100}: false,
	} {
		if stream.PassesThrough(position) != want {
			t.Errorf("passes through %v: want %t", position, want)
		}
	}
}

func TestOnlyTimesThatTheStreamHasReachedAreWatched(t *testing.T) {
	recorder := NewRecorder(NewIndex(epoch, false, []Shard{NewShard(clustermap.AllSlots(), Position{"a", 100})}))
	at := func(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second).UTC() }
	for _, step := range []struct {
		second int
		offset int64
	}{{0, 100}, {8, 100}, {12, 200}, {30, 100}, {32, 100}, {34, 200}} {
		recorder.Expect(at(step.second), []Position{{"a", step.offset}})
	}
	got := recorder.Seal(at(35)).Index.SpansFrom(at(5))
	if want := []Span{{at(5), at(8)}, {at(30), at(32)}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnIndexOfFormat1Opens(t *testing.T) {
	index, err := ParseIndex([]byte(`{"format":1,"started":"2027-01-02T10:00:00Z","shards":[{"timelines":[{"id":"a","from":5}],` +
		`"end":30,"boundary":20,"lastFlush":{"t":1000,"o":10}}],"runs":[{"id":"r1","lastSealed":2000}]}`))
	must(t, err)
	counted, _ := ParseSegmentName("00000000002000-r1.seg")
	orphan, _ := ParseSegmentName("00000000002001-r1.seg")
	if !index.Counts(counted) || index.Counts(orphan) {
		t.Errorf("the wrong segments count in %+v", index)
	}
	if cut := index.CutBeforeFlush(index.LastFlush(), 0); cut.Flush.Offset != 10 || index.Folder() != "20270102T100000.000Z" {
		t.Errorf("got %+v in %s", cut, index.Folder())
	}
	if _, err := ParseIndex([]byte(`{"format":2,"shards":"new"}`)); err == nil || !strings.Contains(err.Error(), "upgrade the operator") {
		t.Errorf("a later format gives %v", err)
	}
}
