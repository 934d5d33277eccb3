package agent

import (
	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// aofSizeMargin allows for the AOF and the replication stream holding nearly, but not exactly, the same bytes.
const aofSizeMargin = 1024

// copyTracker works out which copy of the dataset the server holds, from a series of INFO replies. It does no I/O.
type copyTracker struct {
	pod string
	// atStart and change describe the files that the server started from.
	atStart datadir.HistoryFile
	change  datadir.Change

	copy history.Copy
	// last is the latest reply from a server that was not loading.
	last redis.Info
	// diskIsBehind means that a full sync has replaced the data in memory, and the AOF still holds the copy before it.
	diskIsBehind bool
}

func newCopyTracker(pod string, atStart datadir.HistoryFile, change datadir.Change) *copyTracker {
	return &copyTracker{pod: pod, atStart: atStart, change: change}
}

// hasLoaded reports whether the server has finished loading the files that it started from.
func (t *copyTracker) hasLoaded() bool { return t.last.RunID != "" }

// awaitsFullSync reports whether a full sync has flushed the old copy, and none has delivered a new one yet.
func (t *copyTracker) awaitsFullSync() bool { return t.diskIsBehind && !t.copy.InMemorySinceSync }

// observe updates the copy from the next reply.
func (t *copyTracker) observe(info redis.Info) {
	if info.Loading {
		if t.hasLoaded() { // Only a full sync makes a running server load again.
			t.markFlushed()
		}
		return
	}

	hasRole := info.IsPrimary || info.LinkUp
	if !t.hasLoaded() {
		t.copy = t.reloadedCopy(info)
	}
	lostAllKeys := t.last.Keys > 0 && info.Keys == 0
	if lostAllKeys && !hasRole { // A full sync began to load and failed between two polls.
		t.markFlushed()
	}
	replIDChanged := t.hasLoaded() && info.ReplID != t.last.ReplID
	if hasRole || replIDChanged {
		t.markInSync(info)
	}
	if t.copy.InMemorySinceSync {
		t.copy.Idle = t.idleBytes(info)
		t.copy.Offset = info.Offset
	}
	t.copy.Keys = info.Keys

	// After a full sync the server rewrites its AOF. Any rewrite on a replica counts, as the poll may have missed the sync.
	rewritesAfterSync := info.AOFRewriting && (t.diskIsBehind || !info.IsPrimary)
	t.diskIsBehind = rewritesAfterSync || t.awaitsFullSync()
	t.last = info
}

// markFlushed notes that a full sync has emptied the server.
func (t *copyTracker) markFlushed() {
	t.copy = history.Copy{}
	t.diskIsBehind = true
}

// idleBytes returns how far the offset has moved since the last INFO that showed a write.
func (t *copyTracker) idleBytes(info redis.Info) int64 {
	sameData := info.Keys == t.last.Keys && info.Changes == t.last.Changes && info.LastSave == t.last.LastSave
	sameStream := info.ReplID == t.last.ReplID && info.Offset >= t.last.Offset
	if !sameData || !sameStream {
		return 0
	}
	return t.copy.Idle + info.Offset - t.last.Offset
}

// markInSync notes that the server is a primary or has synced, so that its replication ID and offset describe its data.
func (t *copyTracker) markInSync(info redis.Info) {
	if t.copy.Timelines.Head().ID != info.ReplID {
		t.enterTimeline(info)
	}
	t.copy.ReloadedFromDisk, t.copy.SavedInFull = false, false
	t.copy.Unrecorded = 0
	t.copy.InMemorySinceSync = true
	if info.IsPrimary {
		t.copy.Authoritative = true
	}
}

// enterTimeline extends the copy's history by the server's current replication ID.
func (t *copyTracker) enterTimeline(info redis.Info) {
	timeline := history.Timeline{ID: info.ReplID, Start: info.Offset, ParentEnd: t.copy.EstimatedOffset()}
	if info.IsPrimary {
		timeline.Writer = t.pod
	}
	if info.Continues() {
		timeline.Start = info.PreviousEnd
	}
	// What INFO says of the previous timeline fits our history only if the server has not restarted since.
	if info.Continues() && t.copy.InMemorySinceSync {
		timeline.ParentEnd = info.PreviousEnd
		if !t.copy.Timelines.Contains(info.PreviousReplID) { // The ID changed twice between two polls.
			t.copy = t.copy.Extend(history.Timeline{ID: info.PreviousReplID, Start: t.copy.Offset, ParentEnd: t.copy.Offset})
		}
	}
	t.copy = t.copy.Extend(timeline)
	t.copy.Authoritative = false
}

// inheritHistory takes the primary's history up to this copy's timeline. Redis tells a replica only the last two IDs.
func (t *copyTracker) inheritHistory(primary history.Copy) {
	if timelines := primary.Timelines.Until(t.copy.Timelines.Head().ID); timelines != nil {
		t.copy.Timelines = timelines
		t.copy.Origin = primary.Origin
	}
}

// knowsHistory reports whether the copy's latest timeline was started here or inherited from the primary's agent. One
// that is known only from INFO has no writer.
func knowsHistory(c history.Copy) bool { return c.Timelines.Head().Writer != "" }

// expectedCopy returns the copy that a server would find in the files, without waiting for one to load them.
func (t *copyTracker) expectedCopy(aofOn bool) history.Copy {
	info := redis.Info{AOF: aofOn}
	if t.change.HasData {
		info.Keys = max(1, t.atStart.Copy.Keys)
	}
	return t.reloadedCopy(info)
}

// reloadedCopy works out which copy the server found on disk, from the history file and the first INFO after loading.
// Where that is uncertain, Offset is a lower bound, and Unrecorded says how much further the copy may reach.
func (t *copyTracker) reloadedCopy(info redis.Info) history.Copy {
	past := t.atStart.Copy
	past.SavedInFull = t.atStart.Clean && (past.InMemorySinceSync || past.SavedInFull)
	past.InMemorySinceSync = false
	past.ReloadedFromDisk = true
	fromAOF := t.atStart.AOF && info.AOF
	stoppedEmpty := t.atStart.Clean && past.Keys <= 0

	switch {
	case info.Keys == 0 && !stoppedEmpty:
		// The data is gone. If the AOF is intact, clients deleted the keys, so it is still the same dataset.
		aofIsIntact := fromAOF && t.change.HasData && t.change.Missing == 0
		if aofIsIntact {
			return history.Copy{Origin: past.Dataset()}
		}
		return history.Copy{}

	case len(past.Timelines) == 0 && info.Keys > 0:
		// The data has no history, as after a restore or an adoption.
		return history.Copy{Timelines: history.Timelines{{ID: info.ReplID}}, Offset: info.Offset, Origin: past.Origin}

	case fromAOF && t.change.Missing > 0:
		// The AOF has lost its tail. The missing bytes tell only roughly how far back that takes the offset. So
		// rewind by the missing bytes and again by the uncertainty, which makes Offset a lower bound. Adding the uncertainty
		// to Unrecorded leaves the estimated offset at the old one less the missing bytes.
		uncertainty := t.change.Missing + aofSizeMargin
		past.Unrecorded += uncertainty
		return past.Rewind(t.change.Missing + uncertainty)

	case fromAOF:
		// The AOF has all that the history file describes, and perhaps later writes.
		past.Unrecorded += t.change.Grown
		return past

	case past.Timelines.Contains(info.ReplID):
		// The snapshot has stored its replication ID and offset.
		reachesTheEnd := info.ReplID == past.Timelines.Head().ID && info.Offset >= past.Offset
		return history.Copy{
			Timelines:        past.Timelines.Until(info.ReplID),
			Origin:           past.Origin,
			Offset:           info.Offset,
			ReloadedFromDisk: true,
			Authoritative:    past.Authoritative && t.atStart.Clean && reachesTheEnd,
			SavedInFull:      past.SavedInFull && reachesTheEnd,
		}

	case t.atStart.Clean && info.Keys == past.Keys:
		// The snapshot has no position, but is the one written at a clean stop.
		return past

	default:
		// The snapshot may be from any time in the last timeline.
		uncertainty := past.Offset - past.Timelines.Head().Start
		past.Unrecorded += uncertainty
		return past.Rewind(uncertainty)
	}
}

// historyFile describes the copy in memory. It must be written only if matchesDisk, when the data files hold that copy.
func (t *copyTracker) historyFile() (file datadir.HistoryFile, matchesDisk bool) {
	file = datadir.HistoryFile{
		Engine:      t.last.Engine,
		Copy:        t.copy,
		WasPrimary:  t.last.IsPrimary,
		HadPeers:    !t.last.IsPrimary || len(t.last.Replicas) > 0,
		AOF:         t.last.AOF,
		AOFBaseSize: t.last.AOFBaseSize,
	}
	if t.last.AOF && !t.last.AOFRewriting {
		file.AOFSize = t.last.AOFSize
	}
	return file, t.hasLoaded() && !t.diskIsBehind
}
