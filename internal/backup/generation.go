package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/redis-operator/redis-operator/internal/archive"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// maxBuffered bounds the stream that is not in the store yet, and segmentSize is when a segment is sealed early.
	maxBuffered = 16 << 20
	segmentSize = 4 << 20
	// retryPause keeps a stream that breaks off at once from being dialled in a tight loop.
	retryPause = 100 * time.Millisecond
)

// gapError says why a generation cannot go on.
type gapError string

func (e gapError) Error() string { return string(e) }

// generation archives the streams of all shards, until one has a gap or a slot moves.
type generation struct {
	archiver *Archiver
	recorder *archive.Recorder
	// layout is the index at the start. Only its slots are used.
	layout archive.Index
	room   *semaphore.Weighted
	// isFull asks for an early segment, and tailEnded for an early look at the servers.
	isFull, tailEnded chan struct{}

	tails []*tail
	// primaries are their positions at the last look.
	primaries []archive.Position
}

func (a *Archiver) newGeneration(index archive.Index) *generation {
	return &generation{
		archiver: a, recorder: archive.NewRecorder(index), layout: index, room: semaphore.NewWeighted(maxBuffered),
		isFull: make(chan struct{}, 1), tailEnded: make(chan struct{}, 1),
		tails: make([]*tail, len(index.Shards)), primaries: make([]archive.Position, len(index.Shards)),
	}
}

// record fails if the store does not make room soon, so that the server is never left to buffer for long.
func (g *generation) record(ctx context.Context, shard int, piece []byte) error {
	wanted := int64(len(piece))
	if !g.room.TryAcquire(wanted) {
		ctx, cancel := context.WithTimeout(ctx, roomTimeout)
		defer cancel()
		if g.room.Acquire(ctx, wanted) != nil {
			return errStoreTooSlow
		}
	}
	added, size, err := g.recorder.Write(shard, piece, time.Now())
	g.room.Release(wanted - int64(added))
	if size >= segmentSize {
		notify(g.isFull)
	}
	return err
}

// watch keeps a tail on each shard. It returns a gapError, or nil when ctx ends.
func (g *generation) watch(ctx context.Context) error {
	defer func() {
		for _, t := range g.tails {
			t.stop()
		}
	}()
	for {
		err := g.look(ctx)
		if _, isGap := errors.AsType[gapError](err); isGap {
			return err
		}
		g.archiver.noteProblem(ofServers, err)
		wait := g.archiver.Interval / 2
		if err != nil {
			wait /= 4
		}
		select {
		case <-ctx.Done():
			return nil
		case <-g.tailEnded:
			time.Sleep(retryPause)
		case <-time.After(wait):
		}
	}
}

func (g *generation) look(ctx context.Context) error {
	began := time.Now()
	source, shards, err := g.archiver.discover(ctx)
	if errors.Is(err, errSlotsMoving) {
		return gapError("slots began to move")
	}
	if err != nil {
		return err
	}
	hasSlots := func(live liveShard, stored archive.Shard) bool { return slices.Equal(live.slots, stored.Slots) }
	if !slices.EqualFunc(shards, g.layout.Shards, hasSlots) {
		return gapError("slots have moved")
	}
	var problems []error
	primaries := make([]archive.Position, len(shards))
	for i, live := range shards {
		problems = append(problems, g.keepTail(ctx, source, i, live))
		primaries[i] = positionOf(live.primary.info)
	}
	g.primaries = primaries
	g.recorder.Expect(began, primaries)
	return errors.Join(problems...)
}

func positionOf(info redis.Info) archive.Position {
	return archive.Position{ReplID: info.ReplID, Offset: info.Offset}
}

// keepTail leaves a shard's tail on a replica that keeps up, and otherwise moves it to the best server.
func (g *generation) keepTail(ctx context.Context, source Source, shard int, live liveShard) error {
	primary := live.primary.info
	if g.recorder.Position(shard).ReplID != primary.ReplID {
		g.tails[shard].stop()
		fork := archive.Position{ReplID: primary.PreviousReplID, Offset: primary.PreviousEnd}
		if !g.recorder.Follow(shard, fork, primary.ReplID) {
			return gapError(fmt.Sprintf("the history of %s does not continue the archived one", live.primary.address))
		}
	}

	keepsUp := func(s server) bool { return s.info.Offset >= g.primaries[shard].Offset }
	candidates := slices.DeleteFunc(slices.Clone(live.replicas), func(s server) bool { return !keepsUp(s) })
	// The archiver would count as a replica that holds the primary's fence open.
	if !primary.HasFence() {
		candidates = append(candidates, live.primary)
	}
	isTailed := func(s server) bool { return g.tails[shard].isRunning() && s.info.RunID == g.tails[shard].runID }
	if slices.ContainsFunc(candidates, func(s server) bool { return isTailed(s) && !s.info.IsPrimary }) {
		return nil
	}

	offset := g.recorder.Position(shard).Offset
	hasBytes := func(s server) bool { return isTailed(s) || s.info.BacklogHas(offset) }
	best := slices.IndexFunc(candidates, hasBytes)
	if best >= 0 && isTailed(candidates[best]) {
		return nil
	}
	g.tails[shard].stop()
	switch {
	case best >= 0:
		g.tails[shard] = g.startTail(ctx, source, shard, candidates[best])
		return nil
	case primary.BacklogHas(offset):
		return fmt.Errorf("%s has min-replicas-to-write, and no replica that keeps up", live.primary.address)
	default:
		return gapError(fmt.Sprintf("the archiver was away for longer than repl-backlog-size of %s covers", live.primary.address))
	}
}

// upload stores a segment in each interval, and a last one when ended is closed.
func (g *generation) upload(ctx context.Context, ended <-chan struct{}) {
	ticker := time.NewTicker(g.archiver.Interval)
	defer ticker.Stop()
	for isLast := false; !isLast && ctx.Err() == nil; {
		select {
		case <-ticker.C:
		case <-g.isFull:
		case <-ended:
			isLast = true
		}
		if oldest := g.archiver.oldestBase(g.layout.Folder()); oldest != nil {
			g.recorder.Forget(oldest.Completed)
			g.recorder.ForgetRuns(oldest.streamFrom())
		}
		segment := g.recorder.Seal(time.Now())
		size := segment.Size()
		g.archiver.storeSegment(ctx, segment)
		g.room.Release(int64(size))
	}
}
