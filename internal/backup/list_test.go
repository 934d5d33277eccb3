package backup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

const runName = "20261231T230000Z-1f0c9a2e"

func below(folder backupapi.Store, names ...string) backupapi.Store {
	folder.Folder = path.Join(folder.Folder, path.Join(names...))
	return folder
}

// list returns the lines, and all that the store has answered.
func list(t *testing.T, folder backupapi.Store) (lines []backupapi.ListingLine, answers string) {
	t.Helper()
	var mutex sync.Mutex
	store, err := openOver(roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(body))
		mutex.Lock()
		defer mutex.Unlock()
		answers += string(body)
		return response, err
	}), folder, rightKeys)
	redistest.Must(t, err)
	var out bytes.Buffer
	report, err := store.List(t.Context(), &out)
	redistest.Must(t, err)
	lines = make([]backupapi.ListingLine, report.Listed)
	decoder := json.NewDecoder(&out)
	for i := range lines {
		redistest.Must(t, decoder.Decode(&lines[i]))
	}
	return lines, answers
}

func TestListFindsFormat1BackupsAmongOtherThings(t *testing.T) {
	t.Parallel()
	root := newFolder(t)
	lines, _ := list(t, root)
	same(t, "lines of an empty folder", len(lines), 0)

	old := goldenFolder(t, below(root, "shop", "once", runName))
	copied := goldenFolder(t, below(root, "copied by hand"), "23:00:0", "23:30:0")
	goldenFolder(t, below(root, "shop", "later", runName), `"format": 1`, `"format": 2`)
	put(t, below(root, "shop", "running", runName), "shard-0-abc.rdb", "content")
	put(t, root, "notes.txt", "content")

	lines, _ = list(t, root)
	same(t, "lines", len(lines), 3)
	started := time.Date(2026, time.December, 31, 23, 0, 0, 0, time.UTC)
	same(t, "the older", *lines[0].Backup, backupapi.ListedBackup{
		Folder: old.Folder, Started: started, Completed: started.Add(time.Second), Keys: 1, Bytes: 110, Shards: 1, Engine: "Redis 6.2",
	})
	same(t, "the newer", lines[1].Backup.Folder, copied.Folder)
	same(t, "the problem asks for an upgrade", strings.Contains(lines[2].Problem, "shop/later/"+runName+" has format 2"), true)

	wrong, err := Open(root, Keys{Access: rightKeys.Access, Secret: "wrong"})
	redistest.Must(t, err)
	_, err = wrong.List(t.Context(), io.Discard)
	redistest.Refused(t, err, "S3 refuses the credentials")
}

func TestListDescribesAnArchiveWithoutItsSegments(t *testing.T) {
	t.Parallel()
	source := newInstance(t, redistest.Builds(t)[0], agentapi.Standalone)
	source.source.Instance = "Redis/cache"
	server := source.add()
	s := source.newSchedule()
	s.supplyBase()
	server.do("SET a 1", "FLUSHALL")
	s.awaitReport("has the flush", func(r backupapi.ArchiveReport) bool { return !r.LastFlush.IsZero() })
	s.stop()
	report := s.archiver.Report()
	want := backupapi.ListedArchive{Folder: s.folder.Folder, Source: "Redis/cache", Spans: report.Spans, LastFlush: report.LastFlush}

	var segments []string
	var generation string
	for _, object := range objects(t, s.folder) {
		if !strings.HasSuffix(object, ".json") {
			generation, segments = path.Dir(object), append(segments, path.Base(object))
		}
	}
	same(t, "there are segments", len(segments) > 0, true)
	for folder, wantLines := range map[string]int{"../../..": 2, "../..": 2, ".": 1, generation: 1} {
		lines, answers := list(t, below(s.folder, folder))
		same(t, "lines in "+folder, len(lines), wantLines)
		same(t, "the archive in "+folder, *lines[len(lines)-1].Archive, want)
		for _, segment := range segments {
			same(t, "the store has listed "+segment, strings.Contains(answers, segment), false)
		}
	}
}

func BenchmarkListing(b *testing.B) {
	if err := startShared(); err != nil {
		b.Fatal(err)
	}
	content, err := os.ReadFile("testdata/format-1/" + manifestName)
	if err != nil {
		b.Fatal(err)
	}
	for _, backups := range []int{10, 1000, 5000} {
		store, err := Open(shared.folder(fmt.Sprint("listing-", backups)), rightKeys)
		for i := 0; i < backups && err == nil; i++ {
			err = store.put(b.Context(), fmt.Sprintf("shop/hourly-%d/%s/%s", i, runName, manifestName), "application/json", content)
		}
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(backups), func(b *testing.B) {
			for b.Loop() {
				if report, err := store.List(b.Context(), io.Discard); err != nil || report.Listed != backups {
					b.Fatal(report.Listed, err)
				}
			}
		})
	}
}
