package heal

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/reshard"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/cluster"
)

// CallCluster carries out an action on a real node of a Cluster. nodes has the order of servers. Restart is the
// caller's to do.
func CallCluster(ctx context.Context, action topology.Action, servers observe.Servers, nodes []cluster.Node) error {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	sideOf := func(name string) reshard.Side {
		i := slices.IndexFunc(servers, func(s *observe.Server) bool { return s.Name == name })
		s := servers[i]
		return reshard.Side{Conn: s.Conn, Address: s.Address(), Node: nodes[i].Self, Engine: s.Info.Engine, Keys: s.Info.Keys}
	}
	s := servers.Named(action.On)
	migration := func() reshard.Migration {
		target := sideOf(action.Targets[0])
		if s.Status.Bus.UsesTLS { // MIGRATE then has TLS too.
			target.Address.Port = cmp.Or(servers.Named(action.Targets[0]).Status.Bus.TLSPort, target.Address.Port)
		}
		return reshard.Migration{Source: sideOf(s.Name), Target: target, Login: s.Set.Login}
	}
	if err := holdElection(ctx, action, s); err != nil {
		return err
	}

	switch action.Verb {
	case topology.Meet:
		var peers []redis.Address
		for _, name := range action.Targets {
			peers = append(peers, servers.Named(name).Address())
		}
		return s.Conn.Meet(ctx, peers)
	case topology.Forget:
		return s.Conn.Forget(ctx, action.Targets)
	case topology.SetConfigEpoch:
		return s.Conn.SetConfigEpoch(ctx, action.Epoch)
	case topology.Follow:
		return s.Conn.Replicate(ctx, sideOf(action.Targets[0]).Node.ID)
	case topology.AddSlots:
		var copyErr error
		if owner := otherOwner(nodes, s.Name); owner != "" {
			copyErr = copyFunctions(ctx, reshard.Migration{Source: sideOf(owner), Target: sideOf(s.Name)})
		}
		return errors.Join(copyErr, s.Conn.AddSlots(ctx, action.Slots))
	case topology.RequestVotes:
		return s.Conn.Failover(ctx, redis.Force)
	case topology.Promote:
		// The winner of the lease needs no votes. On Redis 6.2 it asks all the same, as a takeover may not raise its epoch.
		needsVotes := action.Election == nil || !s.Info.Engine.AtLeast(7, 0)
		if needsVotes && s.Conn.Failover(ctx, redis.Force) == nil {
			return nil
		}
		// The other primaries deny their votes when shards fail over together.
		return s.Conn.Failover(ctx, redis.Takeover)
	case topology.TakeOver:
		return s.Conn.Failover(ctx, redis.Takeover)
	case topology.MoveSlots:
		return migration().Step(ctx, action.Slots)
	case topology.ResumeMigration:
		return migration().KeyByKey(ctx, action.Slots)
	case topology.SetSlotStable:
		return s.Conn.SetSlots(ctx, action.Slots, redis.Stable, "")
	default:
		return callAgent(ctx, action, servers)
	}
}

// otherOwner returns the name of a primary with slots that is not the named node, or "".
func otherOwner(nodes []cluster.Node, name string) string {
	for _, n := range nodes {
		if n.Name != name && n.ClaimsPrimary() && len(n.Self.Slots) > 0 {
			return n.Name
		}
	}
	return ""
}

// copyFunctions prepares a node that replaces a lost shard. Nobody serves its slots meanwhile, so this leaves time to
// assign them even if it fails.
func copyFunctions(ctx context.Context, migration reshard.Migration) error {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout/2)
	defer cancel()
	return migration.CopyFunctions(ctx)
}
