package backup

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/redis-operator/redis-operator/internal/agent"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

func verify(t *testing.T, folder backupapi.Store, build redistest.Build, config string) (backupapi.Report, error) {
	t.Helper()
	parsed, err := redisconf.Parse("the config", config)
	redistest.Must(t, err)
	loader := agent.SnapshotLoader{SearchPath: string(build), Config: parsed, Dir: redistest.Dir(t)}
	return open(t, folder).Verify(t.Context(), loader, slog.New(slog.DiscardHandler))
}

func expectFlaw(t *testing.T, folder backupapi.Store, build redistest.Build, config, want string) {
	t.Helper()
	if report, err := verify(t, folder, build, config); err != nil || !strings.Contains(report.Flaw, want) {
		t.Errorf("want the flaw %q, got %+v and %v", want, report, err)
	}
}

func TestVerifyCountsExpiredKeysAndUsesTheInstancesModules(t *testing.T) {
	t.Parallel()
	module := "loadmodule " + redistest.Module(t) + "\n"
	const databases = "databases 32\n"
	for _, build := range redistest.Builds(t) {
		t.Run(build.Name(), func(t *testing.T) {
			t.Parallel()
			source := newInstance(t, build, agentapi.Standalone)
			source.settings.Config += module + databases + "maxmemory 100mb\n"
			server := source.add()
			// Nothing removes the keys that expire, so the snapshot has them.
			server.do("DEBUG SET-ACTIVE-EXPIRE 0", "SET expired text PX 1", "STUB.SET own", "SELECT 20", "SET far text")
			keys := int64(3)
			if source.knows("7") {
				server.do("HSET fields a 1", "HPEXPIRE fields 20 FIELDS 1 a")
				keys++
			}
			folder, _ := source.save()
			_, m, err := open(t, folder).findBackup(t.Context())
			redistest.Must(t, err)
			same(t, "the lag of the count is known", m.Shards[0].CountLag != nil, true)

			report, err := verify(t, folder, build, source.settings.Config)
			redistest.Must(t, err)
			same(t, "the report", report, backupapi.Report{Shards: 1, Keys: keys, Engine: m.Shards[0].Engine.String()})

			expectFlaw(t, folder, build, databases, "module")
			expectFlaw(t, folder, build, module, "databases")
			_, err = verify(t, folder, build, "loadmodule /absent.so")
			redistest.Refused(t, err, "the server does not start with the instance's modules")
		})
	}
}

func TestVerifyLoadsEveryShard(t *testing.T) {
	t.Parallel()
	for _, build := range redistest.Builds(t) {
		t.Run(build.Name(), func(t *testing.T) {
			t.Parallel()
			source := newInstance(t, build, agentapi.Cluster)
			low, high, _ := source.formCluster()
			low.fill("b")
			high.fill("a")
			folder, saved := source.save()
			report, err := verify(t, folder, build, "")
			redistest.Must(t, err)
			same(t, "the report", report, backupapi.Report{Shards: 2, Keys: saved.Keys, Engine: saved.Engine})
		})
	}
}

func TestVerifyFindsWhatIsWrongWithAFormat1Backup(t *testing.T) {
	t.Parallel()
	const file = "shard-0-golden.rdb"
	build := redistest.Builds(t)[0]
	report, err := verify(t, goldenFolder(t, newFolder(t)), build, "")
	redistest.Must(t, err)
	same(t, "keys", report.Keys, 1)

	expectFlaw(t, newFolder(t), build, "", "there is no complete backup")
	expectFlaw(t, goldenFolder(t, newFolder(t), `"0": 1`, `"0": 2`), build, "", "it has 1, not 2")
	expectFlaw(t, goldenFolder(t, newFolder(t), "golden", "absent"), build, "", "shard-0-absent.rdb is missing")

	content, err := os.ReadFile("testdata/format-1/" + file)
	redistest.Must(t, err)
	cut := content[:len(content)-12]
	damaged := goldenFolder(t, newFolder(t))
	put(t, damaged, file, string(cut))
	expectFlaw(t, damaged, build, "", "does not match its checksum")

	storedDamaged := goldenFolder(t, newFolder(t), fmt.Sprintf("%x", sha256.Sum256(content)), fmt.Sprintf("%x", sha256.Sum256(cut)))
	put(t, storedDamaged, file, string(cut))
	expectFlaw(t, storedDamaged, build, "", "does not load in")
}

func TestKeyCountsMayDifferByTheWritesBeforeTheCount(t *testing.T) {
	for what, c := range map[string]struct {
		lag    *int64
		loaded map[int]int64
		passes bool
	}{
		"idle":                          {new(int64(0)), map[int]int64{0: 1000}, true},
		"idle, and one is missing":      {new(int64(0)), map[int]int64{0: 999}, false},
		"idle, and one too many":        {new(int64(0)), map[int]int64{0: 1001}, false},
		"idle, in another database":     {new(int64(0)), map[int]int64{1: 1000}, false},
		"ten keys may have been added":  {new(int64(60)), map[int]int64{0: 990}, true},
		"but not eleven":                {new(int64(60)), map[int]int64{0: 989}, false},
		"a flush followed the snapshot": {new(int64(17)), map[int]int64{0: 1000, 1: 50000}, true},
		"an unknown lag":                {nil, map[int]int64{0: 990}, true},
		"an unknown lag, and too few":   {nil, map[int]int64{0: 989}, false},
	} {
		loaded := redis.Info{Databases: c.loaded, Keys: c.loaded[0] + c.loaded[1]}
		if err := (shard{Keys: map[int]int64{0: 1000}, CountLag: c.lag}).compareKeys(loaded); (err == nil) != c.passes {
			t.Errorf("%s: got %v", what, err)
		}
	}
}
