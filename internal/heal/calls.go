package heal

import (
	"context"
	"fmt"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// CallTimeout bounds one action on a server.
const CallTimeout = 5 * time.Second

// agentPaths lists the actions that an agent carries out, in a group as in a Cluster.
var agentPaths = map[topology.Verb]string{
	topology.Kill:     agentapi.PathKill,
	topology.SetAside: agentapi.PathSetAside,
	topology.HandOver: agentapi.PathHandover,
	topology.Release:  agentapi.PathRelease,
	topology.CutOver:  agentapi.PathCutOver,
	topology.Demote:   agentapi.PathDemote,

	topology.Dismiss:    agentapi.PathDismissReplicas,
	topology.SetWitness: agentapi.PathWitness,
	topology.CloseTerm:  agentapi.PathCloseTerm,
}

func callAgent(ctx context.Context, action topology.Action, servers observe.Servers) error {
	path, known := agentPaths[action.Verb]
	if !known {
		return fmt.Errorf("no call is known to %s", action.Describe())
	}
	s := servers.Named(action.On)
	request := agentapi.Request{Process: s.Status.Process, LostBytes: action.LostBytes, Witness: action.Witness}
	if action.Verb == topology.HandOver || action.Verb == topology.Release {
		request.Targets = HandoverHosts(action, servers)
	}
	if action.Verb == topology.Dismiss {
		roster := s.Status.Lease.Roster
		request.Dismissed, request.Term, request.RosterVersion = action.Targets, roster.Term, roster.Version
	}
	return s.AgentClient().Post(ctx, path, request)
}

// holdElection has the agent win the lease for its server, if the action needs that first.
func holdElection(ctx context.Context, action topology.Action, s *observe.Server) error {
	if action.Election == nil {
		return nil
	}
	return s.AgentClient().Post(ctx, agentapi.PathElect, agentapi.Request{Process: s.Status.Process, Backing: *action.Election})
}

// HandoverHosts returns the hosts under which a primary may list the targets of a handover, best first.
func HandoverHosts(action topology.Action, servers observe.Servers) (hosts []string) {
	for _, name := range action.Targets {
		target := servers.Named(name)
		hosts = append(hosts, target.IP, target.Hostname)
	}
	return hosts
}
