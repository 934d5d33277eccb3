// Package observe asks pods how they are, and turns their answers into what the deciders in internal/topology work on.
// It knows nothing of Kubernetes: the caller says what the kubelet knows, in a Target.
package observe

import (
	"context"
	"slices"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/endpoint"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// Set holds what is the same for all pods of one StatefulSet.
type Set struct {
	Name string
	Mode agentapi.Mode
	// Settings are what the pods mount, or nil before that exists. Agents refer to them by SettingsHash.
	Settings     *agentapi.Settings
	SettingsHash string
	// Login reaches the servers. If LoginError is set, nothing does.
	Login      redis.Dialer
	LoginError error
	// ProbeAgentless fills in a Server whose pod has no agent.
	ProbeAgentless func(context.Context, *Server)

	// IsLeader marks the leader StatefulSet of a Cluster.
	IsLeader bool
	// UsesHostnames means that these Sentinels are to know the servers by their DNS names.
	UsesHostnames bool
	// Paused means that the user has told the operator to leave these pods alone.
	Paused bool
	// KeepsOwnConfig means that the pods go on with the config of the operator that they were adopted from.
	KeepsOwnConfig bool
}

// Target is a pod to observe, which need not exist.
type Target struct {
	endpoint.Endpoint
	Set *Set
	// Member starts as what Kubernetes knows of the pod. In a Server it has the pod's own answers too.
	Member topology.Member

	Ordinal int
	// Node is the Kubernetes node that runs the pod.
	Node string
	// Role is the one under which the Services select the pod.
	Role Role
	// IsReady means that the pod passes its readiness probes.
	IsReady bool
	// MayRestart means that the pod would come back as the spec asks, and that no update strategy holds it back.
	MayRestart bool
}

// Role says which Service leads to a pod.
type Role int

// The roles.
const (
	NoRole Role = iota
	Primary
	Replica
)

// Server is one pod as one observation saw it.
type Server struct {
	Target
	// Status is the agent's answer, and Info the server's. Each is zero if there was none.
	Status agentapi.Status
	Info   redis.Info
	// SentinelView is nil unless this is a Sentinel that monitors the group.
	SentinelView *redis.GroupView
	// Conn reaches the process that was observed, and never a later one. It is nil if none answered.
	Conn *redis.Conn

	// NeverWritten means that it has no agent, and has neither synced nor taken a write since it started.
	NeverWritten bool
	// LockedOut means that it has no agent, and takes no password that the operator knows.
	LockedOut bool
}

// IsUp reports whether both the server and its agent gave usable answers.
func (s *Server) IsUp() bool { return s.Member.State == topology.Up }

// AgentClient returns a client of the pod's agent.
func (s *Server) AgentClient() agentapi.Client { return s.Set.Settings.Client(s.Address()) }

// UsesHostnames reports whether a Sentinel is to know the servers by their DNS names, and is able to by now.
func (s *Server) UsesHostnames() bool {
	if s.Status.Protocol >= agentapi.AccessProtocol {
		return s.Status.UsesHostnames
	}
	return s.Set.UsesHostnames && !s.Member.Agentless
}

// Servers is the result of one observation.
type Servers []*Server

// Named returns the server of a pod, or nil.
func (all Servers) Named(name string) *Server {
	return all.first(func(s *Server) bool { return s.Name == name })
}

// At returns the server that has an address, or nil.
func (all Servers) At(address redis.Address) *Server {
	return all.first(func(s *Server) bool { return s.IsAt(address) })
}

// Any reports whether a server passes the test.
func (all Servers) Any(test func(*Server) bool) bool { return slices.ContainsFunc(all, test) }

// Of returns the servers of the named StatefulSet.
func (all Servers) Of(set string) Servers {
	return slices.DeleteFunc(slices.Clone(all), func(s *Server) bool { return s.Set.Name != set })
}

// Close closes the connections.
func (all Servers) Close() {
	for _, s := range all {
		s.Conn.Close()
	}
}

func (all Servers) first(test func(*Server) bool) *Server {
	if i := slices.IndexFunc(all, test); i >= 0 {
		return all[i]
	}
	return nil
}
