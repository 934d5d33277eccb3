package agentapi_test

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agent"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

// realAgent is an agent with a standalone server.
type realAgent struct {
	t        *testing.T
	options  agent.Options
	settings agentapi.Settings
	client   agentapi.Client
	// stop returns once the agent has ended.
	stop func()
}

// newRealAgent also makes the test parallel.
func newRealAgent(t *testing.T) *realAgent {
	t.Helper()
	t.Parallel()
	host := redistest.Host()
	a := &realAgent{
		t: t,
		options: agent.Options{
			Pod:         agentapi.Pod{Mode: agentapi.Standalone, Port: redistest.Port, GraceSeconds: 30},
			Name:        "cache-0",
			IP:          host,
			Bind:        host,
			Path:        string(redistest.Builds(t)[0]),
			SettingsDir: redistest.Dir(t),
			ConfigDir:   redistest.Dir(t),
			DataDir:     redistest.Dir(t),
			LookupHost: func(context.Context, string) ([]string, error) {
				return nil, &net.DNSError{Err: "no such host"}
			},
			Output: redistest.NewLog(t, "the agent"),
		},
		settings: agentapi.Settings{Credentials: agentapi.Credentials{Agent: "token", Operator: "operator", Replication: "replication", Sentinel: "sentinel"}},
		client:   agentapi.Client{Server: redis.Address{Host: host, Port: redistest.Port}, Token: "token"},
	}
	a.mount()
	a.start()
	return a
}

// mount writes the settings, and returns their hash.
func (a *realAgent) mount() string {
	content := a.settings.Encode(1 << 20)
	redistest.Must(a.t, renameio.WriteFile(filepath.Join(a.options.SettingsDir, agentapi.SettingsKey), content, 0o600))
	return agentapi.Hash(content)
}

func (a *realAgent) start() {
	a.t.Helper()
	ctx, cancel := context.WithCancel(a.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := agent.Run(ctx, a.options, slog.New(slog.NewTextHandler(a.options.Output, nil))); err != nil {
			a.t.Errorf("the agent ended with %v", err)
		}
	})
	a.stop = func() {
		cancel()
		running.Wait()
	}
	a.t.Cleanup(a.stop)
	a.awaitUp()
}

func (a *realAgent) awaitUp() (status agentapi.Status) {
	a.t.Helper()
	redistest.Eventually(a.t, "the server is up", func() (err error) {
		status, err = a.client.Status(a.t.Context())
		return redistest.Expect(status.State == agentapi.Up, status, err)
	})
	return status
}

func (a *realAgent) withToken(token string) agentapi.Client {
	return agentapi.Client{Server: a.client.Server, Token: token}
}

var controlPaths = []string{
	agentapi.PathHandover, agentapi.PathDismiss, agentapi.PathKill, agentapi.PathSetAside, agentapi.PathRelease, agentapi.PathCutOver,
}

func TestEveryCallButTheProbesNeedsTheToken(t *testing.T) {
	a := newRealAgent(t)
	request := agentapi.Request{Process: a.awaitUp().Process}
	for _, token := range []string{"", "another", "token2"} {
		client := a.withToken(token)
		_, err := client.Status(t.Context())
		redistest.Refused(t, err, "another credential")
		_, err = client.Watch(t.Context(), 0)
		redistest.Refused(t, err, "another credential")
		_, err = agentapi.Settings{Credentials: agentapi.Credentials{Agent: token}}.Tunnel(redistest.Port)(t.Context(), client.Server)
		redistest.Refused(t, err, "another credential")
		for _, path := range controlPaths {
			redistest.Refused(t, client.Post(t.Context(), path, request), "another credential")
		}
	}

	address := redis.Address{Host: a.options.IP, Port: agentapi.Port(redistest.Port)}
	kubelet := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for _, path := range []string{agentapi.PathLive, agentapi.PathReady} {
		redistest.Eventually(t, path+" passes", func() error {
			response, err := kubelet.Get("http://" + address.String() + path)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			return redistest.Expect(response.StatusCode == http.StatusOK, response.Status, nil)
		})
	}
}

// callInClear returns the status code of a call with no TLS.
func (a *realAgent) callInClear(authorization string) int {
	a.t.Helper()
	address := redis.Address{Host: a.options.IP, Port: agentapi.Port(redistest.Port)}
	request, err := http.NewRequestWithContext(a.t.Context(), http.MethodGet, "http://"+address.String()+agentapi.PathStatus, nil)
	redistest.Must(a.t, err)
	request.Header.Set("Authorization", authorization)
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	redistest.Must(a.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func TestATokenInClearCountsOnlyWhileOlderAgentsRemain(t *testing.T) {
	a := newRealAgent(t)
	for authorization, want := range map[string]int{
		"Bearer token": http.StatusOK, "Bearer another": http.StatusUnauthorized, "Bearer ": http.StatusUnauthorized, "": http.StatusUnauthorized,
	} {
		if got := a.callInClear(authorization); got != want {
			t.Errorf("%q gets %d, want %d", authorization, got, want)
		}
	}

	a.settings.CallsRequireTLS = true
	hash := a.mount()
	redistest.Eventually(t, "the agent has the settings", func() error {
		status, err := a.client.Status(t.Context())
		return redistest.Expect(status.Settings == hash, status, err)
	})
	if got := a.callInClear("Bearer token"); got != http.StatusUnauthorized {
		t.Errorf("the token in clear gets %d", got)
	}
}

func TestBothTokensWorkDuringARotation(t *testing.T) {
	a := newRealAgent(t)
	next := a.settings.Credentials
	next.Agent = "next"
	awaitSettings := func(hash string) {
		t.Helper()
		redistest.Eventually(t, "the agent has the settings", func() error {
			status, err := a.withToken("next").Status(t.Context())
			return redistest.Expect(status.Settings == hash, status, err)
		})
	}

	a.settings.Rotation = agentapi.Rotation{Stage: agentapi.Introducing, Accepted: next}
	awaitSettings(a.mount())
	_, err := a.client.Status(t.Context())
	redistest.Must(t, err)

	a.settings.Credentials = next
	a.settings.Rotation = agentapi.Rotation{}
	awaitSettings(a.mount())
	_, err = a.client.Status(t.Context())
	redistest.Refused(t, err, "another credential")
}

func TestAControlCallReachesOnlyTheProcessThatWasObserved(t *testing.T) {
	a := newRealAgent(t)
	earlier := a.awaitUp()
	if earlier.Protocol != agentapi.ProtocolVersion || earlier.Pod != "cache-0" {
		t.Errorf("the status is %+v", earlier)
	}
	// A release does nothing to a server that is not held.
	redistest.Must(t, a.client.Post(t.Context(), agentapi.PathRelease, agentapi.Request{Process: earlier.Process}))

	a.stop()
	a.start()
	for _, path := range controlPaths {
		for _, process := range []string{earlier.Process, ""} {
			redistest.Refused(t, a.client.Post(t.Context(), path, agentapi.Request{Process: process}), "409 Conflict: the server has restarted")
		}
	}
	redistest.Must(t, a.client.Post(t.Context(), agentapi.PathRelease, agentapi.Request{Process: a.awaitUp().Process}))
}

func TestAWatchAnswersAtOnceForAnotherVersion(t *testing.T) {
	a := newRealAgent(t)
	ctx, cancel := context.WithTimeout(t.Context(), redistest.WaitTimeout)
	defer cancel()
	present := a.awaitUp().Version
	// A caller has version 0 at first, and a higher one than the agent after the agent's restart.
	for _, version := range []int64{0, present - 1, present + 1000} {
		status, err := a.client.Watch(ctx, version)
		redistest.Must(t, redistest.Expect(status.Version >= present, status, err))
	}
}

func TestAWatchWaitsForAChangeThatMatters(t *testing.T) {
	a := newRealAgent(t)
	server := redistest.Client(t, a.client.Server, redis.Dialer{})
	// It is repeated because the version may still grow just after the start.
	redistest.Eventually(t, "a write does not end a watch", func() error {
		before := a.awaitUp()
		redistest.Must(t, server.Set(t.Context(), time.Now().String(), "value", 0).Err())
		after := a.awaitUp()
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		status, _ := a.client.Watch(ctx, before.Version)
		return redistest.Expect(after.Copy.Keys > before.Copy.Keys && status.Version == 0, status, nil)
	})

	ctx, cancel := context.WithTimeout(t.Context(), redistest.WaitTimeout)
	defer cancel()
	status := a.awaitUp()
	a.settings.Config = "timeout 600\n"
	for hash := a.mount(); status.Settings != hash; {
		next, err := a.client.Watch(ctx, status.Version)
		redistest.Must(t, redistest.Expect(next.Version > status.Version, next, err))
		status = next
	}
}

func TestUsageIsReportedOnlyOnRequest(t *testing.T) {
	a := newRealAgent(t)
	if usage := a.awaitUp().Usage; usage != nil {
		t.Errorf("the operator gets %+v", usage)
	}
	server := redistest.Client(t, a.client.Server, redis.Dialer{})
	redistest.Must(t, server.SetRange(t.Context(), "large", 8<<20, "end").Err())
	redistest.Eventually(t, "the usage shows the value", func() error {
		status, err := a.client.StatusWithUsage(t.Context())
		if err != nil {
			return err
		}
		usage := status.Usage
		hasDisk := usage.DiskUsed > 0 && usage.DiskSize > usage.DiskUsed
		hasClients := usage.Clients > 0 && usage.MaxClients > usage.Clients
		return redistest.Expect(usage.Memory > 8<<20 && hasDisk && hasClients, usage, nil)
	})
}
