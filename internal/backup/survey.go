package backup

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/backupapi"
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

// assignBases notes each generation's oldest base, and returns the generations.
func (a *Archiver) assignBases(bases []base) (generations []storedGeneration) {
	parent := backupapi.BasesPrefix(a.Store.Folder)
	parent = parent[:strings.LastIndexByte(parent, '/')+1]
	isKept := func(b base) bool {
		return slices.ContainsFunc(a.KeptBackups, func(name string) bool { return strings.HasPrefix(b.folder, parent+name+"/") })
	}
	withinRetention := slices.DeleteFunc(slices.Clone(bases), isKept)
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
			if err := a.Store.deleteSegments(ctx, g.Index, g.oldestBase.streamFrom()); err != nil {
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

// prunedBefore returns the time before which a generation's segments are deleted, or the zero time.
func (a *Archiver) prunedBefore(folder string) (before time.Time) {
	a.change(func() {
		if g := a.find(folder); g != nil && g.oldestBase != nil {
			before = g.oldestBase.streamFrom()
		}
	})
	return before
}
