package agent

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// statusLimit is how long a status call waits for the server. It is below the caller's own limit, so that a frozen
// server and a lost pod look different.
const statusLimit = 350 * time.Millisecond

const maxRequestBytes = 64 << 10

func (a *agent) serve(ctx context.Context) (closeListener func(), err error) {
	address := redis.Address{Host: a.Bind, Port: agentapi.Port(a.Pod.Port)}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address.String())
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET "+agentapi.PathLive, a.probe(func(v view) bool { return v.State != agentapi.Frozen }))
	mux.Handle("GET "+agentapi.PathReady, a.probe(func(v view) bool {
		return v.ready && (v.State == agentapi.Up || v.State == agentapi.Busy)
	}))
	mux.Handle("GET "+agentapi.PathStatus, a.call(a.status))
	mux.Handle("GET "+agentapi.PathWatch, a.call(a.watch))
	mux.Handle("POST "+agentapi.PathHandover, a.control(a.startHandover))
	mux.Handle("POST "+agentapi.PathDismiss, a.control(a.dismissClients))
	mux.Handle("POST "+agentapi.PathKill, a.control(a.killFrozen))
	mux.Handle("POST "+agentapi.PathSetAside, a.control(a.startAfresh))
	mux.Handle("POST "+agentapi.PathRelease, a.control(a.release))
	mux.Handle("POST "+agentapi.PathCutOver, a.control(a.cutOver))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}

func (a *agent) probe(passes func(view) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if v := a.board.read(); !passes(v) {
			http.Error(w, "the server is "+string(v.State)+" and not serving", http.StatusServiceUnavailable)
		}
	}
}

func (a *agent) call(answer func(*http.Request) (view, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token := a.settings.Load().Credentials.Agent
		if token == "" || subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "this pod has another credential", http.StatusUnauthorized)
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
		v, err := answer(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		_ = json.NewEncoder(w).Encode(v.Status)
	}
}

func (a *agent) status(r *http.Request) (view, error) {
	ctx, cancel := context.WithTimeout(r.Context(), statusLimit)
	defer cancel()
	return a.refresh(ctx), nil
}

func (a *agent) watch(r *http.Request) (view, error) {
	a.watched.Store(nil)
	defer func() { a.watched.Store(new(time.Now())) }()
	v, changed := a.board.watch()
	if r.URL.Query().Get("version") == strconv.FormatInt(v.Version, 10) {
		select {
		case <-changed:
		case <-r.Context().Done():
		}
	}
	return a.board.read(), nil
}

func (a *agent) control(act func(context.Context, view, agentapi.Request) error) http.HandlerFunc {
	return a.call(func(r *http.Request) (view, error) {
		var request agentapi.Request
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			return view{}, err
		}
		v := a.board.read()
		if request.Process != v.Process {
			return view{}, errors.New("the server has restarted")
		}
		err := act(context.WithoutCancel(r.Context()), v, request)
		return a.board.read(), err
	})
}

func (a *agent) startHandover(ctx context.Context, v view, request agentapi.Request) error {
	if !v.IsPrimary || v.HandoverError != "" || !a.roleChange.TryLock() {
		return errors.New("the server is in no state to hand over")
	}
	a.board.update(func(v *view) { v.HandingOver = true })
	go func() {
		defer a.roleChange.Unlock()
		_ = a.handOver(ctx, request.Targets) // The status carries the error.
	}()
	return nil
}

// killFrozen ends a primary that has been replaced. On waking it would acknowledge the writes waiting in its sockets
// before it noticed that its replicas have left.
func (a *agent) killFrozen(_ context.Context, v view, _ agentapi.Request) error {
	if v.State != agentapi.Frozen {
		return errors.New("the server is not frozen")
	}
	a.log.Error("Killing the frozen server, so that another can be primary")
	a.server.Load().signal(syscall.SIGKILL)
	return nil
}

func (a *agent) startAfresh(_ context.Context, v view, _ agentapi.Request) error {
	if v.State != agentapi.Unreadable && !a.isCluster() {
		return errors.New("the data is readable")
	}
	a.interrupt(errSetAside)
	return nil
}

func (a *agent) release(_ context.Context, v view, _ agentapi.Request) error {
	if v.State == agentapi.Held {
		a.interrupt(errReleased)
	}
	return nil
}
