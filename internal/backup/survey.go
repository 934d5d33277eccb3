package backup

import (
	"context"
	"errors"
	"slices"
	"time"
)

// This file is how an archiver finds its bases, and deletes the stream that none of them needs.

// rivalMemory is how long after the last write of another archiver nothing is deleted.
const rivalMemory = 10 * time.Minute

var errSharedFolder = errors.New("another archiver writes to the same folder: give one of the two schedules another s3.prefix")

func (a *Archiver) keepSurveying(ctx context.Context) {
	var bases []base
	ticker := time.NewTicker(a.Interval)
	defer ticker.Stop()
	for round := 0; ; round++ {
		report := a.Report()
		if awaitsBase := !report.NeedsBaseSince.IsZero(); awaitsBase || !report.HasReadStore || round%surveysApart == 0 {
			began := time.Now()
			found, skipped, err := a.Store.readBases(ctx, bases)
			if err == nil {
				bases = found
				a.assignBases(bases)
				err = a.prune(ctx, skipped, began)
			}
			a.noteProblem(ofSurveys, err)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// assignBases notes each generation's oldest base within retention.
func (a *Archiver) assignBases(bases []base) {
	horizon := a.Horizon()
	withinRetention := slices.DeleteFunc(slices.Clone(bases), func(b base) bool { return backupNameOf(b.folder) < horizon })
	a.change(func() {
		for i := range a.generations {
			a.generations[i].oldestBase = oldestBaseOf(a.generations[i].Index, withinRetention)
		}
		a.isSurveyed = true
	})
}

// prune deletes the segments from before each generation's oldest base, and the generations that have ended with none.
func (a *Archiver) prune(ctx context.Context, skipped []unreadable, surveyed time.Time) error {
	for _, backup := range skipped {
		if mayNeedItsStream := backupNameOf(backup.folder) >= a.Horizon(); mayNeedItsStream {
			return backup.cause
		}
	}
	generations, err := a.confirmGenerations(ctx)
	if err != nil {
		return err
	}
	for i, g := range generations {
		// A backup that completes after a generation has ended gives it no span.
		hasEnded := i < len(generations)-1 && generations[i+1].Started.Before(surveyed)
		if g.oldestBase != nil {
			err = a.pruneBeforeBase(ctx, g, hasEnded)
		} else if hasEnded {
			err = a.dropGeneration(ctx, g)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// confirmGenerations returns the generations if those that have ended are still as the store has them. They are not if
// the same schedule runs elsewhere too, as in a drill, and its stream must not be taken for an old one.
func (a *Archiver) confirmGenerations(ctx context.Context) (generations []storedGeneration, err error) {
	a.change(func() { generations = slices.Clone(a.generations) })
	if len(generations) < 2 {
		return generations, nil
	}
	stored, _, err := a.Store.readIndexes(ctx)
	if err != nil {
		return nil, err
	}
	ended, newest := generations[:len(generations)-1], generations[len(generations)-1]
	for _, index := range stored {
		at := slices.IndexFunc(ended, func(g storedGeneration) bool { return g.Folder() == index.Folder() })
		if at < 0 {
			continue
		}
		until := index.WatchedUntil()
		hasGrown := until.After(ended[at].WatchedUntil())
		if hasGrown {
			a.noteStored(index)
		}
		if overlapsNewest := until.After(newest.Started); hasGrown || overlapsNewest && time.Since(until) < rivalMemory {
			return nil, errSharedFolder
		}
	}
	return generations, nil
}

func (a *Archiver) dropGeneration(ctx context.Context, g storedGeneration) error {
	isGone, err := a.Store.deleteGeneration(ctx, g.Index)
	if isGone {
		a.change(func() {
			a.generations = slices.DeleteFunc(a.generations, func(other storedGeneration) bool { return other.Folder() == g.Folder() })
		})
	}
	return err
}

// pruneBeforeBase deletes segments only once the stored index no longer offers their times, since an older backup may
// stay in the store.
func (a *Archiver) pruneBeforeBase(ctx context.Context, g storedGeneration, hasEnded bool) error {
	if offersEarlierTimes := g.KeptFrom.Before(g.oldestBase.Completed); offersEarlierTimes {
		if !hasEnded {
			return nil // Its next segment comes with a shorter index.
		}
		g.Index = g.KeepingFrom(g.oldestBase.Completed)
		if err := a.Store.writeIndex(ctx, g.Index); err != nil {
			return err
		}
		a.noteStored(g.Index)
	}
	_, err := a.Store.deleteSegments(ctx, g.Index, g.oldestBase.streamFrom())
	return err
}

// oldestBase returns that of the generation in a folder, or nil.
func (a *Archiver) oldestBase(folder string) (oldest *base) {
	a.change(func() {
		if g := a.find(folder); g != nil {
			oldest = g.oldestBase
		}
	})
	return oldest
}
