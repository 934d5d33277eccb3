package agent

import (
	"time"

	"github.com/redis-operator/redis-operator/internal/timing"
)

// offsetHistory remembers a primary's recent offsets, to tell which one a replica must have reached to be a successor.
type offsetHistory struct {
	// samples are oldest first.
	samples []offsetSample
	// latest and previous are the last two offsets that differed.
	latest, previous int64
	required         int64
}

type offsetSample struct {
	at     time.Time
	offset int64
}

// add notes the last known offset, and returns the one of timing.MaxLag ago, or the first if there is none that old.
//
// A server that has stalled may not have sent its latest writes, and no replica can catch up with those. It has had the
// time to send the earlier ones, so a replica that lacks them is behind all the same.
func (h *offsetHistory) add(now time.Time, offset int64, isStalled bool) (required int64) {
	if offset != h.latest {
		h.latest, h.previous = offset, h.latest
	}
	h.samples = append(h.samples, offsetSample{at: now, offset: offset})
	for len(h.samples) > 1 && now.Sub(h.samples[1].at) >= timing.MaxLag {
		h.samples = h.samples[1:]
	}
	due := h.samples[0].offset
	if isStalled {
		due = max(h.required, min(due, h.previous))
	}
	h.required = due
	return due
}

// beatPace is the lease duration by which beats are timed. When the setting is raised, the old duration stays in use
// until the promises have been renewed with the new one. They would otherwise all seem about to lapse.
type beatPace struct {
	duration time.Duration
	// lastWanted is when duration was last long enough.
	lastWanted time.Time
}

func (p *beatPace) follow(now time.Time, wanted time.Duration) time.Duration {
	if wanted <= p.duration || now.Sub(p.lastWanted) > p.duration {
		p.duration, p.lastWanted = wanted, now
	}
	return p.duration
}
