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
	answerLimit = 5 * time.Second
	// catchUpLimit is how long a replica gets to reach its primary's offset.
	catchUpLimit = 10 * time.Second
)

// Source is an instance to back up, and what it takes to reach it.
type Source struct {
	backupapi.Source
	Credentials agentapi.Credentials
	// ClientTLS is nil for plain TCP.
	ClientTLS  *tls.Config
	LookupHost func(ctx context.Context, name string) ([]string, error)
	// Patience is how long to wait for the roles and slots to settle.
	Patience time.Duration
}

// server is one that answered.
type server struct {
	address redis.Address
	info    redis.Info
	node    clustermap.Node
	// movesSlots means that slots are on their way to or from it.
	movesSlots bool
}

// group is a primary with the replicas that are linked to it.
type group struct {
	primary  server
	replicas []server
	slots    clustermap.Slots
}

func (s Source) observer() redis.Dialer {
	return redis.Dialer{User: agentapi.OperatorUser, Password: s.Credentials.Operator, TLS: s.ClientTLS}
}

// survey returns the groups, in the order of their slots, once each slot has one primary and none is moving.
func (s Source) survey(ctx context.Context) ([]group, error) {
	return backoff.Retry(ctx, func() ([]group, error) {
		servers, silent := s.askAll(ctx)
		groups, err := s.arrange(servers)
		if err != nil && silent != nil {
			err = fmt.Errorf("%w (%w)", err, silent)
		}
		return groups, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(s.Patience/30)), backoff.WithMaxElapsedTime(s.Patience))
}

// askAll returns the servers that answer, and why one of the others does not.
func (s Source) askAll(ctx context.Context) (servers []server, silent error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	var hosts []string
	for _, service := range s.Services {
		found, err := s.LookupHost(ctx, service)
		if err != nil {
			silent = err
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
				silent = fmt.Errorf("%s: %s", host, redis.Cause(err))
			} else {
				servers = append(servers, answer)
			}
		})
	}
	calls.Wait()
	// A pod with two addresses answers twice.
	slices.SortFunc(servers, func(a, b server) int { return strings.Compare(a.info.RunID, b.info.RunID) })
	return slices.CompactFunc(servers, func(a, b server) bool { return a.info.RunID == b.info.RunID }), silent
}

func (s Source) ask(ctx context.Context, address redis.Address) (answer server, err error) {
	answer.address = address
	err = s.observer().With(ctx, address, func(conn *redis.Conn) (err error) {
		if answer.info, err = conn.Info(ctx); err != nil || !s.Cluster || !answer.info.IsPrimary {
			return err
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

// leads reports whether the server is a primary, or stands in for one during an import.
func (s server) leads() bool {
	return !s.info.Loading && (s.info.IsPrimary || s.info.LinkUp && s.info.Follows.Port == agentapi.ImportPort(s.address.Port))
}

func (s Source) arrange(servers []server) (groups []group, err error) {
	var owned []clustermap.Slots
	for _, primary := range servers {
		g := group{primary: primary, slots: primary.node.Slots}
		if !s.Cluster {
			g.slots = clustermap.AllSlots()
		}
		if primary.movesSlots {
			return nil, errors.New("slots are moving between shards")
		}
		if !primary.leads() || len(g.slots) == 0 {
			continue
		}
		for _, replica := range servers {
			if !replica.leads() && replica.info.LinkUp && replica.info.ReplID == primary.info.ReplID {
				g.replicas = append(g.replicas, replica)
			}
		}
		groups, owned = append(groups, g), append(owned, g.slots)
	}
	if !s.Cluster && len(groups) != 1 {
		return nil, fmt.Errorf("%d servers answer as the primary", len(groups))
	}
	slices.SortFunc(groups, func(a, b group) int { return a.slots[0].First - b.slots[0].First })
	return groups, checkCoverage(owned)
}

// choose returns a replica that has all that the primary had at the survey, or else the primary.
func (s Source) choose(ctx context.Context, g group) server {
	for _, replica := range g.replicas {
		if s.catchesUp(ctx, replica, g.primary.info) {
			return replica
		}
	}
	return g.primary
}

func (s Source) catchesUp(ctx context.Context, replica server, primary redis.Info) bool {
	ctx, cancel := context.WithTimeout(ctx, catchUpLimit)
	defer cancel()
	_, err := backoff.Retry(ctx, func() (redis.Info, error) {
		info, err := s.observer().Info(ctx, replica.address)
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

// sameOwners compares epochs too, since a slot may have moved away and back.
func sameOwners(before, after []group) bool {
	return slices.EqualFunc(before, after, func(a, b group) bool {
		return slices.Equal(a.slots, b.slots) && a.primary.node.Epoch == b.primary.node.Epoch
	})
}
