package agent_test

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
	"github.com/redis-operator/redis-operator/internal/writable"
)

func (p *pod) awaitRefusal(cause writable.Cause) agentapi.Status {
	p.t.Helper()
	return p.await("reports the refusal "+string(cause), func(s agentapi.Status) bool { return s.Refusal.Cause == cause })
}

func TestRefusedWritesAreReported(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		p, ctx := newGroup(t, build, withSnapshot).pod(agentapi.Standalone, "cache"), t.Context()
		p.start()
		set := func(name, value string) { redistest.Must(t, p.client.ConfigSet(ctx, name, value).Err()) }
		for _, tc := range []struct {
			name, value, cure string
			want              writable.Cause
		}{
			{"min-replicas-to-write", "1", "0", writable.Replicas},
			{"maxmemory", "1", "0", writable.Memory},
		} {
			set("maxmemory-policy", "volatile-lru") // It has nothing to evict, which only the server can tell.
			set(tc.name, tc.value)
			p.awaitRefusal(tc.want)
			set(tc.name, tc.cure)
			p.awaitRefusal("")
		}

		redistest.Must(t, p.client.Do(ctx, "CLIENT", "PAUSE", "60000", "WRITE").Err())
		p.awaitRefusal(writable.Paused)
		redistest.Must(t, p.client.ClientUnpause(ctx).Err())
		p.awaitRefusal("")

		redistest.Must(t, os.Mkdir(p.dataFile("dump.rdb"), 0o700))
		redistest.Must(t, p.client.BgSave(ctx).Err())
		p.awaitRefusal(writable.Disk)
		set("stop-writes-on-bgsave-error", "no")
		equal(t, "disk problem", p.awaitRefusal("").DiskProblem, "it cannot save a snapshot to disk")
		equal(t, "changes made by the checks", p.client.InfoMap(ctx, "persistence").Item("Persistence", "rdb_changes_since_last_save"), "0")
	})
}

// fillConnections takes every connection that the server gives, and each that comes free, until the test ends.
func (p *pod) fillConnections() {
	ctx := p.t.Context()
	go func() {
		for ctx.Err() == nil {
			conn, err := p.user.Dial(ctx, p.address)
			if err == nil && conn.Login(ctx) == nil {
				context.AfterFunc(ctx, conn.Close)
				continue
			}
			conn.Close()
			time.Sleep(5 * time.Millisecond)
		}
	}()
	p.awaitRefusal(writable.Clients)
}

func TestManagementGetsPastMaxClients(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, inMemory+"maxclients 20\n")
		if build == redistest.Builds(t)[1] {
			g.secure(redistest.NewAuthority(t))
		}
		g.operator.WhenFull = g.settings.Tunnel(redistest.Port)
		pods := g.form(2)
		pods[0].fill("key", 10, pods[1])
		for _, p := range pods {
			p.fillConnections()
		}

		for range 100 {
			info, err := g.operator.Info(t.Context(), pods[0].address)
			redistest.Must(t, err)
			if info.Connections > 50 {
				t.Fatalf("admissions have let %d connections past a limit of 20", info.Connections)
			}
		}
		stranger := agentapi.Settings{Credentials: agentapi.Credentials{Agent: "another token"}}
		_, err := stranger.Tunnel(redistest.Port)(t.Context(), pods[0].address)
		redistest.Refused(t, err, "another credential")

		redistest.Must(t, pods[0].post(agentapi.PathHandover))
		pods[1].await("is primary", func(s agentapi.Status) bool { return s.IsPrimary && s.Copy.Keys == 10 })

		pods[1].write("maxclients 1000", "").apply()
		pods[1].awaitInfo("has the new limit", func(i redis.Info) bool { return i.MaxClients == 1000 })
	})
}

func TestTunnelIsRefusedBeforeTheServerHasStarted(t *testing.T) {
	t.Parallel()
	p := newGroup(t, redistest.Builds(t)[0], inMemory).pod(agentapi.Standalone, "cache")
	p.write("no-such-directive 1", "").launch()
	p.await("is misconfigured", func(s agentapi.Status) bool { return s.State == agentapi.Misconfigured })

	_, err := p.settings.Tunnel(redistest.Port)(t.Context(), p.address)
	redistest.Refused(t, err, "409")
}
