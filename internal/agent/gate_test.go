package agent_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

var threePods = quorum.Rule{Current: quorum.Set{"pod-0", "pod-1", "pod-2"}}

// formSynchronous starts a group in which the first three pods count.
func (g *group) formSynchronous(size int) []*pod {
	g.t.Helper()
	g.settings.Gate = &agentapi.Gate{Quorum: threePods, IsRouted: true}
	pods := g.form(size)
	pods[0].awaitOpenGate()
	return pods
}

func (p *pod) awaitOpenGate() {
	p.t.Helper()
	p.await("has passed a barrier", func(s agentapi.Status) bool { return s.Gate.HasPassed })
}

// gateClient speaks RESP3, never tries again, and waits for as long as it takes.
func (p *pod) gateClient() *goredis.Client {
	client := goredis.NewClient(&goredis.Options{
		Addr: redis.Address{Host: p.address.Host, Port: agentapi.GatePort(p.address.Port)}.String(), Password: p.user.Password,
		TLSConfig: p.user.TLS, MaxRetries: -1, ReadTimeout: redistest.WaitTimeout, WriteTimeout: redistest.WaitTimeout,
	})
	p.t.Cleanup(func() { _ = client.Close() })
	return client
}

// connectedGateClient has its connection already, which would otherwise wait for a barrier itself.
func (p *pod) connectedGateClient() *goredis.Client {
	client := p.gateClient()
	redistest.Must(p.t, client.Ping(p.t.Context()).Err())
	return client
}

// closeGate parks every replica, so that the client's next write fails and the primary says why.
func closeGate(t *testing.T, pods []*pod, client *goredis.Client) {
	t.Helper()
	for _, replica := range pods[1:] {
		replica.operate(func(ctx context.Context, c *redis.Conn) error { return c.Park(ctx) })
	}
	redistest.Refused(t, client.Set(t.Context(), "waited", "1", 0).Err(), "EOF")
	pods[0].await("says why", reportsNoMajority)
}

func reportsNoMajority(s agentapi.Status) bool {
	return strings.Contains(s.Refusal.Detail, "no majority")
}

func inBackground(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return result
}

func (p *pod) awaitHeldReplies(count int64) {
	p.t.Helper()
	redistest.Eventually(p.t, "the gate holds the replies", func() error {
		stats, err := p.agent.GateStatistics(p.t.Context())
		return redistest.Expect(stats.HeldReplies == count, stats, err)
	})
}

func expectUnanswered(t *testing.T, calls ...<-chan error) {
	t.Helper()
	for _, call := range calls {
		select {
		case err := <-call:
			t.Fatalf("a call has been answered, with the error %v", err)
		case <-time.After(300 * time.Millisecond): // That is several rounds of a barrier.
		}
	}
}

func TestTheGateHoldsWritesAndReadsUntilAMajorityHasThem(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		pods := newGroup(t, build, inMemory).formSynchronous(4)
		writer, reader := pods[0].connectedGateClient(), pods[0].connectedGateClient()
		pods[1].signal(syscall.SIGSTOP)
		pods[2].signal(syscall.SIGSTOP) // pod-3 goes on acknowledging, and does not count.

		redistest.Must(t, pods[0].client.Set(t.Context(), "unconfirmed", "1", 0).Err())
		read := inBackground(func() error { return reader.Get(t.Context(), "unconfirmed").Err() })
		write := inBackground(func() error { return writer.Set(t.Context(), "key", "1", 0).Err() })
		expectUnanswered(t, read, write)
		pods[0].awaitHeldReplies(2)

		pods[2].signal(syscall.SIGCONT)
		redistest.Must(t, <-read)
		redistest.Must(t, <-write)
		equal(t, "keys on the replica", pods[2].client.DBSize(t.Context()).Val(), 2)
	})
}

func TestWithNoMajorityTheGateFailsWritesAndRunsNoMore(t *testing.T) {
	t.Parallel()
	pods := newGroup(t, redistest.Builds(t)[0], inMemory).formSynchronous(3)
	client := pods[0].connectedGateClient()
	closeGate(t, pods, client)
	if client.Set(t.Context(), "refused", "1", 0).Err() == nil {
		t.Fatal("a write is acknowledged")
	}

	pods[1].follow(pods[0])
	pods[0].awaitOpenGate()
	equal(t, "the refused write has run", pods[0].gateClient().Exists(t.Context(), "refused").Val(), 0)
}

func TestEveryKindOfCommandWorksThroughTheGate(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, inMemory+"lua-time-limit 50\n")
		if build == redistest.Builds(t)[1] {
			g.secure(redistest.NewAuthority(t))
		}
		primary := g.formSynchronous(3)[0]
		ctx, client := t.Context(), primary.gateClient()
		subscriber := primary.gateClient().PSubscribe(ctx, "*")
		t.Cleanup(func() { _ = subscriber.Close() })
		_, err := subscriber.Receive(ctx)
		redistest.Must(t, err)
		popped := inBackground(func() error { return primary.gateClient().BLPop(ctx, 0, "jobs").Err() })

		for _, pipeline := range []goredis.Pipeliner{client.Pipeline(), client.TxPipeline()} {
			for range 5000 {
				pipeline.Incr(ctx, "counter")
			}
			_, err := pipeline.Exec(ctx)
			redistest.Must(t, err)
		}
		equal(t, "the script's result", client.Eval(ctx, `return redis.call("get", KEYS[1])`, []string{"counter"}).Val(), "10000")
		large := strings.Repeat("0123456789", 2<<20)
		redistest.Must(t, client.Set(ctx, "large", large, 0).Err())
		equal(t, "the large value is whole", client.Get(ctx, "large").Val() == large, true)
		redistest.Must(t, client.RPush(ctx, "jobs", "job").Err())
		redistest.Must(t, <-popped)
		redistest.Refused(t, client.Do(ctx, "auth", "nobody", "wrong").Err(), "WRONGPASS")

		redistest.Must(t, client.Publish(ctx, "news", "first").Err())
		message, err := subscriber.ReceiveMessage(ctx)
		redistest.Must(t, err)
		equal(t, "the first message that matches any pattern", message.Channel, "news")

		other := primary.connectedGateClient()
		endless := inBackground(func() error { return client.Eval(ctx, "while true do end", nil).Err() })
		redistest.Eventually(t, "the script runs", func() error {
			err := primary.client.Ping(ctx).Err()
			return redistest.Expect(redis.IsScriptRunning(err), err, nil)
		})
		redistest.Must(t, other.ScriptKill(ctx).Err())
		redistest.Refused(t, <-endless, "killed")

		redistest.Must(t, client.ConfigSet(ctx, "maxmemory", "1").Err())
		redistest.Refused(t, client.Set(ctx, "key", "1", 0).Err(), "OOM")
		equal(t, "a read with no memory left", client.Get(ctx, "counter").Val(), "10000")
	})
}

func TestAHandoverThroughTheGateAnswersEveryWriteThatRan(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, inMemory)
		pods := g.formSynchronous(3)
		var acknowledged atomic.Int64
		var writers sync.WaitGroup
		for range 8 {
			client := pods[0].connectedGateClient()
			writers.Go(func() {
				for client.Incr(t.Context(), "counter").Err() == nil {
					acknowledged.Add(1)
				}
			})
		}
		redistest.Must(t, pods[0].post(agentapi.PathHandover, pods[1]))
		writers.Wait()
		pods[1].awaitOpenGate()
		count, err := pods[1].gateClient().Get(t.Context(), "counter").Int64()
		redistest.Must(t, err)
		equal(t, "the counter", count, acknowledged.Load())
	})
}

// No barrier runs while the gate is idle, so none sees the server as a replica.
func TestTheGateEndsItsConnectionsWithTheServersTerm(t *testing.T) {
	t.Parallel()
	pods := newGroup(t, redistest.Builds(t)[0], inMemory).formSynchronous(3)
	pods[0].connectedGateClient()
	pods[0].operate(func(ctx context.Context, c *redis.Conn) error { return c.Park(ctx) })
	redistest.Eventually(t, "the client is disconnected", func() error {
		stats, err := pods[0].agent.GateStatistics(t.Context())
		return redistest.Expect(stats.Connections == 0, stats, err)
	})
	if pods[0].gateClient().Ping(t.Context()).Err() == nil {
		t.Error("the gate of a replica answers")
	}
}

func TestClientsAreMovedBeforeTheGateIsTheOnlyRoute(t *testing.T) {
	t.Parallel()
	primary := newGroup(t, redistest.Builds(t)[0], inMemory).form(3)[0]
	isOnlyRoute := func(s agentapi.Status) bool { return s.Gate.IsOnlyRoute }
	direct := primary.client.Conn()
	t.Cleanup(func() { _ = direct.Close() })

	primary.settings.Gate = &agentapi.Gate{Quorum: quorum.Rule{Next: threePods.Current}}
	primary.apply()
	primary.awaitOpenGate()
	equal(t, "the only route", isOnlyRoute(primary.status()), false)
	id := direct.ClientID(t.Context()).Val()

	primary.settings.Gate = &agentapi.Gate{Quorum: threePods, IsRouted: true}
	primary.apply()
	primary.await("has moved the clients", isOnlyRoute)
	equal(t, "the direct connection is still open", strings.Contains(primary.client.ClientList(t.Context()).Val(), fmt.Sprint("id=", id, " ")), false)
}

func TestTurningDurabilityOffEndsTheReportOfAClosedGate(t *testing.T) {
	t.Parallel()
	pods := newGroup(t, redistest.Builds(t)[0], inMemory).formSynchronous(3)
	closeGate(t, pods, pods[0].connectedGateClient())

	pods[0].settings.Gate = nil
	pods[0].apply()
	pods[0].await("no longer says so", func(s agentapi.Status) bool { return !reportsNoMajority(s) })
}

// The Unix socket counts as local, and a pod's address does not. Here that is a loopback address, so the way in is checked.
func TestClientsOfTheGateAreNotLocal(t *testing.T) {
	t.Parallel()
	builds := redistest.Builds(t)
	pods := newGroup(t, builds[len(builds)-1], inMemory+"enable-protected-configs local\n").formSynchronous(3)
	self, err := pods[0].gateClient().Do(t.Context(), "client", "info").Text()
	redistest.Must(t, err)
	equal(t, "the client has come to the pod's address", strings.Contains(self, "laddr="+pods[0].address.String()), true)
}

func TestABurstOfClientsWaitsForRoomInTheBacklog(t *testing.T) {
	t.Parallel()
	primary := newGroup(t, redistest.Builds(t)[0], inMemory+"tcp-backlog 4\n").formSynchronous(3)[0]
	primary.signal(syscall.SIGSTOP)
	var calls []<-chan error
	for range 20 {
		client := primary.gateClient()
		calls = append(calls, inBackground(func() error { return client.Ping(t.Context()).Err() }))
	}
	expectUnanswered(t, calls[0])
	primary.signal(syscall.SIGCONT)
	for _, call := range calls {
		redistest.Must(t, <-call)
	}
}
