package backup

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	answerTimeout = 5 * time.Second
	// catchUpTimeout is how long a replica gets to reach its primary's offset.
	catchUpTimeout = 10 * time.Second
)

var errSlotsMoving = errors.New("slots are moving between shards")

// Source is an instance to back up, and what it takes to reach it.
type Source struct {
	backupapi.Source
	Credentials agentapi.Credentials
	// ClientTLS is nil for plain TCP.
	ClientTLS  *tls.Config
	LookupHost func(ctx context.Context, name string) ([]string, error)
	// DiscoveryTimeout is how long to wait for the roles and slots to settle.
	DiscoveryTimeout time.Duration
}

// server is what one server has answered. node and movesSlots are set only for a primary in a Cluster.
type server struct {
	address redis.Address
	info    redis.Info
	node    clustermap.Node
	// movesSlots means that slots are on their way to or from it.
	movesSlots bool
}

// liveShard is a primary with the replicas that are linked to it.
type liveShard struct {
	primary  server
	replicas []server
	slots    clustermap.Slots
}

func (s Source) operatorDialer() redis.Dialer {
	return redis.Dialer{User: agentapi.OperatorUser, Password: s.Credentials.Operator, TLS: s.ClientTLS}
}

// discoverShards returns the shards in the order of their slots. It tries again until each slot has one primary and
// none is moving. A source that is no Cluster has one shard with all slots.
func (s Source) discoverShards(ctx context.Context) ([]liveShard, error) {
	return backoff.Retry(ctx, func() ([]liveShard, error) { return s.currentShards(ctx) },
		backoff.WithBackOff(backoff.NewConstantBackOff(s.DiscoveryTimeout/30)), backoff.WithMaxElapsedTime(s.DiscoveryTimeout))
}

// currentShards is one try of discoverShards.
func (s Source) currentShards(ctx context.Context) ([]liveShard, error) {
	servers, unanswered := s.askAll(ctx)
	groups, err := s.groupByShard(servers)
	if err != nil && unanswered != nil {
		err = fmt.Errorf("%w (%w)", err, unanswered)
	}
	return groups, err
}

// askAll returns the servers that answer, and why one of the others does not.
func (s Source) askAll(ctx context.Context) (servers []server, unanswered error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var hosts []string
	for _, service := range s.Services {
		found, err := s.LookupHost(ctx, service)
		if err != nil {
			unanswered = err
		}
		hosts = append(hosts, found...)
	}
	var calls sync.WaitGroup
	var mutex sync.Mutex
	for _, host := range hosts {
		calls.Go(func() {
			answer, err := s.ask(ctx, redis.Address{Host: host, Port: s.Port})
			mutex.Lock()
			defer mutex.Unlock()
			if err != nil {
				unanswered = fmt.Errorf("%s: %s", host, redis.Cause(err))
			} else {
				servers = append(servers, answer)
			}
		})
	}
	calls.Wait()
	// A pod with two addresses answers twice.
	slices.SortFunc(servers, func(a, b server) int { return strings.Compare(a.info.RunID, b.info.RunID) })
	return slices.CompactFunc(servers, func(a, b server) bool { return a.info.RunID == b.info.RunID }), unanswered
}

func (s Source) ask(ctx context.Context, address redis.Address) (answer server, err error) {
	answer.address = address
	err = s.operatorDialer().With(ctx, address, func(conn *redis.Conn) (err error) {
		if answer.info, err = conn.Info(ctx); err != nil {
			return err
		}
		if !s.Cluster || !answer.info.IsPrimary {
			return nil
		}
		if answer.node, _, err = conn.Nodes(ctx); err != nil {
			return err
		}
		transfers, err := conn.Transfers(ctx, answer.info.Engine)
		answer.movesSlots = transfers.Active || answer.node.HasOpenSlots()
		return err
	})
	return answer, err
}

// actsAsPrimary reports whether the server is a primary, or stands in for one during an import.
func (s server) actsAsPrimary() bool {
	importing := s.info.LinkUp && s.info.Follows.Port == agentapi.ImportPort(s.address.Port)
	return !s.info.Loading && (s.info.IsPrimary || importing)
}

// groupByShard returns each primary with its replicas. It fails if slots are moving, or if any has no primary or two.
func (s Source) groupByShard(servers []server) (groups []liveShard, err error) {
	var owned []clustermap.Slots
	for _, primary := range servers {
		g := liveShard{primary: primary, slots: primary.node.Slots}
		if !s.Cluster {
			g.slots = clustermap.AllSlots()
		}
		if primary.movesSlots {
			return nil, errSlotsMoving
		}
		if !primary.actsAsPrimary() || len(g.slots) == 0 {
			continue
		}
		for _, replica := range servers {
			if !replica.actsAsPrimary() && replica.info.LinkUp && replica.info.ReplID == primary.info.ReplID {
				g.replicas = append(g.replicas, replica)
			}
		}
		groups = append(groups, g)
		owned = append(owned, g.slots)
	}
	if !s.Cluster && len(groups) != 1 {
		return nil, fmt.Errorf("%d servers answer as the primary", len(groups))
	}
	slices.SortFunc(groups, func(a, b liveShard) int { return a.slots[0].First - b.slots[0].First })
	return groups, checkCoverage(owned)
}

// chooseServer returns the server to take a shard's snapshot from: a replica that has all that the primary had when the
// shard was discovered, or else the primary.
func (s Source) chooseServer(ctx context.Context, g liveShard) server {
	for _, replica := range g.replicas {
		if s.catchesUp(ctx, replica, g.primary.info) {
			return replica
		}
	}
	return g.primary
}

// catchesUp reports whether the replica reaches the primary's offset within catchUpTimeout.
func (s Source) catchesUp(ctx context.Context, replica server, primary redis.Info) bool {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	_, err := backoff.Retry(ctx, func() (redis.Info, error) {
		info, err := s.operatorDialer().Info(ctx, replica.address)
		switch {
		case err != nil || !info.LinkUp || info.ReplID != primary.ReplID:
			return info, backoff.Permanent(errors.New("it has left"))
		case info.Offset < primary.Offset:
			return info, errors.New("it is behind")
		}
		return info, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)))
	return err == nil
}

// sameOwners reports whether the slots have stayed where they were. It compares epochs too, since a slot may have moved
// away and back.
func sameOwners(before, after []liveShard) bool {
	return slices.EqualFunc(before, after, func(a, b liveShard) bool {
		return slices.Equal(a.slots, b.slots) && a.primary.node.Epoch == b.primary.node.Epoch
	})
}
