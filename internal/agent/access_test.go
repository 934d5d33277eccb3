package agent_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/certs"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

func TestOnePortTakesClientsWithAndWithoutTLS(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, inMemory)
		plaintext := g.user
		g.secure(redistest.NewAuthority(t))
		g.allowsPlaintext = true
		pods := g.form(2)
		clients := map[*pod]*goredis.Client{}
		for _, p := range pods {
			clients[p] = redistest.Client(t, p.address, plaintext)
		}
		redistest.Must(t, clients[pods[0]].Set(t.Context(), "plaintext", "1", 0).Err())
		writer := redistest.Write(t, g.routed)

		for _, p := range pods {
			p.settings.PeersUseTLS = true
			p.apply()
			equal(t, "peers use TLS", p.status().PeersUseTLS, true)
			equal(t, "tls-replication", p.values("tls-replication"), "yes")
		}
		pods[1].awaitReplicaOf(pods[0])
		redistest.Must(t, pods[0].post(agentapi.PathHandover, pods[1]))
		g.reroute(pods[1])
		pods[0].awaitReplicaOf(pods[1])
		writer.AwaitProgress()
		writer.Verify(pods[1].client)
		equal(t, "the plaintext client's write", clients[pods[1]].Get(t.Context(), "plaintext").Val(), "1")
	})
}

func managedUser(name, rules string) agentapi.ManagedUser {
	return agentapi.ManagedUser{Name: name, Owner: name, Password: redisconf.PasswordRule([]byte("secret")), Rules: rules}
}

func loginOf(name string) redis.Dialer { return redis.Dialer{User: name, Password: "secret"} }

func TestEachManagedUserIsAcceptedOrRefusedAlone(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		p := newGroup(t, build, inMemory).pod(agentapi.Standalone, "cache")
		edited := managedUser("edited", "+no-such-command")
		edited.EarlierRules = "+dbsize"
		p.settings.ManagedUsers = []agentapi.ManagedUser{managedUser("orders", "+set ~orders:*"), managedUser("bad", "+@nothing"), edited}
		status := p.start()

		equal(t, "the settings error", status.SettingsError, "")
		equal(t, "refused users", fmt.Sprint(slices.Sorted(maps.Keys(status.RefusedUsers))), "[bad edited]")
		p.expectRights(loginOf("orders"), []string{"set orders:1 a"}, []string{"set other a", "flushall"})
		p.expectRights(loginOf("edited"), []string{"dbsize"}, []string{"flushall"})
		p.expectLogins(map[string]bool{"bad secret": false})
	})
}

func TestDeletingAManagedUserEndsOnlyItsConnections(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		p := newGroup(t, build, inMemory).pod(agentapi.Standalone, "cache")
		for _, name := range []string{"kept", "replaced", "deleted"} {
			p.settings.ManagedUsers = append(p.settings.ManagedUsers, managedUser(name, "+@all &*"))
		}
		p.start()
		subscribers := func() int64 { return p.client.PubSubNumSub(t.Context(), "news").Val()["news"] }
		for _, user := range p.settings.ManagedUsers {
			subscription := redistest.Client(t, p.address, loginOf(user.Name)).Subscribe(t.Context(), "news")
			t.Cleanup(func() { _ = subscription.Close() })
			_, err := subscription.Receive(t.Context())
			redistest.Must(t, err)
		}
		equal(t, "subscribers", subscribers(), 3)

		p.settings.ManagedUsers = p.settings.ManagedUsers[:2]
		p.settings.ManagedUsers[1].Owner = "another RedisUser"
		p.apply()
		equal(t, "subscribers", subscribers(), 1)
		p.expectLogins(map[string]bool{"kept secret": true, "replaced secret": true, "deleted secret": false})
	})
}

func TestASentinelGivesExternalAddressesOnlyOnItsExternalPort(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, inMemory)
		g.settings.External = map[string]redis.Address{}
		for i, name := range []string{"pod-0", "pod-1", "sentinel"} {
			g.settings.External[name] = redis.Address{Host: name + ".example.com", Port: 30000 + i}
		}
		pods, sentinel := g.form(2), g.sentinel("sentinel")
		sentinel.start()
		g.publish(pods...)
		sentinel.awaitView("knows the replica", func(v redis.GroupView) bool { return len(v.Replicas) == 1 })

		connect := func(port int) *goredis.SentinelClient {
			address := redis.Address{Host: sentinel.address.Host, Port: port}
			client := goredis.NewSentinelClient(&goredis.Options{Addr: address.String(), Password: g.user.Password})
			t.Cleanup(func() { _ = client.Close() })
			return client
		}
		inside, outside := connect(redistest.Port), connect(agentapi.ExternalPort(redistest.Port))
		primaryFor := func(client *goredis.SentinelClient) string {
			return strings.Join(client.GetMasterAddrByName(t.Context(), monitored.Name).Val(), ":")
		}
		equal(t, "the primary inside", primaryFor(inside), pods[0].address.String())
		equal(t, "the primary outside", primaryFor(outside), "pod-0.example.com:30000")
		replicas, err := outside.Replicas(t.Context(), monitored.Name).Result()
		redistest.Must(t, err)
		equal(t, "the replica outside", replicas[0]["ip"]+":"+replicas[0]["port"], "pod-1.example.com:30001")
	})
}

func newBus(requiresTLS bool) *agentapi.Bus {
	member := certs.NewMember(time.Now())
	return &agentapi.Bus{Identity: slices.Concat(member.CertPEM(), member.KeyPEM()), RequiresTLS: requiresTLS}
}

func (g *group) node(name string, bus *agentapi.Bus) *pod {
	p := g.pod(agentapi.Cluster, name)
	p.options.NodeDir, p.settings.Bus = p.options.DataDir, bus
	p.write("cluster-node-timeout 1000", "").start()
	return p
}

func (p *pod) meet(other *pod) {
	p.operate(func(ctx context.Context, c *redis.Conn) error { return c.Meet(ctx, []redis.Address{other.address}) })
}

// awaitLinkedTo waits until the node knows these others, and no more.
func (p *pod) awaitLinkedTo(others ...*pod) {
	p.t.Helper()
	redistest.Eventually(p.t, p.options.Name+" has its links", func() error {
		nodes, err := p.client.ClusterNodes(p.t.Context()).Result()
		isSettled := !strings.Contains(nodes, "handshake") && !strings.Contains(nodes, "disconnected") && !strings.Contains(nodes, "fail")
		isKnown := func(other *pod) bool { return strings.Contains(nodes, other.address.String()+"@") }
		knowsAll := strings.Count(nodes, "\n") == len(others)+1 && !slices.ContainsFunc(others, func(other *pod) bool { return !isKnown(other) })
		return redistest.Expect(isSettled && knowsAll, nodes, err)
	})
}

func TestOnlyMembersGetOnTheBus(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g, bus := newGroup(t, build, withAOF), newBus(true)
		first, second := g.node("first", bus), g.node("second", bus)
		first.meet(second)
		second.awaitLinkedTo(first)

		for _, stranger := range []*pod{g.node("with-no-tls", nil), g.node("of-another-cluster", newBus(true))} {
			stranger.meet(first)
			stranger.awaitLinkedTo()
		}
		first.awaitLinkedTo(second)
	})
}

func TestARunningClusterClosesItsBus(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g, bus := newGroup(t, build, withAOF), newBus(false)
		first, second := g.node("first", bus), g.node("second", bus)
		first.meet(second)
		second.awaitLinkedTo(first)

		bus.RequiresTLS = true
		for _, p := range []*pod{first, second} {
			p.apply()
			equal(t, "the bus", p.status().Bus, agentapi.BusStatus{UsesTLS: true, TLSPort: agentapi.TLSPort(redistest.Port)})
		}
		second.stop()
		second.start()
		first.awaitLinkedTo(second)
		second.awaitLinkedTo(first)

		stranger := g.node("stranger", nil)
		stranger.meet(first)
		stranger.awaitLinkedTo()
	})
}

func TestOnlyAPodWithAVolumePersistsWhileVolumesAreAdded(t *testing.T) {
	t.Parallel()
	g := newGroup(t, redistest.Builds(t)[0], withAOF)
	g.settings.VolumelessConfig = "appendonly no\nsave \"\"\n"
	for isDurable, want := range map[bool]string{true: "yes", false: "no"} {
		p := g.pod(agentapi.Standalone, "cache")
		p.options.Pod.Durable = isDurable
		p.start()
		equal(t, "appendonly", p.values("appendonly"), want)
		equal(t, "has save points", p.values("save") != "", isDurable)
	}
}
