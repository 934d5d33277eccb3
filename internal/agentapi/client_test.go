package agentapi_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

// listenAsAgent returns a listener where an agent would have one, and a client of it.
func listenAsAgent(t *testing.T) (net.Listener, agentapi.Client) {
	t.Helper()
	host := redistest.Host()
	listener, err := net.Listen("tcp", redis.Address{Host: host, Port: agentapi.Port(redistest.Port)}.String())
	redistest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, agentapi.Client{Server: redis.Address{Host: host, Port: redistest.Port}, Token: "token"}
}

// fakeAgent serves the handler as an agent would, and returns its client.
func fakeAgent(t *testing.T, handler http.HandlerFunc) agentapi.Client {
	t.Helper()
	listener, client := listenAsAgent(t)
	server := &http.Server{Handler: handler}
	go func() { _ = agentapi.Serve(server, listener, func() []string { return []string{client.Token} }) }()
	t.Cleanup(func() { _ = server.Close() })
	return client
}

func TestWhatTheClientSends(t *testing.T) {
	received := make(chan string, 1)
	client := fakeAgent(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received <- strings.TrimSpace(fmt.Sprintln(r.Method, r.URL, agentapi.CallerToken(r, false)+r.Header.Get("Authorization"), string(body)))
		fmt.Fprint(w, "{}")
	})
	expect := func(err error, want string) {
		t.Helper()
		redistest.Must(t, err)
		if got := <-received; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}

	_, err := client.Status(t.Context())
	expect(err, "GET /v1/status token")
	_, err = client.Watch(t.Context(), 7)
	expect(err, "GET /v1/watch?version=7 token")
	err = client.Post(t.Context(), agentapi.PathHandover, agentapi.Request{Process: "p", Targets: []string{"a"}})
	expect(err, `POST /v1/handover token {"process":"p","targets":["a"]}`)
}

func TestTheTokenGoesToAnAgentWithNoTLSOnlyIfThatIsAllowed(t *testing.T) {
	listener, client := listenAsAgent(t)
	received := make(chan string, 2)
	older := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received <- r.Header.Get("Authorization")
		fmt.Fprint(w, "{}")
	})}}
	older.Start()
	t.Cleanup(older.Close)

	if _, err := client.Status(t.Context()); err == nil || len(received) > 0 {
		t.Errorf("the call ended with %v, and %d requests arrived", err, len(received))
	}
	client.AllowsPlaintext = true
	_, err := client.Status(t.Context())
	redistest.Must(t, err)
	if got := <-received; got != "Bearer token" {
		t.Errorf("the older agent got %q", got)
	}
}

// After a pod has gone, another program may have its address.
func TestTheClientSendsNothingToAServerWithAnotherKey(t *testing.T) {
	listener, client := listenAsAgent(t)
	other := &httptest.Server{Listener: listener, Config: &http.Server{
		ErrorLog: log.New(io.Discard, "", 0),
		Handler:  http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request arrived") }),
	}}
	other.StartTLS()
	t.Cleanup(other.Close)

	client.AllowsPlaintext = true
	_, err := client.Status(t.Context())
	redistest.Refused(t, err, "another credential")
}

func TestTheClientIgnoresTheFieldsOfANewerAgent(t *testing.T) {
	client := fakeAgent(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"protocol": 99, "pod": "cache-0", "state": "up", "unknown": {"field": 1}}`)
	})
	status, err := client.Status(t.Context())
	redistest.Must(t, redistest.Expect(status.Pod == "cache-0" && status.State == agentapi.Up, status, err))
}

func TestABadAnswerIsAnError(t *testing.T) {
	for name, tc := range map[string]struct {
		code       int
		body, want string
	}{
		"a refusal":      {http.StatusConflict, "the reason\n", "409 Conflict: the reason"},
		"an older agent": {http.StatusNotFound, "", "404 Not Found"},
		"no JSON":        {http.StatusOK, "<html>", "invalid character"},
		"cut short":      {http.StatusOK, `{"pod": "cache-0"`, "unexpected EOF"},
		"too long":       {http.StatusOK, `{"pod": "` + strings.Repeat("a", 2<<20) + `"}`, "unexpected EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			client := fakeAgent(t, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(tc.code)
				fmt.Fprint(w, tc.body)
			})
			_, err := client.Status(t.Context())
			redistest.Refused(t, err, tc.want)
		})
	}
}

func TestACallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	client := fakeAgent(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := client.Watch(ctx, 1); err == nil {
		t.Error("the watch returned no error")
	}
}
