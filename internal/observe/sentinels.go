package observe

import (
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/group"
)

// SentinelViews returns what each of the Sentinels believes about the data servers.
func SentinelViews(sentinels, data Servers) []group.Sentinel {
	views := make([]group.Sentinel, len(sentinels))
	for i, s := range sentinels {
		views[i] = sentinelView(s, sentinels, data)
	}
	return views
}

func sentinelView(s *Server, sentinels, data Servers) group.Sentinel {
	view, seen := group.Sentinel{Name: s.Name, Answers: s.IsUp(), Paused: s.Set.Paused}, s.SentinelView
	if !view.Answers || seen == nil {
		return view
	}
	view.ReportedPrimary = topology.UnknownAddress
	if primary := data.At(seen.Primary); primary != nil {
		view.ReportedPrimary = primary.Name
	}
	namesAnIP := net.ParseIP(seen.Primary.Host) != nil
	view.WrongForm = s.UsesHostnames() == namesAnIP && !s.Member.Agentless
	view.DownFor, view.FailingOver, view.Switched = seen.DownFor, seen.FailingOver, seen.Switched

	wanted := *s.Set.Settings.Group
	downAfter, _ := strconv.Atoi(wanted.Options["down-after-milliseconds"])
	view.DownAfter = time.Duration(downAfter) * time.Millisecond
	view.Misconfigured = !seen.Has(wanted) && !s.Set.KeepsOwnConfig

	view.KnowsAll = knowsAll(seen.Replicas, data, view.ReportedPrimary) && knowsAll(seen.Sentinels, sentinels.Of(s.Set.Name), s.Name)
	view.HasStalePeers = hasStalePeer(seen.Replicas, data) || hasStalePeer(seen.Sentinels, sentinels)
	return view
}

// knowsAll reports whether every ready server but the named one is among the known peers, and not held to be down.
func knowsAll(known []redis.Peer, servers Servers, except string) bool {
	return !servers.Any(func(s *Server) bool {
		isKnown := slices.ContainsFunc(known, func(peer redis.Peer) bool { return s.IsAt(peer.Address) && !peer.Down })
		return s.Name != except && s.IsReady && !isKnown
	})
}

// hasStalePeer reports whether a peer is down at an address that no pod has any more.
func hasStalePeer(known []redis.Peer, servers Servers) bool {
	return slices.ContainsFunc(known, func(peer redis.Peer) bool { return peer.Down && servers.At(peer.Address) == nil })
}
