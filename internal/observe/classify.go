package observe

import (
	"fmt"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// RoleChanging is the Detail of a member whose answers fell on either side of a change.
const RoleChanging = "its role is changing"

// Answers are what a pod's agent and its server said, or why they did not.
type Answers struct {
	Status   agentapi.Status
	AgentErr error

	Info      redis.Info
	ServerErr error
}

// statesThatDoNotServe maps the agent's word for a server that takes no commands to the deciders'.
var statesThatDoNotServe = map[agentapi.State]topology.State{
	agentapi.Loading:       topology.Loading,
	agentapi.Frozen:        topology.Frozen,
	agentapi.Suspended:     topology.Suspended,
	agentapi.Exited:        topology.Gone,
	agentapi.Unreadable:    topology.Unreadable,
	agentapi.Misconfigured: topology.Gone,
	agentapi.Held:          topology.Held,
}

// Classify combines the kubelet's, the agent's and the server's accounts of a pod. Only the first two can prove that a
// server is gone: a call that fails proves nothing.
func Classify(target Target, answers Answers) topology.Member {
	m, status, info := target.Member, answers.Status, answers.Info
	m.Engine, m.Copy, m.IsPrimary = status.Engine, status.Copy, status.IsPrimary
	m.HandingOver, m.HandoverError = status.HandingOver, status.HandoverError
	m.OtherSite = status.OtherSite
	m.Terminating = m.Terminating || status.Stopping
	m.Machine, m.Lease = target.Node, status.Lease
	m.ScriptsPassFence = info.ScriptsPassFence
	m.Rewriting = info.AOFRewriting
	m.VolumeOutdated = m.VolumeOutdated && len(status.SetAside) == 0 // A person has yet to look at those copies.
	m.CanSetAside = status.Protocol >= 1
	if status.Settings == target.Set.SettingsHash {
		m.GateQuorum, m.GateHasPassed = status.Gate.Quorum, status.Gate.HasPassed
	}
	configNeedsRestart := len(status.RestartFor) > 0 && status.Settings == target.Set.SettingsHash
	m.Outdated = m.Outdated || configNeedsRestart && target.MayRestart

	if answers.AgentErr != nil {
		return classifyWithoutAgent(m, target, answers)
	}
	switch state, doesNotServe := statesThatDoNotServe[status.State]; {
	case state == topology.Frozen && answers.ServerErr == nil:
		m.State, m.Detail = topology.Busy, "its server is slow to answer"
	case status.Detail != "":
		m.State, m.Detail, m.Stuck = state, status.Detail, status.State == agentapi.Misconfigured
	case doesNotServe:
		m.State, m.Detail = state, "its server is "+string(status.State)
	case answers.ServerErr != nil:
		m.State, m.Detail = topology.Busy, redis.Cause(answers.ServerErr)
	case !describeSameMoment(status, info):
		m.State, m.Detail = topology.Busy, RoleChanging
	default:
		m.State, m.Detail = topology.Up, ""
		m.LinkUp, m.PrimarySilent, m.ParkedFor = info.LinkUp, status.PrimarySilent, status.ParkedFor
		// A Cluster node has no priority of 0 until its first sync, so its agent vouches for it instead.
		hasSynced := status.InSync || target.Set.Mode != agentapi.Cluster
		m.Promotable = info.Priority > 0 && hasSynced && !m.Terminating
	}
	return m
}

// classifyWithoutAgent keeps the kubelet's account, unless the server shows that it is alive.
func classifyWithoutAgent(m topology.Member, target Target, answers Answers) topology.Member {
	cause := redis.Cause(answers.AgentErr)
	switch {
	case answers.ServerErr == nil || redis.IsBusy(answers.ServerErr):
		m.State, m.Detail = topology.Busy, fmt.Sprintf("its agent on port %d does not answer: %s", agentapi.Port(target.Port), cause)
	case m.State == topology.Unreachable:
		m.Detail = cause
	}
	return m
}

// describeSameMoment reports whether the agent's account of the data belongs to the role that the server has now.
func describeSameMoment(status agentapi.Status, info redis.Info) bool {
	if status.State != agentapi.Up || info.Loading {
		return false
	}
	return status.RunID == info.RunID && status.ReplID == info.ReplID && status.IsPrimary == info.IsPrimary
}
