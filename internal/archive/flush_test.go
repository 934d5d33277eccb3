package archive

import (
	"testing"
	"time"
)

func TestTheFlushesOfShards(t *testing.T) {
	last := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	flushed := func(ago time.Duration) Shard {
		return Shard{LastFlush: Mark{Time: last.Add(-ago).UnixMilli() - 1, Offset: 7}}
	}
	for name, test := range map[string]struct {
		other     Shard
		isWithIt  bool
		slowBegan time.Time
	}{
		"at once":        {other: flushed(time.Second), isWithIt: true},
		"one by one":     {other: flushed(time.Minute), slowBegan: last.Add(-time.Minute)},
		"on another day": {other: flushed(24 * time.Hour)},
		"never":          {},
	} {
		index := Index{Shards: []Shard{flushed(0), test.other}}
		if isCutBeforeOwn := index.CutBeforeFlush(last, 1).Flush != (Mark{}); isCutBeforeOwn != test.isWithIt || index.FlushesAllAt(last) != test.isWithIt {
			t.Errorf("%s: the flushes count as one: %t", name, isCutBeforeOwn)
		}
		if got := index.SlowFlushBegan(); !got.Equal(test.slowBegan) {
			t.Errorf("%s: a slow flush began at %v", name, got)
		}
	}

	index, first := Index{Shards: []Shard{flushed(0), flushed(time.Minute)}}, last.Add(-time.Minute)
	if later := index.CutBeforeFlush(first, 0); !index.HasFlushAt(first) || later != (Cut{Time: first}) {
		t.Errorf("the shard that was flushed later is cut at %+v", later)
	}
}
