package backup

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/archive"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

// schedule is the archive of an instance, with its bases.
type schedule struct {
	*instance
	folder   backupapi.Store
	archiver *Archiver
	// storeIsDown fails the archiver's requests.
	storeIsDown atomic.Bool
	stop        func()
	bases       []backupapi.Store
	horizon     string
}

func (in *instance) newSchedule() *schedule {
	s := &schedule{instance: in, folder: newFolder(in.t)}
	s.folder.Folder = backupapi.ArchiveFolder(s.folder.Folder, "shop", "nightly")
	s.start()
	return s
}

// start runs an archiver for the pods that there are now.
func (s *schedule) start() {
	var hosts []string
	for _, p := range s.pods {
		hosts = append(hosts, p.address.Host)
	}
	source, horizon := s.source, s.horizon
	source.LookupHost = func(context.Context, string) ([]string, error) { return hosts, nil }
	store, err := openOver(roundTripper(func(request *http.Request) (*http.Response, error) {
		if s.storeIsDown.Load() {
			return refusal(http.StatusForbidden, "AccessDenied"), nil
		}
		return http.DefaultTransport.RoundTrip(request)
	}), s.folder, rightKeys)
	redistest.Must(s.t, err)
	archiver := &Archiver{
		Source: func() (Source, error) { return source, nil }, Store: store, Horizon: func() string { return horizon },
		Interval: 400 * time.Millisecond,
		Log:      slog.New(slog.NewTextHandler(redistest.NewLog(s.t, "the archiver"), nil)),
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { archiver.Run(ctx) })
	s.archiver, s.stop = archiver, func() { cancel(); running.Wait() }
	s.t.Cleanup(s.stop)
}

func (s *schedule) awaitReport(what string, test func(backupapi.ArchiveReport) bool) (report backupapi.ArchiveReport) {
	s.t.Helper()
	redistest.Eventually(s.t, "the archiver "+what, func() error {
		report = s.archiver.Report()
		return redistest.Expect(test(report), report, nil)
	})
	return report
}

func (s *schedule) saveBase() {
	s.t.Helper()
	folder := s.folder
	folder.Folder = path.Join(backupapi.BasesPrefix(folder.Folder)+fmt.Sprintf("20270101-%06d", len(s.bases)), "run")
	_, err := s.attempt(folder).Save(s.t.Context())
	redistest.Must(s.t, err)
	s.bases = append(s.bases, folder)
}

// supplyBase does what the operator does when the archiver asks for a base.
func (s *schedule) supplyBase() {
	s.t.Helper()
	s.awaitReport("asks for a base", func(r backupapi.ArchiveReport) bool { return !r.NeedsBaseSince.IsZero() })
	s.saveBase()
	s.quietMoment()
}

// quietMoment returns a time that can be restored, at which the archive had every write so far.
func (s *schedule) quietMoment() time.Time {
	s.t.Helper()
	var moment time.Time
	for range 2 { // The writes may arrive just after the first.
		moment = time.Now()
		s.awaitReport("covers this moment", func(r backupapi.ArchiveReport) bool {
			return len(r.Spans) > 0 && r.Spans[len(r.Spans)-1].To.After(moment)
		})
	}
	return moment
}

func (s *schedule) download(moment backupapi.Moment, ordinal int) (Volume, error) {
	v := s.volume(ordinal)
	v.Moment = moment
	_, err := Restore(s.t.Context(), v, s.folder, rightKeys)
	return v, err
}

// digestAt restores a shard into a new instance.
func (s *schedule) digestAt(moment backupapi.Moment, ordinal int) string {
	s.t.Helper()
	v, err := s.download(moment, ordinal)
	redistest.Must(s.t, err)
	mode := agentapi.Standalone
	if s.source.Cluster {
		mode = agentapi.Cluster
	}
	p, _ := newInstance(s.t, s.build, mode).boot(v, agentapi.Up)
	return p.do("DEBUG DIGEST")
}

var beforeFlush = backupapi.Moment{BeforeLastFlush: true}

// churn makes writes whose effects depend on the server, its clock and the selected database.
func (p *pod) churn(random *rand.Rand, tag string) {
	p.t.Helper()
	choices := [][]string{
		{"INCR #counter"}, {"SET #ttl 5 EX 100000", "INCR #ttl"}, {"SADD #set a b c d e", "SPOP #set 2"}, {"XADD #events * a 1"},
		{"MULTI", "RPUSH #list x", "HINCRBYFLOAT #hash f 0.1", "EXEC"}, {"ZINCRBY #sorted 1.5 m"}, {"PUBLISH news FLUSHALL"},
		{"EVAL redis.call('append',KEYS[1],redis.call('time')[2]);return(1) 1 #script"}, {"SET #large " + strings.Repeat("x", 300_000)},
	}
	var commands []string
	for range 60 {
		if !p.source.Cluster && random.IntN(8) == 0 {
			commands = append(commands, fmt.Sprint("SELECT ", random.IntN(16)))
		}
		for _, command := range choices[random.IntN(len(choices))] {
			commands = append(commands, strings.ReplaceAll(command, "#", "{"+tag+"}"))
		}
	}
	p.do(commands...)
}

func (p *pod) awaitOffsetOf(primary *pod) {
	p.t.Helper()
	want, err := strconv.ParseInt(primary.info("Replication", "master_repl_offset"), 10, 64)
	redistest.Must(p.t, err)
	redistest.Eventually(p.t, "the replica has caught up", func() error {
		info, err := p.source.operatorDialer().Info(p.t.Context(), p.address)
		return redistest.Expect(info.Offset >= want, info.Offset, err)
	})
}

func (p *pod) awaitArchiver(want bool) {
	p.t.Helper()
	redistest.Eventually(p.t, fmt.Sprint("the server has an archiver: ", want), func() error {
		info, err := p.source.operatorDialer().Info(p.t.Context(), p.address)
		return redistest.Expect(info.HasArchiver == want, info, err)
	})
}

func TestAnArchiveOfALoneServerRestoresEachMoment(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		random := rand.New(rand.NewPCG(1, 0))
		in := newInstance(t, build, agentapi.Standalone)
		server := in.add()
		server.fill("a")
		s := in.newSchedule()
		s.supplyBase()
		server.churn(random, "a")
		same(t, "the replicas that confirm a write", server.do("SET key 1", "WAIT 1 1200"), "0")
		earlier, earlierDigest := s.quietMoment(), server.do("DEBUG DIGEST")

		s.stop()
		server.churn(random, "a")
		s.start()
		s.saveBase()
		server.churn(random, "a")
		digest := server.do("DEBUG DIGEST")
		server.do("MULTI", "SET lost 1", "FLUSHALL", "EXEC", "SET after 1")
		s.saveBase()
		s.quietMoment()

		same(t, "the data before the flush", s.digestAt(beforeFlush, 0), digest)
		same(t, "the data at an earlier time", s.digestAt(backupapi.Moment{Time: earlier}, 0), earlierDigest)
		for _, outside := range []time.Duration{-time.Hour, time.Hour} {
			_, err := s.download(backupapi.Moment{Time: earlier.Add(outside)}, 0)
			redistest.Refused(t, err, "It can restore "+s.archiver.Report().Spans[0].From.Format(time.RFC3339)+" to ")
		}
	})
}

func TestAnArchiveFollowsAFailoverOfACluster(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		random := rand.New(rand.NewPCG(2, 0))
		in := newInstance(t, build, agentapi.Cluster)
		low, high, replica := in.formCluster()
		low.fill("b")
		s := in.newSchedule()
		s.supplyBase()
		replica.awaitArchiver(true)
		low.churn(random, "b")
		high.churn(random, "a")

		replica.do("CLUSTER FAILOVER")
		replica.await("Replication", "role", "master")
		low.await("Replication", "master_link_status", "up")
		low.do("CLIENT UNPAUSE") // As a handover does. On Redis 6.2 it would apply nothing for 10 s.
		replica.churn(random, "b")
		digests := []string{replica.do("DEBUG DIGEST"), high.do("DEBUG DIGEST")}
		high.do("FLUSHALL", "SET {a}after 1")
		replica.do("FLUSHALL")
		s.quietMoment()
		same(t, "the gap", s.archiver.Report().Gap, "")
		same(t, "the shards before the flush", []string{s.digestAt(beforeFlush, 0), s.digestAt(beforeFlush, 1)}, digests)

		low.do("CLUSTER FAILOVER")
		low.await("Replication", "role", "master")
		low.do("CLUSTER SETSLOT 0 MIGRATING " + high.node().ID)
		s.awaitReport("ends the span", func(r backupapi.ArchiveReport) bool { return r.Gap == "slots began to move" })
		moving := time.Now()
		low.do("CLUSTER SETSLOT 0 STABLE")
		s.supplyBase()
		_, err := s.download(backupapi.Moment{Time: moving}, 0)
		redistest.Refused(t, err, "does not cover")
	})
}

// A replica passes its stream on without a SELECT.
func TestAStreamGoesOnInTheDatabaseOfItsBase(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		in := newInstance(t, build, agentapi.Standalone)
		primary, replica := in.add(), in.add()
		replica.do(fmt.Sprint("REPLICAOF ", primary.address.Host, " ", redistest.Port))
		replica.await("Replication", "master_link_status", "up")
		primary.do("SELECT 5", "SET first 1")
		s := in.newSchedule()
		s.supplyBase()
		replica.awaitArchiver(true)
		primary.do("SELECT 5", "SET second 1")

		replica.awaitOffsetOf(primary)
		primary.kill()
		replica.do("REPLICAOF NO ONE", "SELECT 6", "SET third 1")
		same(t, "the data after a failover", s.digestAt(backupapi.Moment{Time: s.quietMoment()}, 0), replica.do("DEBUG DIGEST"))
	})
}

func TestAStoreThatIsAwayCostsAGapAndNoMemory(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Builds(t)[1], agentapi.Standalone)
	in.settings.Config += "repl-backlog-size 1mb\n"
	server := in.add()
	s := in.newSchedule()
	s.supplyBase()
	server.do("SET before 1")
	before, digest := s.quietMoment(), server.do("DEBUG DIGEST")

	s.storeIsDown.Store(true)
	for range 2 * maxBuffered >> 20 {
		server.do("SET large " + strings.Repeat("x", 1<<20))
	}
	server.awaitArchiver(false)
	s.awaitReport("says why", func(r backupapi.ArchiveReport) bool {
		return strings.Contains(r.Problem, "S3 refuses") && strings.Contains(r.Gap, "repl-backlog-size")
	})
	s.storeIsDown.Store(false)
	s.supplyBase()
	same(t, "the spans", len(s.archiver.Report().Spans), 2)
	same(t, "the data before the gap", s.digestAt(backupapi.Moment{Time: before}, 0), digest)

	// The first base is kept beyond retention, so its stream goes.
	s.stop()
	s.horizon = backupNameOf(s.bases[1].Folder)
	s.start()
	redistest.Eventually(t, "the first generation is deleted", func() error {
		indexes, _, err := open(t, s.folder).readIndexes(t.Context())
		return redistest.Expect(len(indexes) == 1, len(indexes), err)
	})
	same(t, "the data after the gap", s.digestAt(backupapi.Moment{Time: s.quietMoment()}, 0), server.do("DEBUG DIGEST"))
}

func TestAnArchiverDoesNotHoldAFenceOpen(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Builds(t)[1], agentapi.Standalone)
	server := in.add()
	s := in.newSchedule()
	server.awaitArchiver(true)
	server.do("CONFIG SET " + redis.FenceSetting + " 1")
	s.awaitReport("says why it has left", func(r backupapi.ArchiveReport) bool { return strings.Contains(r.Problem, redis.FenceSetting) })
	server.awaitArchiver(false)
}

func TestTheTimesBeforeTheHorizonAreRefusedAlthoughTheirBaseIsKept(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Builds(t)[1], agentapi.Standalone)
	server := in.add()
	s := in.newSchedule()
	s.supplyBase()
	server.do("SET key 1")
	_, err := s.download(beforeFlush, 0)
	redistest.Refused(t, err, "holds no FLUSHALL")
	early := s.quietMoment()
	s.saveBase()
	s.assumeNoClockSkew(s.bases[1])
	first := s.segments()[0]
	server.do("SET key 2")
	s.stop()
	s.horizon = backupNameOf(s.bases[1].Folder)
	s.start()
	redistest.Eventually(t, "the first segment is deleted", func() error {
		return redistest.Expect(!slices.Contains(s.segments(), first), first, nil)
	})
	_, err = s.download(backupapi.Moment{Time: early}, 0)
	redistest.Refused(t, err, "does not cover")
	late := backupapi.Moment{Time: s.quietMoment()}
	same(t, "the data after pruning", s.digestAt(late, 0), server.do("DEBUG DIGEST"))

	// Retention goes on after continuous is turned off, and the first base has no stream.
	s.stop()
	redistest.Must(t, open(t, s.bases[1]).Delete(t.Context()))
	_, err = s.download(late, 0)
	redistest.Refused(t, err, "does not cover")
}

// assumeNoClockSkew lets the segments from just before a base be deleted.
func (s *schedule) assumeNoClockSkew(folder backupapi.Store) {
	store, m, err := open(s.t, folder).findBackup(s.t.Context())
	redistest.Must(s.t, err)
	m.Started = m.Started.Add(maxClockSkew)
	redistest.Must(s.t, store.writeManifest(s.t.Context(), m))
}

// segments lists those of the first generation.
func (s *schedule) segments() (names []archive.SegmentName) {
	store := open(s.t, s.folder)
	indexes, _, err := store.readIndexes(s.t.Context())
	redistest.Must(s.t, err)
	for name, err := range store.segmentsAfter(s.t.Context(), indexes[0], time.Time{}) {
		redistest.Must(s.t, err)
		names = append(names, name)
	}
	return names
}

func TestAServerWithNoAOFGetsARestoredStream(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		in := newInstance(t, build, agentapi.Standalone)
		server := in.add()
		server.fill("a")
		s := in.newSchedule()
		s.supplyBase()
		server.churn(rand.New(rand.NewPCG(3, 0)), "a")
		v, err := s.download(backupapi.Moment{Time: s.quietMoment()}, 0)
		redistest.Must(t, err)
		target := newInstance(t, in.build, agentapi.Standalone)
		target.settings.Config = strings.ReplaceAll(target.settings.Config, "appendonly yes", "appendonly no")
		restored, _ := target.boot(v, agentapi.Up)
		same(t, "the AOF", restored.info("Persistence", "aof_enabled"), "0")
		same(t, "the data", restored.do("DEBUG DIGEST"), server.do("DEBUG DIGEST"))
	})
}

// With TLS, each write of the server is a read of its own.
func TestAnArchiveKeepsUpWithManySmallWrites(t *testing.T) {
	t.Parallel()
	in := newInstance(t, redistest.Builds(t)[1], agentapi.Standalone)
	server := in.add()
	s := in.newSchedule()
	s.supplyBase()
	for range 20_000 {
		redistest.Must(t, server.client.Incr(t.Context(), "counter").Err())
	}
	same(t, "the data", s.digestAt(backupapi.Moment{Time: s.quietMoment()}, 0), server.do("DEBUG DIGEST"))
}
