package heal

import (
	"context"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/group"
)

// CallGroup carries out an action on a real server or Sentinel of a group. Restart is the caller's to do.
func CallGroup(ctx context.Context, plan group.Plan, action topology.Action, data, sentinels observe.Servers) error {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	if sentinel := sentinels.Named(action.On); sentinel != nil {
		return callSentinel(ctx, action.Verb, sentinel, data.Named(plan.Primary), sentinels)
	}
	switch s := data.Named(action.On); action.Verb {
	case topology.Promote:
		if err := holdElection(ctx, action, s); err != nil {
			return err
		}
		return changeRole(ctx, s, s.Conn.Promote)
	case topology.Park:
		return changeRole(ctx, s, s.Conn.Park)
	case topology.Follow:
		return s.Conn.Follow(ctx, data.Named(plan.Primary).Address())
	case topology.FollowSource:
		return s.Conn.Follow(ctx, s.ImportAddress())
	case topology.SetFence:
		return s.Conn.SetFence(ctx, action.Fence)
	default:
		return callAgent(ctx, action, data)
	}
}

// changeRole has the agent look at its server right after the change. The agent then knows of a new replication ID
// before any client can write under it, and starts timing the fence.
func changeRole(ctx context.Context, s *observe.Server, change func(context.Context) error) error {
	err := change(ctx)
	if err == nil && !s.Member.Agentless {
		_, _ = s.AgentClient().Status(ctx) // If this fails, the agent's next poll sees the change.
	}
	return err
}

func callSentinel(ctx context.Context, verb topology.Verb, s, primary *observe.Server, sentinels observe.Servers) error {
	monitored := *s.Set.Settings.Group
	switch verb {
	case topology.Configure:
		return s.Conn.Configure(ctx, monitored)
	case topology.Unmonitor:
		return s.Conn.Unmonitor(ctx, monitored.Name)
	case topology.ForgetStalePeers:
		return s.Conn.ForgetPeers(ctx, monitored.Name)
	}

	address := primary.Address()
	if s.UsesHostnames() {
		address = primary.NamedAddress()
	}
	if verb == topology.SendHello {
		// A hello needs a peer to come from, and Sentinel ignores one that only spells the same primary differently.
		if peers := s.SentinelView.Sentinels; len(peers) > 0 && !primary.IsAt(s.SentinelView.Primary) {
			epoch := highestEpoch(sentinels) + 1
			hello := redis.Hello{Sender: peers[0], Group: monitored.Name, Primary: address, Epoch: epoch, ConfigEpoch: epoch}
			if wasIgnored, err := tryHello(ctx, s, hello); err != nil || !wasIgnored {
				return err
			}
		}
		if err := s.Conn.Unmonitor(ctx, monitored.Name); err != nil {
			return err
		}
	}
	login := redis.Dialer{User: agentapi.SentinelUser, Password: primary.Set.Settings.Credentials.Sentinel}
	return s.Conn.Monitor(ctx, monitored, address, login)
}

// tryHello reports whether the Sentinel has refused or ignored a hello, as a release that restricts them does.
func tryHello(ctx context.Context, s *observe.Server, hello redis.Hello) (wasIgnored bool, err error) {
	if err := s.Conn.SendHello(ctx, hello); err != nil && !redis.IsReply(err) {
		return false, err
	}
	view, err := s.Conn.Group(ctx, hello.Group)
	if err != nil || view == nil {
		return false, err
	}
	return view.Primary == s.SentinelView.Primary && view.ConfigEpoch == s.SentinelView.ConfigEpoch, nil
}

func highestEpoch(sentinels observe.Servers) (epoch int64) {
	for _, s := range sentinels {
		if s.SentinelView != nil {
			epoch = max(epoch, s.SentinelView.ConfigEpoch)
		}
	}
	return epoch
}
