package agent_test

import (
	"strings"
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

		equal(t, "blank", replica.start().Copy.IsEmpty(), true)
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
		equal(t, "the fence of a primary with a lease", primary.fence(), 0)
	})
}

func TestReplicasCannotFallBackToSync(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, inMemory)
		replica := redistest.Client(t, g.form(1)[0].address, redis.Dialer{User: agentapi.ReplicationUser, Password: g.settings.Credentials.Replication})
		redistest.Refused(t, replica.Do(t.Context(), "SYNC").Err(), "NOPERM")
	})
}

// awaitRefusedSync waits until this replica has asked its restarted primary for data, and has been turned away.
func (p *pod) awaitRefusedSync(logStart int) {
	p.t.Helper()
	redistest.Eventually(p.t, p.options.Name+" is refused a sync", func() error {
		log := p.log.String()[logStart:]
		return redistest.Expect(strings.Contains(log, "MASTERDOWN") || strings.Contains(log, "NOMASTERLINK"), "no refusal", nil)
	})
}

func TestEmptyRestartNeverOverwrites(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, inMemory)
		pods := g.form(2)
		g.publish(pods...)
		pods[0].fill("key", 10, pods[1])
		logStart := len(pods[1].log.String())

		pods[0].crash()
		pods[0].settings.SingleMember = true // As the mounted settings may still say, just after a scale-out.
		restarted := pods[0].start()
		equal(t, "primary", restarted.IsPrimary, false)
		equal(t, "blank", restarted.Copy.IsEmpty(), true)
		pods[1].awaitRefusedSync(logStart)
		equal(t, "keys on the replica", pods[1].status().Copy.Keys, 10)

		pods[1].promote()
		pods[0].awaitReplicaOf(pods[1])
		equal(t, "keys after rejoining", pods[0].status().Copy.Keys, 10)
	})
}

func TestStaleRestartNeverOverwrites(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, withSnapshot)
		pods := g.form(2)
		g.publish(pods...)
		pods[0].fill("saved", 10, pods[1])
		pods[0].save()
		pods[0].fill("unsaved", 10, pods[1])
		logStart := len(pods[1].log.String())

		pods[0].crash()
		restarted := pods[0].start()
		pods[1].awaitRefusedSync(logStart)
		stale, current := restarted.Copy, pods[1].status().Copy
		equal(t, "primary", restarted.IsPrimary, false)
		equal(t, "keys on the restarted server", stale.Keys, 10)
		equal(t, "keys on the replica", current.Keys, 20)
		equal(t, "timeline", stale.Timelines.Head().ID, current.Timelines.Head().ID)
		if stale.InMemorySinceSync || stale.Authoritative || stale.Offset >= current.Offset {
			t.Fatalf("%+v does not rank below %+v", stale, current)
		}
	})
}

func TestBetterCopyDoesNotRejoinAnUnrelatedPrimary(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, withSnapshot)
		holder := g.form(1)[0]
		holder.fill("key", 10)
		holder.stop()
		empty := g.form(1)[0]
		holder.start()
		g.publish(holder, empty)

		// A second group of two, made later, shows that an agent has had the time to rejoin.
		control := newGroup(t, build, inMemory)
		primary, blank := control.form(1)[0], control.pod(agentapi.Replication, "blank")
		control.publish(primary, blank)
		blank.start()
		blank.awaitReplicaOf(primary)

		status := holder.status()
		equal(t, "keys", status.Copy.Keys, 10)
		equal(t, "parked", status.ParkedFor > 0, true)
	})
}

func TestSingleMemberSimplyStarts(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		p := newGroup(t, build, withAOF).pod(agentapi.Replication, "single")
		p.settings.SingleMember = true
		first := p.start()
		p.fill("key", 10)
		p.stop()

		second := p.start()
		p.awaitReady()
		equal(t, "primary", second.IsPrimary, true)
		equal(t, "keys", second.Copy.Keys, 10)
		equal(t, "descends from its first run", second.Copy.Timelines.DescendsFrom(first.Copy.Timelines), true)
	})
}

func TestControlCallsAreGuarded(t *testing.T) {
	t.Parallel()
	p := newGroup(t, redistest.Builds(t)[0], inMemory).form(1)[0]
	_, err := agentapi.Client{Server: p.address, Token: "another instance's"}.Status(t.Context())
	redistest.Refused(t, err, "another credential")
	redistest.Refused(t, p.agent.Post(t.Context(), agentapi.PathHandover, agentapi.Request{Process: "an earlier one"}), "has restarted")
	redistest.Refused(t, p.post(agentapi.PathKill), "not frozen")
	redistest.Refused(t, p.post(agentapi.PathSetAside), "is readable")
}
