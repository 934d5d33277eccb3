package agent_test

import (
	"context"
	"errors"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

func TestAStandbyIsNoReplicaOfTheOtherSitesGroup(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, withAOF)
		outside := g.outsideServer(build)
		g.settings.Source.Standby = true
		g.importer().awaitReady()
		info, err := redis.Dialer{}.Info(t.Context(), outside.Address)
		if err != nil || len(info.Replicas) > 0 {
			t.Errorf("the other site lists %v, %v", info.Replicas, err)
		}
	})
}

func TestADemotionWaitsForTheOtherSite(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, withAOF)
		other := redistest.Start(t, build, inMemory)
		g.settings.NextSource = &agentapi.Source{Address: other.Address, Standby: true}
		primary := g.pod(agentapi.Replication, "primary")
		primary.start()
		primary.operate(func(ctx context.Context, c *redis.Conn) error { return errors.Join(c.SetFence(ctx, 0), c.Promote(ctx)) })
		writer := redistest.Write(t, func() *goredis.Client { return primary.client })
		writer.AwaitProgress()
		primary.await("is a primary with data", func(s agentapi.Status) bool { return s.IsPrimary && s.Copy.Keys > 0 })
		redistest.Refused(t, primary.post(agentapi.PathDemote), "does not show that it has this site's writes")

		redistest.Must(t, other.Client.ConfigSet(t.Context(), "masteruser", agentapi.ReplicationUser).Err())
		redistest.Must(t, other.Client.ConfigSet(t.Context(), "masterauth", g.settings.Credentials.Replication).Err())
		redistest.Must(t, redis.Dialer{}.With(t.Context(), other.Address, func(c *redis.Conn) error { return c.Follow(t.Context(), primary.address) }))
		primary.await("sees its standby", func(s agentapi.Status) bool { return s.OtherSite == history.SiteFollows })
		writer.AwaitProgress()
		redistest.Must(t, primary.post(agentapi.PathDemote))
		writer.Stop()

		redistest.Refused(t, primary.client.Set(t.Context(), "key", "value", 0).Err(), "READONLY")
		info, err := redis.Dialer{}.Info(t.Context(), other.Address)
		redistest.Must(t, err)
		primary.await("stopped where its standby stands", func(s agentapi.Status) bool {
			return s.Copy.Token() == history.Token{Timeline: info.ReplID, Offset: info.Offset}
		})
	})
}
