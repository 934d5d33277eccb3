package controllers

import (
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// sentinelViews returns what each Sentinel believes about the data servers.
func sentinelViews(sentinels, data []*server) []topology.Sentinel {
	views := make([]topology.Sentinel, len(sentinels))
	for i, s := range sentinels {
		views[i] = topology.Sentinel{Name: s.name, Answers: s.member.State == topology.Up, Paused: s.set.Owner.Paused()}
		if !views[i].Answers || s.view == nil {
			continue
		}
		v, seen := &views[i], s.view
		v.Names = nameAt(data, seen.Primary)
		v.WrongForm = s.set.Watch.ByHostname() == (net.ParseIP(seen.Primary.Host) != nil) && !s.member.Bare
		v.DownFor, v.FailingOver, v.Switched = seen.DownFor, seen.FailingOver, seen.Switched
		v.Misconfigured = !seen.Has(*s.set.stored.Group) && !s.set.untouched()
		peers := slices.DeleteFunc(slices.Clone(sentinels), func(other *server) bool { return other.set != s.set })
		v.KnowsAll = knowsAll(seen.Replicas, data, v.Names) && knowsAll(seen.Sentinels, peers, s.name)
		v.HasGhosts = hasGhost(seen.Replicas, data) || hasGhost(seen.Sentinels, sentinels)
	}
	return views
}

func knowsAll(known []redis.Peer, servers []*server, except string) bool {
	return !slices.ContainsFunc(servers, func(s *server) bool {
		return s.name != except && s.readyFor(0) && !slices.ContainsFunc(known, func(peer redis.Peer) bool { return s.at(peer.Address) && !peer.Down })
	})
}

func hasGhost(known []redis.Peer, servers []*server) bool {
	return slices.ContainsFunc(known, func(peer redis.Peer) bool { return peer.Down && nameAt(servers, peer.Address) == topology.Stranger })
}

// direct carries out an action on a Sentinel.
func (o observation) direct(ctx context.Context, verb topology.Verb, s, primary *server) error {
	group := *s.set.stored.Group
	switch verb {
	case topology.Configure:
		return s.conn.Configure(ctx, group)
	case topology.ForgetGhosts:
		return s.conn.ForgetPeers(ctx, group.Name)
	}
	address := primary.address()
	if s.set.Watch.ByHostname() && !s.member.Bare {
		address.Host = primary.hostname()
	}
	// A change of form alone is no change of primary to a Sentinel, and a hello needs a peer to come from.
	if verb == topology.Announce && len(s.view.Sentinels) > 0 && !primary.at(s.view.Primary) {
		epoch := o.nextEpoch()
		return s.conn.SayHello(ctx, redis.Hello{Sender: s.view.Sentinels[0], Group: group.Name, Primary: address, Epoch: epoch, ConfigEpoch: epoch})
	}
	if verb == topology.Announce {
		if err := s.conn.Unmonitor(ctx, group.Name); err != nil {
			return err
		}
	}
	return s.conn.Monitor(ctx, group, address, redis.Dialer{User: agentapi.SentinelUser, Password: primary.set.stored.Credentials.Sentinel})
}

func (o observation) nextEpoch() (epoch int64) {
	for _, s := range o.sentinels {
		if s.view != nil {
			epoch = max(epoch, s.view.ConfigEpoch)
		}
	}
	return epoch + 1
}

// tendSentinelPods reports on a set of Sentinels and restarts its outdated pods, one at a time.
func (p *pass) tendSentinelPods(ctx context.Context, w *workload, sentinels []*server, views []topology.Sentinel, primary string) error {
	w.mayShrink = true // They hold no data.
	p.reportObstacles(w)
	serving := map[string]bool{}
	for i, s := range sentinels {
		problem := sentinelProblem(s, views[i], primary)
		serving[s.name] = problem == "" && (w.Watch == nil || views[i].KnowsAll)
		// Clearing ghosts makes a Sentinel look for its peers again, which is no reason to stop being ready.
		if problem == "" && !serving[s.name] && !p.wasReady() {
			problem = "it has not found all replicas and Sentinels yet"
		}
		if problem != "" {
			p.hinder(waiting(string(topology.WaitingForSentinels), "Waiting for %s: %s", s.name, problem))
		}
		if !serving[s.name] && s.member.State == topology.Up {
			p.dueIn(whileWorking)
		}
	}
	all := members(sentinels)
	if slices.ContainsFunc(all, func(m topology.Member) bool { return m.Outdated }) {
		p.hinder(waiting(string(topology.RollingOut), "Restarting the pods of %s", w.Name))
	}
	if err := p.awaitSettings(ctx, sentinels); err != nil {
		return err
	}
	if next, open := topology.Gate(all, func(m topology.Member) bool { return serving[m.Name] }, ""); open {
		return p.restart(ctx, find(sentinels, next.Name))
	}
	return nil
}

func sentinelProblem(s *server, view topology.Sentinel, primary string) string {
	switch {
	case s.member.Leaving || s.member.Surplus:
		return "it is stopping"
	case s.member.State != topology.Up:
		return s.member.Detail
	case s.set.Watch != nil && primary == "":
		return fmt.Sprintf("RedisReplication %s has no primary", s.set.Watch.Replication)
	case s.set.Watch != nil && (view.Names != primary || view.Misconfigured || view.WrongForm):
		return fmt.Sprintf("it does not monitor the primary %s as specified yet", primary)
	case view.DownFor > 0:
		return fmt.Sprintf("it cannot reach the primary %s", primary)
	case !s.member.Available:
		return "it is not ready yet"
	}
	return ""
}
