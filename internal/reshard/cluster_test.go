package reshard_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
	"github.com/redis-operator/redis-operator/internal/reshard"
	"github.com/redis-operator/redis-operator/internal/topology"
)

func TestMain(m *testing.M) { redistest.Main(m) }

var (
	must        = redistest.Must
	credentials = agentapi.Credentials{Operator: "operator-secret", Replication: "replication-secret"}
	operator    = redis.Dialer{User: agentapi.OperatorUser, Password: credentials.Operator}
	// The default user has a password, so that nothing gets by without the rights of an internal one.
	user = redis.Dialer{Password: "user-secret"}
)

// betweenPasses is the operator's pause after an action.
const betweenPasses = 25 * time.Millisecond

// pod is a real server. conn has the operator's rights, and admin all.
type pod struct {
	name    string
	leader  bool
	ordinal int
	address redis.Address
	engine  engine.Engine
	conn    *redis.Conn
	admin   *goredis.Client
}

// cluster runs the operator's decisions and steps on real servers.
type cluster struct {
	t      *testing.T
	build  redistest.Build
	pods   []*pod
	shards int
	plan   topology.ClusterPlan
}

// newCluster forms a Cluster whose first shards have a follower each.
func newCluster(t *testing.T, build redistest.Build, shards, followers int) *cluster {
	c := &cluster{t: t, build: build, shards: shards}
	for i := range shards {
		c.start(true, i)
	}
	for i := range followers {
		c.start(false, i)
	}
	c.settle()
	return c
}

func (c *cluster) start(leader bool, ordinal int) *pod {
	t := c.t
	server := redistest.Start(t, c.build, fmt.Sprintf(`cluster-enabled yes
cluster-node-timeout 5000
cluster-replica-no-failover yes
cluster-require-full-coverage no
cluster-allow-replica-migration no
repl-diskless-sync-delay 0
save ""
requirepass %s
masteruser %s
masterauth %s
`, user.Password, agentapi.ReplicationUser, credentials.Replication))
	p := &pod{name: "follower-", leader: leader, ordinal: ordinal, address: server.Address, admin: redistest.Client(t, server.Address, user)}
	if leader {
		p.name = "leader-"
	}
	p.name += strconv.Itoa(ordinal)
	setup := redistest.Dial(t, p.address, user)
	info, err := setup.Info(t.Context())
	must(t, err)
	must(t, setup.Set(t.Context(), "cluster-announce-ip", p.address.Host))
	must(t, setup.Set(t.Context(), "replica-announce-ip", p.address.Host))
	for _, internal := range credentials.Users(agentapi.Cluster, info.Engine) {
		must(t, setup.Grant(t.Context(), internal.Name, internal.Rules...))
	}
	p.engine, p.conn = info.Engine, redistest.Dial(t, p.address, operator)
	c.pods = append(c.pods, p)
	return p
}

func (c *cluster) pod(name string) *pod {
	return c.pods[slices.IndexFunc(c.pods, func(p *pod) bool { return p.name == name })]
}

func (c *cluster) observe(p *pod) topology.Node {
	info, infoErr := p.conn.Info(c.t.Context())
	self, view, nodesErr := p.conn.Nodes(c.t.Context())
	transfers, transfersErr := p.conn.Transfers(c.t.Context(), p.engine)
	if info.Loading || goredis.IsLoadingError(errors.Join(nodesErr, transfersErr)) {
		return topology.Node{Member: topology.Member{Name: p.name, State: topology.Loading}, Leader: p.leader, Ordinal: p.ordinal}
	}
	must(c.t, errors.Join(infoErr, nodesErr, transfersErr))
	n := topology.Node{
		Member: topology.Member{
			Name: p.name, State: topology.Up, Engine: p.engine, Available: true, Surplus: p.ordinal >= c.shards,
			IsPrimary: info.IsPrimary, LinkUp: info.LinkUp, Promotable: info.LinkUp,
			Copy: history.Copy{Lineage: history.Lineage{{ID: info.ReplID}}, Offset: info.Offset, Keys: info.Keys},
		},
		Leader: p.leader, Ordinal: p.ordinal, Self: self, View: view, Digest: view.Digest(), FollowsHost: info.Follows.Host,
		Transferring: transfers.Active, TransferError: transfers.Failure,
	}
	for _, other := range c.pods {
		if slices.ContainsFunc(info.Replicas, func(r redis.Replica) bool { return r.Online && r.Address.Host == other.address.Host }) {
			n.Acking = append(n.Acking, other.name)
		}
	}
	return n
}

func (c *cluster) decide() topology.ClusterPlan {
	observed := topology.Cluster{WantShards: c.shards, Shards: c.plan.Shards, Resharding: c.plan.Resharding}
	for _, p := range c.pods {
		observed.Nodes = append(observed.Nodes, c.observe(p))
	}
	return topology.DecideCluster(observed)
}

// pass takes one step, and removes the surplus servers from the Cluster's pods when it may.
func (c *cluster) pass() {
	plan := c.decide()
	if plan.NeedsSecondLook() {
		plan = c.decide().ConfirmedBy(plan)
	}
	c.plan = plan
	for _, action := range plan.Actions {
		if err := c.act(c.t.Context(), action); err != nil && !errors.Is(err, reshard.ErrTargetDown) {
			c.t.Fatalf("cannot %s %s: %v", action.Verb, action.On, err)
		}
	}
	if plan.MayShrink {
		c.pods = slices.DeleteFunc(c.pods, func(p *pod) bool { return p.ordinal >= c.shards })
	}
}

func (c *cluster) act(ctx context.Context, action topology.Action) error {
	p := c.pod(action.On)
	switch action.Verb {
	case topology.Meet:
		var peers []redis.Address
		for _, name := range action.Targets {
			peers = append(peers, c.pod(name).address)
		}
		return p.conn.Meet(ctx, peers)
	case topology.Forget:
		return p.conn.Forget(ctx, action.Targets)
	case topology.Number:
		return p.conn.SetEpoch(ctx, action.Epoch)
	case topology.Follow:
		return p.conn.Replicate(ctx, c.self(c.pod(action.Targets[0])).ID)
	case topology.Claim:
		return p.conn.Claim(ctx, action.Slots)
	case topology.Move:
		return c.move(p, c.pod(action.Targets[0])).Step(ctx, action.Slots)
	case topology.Resume:
		return c.move(p, c.pod(action.Targets[0])).KeyByKey(ctx, action.Slots)
	case topology.Close:
		return p.conn.SetSlots(ctx, action.Slots, redis.Stable, "")
	default:
		return errors.New("nothing here calls for that")
	}
}

func (c *cluster) self(p *pod) clustermap.Node { return c.observe(p).Self }

func (c *cluster) move(from, to *pod) reshard.Move {
	side := func(p *pod) reshard.Side {
		n := c.observe(p)
		return reshard.Side{Conn: p.conn, Address: p.address, Node: n.Self, Engine: p.engine, Keys: n.Copy.Keys}
	}
	return reshard.Move{Source: side(from), Target: side(to), Login: operator}
}

// runUntil takes steps until done reports true.
func (c *cluster) runUntil(done func() bool) {
	c.t.Helper()
	progressed, left := time.Now(), 0
	for c.pass(); !done(); c.pass() {
		if c.plan.SlotsLeft != left {
			progressed, left = time.Now(), c.plan.SlotsLeft
		}
		if time.Since(progressed) > redistest.Patience {
			c.t.Fatalf("stuck at %s: %s", c.plan.Reason, c.plan.Message)
		}
		time.Sleep(betweenPasses)
	}
}

// settle takes steps until the Cluster is whole, and every node serves.
func (c *cluster) settle() {
	c.t.Helper()
	c.runUntil(func() bool { return c.plan.Reason == "" && len(c.plan.Actions) == 0 })
	for _, p := range c.pods {
		redistest.Eventually(c.t, p.name+" serves", func() error {
			serves, err := p.conn.ClusterServes(c.t.Context())
			return redistest.Expect(serves, serves, err)
		})
	}
}

func (c *cluster) client() *goredis.ClusterClient {
	client := goredis.NewClusterClient(&goredis.ClusterOptions{
		Addrs: []string{c.pods[0].address.String()}, Password: user.Password, Protocol: 2, DisableIdentity: true,
		MaxRedirects: 16, ReadTimeout: redistest.Patience,
	})
	c.t.Cleanup(func() { _ = client.Close() })
	return client
}

// keys counts the keys of all primaries.
func (c *cluster) keys() (count int64) {
	for _, p := range c.pods {
		if n := c.observe(p); n.IsPrimary {
			count += n.Copy.Keys
		}
	}
	return count
}
