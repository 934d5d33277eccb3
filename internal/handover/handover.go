// Package handover moves the primary role to a replica without losing an acknowledged write.
package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// approachLimit bounds the wait, with writes still flowing, for the target to reach a recent offset.
	approachLimit = 3 * time.Second
	// catchUpLimit bounds the same wait with writes paused.
	catchUpLimit = time.Second
	// RouteLimit bounds how long writers are held back for clients' routes to move.
	RouteLimit = 2 * time.Second
	// pauseLimit ends the pause if this process dies. Safety does not depend on it: the primary is demoted first.
	pauseLimit = catchUpLimit + RouteLimit + 2*time.Second
	// callLimit bounds one exchange with a replica.
	callLimit = time.Second
	// helloLimit is a little more than the time between two hellos of a Sentinel.
	helloLimit = 2500 * time.Millisecond
)

// ErrNoTarget means that no replica can take over now.
var ErrNoTarget = errors.New("no replica is synced and willing to take over")

// Handover is one planned change of primary.
type Handover struct {
	// DialPrimary connects to the present primary, and Peers to its replicas.
	DialPrimary func(context.Context) (*redis.Conn, error)
	Peers       redis.Dialer
	// Targets are the hosts that may take over, best first. Any replica may if there are none.
	Targets []string
	// Prepare, if set, is called with the chosen target while writes still flow.
	Prepare func(context.Context, redis.Address)
	// Reroute is called once the target is primary, and writers are held back until it returns.
	Reroute func(context.Context)
	// Shard is set in a Cluster, where redirects move the clients.
	Shard *Shard
}

type replica struct {
	address redis.Address
	conn    *redis.Conn
	// willing is false for a replica at priority 0: one that has not synced, is stopping, or that the user excluded.
	willing bool
}

// Run hands over and returns the new primary. If it is cut short, there is one primary or none, never two.
func (h Handover) Run(ctx context.Context) (redis.Address, error) {
	primary, err := h.DialPrimary(ctx)
	if err != nil {
		return redis.Address{}, err
	}
	defer primary.Close()
	replicas, err := h.dialReplicas(ctx, primary)
	if err != nil {
		return redis.Address{}, err
	}
	defer func() {
		for _, r := range replicas {
			r.conn.Close()
		}
	}()
	target, err := h.choose(replicas)
	if err != nil {
		return redis.Address{}, err
	}
	hellos, err := h.hearSentinels(ctx, primary)
	if err != nil {
		return redis.Address{}, err
	}
	if h.Prepare != nil {
		h.Prepare(ctx, target.address)
	}
	if err := catchUp(ctx, approachLimit, primary, target); err != nil {
		return redis.Address{}, err
	}
	if h.Shard != nil {
		return target.address, h.inShard(ctx, primary, target)
	}

	// From here on, stopping halfway is worse than running over time, and each step has its own limit.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*pauseLimit)
	defer cancel()
	if err := primary.PauseWrites(ctx, pauseLimit); err != nil {
		return redis.Address{}, err
	}
	if err = swap(ctx, primary, target); err == nil {
		err = primary.Follow(ctx, target.address)
		repoint(ctx, replicas, target)
		err = errors.Join(err, announce(ctx, target, hellos))
		h.Reroute(ctx)
	}
	return target.address, errors.Join(err, h.unpause(ctx))
}

func (h Handover) dialReplicas(ctx context.Context, primary *redis.Conn) ([]replica, error) {
	info, err := primary.Info(ctx)
	if err != nil {
		return nil, err
	}
	if !info.IsPrimary {
		return nil, errors.New("this server is not the primary")
	}
	var replicas []replica
	for _, attached := range info.Replicas {
		if !attached.Acking() {
			continue
		}
		// One that does not answer is no target, and the operator points it at the new primary later.
		if r, err := h.dialReplica(ctx, attached.Address); err == nil {
			replicas = append(replicas, r)
		}
	}
	return replicas, nil
}

func (h Handover) dialReplica(ctx context.Context, address redis.Address) (replica, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	conn, err := h.Peers.Dial(ctx, address)
	if err != nil {
		return replica{}, err
	}
	info, err := conn.Info(ctx)
	if err != nil {
		conn.Close()
		return replica{}, err
	}
	return replica{address: address, conn: conn, willing: info.LinkUp && info.Priority > 0}, nil
}

func (h Handover) choose(replicas []replica) (replica, error) {
	hosts := h.Targets
	if len(hosts) == 0 {
		for _, r := range replicas {
			hosts = append(hosts, r.address.Host)
		}
	}
	for _, host := range hosts {
		if i := slices.IndexFunc(replicas, func(r replica) bool { return r.willing && r.address.Host == host }); i >= 0 {
			return replicas[i], nil
		}
	}
	return replica{}, ErrNoTarget
}

// swap demotes the paused primary and only then promotes the target.
func swap(ctx context.Context, primary *redis.Conn, target replica) error {
	if err := catchUp(ctx, catchUpLimit, primary, target); err != nil {
		return err
	}
	if err := primary.Park(ctx); err != nil {
		return err
	}
	// Only now is the offset final: had the pause lapsed, more writes would have been acknowledged.
	if err := catchUp(ctx, callLimit, primary, target); err != nil {
		return errors.Join(err, primary.Promote(ctx))
	}
	call, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	err := target.conn.Promote(call)
	if err == nil {
		return nil
	}
	err = fmt.Errorf("promoting %s: %w", target.address, err)
	if redis.IsReply(err) {
		return errors.Join(err, primary.Promote(ctx))
	}
	// The target may be primary although its answer was lost. Stay parked; the operator looks at both.
	return err
}

// catchUp waits until the target has everything that the primary has now.
func catchUp(ctx context.Context, limit time.Duration, primary *redis.Conn, target replica) error {
	source, err := primary.Info(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, err = backoff.Retry(ctx, func() (redis.Info, error) {
		info, err := target.conn.Info(ctx)
		switch {
		case err != nil:
			return info, backoff.Permanent(err)
		case info.IsPrimary || info.Priority == 0 || info.ReplID != source.ReplID:
			return info, backoff.Permanent(ErrNoTarget)
		case info.Offset < source.Offset:
			return info, errors.New("behind")
		}
		return info, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(2*time.Millisecond)))
	if err != nil {
		return fmt.Errorf("waiting up to %s for %s to catch up: %w", limit, target.address, err)
	}
	return nil
}

// repoint moves the other replicas, whose acknowledgements the new primary's fence needs. The operator moves any that
// this misses.
func repoint(ctx context.Context, replicas []replica, target replica) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	for _, r := range replicas {
		if r.address != target.address {
			_ = r.conn.Follow(ctx, target.address)
		}
	}
}

// unpause dials again, because moving the clients closes every connection.
func (h Handover) unpause(ctx context.Context) error {
	conn, err := h.DialPrimary(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Unpause(ctx)
}
