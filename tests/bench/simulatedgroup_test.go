//go:build bench

package bench

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// simulatedGroup stands in for the agents and the servers of a replication, on loopback addresses. It gives the operator
// as many connections, handshakes and answers as real pods would. It proves nothing about Redis or the lease.
type simulatedGroup struct {
	name         string
	settings     agentapi.Settings
	settingsHash string
	pods         [3]*simulatedPod
	closers      []io.Closer

	// mutex also guards the state of the pods.
	mutex     sync.Mutex
	timelines history.Timelines
	// primary is nil until the first promotion.
	primary  *simulatedPod
	promoted time.Time
	roster   lease.Roster
	// silent names the voters whose beats the primary misses. hasLapsed means that the replicas' promises have run out.
	silent    []string
	hasLapsed bool
}

type simulatedPod struct {
	group         *simulatedGroup
	name, host    string
	ordinal, node int
	// isSilent means that nothing in the pod answers, and that no connection is closed either.
	isSilent atomic.Bool

	follows, fence       string
	hasExited, isElected bool
	// version grows, and changed is closed, whenever the summary of the agent's status changes.
	version int64
	summary string
	changed chan struct{}
}

func newSimulatedGroup(name string, settings agentapi.Settings, hash string) *simulatedGroup {
	g := &simulatedGroup{name: name, settings: settings, settingsHash: hash}
	for i := range g.pods {
		g.pods[i] = &simulatedPod{
			group: g, name: v1beta2.PodName(name, int32(i)), host: redistest.Host(), ordinal: i, fence: "1", changed: make(chan struct{}),
		}
	}
	g.change(func() {})
	return g
}

func (g *simulatedGroup) close() {
	for _, closer := range g.closers {
		_ = closer.Close()
	}
}

// change ends the long polls of the agents whose status it changes.
func (g *simulatedGroup) change(do func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	do()
	for _, p := range g.pods {
		status := p.status()
		status.Version = 0
		if summary := fmt.Sprint(status, p.follows); summary != p.summary {
			close(p.changed)
			p.version, p.summary, p.changed = p.version+1, summary, make(chan struct{})
		}
	}
}

// loseNode silences the group's pod on a node. The others notice when real agents would. It reports whether the pod was
// the primary.
func (g *simulatedGroup) loseNode(node int) (wasPrimary bool) {
	lost := g.pods[slices.IndexFunc(g.pods[:], func(p *simulatedPod) bool { return p.node == node })]
	lost.isSilent.Store(true)
	g.change(func() { wasPrimary = lost == g.primary })
	if wasPrimary {
		time.AfterFunc(timing.LeaseDuration, func() { g.change(func() { g.hasLapsed = true }) })
	} else {
		time.AfterFunc(3*lease.BeatInterval(timing.LeaseDuration), func() { g.change(func() { g.silent = []string{lost.name} }) })
	}
	return wasPrimary
}

// crashPrimary ends the primary's server, upon which its agent ends the term.
func (g *simulatedGroup) crashPrimary() {
	g.change(func() { g.primary.hasExited, g.hasLapsed = true, true })
}

func (g *simulatedGroup) promotedAt() time.Time {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.promoted
}

func (p *simulatedPod) voter() lease.Voter {
	return lease.Voter{Name: p.name, Address: redis.Address{Host: p.host, Port: v1beta2.RedisPort}.String()}
}

func (p *simulatedPod) promote() {
	g := p.group
	g.primary, g.promoted, g.hasLapsed, g.silent = p, time.Now(), false, nil
	g.timelines = g.timelines.Extend(history.Timeline{ID: rand.Text(), Writer: p.name})
	g.roster = lease.Roster{
		Term: rand.Text(), Version: 1, Primary: p.voter(), Voters: []lease.Voter{p.voter()}, Successors: map[string]string{},
		Previous: g.roster.Term, Elected: p.isElected,
	}
	p.follows, p.isElected = "", false
}

func (p *simulatedPod) follow(host string) {
	g := p.group
	if p.follows = host; host == redis.Nowhere.Host {
		p.follows = ""
	} else if !g.roster.IsVoter(p.name) {
		g.roster.Version++
		g.roster.Voters, g.roster.Successors[p.name] = append(g.roster.Voters, p.voter()), p.name
	}
}

func (g *simulatedGroup) dismiss(names []string) {
	g.roster.Version++
	for _, name := range names {
		delete(g.roster.Successors, name)
	}
}

func (p *simulatedPod) status() agentapi.Status {
	g := p.group
	status := agentapi.Status{
		Protocol: agentapi.ProtocolVersion, Pod: p.name, State: agentapi.Up, Engine: engine.Engine{Flavor: engine.Redis, Major: 8, Minor: 8},
		Process: p.name, RunID: "run", IsPrimary: p == g.primary, Settings: g.settingsHash, Version: p.version,
		Lease: lease.Report{Self: p.voter()},
	}
	if p == g.primary || p.follows != "" {
		status.ReplID, status.Copy = g.timelines.Head().ID, history.Copy{Timelines: g.timelines, Keys: 1, InMemorySinceSync: true}
	}
	switch report := &status.Lease; {
	case p.hasExited:
		status.State = agentapi.Exited
	case p == g.primary:
		report.Roster, report.Holding, report.Bound, report.Silent = g.roster, true, g.roster.SuccessorNames(), g.silent
	case g.roster.IsVoter(p.name):
		report.Roster, report.Successor, report.Elected = g.roster, g.roster.IsSuccessor(p.name), p.isElected
		report.Promised, status.PrimarySilent = !g.hasLapsed, g.hasLapsed
	}
	return status
}

func (p *simulatedPod) listen(ctx context.Context) error {
	listen := func(port int) (net.Listener, error) {
		listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", net.JoinHostPort(p.host, strconv.Itoa(port)))
		return podListener{listener, p}, err
	}
	server, serverErr := listen(v1beta2.RedisPort)
	agent, agentErr := listen(agentapi.Port(v1beta2.RedisPort))
	if err := errors.Join(serverErr, agentErr); err != nil {
		return err
	}
	web := &http.Server{ReadHeaderTimeout: time.Minute, Handler: p, ErrorLog: log.New(io.Discard, "", 0)}
	p.group.closers = append(p.group.closers, server, web)
	go func() { _ = agentapi.Serve(web, agent, p.group.settings.Tokens) }()
	go func() {
		for conn, err := server.Accept(); err == nil; conn, err = server.Accept() {
			go p.serveRedis(conn)
		}
	}()
	return nil
}

// podListener answers no connection to a silent pod, so that the caller has to wait for its own timeout.
type podListener struct {
	net.Listener
	pod *simulatedPod
}

func (l podListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || !l.pod.isSilent.Load() {
			return conn, err
		}
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}()
	}
}

// ServeHTTP is the agent.
func (p *simulatedPod) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g := p.group
	var request agentapi.Request
	if r.Method == http.MethodPost {
		_ = json.NewDecoder(r.Body).Decode(&request)
	}
	switch r.URL.Path {
	case agentapi.PathElect:
		g.change(func() { p.isElected = true })
	case agentapi.PathDismissReplicas:
		g.change(func() { g.dismiss(request.Dismissed) })
	case agentapi.PathWatch:
		p.awaitOtherVersion(r.Context(), r.URL.Query().Get("version"))
	}
	if p.isSilent.Load() {
		<-r.Context().Done()
		return
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	_ = json.NewEncoder(w).Encode(p.status())
}

func (p *simulatedPod) awaitOtherVersion(ctx context.Context, version string) {
	p.group.mutex.Lock()
	changed, isCurrent := p.changed, version == strconv.FormatInt(p.version, 10)
	p.group.mutex.Unlock()
	if isCurrent {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (p *simulatedPod) serveRedis(conn net.Conn) {
	defer conn.Close()
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		count, _ := strconv.Atoi(lines.Text()[1:])
		words := make([]string, count)
		for w := range words {
			_, _ = lines.Scan(), lines.Scan()
			words[w] = lines.Text()
		}
		_, _ = io.WriteString(conn, p.answer(words))
	}
}

func (p *simulatedPod) answer(words []string) string {
	g := p.group
	switch command := strings.ToUpper(strings.Join(words, " ")); {
	case command == "REPLICAOF NO ONE":
		g.change(p.promote)
	case strings.HasPrefix(command, "REPLICAOF"):
		g.change(func() { p.follow(words[1]) })
	case strings.HasPrefix(command, "CONFIG SET"):
		g.change(func() { p.fence = words[3] })
	case strings.HasPrefix(command, "HELLO"):
		return bulkArray("server", "redis", "version", "8.8.0")
	default:
		g.mutex.Lock()
		defer g.mutex.Unlock()
		if command == "INFO" {
			return bulk(p.info())
		}
		return bulkArray(redis.FenceSetting, p.fence, "min-replicas-max-lag", strconv.Itoa(redis.MaxLagSeconds))
	}
	return "+OK\r\n"
}

func bulk(text string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(text), text) }

func bulkArray(items ...string) string {
	reply := fmt.Sprintf("*%d\r\n", len(items))
	for _, item := range items {
		reply += bulk(item)
	}
	return reply
}

// otherFields makes INFO as long as that of Redis 8.
var otherFields = func() string {
	var lines strings.Builder
	for i := range 220 {
		fmt.Fprintf(&lines, "other_field_%d:0123456\r\n", i)
	}
	return lines.String()
}()

func (p *simulatedPod) info() string {
	g := p.group
	info := []string{"redis_version:8.8.0", "run_id:run", "slave_priority:100", otherFields}
	switch {
	case p == g.primary:
		info = append(info, "role:master", "master_replid:"+g.timelines.Head().ID, "connected_slaves:3")
		for i, replica := range g.pods {
			if replica.follows == p.host {
				info = append(info, fmt.Sprintf("slave%d:ip=%s,port=6379,state=online,offset=0,lag=0", i, replica.host))
			}
		}
	case p.follows == "":
		info = append(info, "master_host:"+redis.Nowhere.Host, "master_port:"+strconv.Itoa(redis.Nowhere.Port))
	default:
		info = append(info, "master_replid:"+g.timelines.Head().ID, "master_host:"+p.follows, "master_port:6379")
		if !g.primary.hasExited { // A link to a lost node stays up until it times out.
			info = append(info, "master_link_status:up")
		}
	}
	return strings.Join(info, "\r\n")
}
