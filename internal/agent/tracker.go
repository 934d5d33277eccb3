package agent

import (
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// tracker follows the server's copy through a series of INFO replies. It does no I/O.
type tracker struct {
	pod string
	// past and missing describe the files that the server started from.
	past    record
	missing int64

	copy history.Copy
	// last is the latest reply from a server that was not loading.
	last redis.Info
	// unsaved means a full sync has replaced the data in memory, and the AOF still holds the copy before it.
	unsaved bool
}

func newTracker(pod string, past record, missing int64) *tracker {
	return &tracker{pod: pod, past: past, missing: missing}
}

func (t *tracker) started() bool { return t.last.RunID != "" }

func (t *tracker) observe(info redis.Info) {
	if info.Loading {
		if t.started() { // A full sync has flushed the old copy.
			t.copy, t.unsaved = history.Copy{}, true
		}
		return
	}
	moved := t.started() && info.ReplID != t.last.ReplID
	switch {
	case !t.started():
		t.copy = t.reloaded(info)
	case !info.IsPrimary && !info.LinkUp && info.Keys == 0 && t.last.Keys > 0: // A full sync failed while loading.
		t.copy, t.unsaved = history.Copy{}, true
	}
	if info.IsPrimary || info.LinkUp || moved {
		t.advance(info)
	}
	if t.copy.Live {
		t.copy.Offset = info.Offset
	}
	t.copy.Keys = info.Keys
	t.unsaved = info.AOFRewriting && (t.unsaved || !info.IsPrimary) || t.unsaved && !t.copy.Live
	t.last = info
}

// advance brings the lineage up to the server's present replication ID.
func (t *tracker) advance(info redis.Info) {
	c := &t.copy
	if c.Lineage.Head().ID != info.ReplID {
		era := history.Era{ID: info.ReplID, Start: info.Offset, ParentEnd: c.Offset}
		if info.Continues() {
			era.Start = info.PreviousEnd
			if c.Live {
				era.ParentEnd = info.PreviousEnd
				if !c.Lineage.Contains(info.PreviousReplID) { // Two changes fell between two looks.
					c.Lineage = c.Lineage.Extend(history.Era{ID: info.PreviousReplID, Start: c.Offset, ParentEnd: c.Offset})
				}
			}
		}
		if info.IsPrimary {
			era.Writer = t.pod
		}
		c.Lineage, c.Complete = c.Lineage.Extend(era), false
	}
	c.Live, c.Complete = true, c.Complete || info.IsPrimary
}

// adopt takes over the primary's account of the lineage, which a replica cannot learn from Redis.
func (t *tracker) adopt(primary history.Lineage) {
	if lineage := primary.Until(t.copy.Lineage.Head().ID); lineage != nil {
		t.copy.Lineage = lineage
	}
}

// expected returns the copy that a server would find in these files, without the wait for it to load them.
func (t *tracker) expected(files dataFiles) history.Copy {
	info := redis.Info{AOF: files.aofOn}
	if len(files.snapshots())+len(files.logs()) > 0 {
		info.Keys = max(1, t.past.Copy.Keys)
	}
	return t.reloaded(info)
}

// reloaded works out which copy the server found on disk. Where in doubt, it understates.
func (t *tracker) reloaded(info redis.Info) history.Copy {
	c := t.past.Copy
	c.Live = false
	switch {
	case info.Keys == 0 && (c.Keys > 0 || !t.past.Clean):
		return history.Copy{}
	case len(c.Lineage) == 0 && info.Keys > 0:
		return history.Copy{Lineage: history.Lineage{{ID: info.ReplID}}, Offset: info.Offset}
	case t.past.AOF && info.AOF:
		if t.missing > 0 { // An AOF and the replication stream hold nearly the same bytes.
			return c.Rewind(2*t.missing + 1024)
		}
		return c
	case c.Lineage.Contains(info.ReplID): // A snapshot says where it stands.
		whole := t.past.Clean && info.ReplID == c.Lineage.Head().ID && info.Offset >= c.Offset
		return history.Copy{Lineage: c.Lineage.Until(info.ReplID), Offset: info.Offset, Complete: c.Complete && whole}
	case t.past.Clean && info.Keys == c.Keys:
		return c
	default:
		return c.Rewind(c.Offset - c.Lineage.Head().Start)
	}
}

// record describes the copy on disk. It returns false while that is not the copy in memory.
func (t *tracker) record() (record, bool) {
	var aofSize int64
	if t.last.AOF && !t.last.AOFRewriting {
		aofSize = t.last.AOFSize
	}
	return record{
		aofSize:     aofSize,
		Engine:      t.last.Engine,
		Copy:        t.copy,
		WasPrimary:  t.last.IsPrimary,
		HadPeers:    !t.last.IsPrimary || len(t.last.Replicas) > 0,
		AOF:         t.last.AOF,
		aofBaseSize: t.last.AOFBaseSize,
	}, t.started() && !t.unsaved
}
