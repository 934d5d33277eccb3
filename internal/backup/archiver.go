package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/redis-operator/redis-operator/internal/archive"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

const (
	// lookTimeout is short, since the other shards wait while a dead server is asked.
	lookTimeout = 2 * time.Second
	// lastUploadTimeout is within a pod's grace period.
	lastUploadTimeout = 20 * time.Second
	// surveysApart is how many intervals lie between two surveys of the store, unless a base is awaited.
	surveysApart = 15
)

// activity is a part of an archiver's work that can have a problem of its own.
type activity int

const (
	ofUploads activity = iota
	ofServers
	ofSurveys
	activities
)

// Archiver copies the replication streams of an instance to a store.
type Archiver struct {
	// Source is called for each look at the servers, since passwords and certificates change.
	Source func() (Source, error)
	Store  *Store
	// Horizon returns the name of the oldest backup within retention, or "". Older ones hold no stream back.
	Horizon func() string
	// Interval is the time between two segments.
	Interval time.Duration
	Log      *slog.Logger

	mutex sync.Mutex
	began time.Time
	// generations are what the store holds, oldest first.
	generations []storedGeneration
	isSurveyed  bool
	// gap says why the last generation ended. isBetween lasts until the next is in the store.
	gap       string
	isBetween bool
	problems  [activities]error
}

// storedGeneration is an index as it is in the store.
type storedGeneration struct {
	archive.Index
	// oldestBase is nil if no backup lies on its streams.
	oldestBase *base
}

// Run archives until ctx ends, and then stores what it has left.
func (a *Archiver) Run(ctx context.Context) {
	a.change(func() { a.began = time.Now() })
	indexes, err := persist(ctx, a, ofUploads, func() ([]archive.Index, error) {
		indexes, _, err := a.Store.readIndexes(ctx)
		return indexes, err
	})
	if err != nil {
		return
	}
	for _, index := range indexes {
		a.noteStored(index)
	}
	var surveys sync.WaitGroup
	defer surveys.Wait()
	surveys.Go(func() { a.keepSurveying(ctx) })

	if len(indexes) > 0 {
		a.runGeneration(ctx, indexes[len(indexes)-1])
	}
	for ctx.Err() == nil {
		if index, err := persist(ctx, a, ofServers, func() (archive.Index, error) { return a.firstIndex(ctx) }); err == nil {
			a.runGeneration(ctx, index)
		}
	}
}

// persist tries until it succeeds or ctx ends, and reports each failure meanwhile.
func persist[T any](ctx context.Context, a *Archiver, of activity, try func() (T, error)) (T, error) {
	return backoff.Retry(ctx, func() (T, error) {
		result, err := try()
		a.noteProblem(of, err)
		return result, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(a.Interval/4)), backoff.WithMaxElapsedTime(0))
}

func (a *Archiver) runGeneration(ctx context.Context, index archive.Index) {
	a.Log.Info("Archiving", "generation", index.Folder())
	g := a.newGeneration(index)
	uploadCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastUploadTimeout, cancel) })()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := g.watch(ctx); err != nil {
			a.Log.Info("The archive has a gap", "reason", err)
			a.change(func() { a.gap, a.isBetween = err.Error(), true })
		}
	}()
	g.upload(uploadCtx, ended)
	<-ended
}

func (a *Archiver) discover(ctx context.Context) (Source, []liveShard, error) {
	source, err := a.Source()
	if err != nil {
		return source, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	shards, err := source.currentShards(ctx)
	return source, shards, err
}

// firstIndex begins a generation where the primaries are now.
func (a *Archiver) firstIndex(ctx context.Context) (archive.Index, error) {
	source, shards, err := a.discover(ctx)
	if err != nil {
		return archive.Index{}, err
	}
	var streams []archive.Shard
	for _, live := range shards {
		primary := live.primary
		if !primary.info.BacklogHas(primary.info.Offset) {
			return archive.Index{}, errors.Join(fmt.Errorf("%s has no replication backlog yet", primary.address), source.startBacklog(ctx, primary))
		}
		streams = append(streams, archive.NewShard(live.slots, positionOf(primary.info)))
	}
	return archive.NewIndex(time.Now(), source.Cluster, streams), nil
}

// startBacklog asks for a snapshot and drops it. A server has no stream until a replica has done so.
func (s Source) startBacklog(ctx context.Context, primary server) error {
	conn, socket, err := s.dialAsReplica(ctx, primary.address, nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = requestSnapshot(socket, primary.info.Engine)
	return err
}

func (a *Archiver) storeSegment(ctx context.Context, segment archive.Segment) {
	if _, err := persist(ctx, a, ofUploads, func() (struct{}, error) { return struct{}{}, a.Store.writeSegment(ctx, segment) }); err == nil {
		a.noteStored(segment.Index)
	}
}

func (a *Archiver) change(do func()) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	do()
}

func (a *Archiver) noteStored(index archive.Index) {
	a.change(func() {
		if stored := a.find(index.Folder()); stored != nil {
			stored.Index = index
		} else {
			a.generations = append(a.generations, storedGeneration{Index: index})
			a.isBetween = false
		}
	})
}

// find needs the lock.
func (a *Archiver) find(folder string) *storedGeneration {
	if at := slices.IndexFunc(a.generations, func(g storedGeneration) bool { return g.Folder() == folder }); at >= 0 {
		return &a.generations[at]
	}
	return nil
}

// noteProblem takes nil for the end of a problem.
func (a *Archiver) noteProblem(of activity, err error) {
	a.change(func() {
		if err != nil && a.problems[of] == nil {
			a.Log.Error("Archiving is held up", "error", err)
		}
		a.problems[of] = err
	})
}

// Report says what the store holds, and what is wrong.
func (a *Archiver) Report() (report backupapi.ArchiveReport) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	report.HasReadStore, report.Gap, report.Lag = a.isSurveyed, a.gap, time.Since(a.began)
	report.IsBetweenGenerations = a.isBetween
	if err := errors.Join(a.problems[:]...); err != nil {
		report.Problem = err.Error()
	}
	if err := a.problems[ofSurveys]; err != nil {
		report.PruningProblem = err.Error()
	}
	for _, g := range a.generations {
		if until := g.WatchedUntil(); !until.IsZero() {
			report.Lag = time.Since(until)
		}
		if flushed := g.LastFlush(); !flushed.IsZero() {
			report.LastFlush = flushed
		}
	}
	report.Spans = spansOf(a.generations)
	if a.isSurveyed && !a.isBetween && len(a.generations) > 0 {
		if newest := a.generations[len(a.generations)-1]; newest.oldestBase == nil {
			report.NeedsBaseSince = newest.Started
		}
	}
	return report
}

// spansOf returns the newest spans that can be restored.
func spansOf(generations []storedGeneration) (spans []backupapi.Span) {
	for _, g := range generations {
		if g.oldestBase == nil {
			continue
		}
		for _, span := range g.SpansFrom(g.oldestBase.Completed) {
			// Whole seconds, since a status holds no more.
			from, to := span.From.Add(time.Second-1).Truncate(time.Second), span.To.Truncate(time.Second)
			if !to.Before(from) {
				spans = append(spans, backupapi.Span{From: from, To: to})
			}
		}
	}
	return spans[max(0, len(spans)-backupapi.MaxSpans):]
}

// ServeHTTP answers with the report.
func (a *Archiver) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	_ = json.NewEncoder(w).Encode(a.Report())
}
