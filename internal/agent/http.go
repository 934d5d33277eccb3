package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/gate"
	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/relay"
	"github.com/redis-operator/redis-operator/internal/timing"
)

const maxRequestBytes = 64 << 10

// httpAPI answers the kubelet's probes, and the calls of the operator and of other agents.
type httpAPI struct {
	env       *environment
	status    *statusStore
	settings  *settingsStore
	server    *localServer
	operator  *operatorPresence
	handovers *handoverRunner
	clients   *clientMover
	aside     *asideManager
	restorer  *restorer
	cluster   *clusterNode
	importer  *importer
	lease     *leaseState
	candidate *candidate
	gate      *gate.Gate
}

// serve starts answering in the background.
func (api *httpAPI) serve(ctx context.Context) (closeListener func(), err error) {
	listener, err := api.env.listen(ctx, agentapi.Port(api.env.Pod.Port))
	if err != nil {
		return nil, err
	}
	// Calls are answered after SIGTERM too, for as long as the agent runs.
	ctx, endStreams := context.WithCancel(context.WithoutCancel(ctx))
	mux := http.NewServeMux()
	mux.Handle("GET "+agentapi.PathLive, api.probe(passesLiveness))
	mux.Handle("GET "+agentapi.PathReady, api.probe(passesReadiness))
	mux.Handle("GET "+agentapi.PathStatus, api.statusCall(api.freshStatus))
	mux.Handle("GET "+agentapi.PathWatch, api.statusCall(api.watch))
	mux.Handle("GET "+agentapi.PathTunnel, api.authorized(api.tunnel))
	mux.Handle("GET "+agentapi.PathGate, api.authorized(api.gateStatistics))
	mux.Handle("POST "+agentapi.PathHandover, api.controlCall(api.handovers.start))
	mux.Handle("POST "+agentapi.PathDismiss, api.controlCall(api.clients.dismiss))
	mux.Handle("POST "+agentapi.PathKill, api.controlCall(api.killFrozen))
	mux.Handle("POST "+agentapi.PathSetAside, api.controlCall(api.aside.handleRequest))
	mux.Handle("POST "+agentapi.PathRelease, api.controlCall(api.cluster.release))
	mux.Handle("POST "+agentapi.PathCutOver, api.controlCall(api.importer.cutOver))
	mux.Handle("POST "+agentapi.PathDemote, api.controlCall(api.handovers.demote))
	mux.Handle("POST "+agentapi.PathElect, api.controlCall(api.candidate.electForOperator))
	mux.Handle("POST "+agentapi.PathDismissReplicas, api.controlCall(api.lease.dismiss))
	mux.Handle("POST "+agentapi.PathWitness, api.controlCall(api.lease.setWitness))
	mux.Handle("POST "+agentapi.PathCloseTerm, api.controlCall(api.lease.closeTerm))
	mux.Handle("PUT "+agentapi.PathRestoreData, api.authorized(api.restorer.receive))
	mux.Handle("POST "+agentapi.PathRestorePrepare, api.controlCall(api.restorer.prepare))
	mux.Handle("POST "+agentapi.PathRestoreCommit, api.controlCall(api.restorer.commit))
	mux.Handle("POST "+agentapi.PathRestoreDiscard, api.controlCall(api.restorer.discard))
	mux.Handle("GET "+agentapi.PathBeats, api.authorizedForPeers(api.beats(ctx)))
	mux.Handle("POST "+agentapi.PathVote, api.authorizedForPeers(api.vote))
	mux.Handle("GET "+agentapi.PathExternal, api.authorizedForPeers(api.externalAddress))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	allTokens := func() []string { return append(api.operatorTokens(), api.peerTokens()...) }
	go func() { _ = agentapi.Serve(server, listener, allTokens) }()
	return func() {
		_ = server.Close()
		endStreams()
	}, nil
}

func passesLiveness(s snapshot) bool { return s.State != agentapi.Frozen }

func passesReadiness(s snapshot) bool {
	answers := s.State == agentapi.Up || s.State == agentapi.Busy
	return answers && s.ready
}

// probe answers a kubelet's probe from the current snapshot, without asking the server.
func (api *httpAPI) probe(passes func(snapshot) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		current := api.status.read()
		if !passes(current) {
			http.Error(w, "the server is "+string(current.State)+" and not serving", http.StatusServiceUnavailable)
		}
	}
}

func (api *httpAPI) operatorTokens() []string { return api.settings.get().Tokens() }

func (api *httpAPI) peerTokens() []string {
	s := api.settings.get()
	return s.PeerTokens(api.env.address(), announcedAddress(api.env, s))
}

// authorized lets only calls with the instance's token through.
func (api *httpAPI) authorized(next http.HandlerFunc) http.HandlerFunc {
	return api.authorizedBy(api.operatorTokens, next)
}

func (api *httpAPI) authorizedForPeers(next http.HandlerFunc) http.HandlerFunc {
	return api.authorizedBy(api.peerTokens, next)
}

func (api *httpAPI) authorizedBy(valid func() []string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !agentapi.IsAmong(agentapi.CallerToken(r, !api.settings.get().CallsRequireTLS), valid()) {
			http.Error(w, "this pod has another credential", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

// statusCall handles an authorized call whose reply is the status, or 409 with the text of an error.
func (api *httpAPI) statusCall(answer func(*http.Request) (snapshot, error)) http.HandlerFunc {
	return api.authorized(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
		result, err := answer(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		result.Protocol = agentapi.ProtocolVersion
		result.Lease, result.Gate = api.lease.report(result), gateStatus(result, api.settings.get())
		if result.Lease.IsLeasedReplica() {
			result.PrimarySilent = !result.Lease.Promised
		}
		if r.URL.RawQuery == agentapi.QueryUsage {
			result.Usage = result.usage()
		}
		_ = json.NewEncoder(w).Encode(result.Status)
	})
}

// controlCall handles a request to act. It refuses one that was meant for an earlier run of the server. The action goes
// on even if the caller hangs up.
func (api *httpAPI) controlCall(act func(context.Context, snapshot, agentapi.Request) error) http.HandlerFunc {
	return api.statusCall(func(r *http.Request) (snapshot, error) {
		var request agentapi.Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			return snapshot{}, err
		}
		current := api.status.read()
		if request.Process != current.Process {
			return snapshot{}, errors.New("the server has restarted")
		}
		err := act(context.WithoutCancel(r.Context()), current, request)
		return api.status.read(), err
	})
}

func (api *httpAPI) freshStatus(r *http.Request) (snapshot, error) {
	if current := api.status.read(); current.State == agentapi.Busy { // A poll is waiting for its answer already.
		return current, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), timing.ServerStatusTimeout)
	defer cancel()
	return api.status.refresh(ctx), nil
}

func (api *httpAPI) gateStatistics(w http.ResponseWriter, _ *http.Request) {
	_ = json.NewEncoder(w).Encode(api.gate.Statistics())
}

// watch is a long poll. It returns once the status has another version than the one in the request.
func (api *httpAPI) watch(r *http.Request) (snapshot, error) {
	api.operator.watchBegan()
	defer api.operator.watchEnded()
	current, changed := api.status.watch()
	if r.URL.Query().Get("version") == strconv.FormatInt(current.Version, 10) {
		waitForChange(r.Context(), changed, nil)
	}
	return api.status.read(), nil
}

// killFrozen ends a primary that has been replaced. On waking it would acknowledge the writes waiting in its sockets
// before it noticed that its replicas have left.
func (api *httpAPI) killFrozen(_ context.Context, current snapshot, _ agentapi.Request) error {
	if current.State == agentapi.Suspended {
		return api.lease.depose()
	}
	if current.State != agentapi.Frozen {
		return errors.New("the server is not frozen")
	}
	api.env.log.Error("Killing the frozen server, so that another can be primary")
	api.server.process.Load().signal(syscall.SIGKILL)
	return nil
}

// tunnel turns the call into a connection to the server's own port, for an operator or a peer that the server has
// turned away at maxclients. The caller still does the TLS handshake and the login with the server.
func (api *httpAPI) tunnel(w http.ResponseWriter, r *http.Request) {
	server, err := api.server.dialPastLimit(r.Context(), api.server.dialPort)
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer func() { _ = server.Close() }()
	if caller, ok := switchProtocol(w, agentapi.TunnelProtocol); ok {
		relay.Splice(caller, server)
	}
}

// switchProtocol takes a call's connection from the HTTP server. The caller closes it.
func switchProtocol(w http.ResponseWriter, protocol string) (conn net.Conn, ok bool) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return nil, false
	}
	// After a failed write, the next read fails too.
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+protocol+"\r\n\r\n")
	return conn, true
}

// beats turns a call into a stream of a primary's beats, which lasts until either side closes it or ctx ends.
func (api *httpAPI) beats(ctx context.Context) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if caller, ok := switchProtocol(w, agentapi.BeatsProtocol); ok {
			agentapi.ServeBeats(ctx, caller, api.lease.answer)
		}
	}
}

func (api *httpAPI) vote(w http.ResponseWriter, r *http.Request) {
	var candidacy lease.Candidacy
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&candidacy); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = json.NewEncoder(w).Encode(api.lease.vote(candidacy))
}

func (api *httpAPI) externalAddress(w http.ResponseWriter, _ *http.Request) {
	address, _ := externalAddress(api.env, api.settings.get())
	_ = json.NewEncoder(w).Encode(address)
}
