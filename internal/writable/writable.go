// Package writable answers one question about a server: would a client's write be accepted, and if not, why. The agent
// asks it of its own server. The operator asks it from INFO and PING, for pods whose agent is too old to report it.
package writable

import (
	"fmt"
	"strings"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// Cause is the kind of a refusal. The values are part of the agent's protocol.
type Cause string

// Causes that last until something is changed.
const (
	Disk    Cause = "disk"
	Memory  Cause = "memory"
	Clients Cause = "clients"
)

// Causes that a healthy instance also shows for a moment, as during a change of primary.
const (
	Replicas Cause = "replicas"
	Paused   Cause = "paused"
	Other    Cause = "other"
)

// Refusal says why a client's write would fail. The zero value means that it would be accepted.
type Refusal struct {
	Cause Cause `json:"cause,omitempty"`
	// Detail is a clause for users. It stays the same while the refusal does, so it holds no changing figure.
	Detail string `json:"detail,omitempty"`
	// Lasting means that the refusal is not expected to pass by itself.
	Lasting bool `json:"lasting,omitempty"`
}

// IsForLackOfPeers reports whether the server refuses writes because it has lost its replicas, or most of its Cluster.
func (r Refusal) IsForLackOfPeers() bool {
	return r.Cause == Replicas || r.Detail == ClusterDown.Detail
}

// Refusals that the server does not put into an error reply.
var (
	WritesPaused = Refusal{Cause: Paused, Detail: "writes are paused; CLIENT UNPAUSE ends that"}
	ClusterDown  = Refusal{Cause: Other, Detail: "it considers the Cluster down"}
	TurnedAway   = Refusal{Cause: Other, Detail: "it closes new connections, as it does when maxclients is reached"}
)

// FromReply interprets the error that a server gave for a write. The reply is "" if it gave none.
func FromReply(reply string, info redis.Info) Refusal {
	code, _, _ := strings.Cut(reply, " ")
	switch code {
	case "":
		return Refusal{}
	case "MISCONF":
		problem := DiskProblem(info)
		if problem == "" { // The failure is newer than info.
			problem = "it cannot write to its disk"
		}
		return Refusal{Cause: Disk, Detail: problem + ". Free or expand its data volume; its log has the error"}
	case "OOM":
		return outOfMemory(info)
	case "NOREPLICAS":
		return Refusal{Cause: Replicas, Detail: "fewer replicas are in sync than min-replicas-to-write asks for"}
	default:
		return Refusal{Cause: Other, Detail: "it answers " + reply}
	}
}

// FromInfo tells from INFO alone whether a primary is out of memory.
func FromInfo(info redis.Info) Refusal {
	overLimit := info.MaxMemory > 0 && info.Memory > info.MaxMemory
	if overLimit && info.EvictionPolicy == "noeviction" {
		return outOfMemory(info)
	}
	return Refusal{}
}

// DiskProblem says what the server has failed to write, or returns "". Writes may be accepted all the same.
func DiskProblem(info redis.Info) string {
	switch {
	case info.AOFWriteFailed:
		return "it cannot write its append-only file to disk"
	case info.SnapshotFailed:
		return "it cannot save a snapshot to disk"
	case info.AOFRewriteFailed:
		return "it cannot rewrite its append-only file on disk"
	default:
		return ""
	}
}

func outOfMemory(info redis.Info) Refusal {
	return Refusal{Cause: Memory, Detail: fmt.Sprintf("it has reached maxmemory (%d bytes), and maxmemory-policy %s frees nothing. "+
		"Raise the limit, delete keys or change the policy", info.MaxMemory, info.EvictionPolicy)}
}

func outOfConnections(info redis.Info) Refusal {
	return Refusal{Cause: Clients, Detail: fmt.Sprintf("it has reached its client limit, maxclients %d, and refuses new connections. "+
		"Raise maxclients or close connections", info.MaxClients)}
}
