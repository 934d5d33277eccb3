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
	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/writable"
)

// The agent's paths. All but the probes need the instance's token.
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
	PathDemote   = "/v1/demote"
)

// ProtocolVersion grows when agents learn a call or a status field that the operator must not expect of older ones.
const ProtocolVersion = 3

// AccessProtocol is the first version whose agents know RedisUsers, external addresses, the stages of TLS and the gate.
const AccessProtocol = 3

// State is what the agent's server is doing.
type State string

// The states.
const (
	// Loading is a server that is starting, or reading data from disk or from its primary.
	Loading State = "loading"
	Up      State = "up"
	// Busy is a server that is slow to answer, or answers only with errors, as during a long script.
	Busy State = "busy"
	// Frozen is a process that exists, and that has been stopped or busy for so long that the agent has given up on it.
	Frozen State = "frozen"
	// Suspended is a primary that the agent has stopped with SIGSTOP, because its lease has lapsed.
	Suspended State = "suspended"
	Exited    State = "exited"
	// Unreadable is a server that does not run because it cannot load the data on its volume.
	Unreadable State = "unreadable"
	// Misconfigured is a server that does not run because it refuses its config.
	Misconfigured State = "misconfigured"
	// Held is a Cluster primary that is not started until it is decided which node of its shard has the best copy.
	Held State = "held"
)

// Status is the agent's report on its server. Unless State is Up, the role is the last one known.
type Status struct {
	// Protocol is the ProtocolVersion of the agent's release. It is 0 for the agents of 0.1.0.
	Protocol int `json:"protocol,omitempty"`

	Pod   string `json:"pod"`
	State State  `json:"state"`
	// Detail explains Unreadable and Misconfigured, and a Loading server that waits for its volume.
	Detail string        `json:"detail,omitempty"`
	Engine engine.Engine `json:"engine"`
	// Process identifies this run of the server, for requests.
	Process string `json:"process"`
	// RunID, ReplID and IsPrimary come from the INFO that Copy is based on.
	RunID     string       `json:"runID,omitempty"`
	ReplID    string       `json:"replID,omitempty"`
	IsPrimary bool         `json:"isPrimary,omitempty"`
	Copy      history.Copy `json:"copy"`
	// ParkedFor is how long the server has been parked.
	ParkedFor time.Duration `json:"parkedFor,omitempty"`
	// Lease is the agent's part in the lease.
	Lease lease.Report `json:"lease,omitzero"`
	// PrimarySilent means that a replica gets no beats from its primary, or where there is no lease, neither data nor answers.
	PrimarySilent bool `json:"primarySilent,omitempty"`
	Stopping      bool `json:"stopping,omitempty"`
	HandingOver   bool `json:"handingOver,omitempty"`
	// HandoverTarget is the address of the replica that is about to take over.
	HandoverTarget string `json:"handoverTarget,omitempty"`
	// HandoverError is set for a while after a handover has failed, and no other starts meanwhile.
	HandoverError string `json:"handoverError,omitempty"`
	// Settings is the Hash of the settings last applied. SettingsError says why they, or newer ones, are not in effect.
	Settings      string `json:"settings"`
	SettingsError string `json:"settingsError,omitempty"`
	// Logins is a digest of the passwords that only the pod knows: that of spec.env, and those on the ACL volume.
	Logins string `json:"logins,omitempty"`
	// ACLFileRequiresLogin means that the file on the ACL volume declares a default user that is not open.
	ACLFileRequiresLogin bool `json:"aclFileRequiresLogin,omitempty"`
	// RestartFor names the directives whose new values need a restart.
	RestartFor []string `json:"restartFor,omitempty"`
	// Certificate is the CertificateHash of what the server presents and trusts.
	Certificate string `json:"certificate,omitempty"`
	// PeersUseTLS and UsesHostnames say which of those settings the server runs with.
	PeersUseTLS   bool `json:"peersUseTLS,omitempty"`
	UsesHostnames bool `json:"usesHostnames,omitempty"`
	// Bus is reported by a Cluster node.
	Bus BusStatus `json:"bus,omitzero"`
	// RefusedUsers says why the server refuses the Rules of a ManagedUser, by its name.
	RefusedUsers map[string]string `json:"refusedUsers,omitempty"`

	// Gate is zero without synchronous durability.
	Gate GateStatus `json:"gate,omitzero"`

	// Refusal says why a client's write would fail. DiskProblem says what is wrong with the disk, even if it would not.
	Refusal     writable.Refusal `json:"refusal,omitzero"`
	DiskProblem string           `json:"diskProblem,omitempty"`

	// Node is a Cluster node's own line, and ViewDigest sums up the others. InSync means it is a replica that has had
	// a link to its primary lately.
	Node       clustermap.Node `json:"node,omitzero"`
	ViewDigest string          `json:"viewDigest,omitempty"`
	InSync     bool            `json:"inSync,omitempty"`

	// SourceError says why the outside server cannot be followed, and SourceLag how many bytes it is ahead.
	SourceError string `json:"sourceError,omitempty"`
	SourceLag   *int64 `json:"sourceLag,omitempty"`
	// SourceRefusal is set if SourceError needs a person. SourceReplID is then the outside server's replication ID.
	SourceRefusal SourceRefusal `json:"sourceRefusal,omitempty"`
	SourceReplID  string        `json:"sourceReplID,omitempty"`
	// OtherSite is set if the group may be demoted in favour of Settings.NextSource. If not, SourceError says why.
	OtherSite history.OtherSite `json:"otherSite,omitempty"`

	// SetAside lists the copies on the pod's volume that hold writes which the primary lacked, newest first.
	SetAside []SetAside `json:"setAside,omitempty"`

	// Restore is the pod's part in restores in place.
	Restore RestoreStatus `json:"restore,omitzero"`

	// Usage is only in the answer to StatusWithUsage, and absent there if the agent is of an earlier release.
	Usage *Usage `json:"usage,omitempty"`

	// Version grows with every change that the operator may have to act on.
	Version int64 `json:"version"`
}

// Usage holds the figures that people look at. The operator does not act on them, so they never change the Version.
type Usage struct {
	// Memory and Clients are what counts toward maxmemory and maxclients. MaxMemory is 0 if there is no limit.
	Memory     int64 `json:"memory"`
	MaxMemory  int64 `json:"maxMemory"`
	Clients    int   `json:"clients"`
	MaxClients int   `json:"maxClients"`
	// DiskUsed and DiskSize describe the file system of the data directory, in bytes. DiskSize is 0 if it is not known.
	DiskUsed   int64 `json:"diskUsed"`
	DiskSize   int64 `json:"diskSize"`
	AppendOnly bool  `json:"appendOnly"`
}

// QueryUsage is the parameter of PathStatus that asks for Status.Usage.
const QueryUsage = "usage"

// Request is the body of a control call. The agent refuses it if its server is no longer that Process.
type Request struct {
	Process string `json:"process"`
	// Targets are the hosts that a handover may choose from, best first. For PathRelease they have the node's slots now.
	Targets []string `json:"targets,omitempty"`
	// LostBytes is at most how many bytes of writes only the copy to be set aside has.
	LostBytes int64 `json:"lostBytes,omitempty"`

	// Backing belongs to PathElect, and Witness to PathWitness.
	Backing lease.Backing `json:"backing,omitzero"`
	Witness lease.Voter   `json:"witness,omitzero"`
	// Dismissed are the pods that PathDismissReplicas is about, in the roster of that Term and RosterVersion.
	Dismissed     []string `json:"dismissed,omitempty"`
	Term          string   `json:"term,omitempty"`
	RosterVersion int64    `json:"rosterVersion,omitempty"`

	// Restore belongs to the calls of a restore in place.
	Restore RestoreAttempt `json:"restore,omitzero"`
	// ExpectsShard has PathRestorePrepare fail if the pod has no download, as it would otherwise go on with no data.
	ExpectsShard bool `json:"expectsShard,omitempty"`
}

// Client calls one agent.
type Client struct {
	// Server is the address of the agent's server.
	Server redis.Address
	Token  string
	// AllowsPlaintext lets the token be sent as it is to an agent that speaks no TLS.
	AllowsPlaintext bool
}

// Client returns a client of the agent beside one of the instance's servers.
func (s Settings) Client(server redis.Address) Client {
	return Client{Server: server, Token: s.Credentials.Agent, AllowsPlaintext: !s.CallsRequireTLS}
}

const maxReplyBytes = 1 << 20

// Status returns a fresh status.
func (c Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, PathStatus, nil)
}

// StatusWithUsage returns a fresh status with its Usage.
func (c Client) StatusWithUsage(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, PathStatus+"?"+QueryUsage, nil)
}

// Watch returns once the status is no longer at this version.
func (c Client) Watch(ctx context.Context, version int64) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, watchPath(version), nil)
}

// BeginWatch sends the request of Watch.
func (c Client) BeginWatch(ctx context.Context, version int64) (*Pending[Status], error) {
	return begin[Status](ctx, c, http.MethodGet, watchPath(version), nil)
}

func watchPath(version int64) string { return PathWatch + "?version=" + strconv.FormatInt(version, 10) }

// Post makes a control call. A handover goes on after the call has returned.
func (c Client) Post(ctx context.Context, path string, request Request) error {
	_, err := post[Status](ctx, c, path, request)
	return err
}

func post[Reply, Body any](ctx context.Context, c Client, path string, body Body) (reply Reply, err error) {
	content, err := json.Marshal(body)
	if err != nil {
		return reply, err
	}
	return call[Reply](ctx, c, http.MethodPost, path, content)
}

func call[Reply any](ctx context.Context, c Client, method, path string, body []byte) (reply Reply, err error) {
	pending, err := begin[Reply](ctx, c, method, path, body)
	if err != nil {
		return reply, err
	}
	return pending.Reply()
}

// Pending is a call that has been sent. Its caller must call Reply, which closes the connection.
type Pending[Reply any] struct {
	conn     net.Conn
	response *bufio.Reader
	// stopInterrupt releases the call's context.
	stopInterrupt func() bool
	readErr       error
}

// begin does not use http.Client, which would hold two goroutines and two buffers for each pod that is watched.
func begin[Reply any](ctx context.Context, c Client, method, path string, body []byte) (*Pending[Reply], error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.address()+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true
	conn, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	return &Pending[Reply]{conn: conn, response: bufio.NewReaderSize(conn, 256), stopInterrupt: interruptWhenDone(ctx, conn)}, nil
}

// Wait returns once the agent begins to answer or the call has failed. It needs far less stack than sending and decoding do.
func (p *Pending[Reply]) Wait() { _, p.readErr = p.response.Peek(1) }

// Reply waits for the agent's answer, and decodes it.
func (p *Pending[Reply]) Reply() (reply Reply, err error) {
	defer p.conn.Close()
	defer p.stopInterrupt()
	if p.readErr != nil {
		return reply, p.readErr
	}
	response, err := http.ReadResponse(p.response, nil)
	if err != nil {
		return reply, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 512))
		return reply, fmt.Errorf("the agent answered %s: %s", response.Status, bytes.TrimSpace(reason))
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&reply)
	return reply, err
}

// address returns where the agent listens.
func (c Client) address() string {
	return redis.Address{Host: c.Server.Host, Port: Port(c.Server.Port)}.String()
}
