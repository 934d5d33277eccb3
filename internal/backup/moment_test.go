package backup

import (
	"strings"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/archive"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

func TestTheLastFlushIsRefusedWhereItCouldBeAnother(t *testing.T) {
	noon := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	flushedAt := func(times ...time.Time) (g storedGeneration) {
		for _, at := range times {
			g.Shards = append(g.Shards, archive.Shard{LastFlush: archive.Mark{Time: at.UnixMilli() - 1}})
		}
		return g
	}
	const pinsNoon = `time: "2027-03-01T12:00:00Z"`
	for name, test := range map[string]struct {
		generations            []storedGeneration
		isBehind, replacesData bool
		refusal                string
	}{
		"the archive is current":      {generations: []storedGeneration{{}, flushedAt(noon)}, replacesData: true},
		"its source is gone":          {generations: []storedGeneration{flushedAt(noon)}, isBehind: true},
		"it is behind a running one":  {generations: []storedGeneration{flushedAt(noon)}, isBehind: true, replacesData: true, refusal: pinsNoon},
		"a gap follows":               {generations: []storedGeneration{flushedAt(noon), {}}, refusal: pinsNoon},
		"shards were flushed by hand": {generations: []storedGeneration{flushedAt(noon.Add(time.Minute), noon)}, refusal: pinsNoon},
		"there was none":              {generations: []storedGeneration{{}}, refusal: "holds no FLUSHALL"},
	} {
		t.Run(name, func(t *testing.T) {
			flushed, err := archiveContents{generations: test.generations, isBehind: test.isBehind}.lastFlush(test.replacesData)
			if test.refusal != "" {
				redistest.Refused(t, err, test.refusal)
				return
			}
			redistest.Must(t, err)
			same(t, "the flush", flushed, noon)
		})
	}
}

func TestAFlushThatWasJustMadeIsWaitedForAndCanBeNamedByItsTime(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Builds(t)[1], agentapi.Standalone)
	server := in.add()
	s := in.newSchedule()
	s.supplyBase()
	server.do("SET old 1", "FLUSHALL")
	s.quietMoment()
	digest := server.do("SET new 1", "DEBUG DIGEST")
	server.do("FLUSHALL")
	same(t, "the data before the second flush", s.digestAt(beforeFlush, 0), digest)
	s.quietMoment()
	same(t, "the data at its time", s.digestAt(backupapi.Moment{Time: s.archiver.Report().LastFlush}, 0), digest)
}

func TestDamagedBasesGiveWayToAnOlderOne(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Builds(t)[1], agentapi.Standalone)
	server := in.add()
	s := in.newSchedule()
	s.supplyBase()
	for range 2 {
		server.do("INCR key")
		s.saveBase()
	}
	withBadSnapshot, m, err := open(t, s.bases[1]).findBackup(t.Context())
	redistest.Must(t, err)
	redistest.Must(t, withBadSnapshot.put(t.Context(), m.Shards[0].File, "text/plain", []byte("damaged")))
	redistest.Must(t, open(t, s.bases[2]).put(t.Context(), manifestName, "text/plain", []byte("damaged")))
	redistest.Must(t, open(t, s.folder).put(t.Context(), "20200101T000000.000Z/"+archive.IndexName, "text/plain", []byte("damaged")))

	s.stop()
	s.start()
	same(t, "the data", s.digestAt(backupapi.Moment{Time: s.quietMoment()}, 0), server.do("DEBUG DIGEST"))
	s.awaitReport("names the manifest", func(r backupapi.ArchiveReport) bool { return strings.Contains(r.PruningProblem, s.bases[2].Folder) })
}

func TestASecondArchiverDeletesNothingOfTheFirst(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Builds(t)[1], agentapi.Standalone)
	server := in.add()
	s := in.newSchedule()
	s.supplyBase()

	// The drill's retention has passed every base that it knows to lie on the first stream.
	drill := &schedule{instance: newInstance(t, in.build, agentapi.Standalone), folder: s.folder, horizon: "nightly-2028"}
	drill.add()
	drill.start()
	drill.awaitReport("notices the other", func(r backupapi.ArchiveReport) bool { return r.PruningProblem == errSharedFolder.Error() })
	server.do("SET key 1")
	same(t, "the data", s.digestAt(backupapi.Moment{Time: s.quietMoment()}, 0), server.do("DEBUG DIGEST"))
}
