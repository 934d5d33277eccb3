package agentapi

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// The agent's paths. All but the probes need the instance's bearer token.
const (
	PathLive     = "/livez"
	PathReady    = "/readyz"
	PathStatus   = "/v1/status"
	PathWatch    = "/v1/watch"
	PathHandover = "/v1/handover"
	PathDismiss  = "/v1/dismiss"
	PathKill     = "/v1/kill"
	PathSetAside = "/v1/set-aside"
	PathRelease  = "/v1/release"
	PathCutOver  = "/v1/cut-over"
)

// State is what the agent's server is doing.
type State string

// The states.
const (
	// Loading is a server that is starting, or reading data from disk or from its primary.
	Loading State = "loading"
	Up      State = "up"
	// Busy is a server that answers only with errors, as during a long script.
	Busy State = "busy"
	// Frozen is a process that exists and does not answer.
	Frozen State = "frozen"
	Exited State = "exited"
	// Unreadable is a server that does not run because it cannot load the data on its volume.
	Unreadable State = "unreadable"
	// Misconfigured is a server that does not run because it refuses its config.
	Misconfigured State = "misconfigured"
	// Held is a Cluster primary that is not started until its shard is settled.
	Held State = "held"
)

// Status is the agent's account of its server. Unless State is Up, the role is the last one known.
type Status struct {
	Pod   string `json:"pod"`
	State State  `json:"state"`
	// Detail explains Unreadable and Misconfigured.
	Detail string        `json:"detail,omitempty"`
	Engine engine.Engine `json:"engine"`
	// Process identifies this run of the server, for requests.
	Process string `json:"process"`
	// RunID, ReplID and IsPrimary come from the INFO that Copy is based on.
	RunID     string       `json:"runID,omitempty"`
	ReplID    string       `json:"replID,omitempty"`
	IsPrimary bool         `json:"isPrimary,omitempty"`
	Copy      history.Copy `json:"copy"`
	// ParkedFor is how long the server has followed nobody.
	ParkedFor time.Duration `json:"parkedFor,omitempty"`
	// PrimarySilent means a replica gets neither data nor answers from its primary.
	PrimarySilent bool `json:"primarySilent,omitempty"`
	Stopping      bool `json:"stopping,omitempty"`
	HandingOver   bool `json:"handingOver,omitempty"`
	// Successor is the host that is about to take over, and that the route may already lead to.
	Successor string `json:"successor,omitempty"`
	// HandoverError is set for a while after a handover has failed, and no other starts meanwhile.
	HandoverError string `json:"handoverError,omitempty"`
	// Settings is the Hash of the settings last taken in. SettingsError says why they, or newer ones, are not in effect.
	Settings      string `json:"settings"`
	SettingsError string `json:"settingsError,omitempty"`
	// RestartFor names the directives whose new values need a restart.
	RestartFor []string `json:"restartFor,omitempty"`
	// Certificate is the CertificateHash of what the server presents and trusts.
	Certificate string `json:"certificate,omitempty"`

	// Node is a Cluster node's own line, and ViewDigest sums up the others. InSync means it is a replica that has had
	// a link to its primary lately.
	Node       clustermap.Node `json:"node,omitzero"`
	ViewDigest string          `json:"viewDigest,omitempty"`
	InSync     bool            `json:"inSync,omitempty"`

	// SourceError says why the outside server cannot be followed, and SourceLag how many bytes it is ahead.
	SourceError string `json:"sourceError,omitempty"`
	SourceLag   *int64 `json:"sourceLag,omitempty"`

	// Version grows with every change that the operator may have to act on.
	Version int64 `json:"version"`
}

// Request is the body of a control call. The agent refuses it if its server is no longer that Process.
type Request struct {
	Process string `json:"process"`
	// Targets are the hosts that a handover may choose from, best first.
	Targets []string `json:"targets,omitempty"`
}

// Client calls one agent.
type Client struct {
	// Server is the address of the agent's server.
	Server redis.Address
	Token  string
}

// Keep-alive probes end a watch on a lost node within seconds, and cost the process nothing.
var dialer = net.Dialer{Timeout: 2 * time.Second, KeepAliveConfig: net.KeepAliveConfig{
	Enable: true, Idle: 3 * time.Second, Interval: time.Second, Count: 3,
}}

const maxReplyBytes = 1 << 20

// Status returns a fresh status.
func (c Client) Status(ctx context.Context) (Status, error) {
	return c.call(ctx, http.MethodGet, PathStatus, Request{})
}

// Watch returns once the status is no longer at this version.
func (c Client) Watch(ctx context.Context, version int64) (Status, error) {
	return c.call(ctx, http.MethodGet, PathWatch+"?version="+strconv.FormatInt(version, 10), Request{})
}

// Post makes a control call. A handover goes on after the call has returned.
func (c Client) Post(ctx context.Context, path string, request Request) error {
	_, err := c.call(ctx, http.MethodPost, path, request)
	return err
}

func (c Client) call(ctx context.Context, method, path string, request Request) (Status, error) {
	var body bytes.Buffer
	if method == http.MethodPost {
		if err := json.NewEncoder(&body).Encode(request); err != nil {
			return Status{}, err
		}
	}
	agent := redis.Address{Host: c.Server.Host, Port: Port(c.Server.Port)}
	call, err := http.NewRequestWithContext(ctx, method, "http://"+agent.String()+path, &body)
	if err != nil {
		return Status{}, err
	}
	call.Header.Set("Authorization", "Bearer "+c.Token)
	// Not http.Client, which would hold two goroutines and two buffers for each pod that is watched.
	conn, err := dialer.DialContext(ctx, "tcp", agent.String())
	if err != nil {
		return Status{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	call.Close = true
	if err := call.Write(conn); err != nil {
		return Status{}, err
	}
	response, err := http.ReadResponse(bufio.NewReaderSize(conn, 256), call)
	if err != nil {
		return Status{}, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 512))
		return Status{}, fmt.Errorf("the agent answered %s: %s", response.Status, bytes.TrimSpace(reason))
	}
	var status Status
	err = json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&status)
	return status, err
}
