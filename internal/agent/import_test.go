package agent_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

// outsideServer gives the group a source whose user has only the documented rights.
func (g *group) outsideServer(build redistest.Build) redistest.Server {
	outside := redistest.Start(g.t, build, inMemory+"user importer on >outside-password +psync +replconf +ping +info\n")
	g.settings.Source = &agentapi.Source{Address: outside.Address, User: "importer", Password: []byte("outside-password")}
	return outside
}

func (g *group) importer() *pod {
	g.t.Helper()
	head := g.pod(agentapi.Replication, "head")
	head.start()
	head.operate(func(ctx context.Context, c *redis.Conn) error {
		return c.Follow(ctx, redis.Address{Host: head.address.Host, Port: agentapi.ImportPort(head.address.Port)})
	})
	return head
}

func (p *pod) awaitSourceError(text string) {
	p.t.Helper()
	p.await("names "+text, func(s agentapi.Status) bool { return strings.Contains(s.SourceError, text) })
}

func TestImportUnderLoadLosesNothing(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, withAOF)
		g.secure(redistest.NewAuthority(t)) // The outside server has no TLS, and another password.
		outside := g.outsideServer(build)
		writer := redistest.Write(t, func() *goredis.Client { return outside.Client })
		head := g.importer()
		head.awaitReady()
		head.await("knows its lag", func(s agentapi.Status) bool { return s.SourceLag != nil })
		redistest.Refused(t, head.client.Set(t.Context(), "key", "value", 0).Err(), "READONLY")
		replica := g.pod(agentapi.Replication, "replica")
		replica.start()
		replica.follow(head)
		replica.awaitReady()
		writer.AwaitProgress()

		// The last writes find the link broken, so only a cutover that waits can have them.
		redistest.Must(t, outside.Client.ACLSetUser(t.Context(), "importer", "-psync").Err())
		redistest.Must(t, outside.Client.ClientKillByFilter(t.Context(), "TYPE", "replica").Err())
		writer.AwaitProgress()
		writer.Stop()
		redistest.Refused(t, head.post(agentapi.PathCutOver), "has not caught up")
		redistest.Must(t, outside.Client.ACLSetUser(t.Context(), "importer", "+psync").Err())
		redistest.Eventually(t, "the cutover succeeds", func() error { return head.post(agentapi.PathCutOver) })
		head.await("is primary", func(s agentapi.Status) bool { return s.IsPrimary })
		writer.Verify(head.client)
		head.awaitInfo("has its replica", func(i redis.Info) bool { return i.Acking() == 1 && i.Replicas[0].Offset == i.Offset })
		writer.Verify(replica.client)
	})
}

func TestTheSourcesSentinelsDoNotFindTheImporter(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, inMemory)
		outside := g.outsideServer(build)
		g.importer().awaitReady()
		own := redistest.Start(t, build, inMemory)
		redistest.Must(t, own.Client.ConfigSet(t.Context(), "replica-announce-ip", own.Address.Host).Err())
		redistest.Must(t, redistest.Dial(t, own.Address, redis.Dialer{}).Follow(t.Context(), outside.Address))
		redistest.Eventually(t, "the outside server has a replica of its own", func() error {
			info, err := redis.Dialer{}.Info(t.Context(), own.Address)
			return redistest.Expect(info.LinkUp, info, err)
		})

		// A Sentinel learns of all replicas from one INFO.
		monitor := fmt.Sprintf("sentinel monitor mymaster %s %d 2\n", outside.Address.Host, outside.Address.Port)
		sentinel := redistest.Dial(t, redistest.Start(t, build, monitor, "--sentinel").Address, redis.Dialer{})
		var known []redis.Peer
		redistest.Eventually(t, "the Sentinel knows a replica", func() error {
			view, err := sentinel.Group(t.Context(), "mymaster")
			if view != nil {
				known = view.Replicas
			}
			return redistest.Expect(len(known) > 0, view, err)
		})
		equal(t, fmt.Sprint("replicas in ", known), len(known), 1)
		equal(t, "the replica", known[0].Address, own.Address)
	})
}

func TestImportNamesAWrongPasswordAndEndsWithoutItsSource(t *testing.T) {
	t.Parallel()
	build := redistest.Builds(t)[0]
	g := newGroup(t, build, inMemory)
	outside := g.outsideServer(build)
	redistest.Must(t, outside.Client.Set(t.Context(), "key", "value", 0).Err())
	right := *g.settings.Source
	g.settings.Source.Password = []byte("wrong")
	head := g.importer()
	head.awaitSourceError("WRONGPASS")

	head.settings.Source = &right
	head.mount()
	head.awaitReady()
	redistest.Must(t, outside.Process.Kill())
	head.awaitSourceError("refused")
	redistest.Must(t, head.post(agentapi.PathCutOver))
	equal(t, "the key", head.client.Get(t.Context(), "key").Val(), "value")
	head.await("is primary", func(s agentapi.Status) bool { return s.IsPrimary })
}

func TestImportFromANewerReleaseCostsItNoSnapshot(t *testing.T) {
	t.Parallel()
	builds := redistest.Builds(t)
	g := newGroup(t, builds[0], inMemory)
	outside := g.outsideServer(builds[len(builds)-1])
	head := g.importer()
	head.awaitSourceError("cannot read the data of")
	redistest.Eventually(t, "the server has tried twice", func() error {
		return redistest.Expect(strings.Count(head.log.String(), "Non blocking connect for SYNC fired") > 2, "fewer", nil)
	})
	equal(t, "snapshots", outside.Client.InfoMap(t.Context()).Item("Stats", "sync_full"), "0")
}
