package agent_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/renameio/v2"
	goredis "github.com/redis/go-redis/v9"

	"github.com/redis-operator/redis-operator/internal/agent"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

func TestMain(m *testing.M) { redistest.Main(m) }

// The configs that the operator renders, and the one of a user who wants snapshots only.
const (
	syncConfig   = "repl-diskless-sync yes\nrepl-diskless-sync-delay 0\nrepl-backlog-ttl 0\n"
	inMemory     = syncConfig + "save \"\"\nrdb-del-sync-files yes\n"
	withSnapshot = syncConfig + "save 900 1\nsave 300 10\n"
	withAOF      = withSnapshot + "appendonly yes\n"
)

// group stands in for the operator and for Kubernetes: it holds the settings, the DNS names and the route.
type group struct {
	t        *testing.T
	build    redistest.Build
	settings agentapi.Settings
	// operator and user are logins.
	operator, user redis.Dialer
	tls            *agentapi.TLSFiles
	graceSeconds   int64
	// allowsPlaintext lets clients come with no TLS too.
	allowsPlaintext bool

	mutex   sync.Mutex
	members []string
	route   *pod
}

func newGroup(t *testing.T, build redistest.Build, config string) *group {
	s := agentapi.Settings{
		Credentials: agentapi.Credentials{
			Agent: rand.Text(), Operator: rand.Text(), Replication: rand.Text(), Sentinel: rand.Text(), Exporter: rand.Text(),
		},
		Password: []byte(rand.Text()), Config: config, Members: "members", PrimaryService: "route",
	}
	return &group{
		t: t, build: build, settings: s, graceSeconds: 40,
		operator: redis.Dialer{User: agentapi.OperatorUser, Password: s.Credentials.Operator},
		user:     redis.Dialer{Password: string(s.Password)},
	}
}

func (g *group) lookupHost(_ context.Context, name string) ([]string, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	switch {
	case name == "members" && len(g.members) > 0:
		return slices.Clone(g.members), nil
	case name == "route" && g.route != nil:
		return []string{g.route.address.Host}, nil
	}
	return nil, errors.New("no such host")
}

// publish makes the pods known in DNS. Until then, no agent can act on its own.
func (g *group) publish(pods ...*pod) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.members = nil
	for _, p := range pods {
		g.members = append(g.members, p.address.Host)
	}
}

func (g *group) routeTo(p *pod) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.route = p
}

// routed returns a client of the pod that the Service leads to.
func (g *group) routed() *goredis.Client {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.route.client
}

// form starts a primary and its replicas.
func (g *group) form(size int) []*pod {
	g.t.Helper()
	pods := make([]*pod, size)
	for i := range pods {
		pods[i] = g.pod(agentapi.Replication, "pod-"+strconv.Itoa(i))
		pods[i].launch()
	}
	for _, p := range pods {
		p.awaitUp()
	}
	g.attach(pods[0], pods[1:]...)
	return pods
}

// attach makes primary the primary, and waits until the replicas are promotable.
func (g *group) attach(primary *pod, replicas ...*pod) {
	g.t.Helper()
	primary.promote()
	for _, p := range replicas {
		p.follow(primary)
	}
	for _, p := range replicas {
		p.awaitReplicaOf(primary)
	}
}

// pod is an agent with its directories, which last across restarts.
type pod struct {
	*group
	options  agent.Options
	settings agentapi.Settings
	address  redis.Address
	agent    agentapi.Client
	client   *goredis.Client
	log      *redistest.Log

	terminate context.CancelFunc
	exited    chan struct{}
	err       error
	server    *os.Process
}

func (g *group) pod(mode agentapi.Mode, name string) *pod {
	address := redis.Address{Host: redistest.Host(), Port: redistest.Port}
	p := &pod{
		group: g, settings: g.settings, address: address, log: redistest.NewLog(g.t, name+" at "+address.Host),
		agent:  agentapi.Client{Server: address, Token: g.settings.Credentials.Agent},
		client: redistest.Client(g.t, address, g.user),
	}
	p.options = agent.Options{
		Pod: agentapi.Pod{
			Mode: mode, Port: address.Port, Durable: g.settings.Config != inMemory, GraceSeconds: g.graceSeconds,
			TLS: g.tls, AllowsPlaintext: g.allowsPlaintext,
		},
		Name: name, IP: address.Host, Bind: address.Host, Path: string(g.build),
		SettingsDir: redistest.Dir(g.t), ConfigDir: redistest.Dir(g.t), DataDir: redistest.Dir(g.t),
		LookupHost: g.lookupHost, Output: p.log,
	}
	g.t.Cleanup(func() {
		if p.exited != nil {
			p.terminate()
			p.kill()
		}
	})
	return p
}

// mount writes the pod's settings, and returns their hash.
func (p *pod) mount() string {
	content, err := json.Marshal(p.settings)
	redistest.Must(p.t, err)
	redistest.Must(p.t, renameio.WriteFile(filepath.Join(p.options.SettingsDir, agentapi.SettingsKey), content, 0o600))
	return agentapi.Hash(content)
}

func (p *pod) launch() {
	p.mount()
	ctx, cancel := context.WithCancel(context.Background())
	p.terminate, p.exited, p.server = cancel, make(chan struct{}), nil
	go func() {
		defer close(p.exited)
		p.err = agent.Run(ctx, p.options, slog.New(slog.NewTextHandler(p.log, nil)))
	}()
}

func (p *pod) start() agentapi.Status {
	p.t.Helper()
	p.launch()
	return p.awaitUp()
}

func (p *pod) awaitUp() agentapi.Status {
	p.t.Helper()
	status := p.await("is up", func(s agentapi.Status) bool { return s.State == agentapi.Up })
	redistest.Eventually(p.t, "the server names its process", func() error {
		info := p.client.InfoMap(p.t.Context(), "server")
		pid, err := strconv.Atoi(info.Item("Server", "process_id"))
		if err == nil {
			p.server, err = os.FindProcess(pid)
		}
		return errors.Join(info.Err(), err)
	})
	return status
}

func (p *pod) await(what string, test func(agentapi.Status) bool) (status agentapi.Status) {
	p.t.Helper()
	redistest.Eventually(p.t, p.options.Name+" "+what, func() (err error) {
		select {
		case <-p.exited:
			p.t.Fatalf("waiting until %s %s: the agent ended with %v", p.options.Name, what, p.err)
		default:
		}
		status, err = p.agent.Status(p.t.Context())
		return redistest.Expect(test(status), status, err)
	})
	return status
}

func (p *pod) status() agentapi.Status {
	p.t.Helper()
	return p.await("answers", func(s agentapi.Status) bool { return s.State != agentapi.Frozen })
}

func (p *pod) awaitInfo(what string, test func(redis.Info) bool) {
	p.t.Helper()
	redistest.Eventually(p.t, p.options.Name+" "+what, func() error {
		info, err := p.operator.Info(p.t.Context(), p.address)
		return redistest.Expect(test(info), info, err)
	})
}

func (p *pod) awaitReplicaOf(primary *pod) {
	p.t.Helper()
	p.awaitInfo("is a promotable replica", func(i redis.Info) bool { return i.Follows == primary.address && i.LinkUp && i.Priority > 0 })
	primary.awaitInfo("counts "+p.options.Name, func(i redis.Info) bool {
		return slices.ContainsFunc(i.Replicas, func(r redis.Replica) bool { return r.Address == p.address && r.Acking() })
	})
	p.await("is a successor", func(s agentapi.Status) bool { return s.Lease.Successor || s.Lease.Exempt })
	p.await("knows its timeline's writer", func(s agentapi.Status) bool { return s.Copy.Timelines.Head().Writer == primary.options.Name })
}

func (p *pod) awaitExit() error {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(redistest.WaitTimeout):
		p.t.Fatalf("%s does not exit", p.options.Name)
	}
	return p.err
}

// stop is the kubelet's SIGTERM.
func (p *pod) stop() {
	p.t.Helper()
	p.terminate()
	redistest.Must(p.t, p.awaitExit())
}

// kill is kill -9 of the server alone.
func (p *pod) kill() {
	p.t.Helper()
	if p.server != nil {
		_ = p.server.Kill()
	}
	_ = p.awaitExit()
}

// crash is kill -9 of the container, which gives the agent no time for a last history file.
func (p *pod) crash() {
	p.t.Helper()
	history := p.awaitRecorded()
	p.kill()
	redistest.Must(p.t, os.WriteFile(p.dataFile(historyFile), history, 0o600))
}

// awaitRecorded returns the history file once it has the present timeline.
func (p *pod) awaitRecorded() (history []byte) {
	p.t.Helper()
	timeline := p.status().Copy.Timelines.Head().ID
	redistest.Eventually(p.t, "the timeline is on record", func() (err error) {
		history, err = os.ReadFile(p.dataFile(historyFile))
		return redistest.Expect(contains(history, timeline), string(history), err)
	})
	return history
}

const historyFile = "agent-history.json"

func (p *pod) dataFile(name string) string { return filepath.Join(p.options.DataDir, name) }

func (p *pod) signal(signal syscall.Signal) { redistest.Must(p.t, p.server.Signal(signal)) }

func (p *pod) operate(do func(context.Context, *redis.Conn) error) {
	p.t.Helper()
	redistest.Must(p.t, p.operator.With(p.t.Context(), p.address, func(c *redis.Conn) error { return do(p.t.Context(), c) }))
}

func (p *pod) promote() {
	p.t.Helper()
	p.operate(func(ctx context.Context, c *redis.Conn) error { return errors.Join(c.SetFence(ctx, 0), c.Promote(ctx)) })
	p.await("is primary", func(s agentapi.Status) bool { return s.IsPrimary })
	p.routeTo(p)
}

func (p *pod) follow(primary *pod) {
	p.t.Helper()
	p.operate(func(ctx context.Context, c *redis.Conn) error { return c.Follow(ctx, primary.address) })
}

func (p *pod) fence() (fence int) {
	p.t.Helper()
	p.operate(func(ctx context.Context, c *redis.Conn) (err error) { fence, err = c.Fence(ctx); return err })
	return fence
}

func (p *pod) post(path string, targets ...*pod) error {
	request := agentapi.Request{Process: p.await("answers", func(agentapi.Status) bool { return true }).Process}
	for _, target := range targets {
		request.Targets = append(request.Targets, target.address.Host)
	}
	return p.agent.Post(p.t.Context(), path, request)
}

func (p *pod) probe(path string) error {
	url := "http://" + redis.Address{Host: p.address.Host, Port: agentapi.Port(p.address.Port)}.String() + path
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return redistest.Expect(response.StatusCode == http.StatusOK, response.Status, nil)
}

func (p *pod) awaitReady() {
	p.t.Helper()
	redistest.Eventually(p.t, p.options.Name+" is ready", func() error { return p.probe(agentapi.PathReady) })
}

// fill writes keys, and waits until the replicas have them.
func (p *pod) fill(prefix string, count int, replicas ...*pod) {
	p.t.Helper()
	_, err := p.client.Pipelined(p.t.Context(), func(pipe goredis.Pipeliner) error {
		for i := range count {
			pipe.Set(p.t.Context(), fmt.Sprint(prefix, i), "value", 0)
		}
		return nil
	})
	redistest.Must(p.t, err)
	p.status() // The agent then knows of them too.
	keys, err := p.client.DBSize(p.t.Context()).Result()
	redistest.Must(p.t, err)
	for _, replica := range replicas {
		replica.await("has the keys", func(s agentapi.Status) bool { return s.Copy.Keys == keys })
	}
}

func contains(content []byte, text string) bool { return bytes.Contains(content, []byte(text)) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
