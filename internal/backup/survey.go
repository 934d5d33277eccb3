package backup

import (
	"context"
	"slices"
	"time"
)

// This file is how an archiver finds its bases, and deletes the stream that none of them needs.

func (a *Archiver) keepSurveying(ctx context.Context) {
	var bases []base
	ticker := time.NewTicker(a.Interval)
	defer ticker.Stop()
	for round := 0; ; round++ {
		report := a.Report()
		if awaitsBase := !report.NeedsBaseSince.IsZero(); awaitsBase || !report.HasReadStore || round%surveysApart == 0 {
			began := time.Now()
			found, err := a.Store.readBases(ctx, bases)
			if err == nil {
				bases = found
				err = a.prune(ctx, a.assignBases(bases), began)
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

// assignBases notes each generation's oldest base within retention, and returns the generations.
func (a *Archiver) assignBases(bases []base) (generations []storedGeneration) {
	horizon := a.Horizon()
	withinRetention := slices.DeleteFunc(slices.Clone(bases), func(b base) bool { return b.backupName() < horizon })
	a.change(func() {
		for i := range a.generations {
			a.generations[i].oldestBase = oldestBaseOf(a.generations[i].Index, withinRetention)
		}
		a.isSurveyed, generations = true, slices.Clone(a.generations)
	})
	return generations
}

// prune deletes the segments from before each generation's oldest base, and the generations that have ended with none.
func (a *Archiver) prune(ctx context.Context, generations []storedGeneration, surveyed time.Time) error {
	for i, g := range generations {
		// A backup that completes after a generation has ended gives it no span.
		hasEnded := i < len(generations)-1 && generations[i+1].Started.Before(surveyed)
		switch {
		case g.oldestBase != nil:
			if err := a.pruneBeforeBase(ctx, g, hasEnded); err != nil {
				return err
			}
		case hasEnded:
			if err := a.Store.deleteGeneration(ctx, g.Index); err != nil {
				return err
			}
			a.change(func() {
				a.generations = slices.DeleteFunc(a.generations, func(other storedGeneration) bool { return other.Folder() == g.Folder() })
			})
		}
	}
	return nil
}

// pruneBeforeBase deletes segments only once the stored index no longer offers their times, since an older backup may
// stay in the store.
func (a *Archiver) pruneBeforeBase(ctx context.Context, g storedGeneration, hasEnded bool) error {
	offersEarlierTimes := len(g.Watched) > 0 && g.Watched[0].From.Before(g.oldestBase.Completed)
	if offersEarlierTimes {
		if !hasEnded {
			return nil // Its next segment comes with a shorter index.
		}
		g.Watched = g.SpansFrom(g.oldestBase.Completed)
		if err := a.Store.writeIndex(ctx, g.Index); err != nil {
			return err
		}
		a.noteStored(g.Index)
	}
	return a.Store.deleteSegments(ctx, g.Index, g.oldestBase.streamFrom())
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
