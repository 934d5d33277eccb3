package agent_test

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/renameio/v2"
	goredis "github.com/redis/go-redis/v9"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

// expectRights fails unless the login may run the allowed commands, and is denied the others.
func (p *pod) expectRights(login redis.Dialer, allowed, denied []string) {
	p.t.Helper()
	client := redistest.Client(p.t, p.address, login)
	for _, command := range slices.Concat(allowed, denied) {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		err := client.Do(p.t.Context(), args...).Err()
		if slices.Contains(denied, command) {
			redistest.Refused(p.t, err, "NOPERM")
		} else if err != nil {
			p.t.Errorf("%s as %q: %v", command, login.User, err)
		}
	}
}

var sentinelChanges = []string{
	"sentinel failover mymaster", "sentinel set mymaster quorum 1", "sentinel remove mymaster", "sentinel reset *",
	"sentinel monitor other 127.0.0.1 1 1", "sentinel config get *", "sentinel is-master-down-by-addr 127.0.0.1 1 9 *",
	"publish __sentinel__:hello x", "client kill type normal", "client pause 1", "acl list", "shutdown",
}

func TestSentinelWithNoPasswordOnlyServesDiscovery(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, inMemory)
		pods, sentinel := g.form(2), g.sentinel("sentinel")
		sentinel.settings.Password, sentinel.client = nil, redistest.Client(t, sentinel.address, redis.Dialer{})
		sentinel.settings.Users = redisconf.ACL{agentapi.DiscoveryUser(), agentapi.NewExporterUser(agentapi.Sentinel, "metrics")}
		sentinel.start()
		g.publish(pods...)
		awaitNamed([]*pod{sentinel}, pods[0])

		reads := []string{"ping", "info", "role", "client setname app", "sentinel masters", "sentinel slaves mymaster", "sentinel sentinels mymaster"}
		sentinel.expectRights(redis.Dialer{}, append(reads, "hello 2", "subscribe +switch-master"), nil)
		sentinel.expectRights(redis.Dialer{}, nil, sentinelChanges)
		sentinel.expectRights(redis.Dialer{User: agentapi.ExporterUser, Password: "metrics"}, append(reads, "command info ping"), sentinelChanges)

		client := goredis.NewFailoverClient(&goredis.FailoverOptions{
			MasterName: monitored.Name, Password: g.user.Password, SentinelAddrs: []string{sentinel.address.String()}, ClientName: "app",
		})
		defer func() { _ = client.Close() }()
		redistest.Must(t, client.Ping(t.Context()).Err())
	})
}

func TestRightsOfTheExporterAndTheDocumentedUsers(t *testing.T) {
	page, err := os.ReadFile("../../docs/security.md")
	redistest.Must(t, err)
	documented := strings.Join(regexp.MustCompile(`(?m)^ *user \w+ on .*$`).FindAllString(string(page), -1), "\n")
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		p := newGroup(t, build, inMemory).pod(agentapi.Standalone, "cache").write("", documented)
		p.settings.Users = append(p.settings.Users, agentapi.NewExporterUser(agentapi.Standalone, "metrics"))
		p.start()
		connect := []string{"ping", "info", "client setname app"}
		harm := []string{"flushall", "flushdb", "keys *", "config get masterauth", "slowlog get", "client list", "acl list", "get other"}

		p.expectRights(redis.Dialer{User: "app", Password: "change-me"},
			append(connect, "hello 2", "select 0", "role", "set app:1 x", "get app:1", "watch app:1", "publish app:news x", "eval return(1) 0"), harm)
		p.expectRights(redis.Dialer{User: "reports", Password: "change-me-too"}, append(connect, "get app:1"), append(harm, "del app:1"))
		p.expectRights(redis.Dialer{User: "metrics", Password: "change-me-also"}, append(connect, "llen jobs:waiting"), append(harm, "scan 0"))
		p.expectRights(redis.Dialer{User: agentapi.ExporterUser, Password: "metrics"}, append(connect, "slowlog len", "latency latest", "command info get"),
			append(harm, "get app:1", "scan 0", "randomkey", "eval return(1) 0", "slowlog reset", "latency reset"))
		if p.status().Engine.Flavor == engine.Valkey {
			p.expectRights(redis.Dialer{User: agentapi.ExporterUser, Password: "metrics"}, []string{"commandlog len slow"}, []string{"commandlog get 1 slow"})
		}
	})
}

func TestACLVolumeNeverOpensTheServer(t *testing.T) {
	p := newGroup(t, redistest.Builds(t)[0], inMemory).pod(agentapi.Standalone, "cache")
	p.options.Pod.ACLFile, p.settings.Password = filepath.Join(redistest.Dir(t), "user.acl"), nil
	save := func(text, problem string) {
		t.Helper()
		redistest.Must(t, renameio.WriteFile(p.options.Pod.ACLFile, []byte(text), 0o600))
		p.await("reports "+problem, func(s agentapi.Status) bool {
			return s.State == agentapi.Up && strings.Contains(s.SettingsError, problem) && (s.SettingsError == "") == (problem == "")
		})
		p.expectLogins(map[string]bool{"": false, "app secret": true})
	}
	redistest.Must(t, os.WriteFile(p.options.Pod.ACLFile, nil, 0o600))
	p.launch()
	p.await("does not start", func(s agentapi.Status) bool { return strings.Contains(s.Detail, "declares no user") })

	save("user default off\nuser app on >secret +@all", "")
	save("# Not synced", "declares no user")
	save("user app on >secret +@all", "no longer declares the default user")
	save("user default on > +@all", "empty password")
	p.settings.Exposed = true
	p.offer()
	save("user default on nopass +@all", "reachable from outside")
}

func TestAgentReportsAChangeOfPasswordsOnTheACLVolume(t *testing.T) {
	p := newGroup(t, redistest.Builds(t)[0], inMemory).pod(agentapi.Standalone, "cache")
	p.options.Pod.ACLFile, p.settings.Rotation.DigestKey = filepath.Join(redistest.Dir(t), "user.acl"), "key"
	redistest.Must(t, os.WriteFile(p.options.Pod.ACLFile, []byte("user app on >leaked +@all"), 0o600))
	before := p.start().Logins
	redistest.Must(t, renameio.WriteFile(p.options.Pod.ACLFile, []byte("user app on >replaced +@all"), 0o600))
	p.await("reports other logins", func(s agentapi.Status) bool { return s.Logins != before })
	p.expectLogins(map[string]bool{"app leaked": false, "app replaced": true})
}

func TestEmptyPasswordVariableStartsNoServer(t *testing.T) {
	p := newGroup(t, redistest.Builds(t)[0], inMemory).pod(agentapi.Standalone, "cache")
	p.options.Pod.PasswordFromEnv, p.options.EnvPassword = true, "\n"
	p.launch()
	redistest.Refused(t, p.awaitExit(), "REDIS_PASSWORD is empty")
}

func TestCredentialsRotateUnderLoad(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, inMemory)
		pods := g.form(2)
		sentinels := g.startSentinels(pods)
		all := slices.Concat(pods, sentinels)
		writer := redistest.Write(t, func() *goredis.Client { return pods[0].client })
		fullSyncs := func() string { return pods[0].client.InfoMap(t.Context(), "stats").Item("Stats", "sync_full") }
		before := fullSyncs()

		old := g.settings.Credentials
		fresh := agentapi.Credentials{Agent: rand.Text(), Operator: rand.Text(), Replication: rand.Text(), Sentinel: rand.Text()}
		for _, stage := range [][2]agentapi.Credentials{{old, fresh}, {fresh, old}, {fresh, {}}} {
			for _, p := range all {
				p.settings.Credentials, p.settings.Rotation.Accepted, p.agent.Token = stage[0], stage[1], stage[0].Agent
				p.mount()
			}
			for _, p := range all {
				p.apply()
			}
		}
		g.settings.Credentials, g.operator.Password = fresh, fresh.Operator
		pods[0].expectLogins(map[string]bool{
			agentapi.ReplicationUser + " " + old.Replication: false, agentapi.SentinelUser + " " + old.Sentinel: false,
			agentapi.OperatorUser + " " + old.Operator: false, agentapi.OperatorUser + " " + fresh.Operator: true,
		})
		_, err := agentapi.Client{Server: pods[0].address, Token: old.Agent}.Status(t.Context())
		redistest.Refused(t, err, "another credential")

		// The links that logged in with the old credentials come back with the new ones.
		for _, user := range []string{agentapi.ReplicationUser, agentapi.SentinelUser} {
			redistest.Must(t, pods[0].client.ClientKillByFilter(t.Context(), "USER", user).Err())
		}
		pods[1].awaitReplicaOf(pods[0])
		redistest.Eventually(t, "every Sentinel has subscribed again", func() error {
			counts, err := pods[0].client.PubSubNumSub(t.Context(), redis.HelloChannel).Result()
			return redistest.Expect(counts[redis.HelloChannel] == 3, counts, err)
		})
		for _, s := range sentinels {
			s.operate(func(ctx context.Context, c *redis.Conn) error { return c.Ping(ctx) })
			equal(t, "the password is in the log", strings.Contains(s.log.String(), fresh.Sentinel), false)
		}
		writer.Stop()
		writer.Verify(pods[0].client)
		equal(t, "full syncs", fullSyncs(), before)
	})
}
