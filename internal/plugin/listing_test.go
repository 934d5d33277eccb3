package plugin

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

const listingLog = `{"backup":{"folder":"shop/old/run","started":"2027-01-01T01:00:00Z","keys":1,"bytes":110,"shards":1,"engine":"Redis 6.2"}}
{"backup":{"folder":"shop/daily-20270101-020000/run","source":"Redis/cache","started":"2027-01-01T02:00:00Z","keys":1200,"bytes":2048,"shards":1,"engine":"Redis 8.8"}}
{"backup":{"folder":"shop/wide/run","source":"RedisCluster/carts","started":"2027-01-01T03:00:00Z","keys":5,"bytes":300,"shards":3,"engine":"Valkey 9.1"}}
{"archive":{"folder":"shop/_archive/daily","source":"Redis/cache","lastFlush":"2027-01-01T04:30:00.25Z","spans":[` +
	`{"from":"2027-01-01T02:00:00Z","to":"2027-01-01T03:00:00Z"},{"from":"2027-01-01T04:00:00Z","to":"2027-01-01T05:00:00Z"}]}}
level=INFO msg=Finished
`

// listingOf returns what the store of listingLog has in a folder.
func listingOf(t *testing.T, folder string, known backupResources, wanted backupFilter) storeListing {
	t.Helper()
	var log string
	for line := range strings.Lines(listingLog) {
		if strings.Contains(line, `"folder":"`+folder) {
			log += line
		}
	}
	lines, err := parseListing([]byte(log), strings.Count(log, "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return newStoreListing(v1beta2.S3Location{Bucket: "b", Prefix: folder}, lines, known, wanted)
}

func TestListingText(t *testing.T) {
	const want = `s3://b/shop: 2 backups, 1 archive

SOURCE        TIME                   KEYS    SIZE      SHARDS   ENGINE      VERIFICATION   FOLDER
-             2027-01-01T01:00:00Z   1       110 B     1        Redis 6.2   -              shop/old/run
Redis/cache   2027-01-01T02:00:00Z   1,200   2.0 KiB   1        Redis 8.8   -              shop/daily-20270101-020000/run

SOURCE        RECOVERABLE FROM       TO                     LAST FLUSH                 FOLDER
Redis/cache   2027-01-01T02:00:00Z   2027-01-01T03:00:00Z   -                          shop/_archive/daily
Redis/cache   2027-01-01T04:00:00Z   2027-01-01T05:00:00Z   2027-01-01T04:30:00.250Z   shop/_archive/daily`
	if diff := cmp.Diff(want, listingOf(t, "shop", backupResources{}, backupFilter{name: "cache"}).text()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestListingFilters(t *testing.T) {
	old := v1beta2.RedisBackup{Status: v1beta2.RedisBackupStatus{Folder: "shop/old/run"}}
	old.Spec.Source = v1beta2.BackupSource{Kind: v1beta2.KindRedis, Name: "cache"}
	for wanted, want := range map[backupFilter]string{
		{}:                                    "3 1",
		{name: "cache"}:                       "2 1",
		{name: "carts"}:                       "1 0",
		{kind: "RedisCluster", name: "cache"}: "0 0",
		{schedule: "daily"}:                   "1 1",
		{schedule: "dai"}:                     "0 0",
	} {
		listing := listingOf(t, "shop", backupResources{backups: []v1beta2.RedisBackup{old}}, wanted)
		if got := fmt.Sprint(len(listing.Backups), len(listing.Archives)); got != want {
			t.Errorf("%+v: got %s backups and archives, want %s", wanted, got, want)
		}
	}
}

func TestALogThatLacksLinesIsNoListing(t *testing.T) {
	if _, err := parseListing([]byte(listingLog[10:]), 4); err == nil || !strings.Contains(err.Error(), "3 of the 4") {
		t.Errorf("got %v", err)
	}
}

func TestARestoreIsPlannedFromWhatTheFolderHolds(t *testing.T) {
	const archive = "shop/_archive/daily"
	type from = v1beta2.RestoreSource
	for _, c := range []struct {
		folder string
		from   from
		want   string
	}{
		{"shop/old", from{}, "2027-01-01T01:00:00Z 1 keys, 110 B"},
		{"shop", from{}, "holds 3 backups"},
		{"absent", from{}, "holds 0 backups"},
		{"shop/wide", from{}, "only a RedisCluster"},
		{"shop/old", from{BeforeLastFlush: true}, "not the folder of an archive"},
		{archive, from{}, "give --time or --before-last-flush"},
		{archive, from{BeforeLastFlush: true}, "2027-01-01T04:30:00Z as it was just before"},
		{archive, from{Time: "2027-01-01T03:30:00+01:00"}, "2027-01-01T02:30:00Z as it was at that time"},
		{archive, from{Time: "2027-01-01T03:30:00Z"}, "It can restore 2027-01-01T02:00:00Z to 2027-01-01T03:00:00Z, 2027-01-01T04"},
	} {
		plan := restorePlan{spec: v1beta2.RedisRestoreSpec{Target: v1beta2.BackupSource{Kind: v1beta2.KindRedis, Name: "cache"}, From: c.from}}
		err := plan.describeListing(listingOf(t, c.folder, backupResources{}, backupFilter{}))
		if got := fmt.Sprintln(utc(plan.moment), plan.data, err); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAPlanWaitsOnlyForALiveArchive(t *testing.T) {
	asked := time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)
	for behind, want := range map[time.Duration]bool{-time.Second: false, 3 * time.Second: true, time.Minute: false} {
		archive := backupapi.ListedArchive{Spans: []backupapi.Span{{To: asked.Add(-behind)}}}
		if got := mayStillArrive(archive, v1beta2.RestoreSource{BeforeLastFlush: true}, asked); got != want {
			t.Errorf("%s behind: got %t", behind, got)
		}
	}
}
