package agent

import (
	"reflect"
	"testing"

	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

type (
	eras  = history.Lineage
	held  = history.Copy
	reply = redis.Info
)

var (
	eraA = history.Era{ID: "a", Writer: "other"}
	eraB = history.Era{ID: "b", Writer: "me", Start: 5000, ParentEnd: 5000}
)

func track(past record, missing int64, replies ...reply) *tracker {
	t := newTracker("me", past, missing)
	for _, info := range replies {
		info.RunID = "run"
		t.observe(info)
	}
	return t
}

func expectCopy(t *testing.T, got, want held) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func TestTrackerRanksWhatWasReloaded(t *testing.T) {
	both := eras{eraA, eraB}
	wrote := held{Lineage: both, Offset: 9000, Keys: 9, Live: true, Complete: true}
	whole := held{Lineage: both, Offset: 9000, Keys: 9, Complete: true}
	crashed, clean, logged := record{Copy: wrote}, record{Copy: wrote, Clean: true}, record{Copy: wrote, AOF: true}
	fromAOF := reply{ReplID: "new", Keys: 9, AOF: true}
	for name, c := range map[string]struct {
		past    record
		missing int64
		first   reply
		want    held
	}{
		"a new volume":           {record{}, 0, reply{ReplID: "new"}, held{}},
		"the files are gone":     {clean, 0, reply{ReplID: "new"}, held{}},
		"data with no history":   {record{}, 0, reply{ReplID: "x", Offset: 7, Keys: 9}, held{Lineage: eras{{ID: "x"}}, Offset: 7, Keys: 9}},
		"a whole AOF":            {logged, 0, fromAOF, whole},
		"a shortened AOF":        {logged, 100, fromAOF, held{Lineage: both, Offset: 7776, Keys: 9}},
		"an AOF short of an era": {logged, 2000, fromAOF, held{Lineage: eras{eraA}, Offset: 3976, Keys: 9}},
		"the last snapshot":      {clean, 0, reply{ReplID: "b", Offset: 9000, Keys: 9}, whole},
		"a snapshot, then a crash": {crashed, 0, reply{ReplID: "b", Offset: 9000, Keys: 9},
			held{Lineage: both, Offset: 9000, Keys: 9}},
		"an earlier snapshot":           {clean, 0, reply{ReplID: "b", Offset: 6000, Keys: 6}, held{Lineage: both, Offset: 6000, Keys: 6}},
		"a snapshot of an earlier era":  {clean, 0, reply{ReplID: "a", Offset: 40, Keys: 4}, held{Lineage: eras{eraA}, Offset: 40, Keys: 4}},
		"no position, and a clean stop": {clean, 0, reply{ReplID: "new", Keys: 9}, whole},
		"no position, and a crash":      {crashed, 0, reply{ReplID: "new", Keys: 9}, held{Lineage: both, Offset: 5000, Keys: 9}},
		"emptied by its clients": {record{Copy: held{Lineage: both, Offset: 9000}, Clean: true}, 0, reply{ReplID: "new"},
			held{Lineage: both, Offset: 9000}},
	} {
		t.Run(name, func(t *testing.T) {
			expectCopy(t, track(c.past, c.missing, reply{Loading: true}, c.first).copy, c.want)
		})
	}
}

func TestTrackerFollowsRoleChanges(t *testing.T) {
	boot, linked := reply{ReplID: "boot"}, reply{ReplID: "a", LinkUp: true, Offset: 100, Keys: 1}
	promoted := reply{IsPrimary: true, ReplID: "b", PreviousReplID: "a", PreviousEnd: 120, Offset: 150, Keys: 2}
	joined, mine := history.Era{ID: "a", Start: 100}, history.Era{ID: "b", Writer: "me", Start: 120, ParentEnd: 120}
	wrote := held{Lineage: eras{joined, mine}, Offset: 150, Keys: 2, Live: true, Complete: true}
	for name, c := range map[string]struct {
		replies []reply
		want    held
	}{
		"synced":        {[]reply{linked}, held{Lineage: eras{joined}, Offset: 100, Keys: 1, Live: true}},
		"its link lost": {[]reply{linked, {ReplID: "a", Offset: 110, Keys: 1}}, held{Lineage: eras{joined}, Offset: 110, Keys: 1, Live: true}},
		"promoted":      {[]reply{linked, promoted}, wrote},
		"demoted":       {[]reply{linked, promoted, {ReplID: "b", Offset: 150, Keys: 2}}, wrote},
		"two promotions between looks": {
			[]reply{linked, {LinkUp: true, ReplID: "c", PreviousReplID: "b", PreviousEnd: 130, Offset: 150, Keys: 2}},
			held{Lineage: eras{joined, {ID: "b", Start: 100, ParentEnd: 100}, {ID: "c", Start: 130, ParentEnd: 130}}, Offset: 150, Keys: 2, Live: true},
		},
		"flushed for a full sync":   {[]reply{linked, {Loading: true}}, held{}},
		"a full sync failed unseen": {[]reply{linked, {ReplID: "a", Offset: 100}}, held{}},
	} {
		t.Run(name, func(t *testing.T) {
			expectCopy(t, track(record{}, 0, append([]reply{boot}, c.replies...)...).copy, c.want)
		})
	}
}

func TestTrackerAdoptsOnlyItsOwnPast(t *testing.T) {
	tracker := track(record{}, 0, reply{ReplID: "b", LinkUp: true})
	tracker.adopt(eras{eraA})
	expectCopy(t, tracker.copy, held{Lineage: eras{{ID: "b"}}, Live: true})
	tracker.adopt(eras{eraA, eraB, {ID: "later"}})
	expectCopy(t, tracker.copy, held{Lineage: eras{eraA, eraB}, Live: true})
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
		if _, got := track(record{}, 0, c.replies...).record(); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}
