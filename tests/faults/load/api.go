// Package load holds the Redis clients of the fault suite, and the HTTP calls by which the tests drive them.
package load

import "time"

// Port is where the writer program listens.
const Port = 8080

// EnvSocket makes the program listen on this Unix socket instead.
const EnvSocket = "WRITER_SOCKET"

// The writers' timings. The timeouts are short so that a stall is the system's and not the client's.
const (
	ClientTimeout = 500 * time.Millisecond
	RetryPause    = 20 * time.Millisecond
	WritePeriod   = 11 * time.Millisecond
)

// ValueSize is the length of the values that streams write.
const ValueSize = 64

// Call is the path of a POST with a JSON request and reply.
type Call[Request, Reply any] string

// None is an empty request or reply.
type None struct{}

// The calls. Those that take a string take the ID of a load, except for InspectServer, which takes an address.
const (
	Health          Call[None, None]            = "health"
	Start           Call[Spec, None]            = "start"
	Peek            Call[string, Progress]      = "peek"
	ResetStall      Call[string, None]          = "reset-stall"
	Stop            Call[string, []Record]      = "stop"
	Fill            Call[FillRequest, None]     = "fill"
	FindMissing     Call[Keys, []int]           = "find-missing"
	Erase           Call[Keys, None]            = "erase"
	Send            Call[Command, string]       = "send"
	Get             Call[Key, []byte]           = "get"
	StartScript     Call[Script, None]          = "start-script"
	InspectServer   Call[string, ServerState]   = "inspect-server"
	InspectSentinel Call[Target, SentinelState] = "inspect-sentinel"
	// CheckCluster fails unless the nodes at these addresses know just each other, agree, and have no open slot.
	CheckCluster Call[[]string, None] = "check-cluster"
)

// Target is a server's address or, with a Group, that of Sentinels, or that of any node of a Cluster.
type Target struct {
	Address string
	Group   string
	Cluster bool
	// CA, if set, has the client use TLS, and check the names that it dials.
	CA string
}

// Kind is what a stream writes.
type Kind string

// The kinds of stream.
const (
	// Plain sets numbered keys.
	Plain Kind = "plain"
	// Confirmed sets numbered keys, and counts one only once WAIT 1 has confirmed it.
	Confirmed Kind = "confirmed"
	// Counter increments one key.
	Counter Kind = "counter"
)

// Stream is one client that retries each write until it is acknowledged.
type Stream struct {
	// Name is the prefix of the stream's keys, or the counter's key.
	Name   string
	Kind   Kind
	Target Target
	// Period, if set, replaces WritePeriod.
	Period time.Duration
}

// Spec describes a load.
type Spec struct {
	ID      string
	Streams []Stream
	// Hold, if set, is the address of a server to keep an idle connection to.
	Hold string
	// Subscribe, if set, is the address of a Sentinel to hear +switch-master from.
	Subscribe string
}

// Progress is the state of a running load.
type Progress struct {
	Streams []StreamProgress
	// Disconnected is true once the server has closed the held connection.
	Disconnected bool
	// Switches holds the +switch-master messages.
	Switches []string
}

// StreamProgress is the state of a running stream.
type StreamProgress struct {
	Stream
	// LastSent is when the latest acknowledged attempt began.
	LastSent  time.Time
	LastError string
	// Stall is as in a Record.
	Stall time.Duration
}

// Ack is an acknowledged attempt.
type Ack struct {
	Sent     time.Time
	Answered time.Time
}

// Record is what a stream did.
type Record struct {
	Stream
	// Acks has one entry for each key, in the order of their numbers.
	Acks []Ack
	// Stall is the longest that one write waited, over all its attempts.
	Stall      time.Duration
	StallStart time.Time
	// Errors counts the failed attempts by message.
	Errors map[string]int
	// Count is the counter's last acknowledged value, and Undone how far it ever fell back.
	Count  int64
	Undone int64
}

// Keys are the keys numbered 0 to Count-1 under a prefix, on one server or Cluster. Each value follows from its key.
type Keys struct {
	Address   string
	Cluster   bool
	Prefix    string
	Count     int
	ValueSize int
}

// FillRequest asks to write keys, and to wait until that many replicas have them.
type FillRequest struct {
	Keys
	Replicas int
}

// Command is one command, with a string reply or an integer one, for one server or Sentinel.
type Command struct {
	Address string
	Cluster bool
	Args    []string
}

// Key is one key of a server or Cluster. One that is absent reads as empty.
type Key struct {
	Target Target
	Name   string
}

// Script keeps a primary busy for a time, or for longer if it has only a few keys. It writes to Key, which must belong to that server.
type Script struct {
	Address  string
	Key      string
	Duration time.Duration
}

// ServerState is what a server says of itself.
type ServerState struct {
	Primary bool
	// ReplicationID changes with each promotion.
	ReplicationID string
	Offset        int64
	// Follows is the host of a replica's primary.
	Follows string
	LinkUp  bool
	Keys    int64
}

// SentinelState is what a Sentinel knows of a group.
type SentinelState struct {
	Primary   Peer
	Replicas  []Peer
	Sentinels []Peer
}

// Peer is an entry in a Sentinel's lists.
type Peer struct {
	Host  string
	Flags string
}
