package agent

import (
	"context"
	"time"
)

// firstTick is the time from which ticks of every period are counted.
var firstTick = time.Now()

// nextTick fires at the next multiple of a period, and so within that period. Workers that repeat therefore wake at the
// same moments, which matters because waking is most of an idle agent's CPU time.
func nextTick(period time.Duration) <-chan time.Time {
	return time.After(period - time.Since(firstTick)%period)
}

// awaitTick reports whether the next tick came before ctx ended.
func awaitTick(ctx context.Context, period time.Duration) bool {
	return waitForChange(ctx, nil, nextTick(period))
}

// every calls do at once and then at each tick, until ctx ends.
func every(ctx context.Context, period time.Duration, do func()) {
	do()
	for awaitTick(ctx, period) {
		do()
	}
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	return waitForChange(ctx, nil, time.After(d))
}

// waitForChange reports whether changed was closed or retry fired before ctx ended. Either channel may be nil.
func waitForChange(ctx context.Context, changed <-chan struct{}, retry <-chan time.Time) bool {
	select {
	case <-ctx.Done():
		return false
	case <-changed:
		return true
	case <-retry:
		return true
	}
}
