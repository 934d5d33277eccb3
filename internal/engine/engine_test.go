package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"7.4.2":       "Redis 7.4",
		"8.10.0-rc1":  "Redis 8.10",
		"255.255.255": "Redis 255.255",
		"Redis server v=6.2.14 sha=00000000:0 malloc=jemalloc-5.1.0 bits=64": "Redis 6.2",
	} {
		if got, err := engine.Parse(engine.Redis, text); err != nil || got.String() != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "7", "7.4", "latest"} {
		_, err := engine.Parse(engine.Redis, text)
		redistest.Refused(t, err, "no version number")
	}
}

func TestCanRead(t *testing.T) {
	r := func(major, minor int) engine.Engine {
		return engine.Engine{Flavor: engine.Redis, Major: major, Minor: minor}
	}
	v := func(major, minor int) engine.Engine {
		return engine.Engine{Flavor: engine.Valkey, Major: major, Minor: minor}
	}
	for _, c := range []struct {
		older, newer     engine.Engine
		forward, reverse bool
	}{
		{r(6, 2), r(7, 0), true, false},
		{r(7, 0), r(7, 2), true, false},
		{r(7, 2), r(7, 4), true, false},
		{r(7, 4), r(8, 2), true, true},
		{r(8, 8), r(8, 10), true, false},
		{r(7, 2), v(8, 1), true, true},
		{r(7, 2), v(9, 0), true, false},
		{v(8, 1), v(9, 0), true, false},
		{v(8, 1), r(7, 4), true, false},
		{r(7, 4), v(9, 0), false, false},
		{engine.Engine{}, r(8, 8), true, true},
	} {
		if forward, reverse := c.newer.CanRead(c.older), c.older.CanRead(c.newer); forward != c.forward || reverse != c.reverse {
			t.Errorf("%s to %s: got %t and back %t, want %t and %t", c.older, c.newer, forward, reverse, c.forward, c.reverse)
		}
	}
}

// CanRead may refuse a pair that would work, but never allows one that does not.
func TestAllowedPairsLoadRealSnapshots(t *testing.T) {
	builds := redistest.Builds(t)
	engines, snapshots := make([]engine.Engine, len(builds)), make([][]byte, len(builds))
	for i, build := range builds {
		dir := redistest.Dir(t)
		server := redistest.Start(t, build, "dir "+dir+"\n")
		redistest.Must(t, server.Client.HSet(t.Context(), "key", "field", "value").Err())
		redistest.Must(t, server.Client.Save(t.Context()).Err())
		info, err := redis.Dialer{}.Info(t.Context(), server.Address)
		redistest.Must(t, err)
		engines[i] = info.Engine
		snapshots[i], err = os.ReadFile(filepath.Join(dir, "dump.rdb"))
		redistest.Must(t, err)
	}
	for r, reader := range engines {
		for w, writer := range engines {
			if r != w && !reader.CanRead(writer) {
				continue
			}
			t.Run(reader.String()+" reads "+writer.String(), func(t *testing.T) {
				dir := redistest.Dir(t)
				redistest.Must(t, os.WriteFile(filepath.Join(dir, "dump.rdb"), snapshots[w], 0o600))
				client := redistest.Start(t, builds[r], "dir "+dir+"\n").Client
				redistest.Eventually(t, "the key is loaded", func() error { return client.HGet(t.Context(), "key", "field").Err() })
			})
		}
	}
}
