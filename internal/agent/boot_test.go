package agent_test

import (
	"testing"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

func TestParkedUntilSynced(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		ctx, g := t.Context(), newGroup(t, build, inMemory)
		primary, replica := g.form(1)[0], g.pod(agentapi.Replication, "replica")
		primary.fill("key", 10)

		equal(t, "blank", replica.start().Copy.Blank(), true)
		replica.awaitInfo("is parked", func(i redis.Info) bool { return i.Parked() && i.Priority == 0 })
		redistest.Refused(t, replica.client.Get(ctx, "key0").Err(), "MASTERDOWN")
		redistest.Refused(t, replica.client.Set(ctx, "key0", "", 0).Err(), "READONLY")
		redistest.Refused(t, replica.client.Do(ctx, "PSYNC", "?", "-1").Err(), "MASTER")
		redistest.Must(t, replica.probe(agentapi.PathLive))
		redistest.Refused(t, replica.probe(agentapi.PathReady), "503")

		replica.follow(primary)
		replica.awaitReplicaOf(primary)
		replica.awaitReady()
		primary.awaitReady()
		equal(t, "value on the replica", replica.client.Get(ctx, "key0").Val(), "value")
		equal(t, "the primary's fence", primary.fence(), 1)
	})
}
