package agent

import (
	"reflect"
	"testing"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

type (
	timelines = history.Timelines
	dataCopy  = history.Copy
	stored    = datadir.HistoryFile
	reply     = redis.Info
)

var (
	timelineA = history.Timeline{ID: "a", Writer: "other"}
	timelineB = history.Timeline{ID: "b", Writer: "me", Start: 5000, ParentEnd: 5000}
)

func track(past stored, missing int64, replies ...reply) *copyTracker {
	t := newCopyTracker("me", past, datadir.Change{Missing: missing})
	for _, info := range replies {
		info.RunID = "run"
		t.observe(info)
	}
	return t
}

func expectCopy(t *testing.T, got, want dataCopy) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestTrackerRanksWhatWasReloaded(t *testing.T) {
	both := timelines{timelineA, timelineB}
	wrote := dataCopy{Timelines: both, Offset: 9000, Keys: 9, InMemorySinceSync: true, Authoritative: true}
	whole := dataCopy{Timelines: both, Offset: 9000, Keys: 9, Authoritative: true, ReloadedFromDisk: true}
	saved := whole
	saved.SavedInFull = true
	crashed, clean, logged := stored{Copy: wrote}, stored{Copy: wrote, Clean: true}, stored{Copy: wrote, AOF: true}
	fromAOF := reply{ReplID: "new", Keys: 9, AOF: true}
	for name, c := range map[string]struct {
		past    stored
		missing int64
		first   reply
		want    dataCopy
	}{
		"a new volume":               {stored{}, 0, reply{ReplID: "new"}, dataCopy{}},
		"the files are gone":         {clean, 0, reply{ReplID: "new"}, dataCopy{}},
		"data with no history":       {stored{}, 0, reply{ReplID: "x", Offset: 7, Keys: 9}, dataCopy{Timelines: timelines{{ID: "x"}}, Offset: 7, Keys: 9}},
		"a whole AOF":                {logged, 0, fromAOF, whole},
		"a shortened AOF":            {logged, 100, fromAOF, dataCopy{Timelines: both, Offset: 7776, Keys: 9, ReloadedFromDisk: true, Unrecorded: 1124}},
		"an AOF short of a timeline": {logged, 2000, fromAOF, dataCopy{Timelines: timelines{timelineA}, Offset: 3976, Keys: 9, ReloadedFromDisk: true, Unrecorded: 3024}},
		"the last snapshot":          {clean, 0, reply{ReplID: "b", Offset: 9000, Keys: 9}, saved},
		"a snapshot, then a crash": {crashed, 0, reply{ReplID: "b", Offset: 9000, Keys: 9},
			dataCopy{Timelines: both, Offset: 9000, Keys: 9, ReloadedFromDisk: true}},
		"an earlier snapshot":               {clean, 0, reply{ReplID: "b", Offset: 6000, Keys: 6}, dataCopy{Timelines: both, Offset: 6000, Keys: 6, ReloadedFromDisk: true}},
		"a snapshot of an earlier timeline": {clean, 0, reply{ReplID: "a", Offset: 40, Keys: 4}, dataCopy{Timelines: timelines{timelineA}, Offset: 40, Keys: 4, ReloadedFromDisk: true}},
		"no position, and a clean stop":     {clean, 0, reply{ReplID: "new", Keys: 9}, saved},
		"no position, and a crash":          {crashed, 0, reply{ReplID: "new", Keys: 9}, dataCopy{Timelines: both, Offset: 5000, Keys: 9, ReloadedFromDisk: true, Unrecorded: 4000}},
		"emptied by its clients": {stored{Copy: dataCopy{Timelines: both, Offset: 9000}, Clean: true}, 0, reply{ReplID: "new"},
			dataCopy{Timelines: both, Offset: 9000, ReloadedFromDisk: true}},
	} {
		t.Run(name, func(t *testing.T) {
			expectCopy(t, track(c.past, c.missing, reply{Loading: true}, c.first).copy, c.want)
		})
	}
}

func TestTrackerFollowsRoleChanges(t *testing.T) {
	boot, linked := reply{ReplID: "boot"}, reply{ReplID: "a", LinkUp: true, Offset: 100, Keys: 1}
	promoted := reply{IsPrimary: true, ReplID: "b", PreviousReplID: "a", PreviousEnd: 120, Offset: 150, Keys: 2}
	joined, mine := history.Timeline{ID: "a", Start: 100}, history.Timeline{ID: "b", Writer: "me", Start: 120, ParentEnd: 120}
	wrote := dataCopy{Timelines: timelines{joined, mine}, Offset: 150, Keys: 2, InMemorySinceSync: true, Authoritative: true}
	for name, c := range map[string]struct {
		replies []reply
		want    dataCopy
	}{
		"synced":        {[]reply{linked}, dataCopy{Timelines: timelines{joined}, Offset: 100, Keys: 1, InMemorySinceSync: true}},
		"its link lost": {[]reply{linked, {ReplID: "a", Offset: 110, Keys: 1}}, dataCopy{Timelines: timelines{joined}, Offset: 110, Idle: 10, Keys: 1, InMemorySinceSync: true}},
		"promoted":      {[]reply{linked, promoted}, wrote},
		"demoted":       {[]reply{linked, promoted, {ReplID: "b", Offset: 150, Keys: 2}}, wrote},
		"two promotions between polls": {
			[]reply{linked, {LinkUp: true, ReplID: "c", PreviousReplID: "b", PreviousEnd: 130, Offset: 150, Keys: 2}},
			dataCopy{Timelines: timelines{joined, {ID: "b", Start: 100, ParentEnd: 100}, {ID: "c", Start: 130, ParentEnd: 130}}, Offset: 150, Keys: 2, InMemorySinceSync: true},
		},
		"flushed for a full sync":   {[]reply{linked, {Loading: true}}, dataCopy{}},
		"a full sync failed unseen": {[]reply{linked, {ReplID: "a", Offset: 100}}, dataCopy{}},
	} {
		t.Run(name, func(t *testing.T) {
			expectCopy(t, track(stored{}, 0, append([]reply{boot}, c.replies...)...).copy, c.want)
		})
	}
}

func TestTrackerInheritsOnlyItsOwnPast(t *testing.T) {
	tracker := track(stored{}, 0, reply{ReplID: "b", LinkUp: true})
	tracker.inheritHistory(dataCopy{Timelines: timelines{timelineA}})
	expectCopy(t, tracker.copy, dataCopy{Timelines: timelines{{ID: "b"}}, InMemorySinceSync: true})
	tracker.inheritHistory(dataCopy{Timelines: timelines{timelineA, timelineB, {ID: "later"}}, Origin: "first"})
	expectCopy(t, tracker.copy, dataCopy{Timelines: timelines{timelineA, timelineB}, Origin: "first", InMemorySinceSync: true})
}

func TestTrackerRecordsOnlyWhatIsOnDisk(t *testing.T) {
	boot, loading := reply{ReplID: "boot"}, reply{Loading: true}
	synced, rewriting := reply{ReplID: "a", LinkUp: true, Keys: 1}, reply{ReplID: "a", LinkUp: true, Keys: 1, AOFRewriting: true}
	for name, c := range map[string]struct {
		replies []reply
		want    bool
	}{
		"loading from disk":          {[]reply{loading}, false},
		"loading from its primary":   {[]reply{boot, loading}, false},
		"a failed sync":              {[]reply{boot, loading, boot}, false},
		"the AOF is from before":     {[]reply{boot, loading, rewriting}, false},
		"the AOF has been rewritten": {[]reply{boot, loading, rewriting, synced}, true},
		"a primary's own rewrite":    {[]reply{{ReplID: "a", IsPrimary: true, AOFRewriting: true}}, true},
	} {
		if _, got := track(stored{}, 0, c.replies...).historyFile(); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestAnAOFThatClientsEmptiedKeepsItsDataset(t *testing.T) {
	past := stored{Copy: dataCopy{Timelines: timelines{timelineA, timelineB}, Keys: 9}, AOF: true}
	for hasData, want := range map[bool]string{true: "a", false: "new"} {
		tracker := newCopyTracker("me", past, datadir.Change{HasData: hasData})
		tracker.observe(reply{RunID: "run", ReplID: "new", IsPrimary: true, AOF: true})
		if got := tracker.copy.Dataset(); got != want {
			t.Errorf("with files %t: got dataset %q, want %q", hasData, got, want)
		}
	}
}
