// Package handover moves the primary role to a replica without losing an acknowledged write.
package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// liveCatchUpTimeout bounds the wait, with writes still flowing, for the target to reach a recent offset.
	liveCatchUpTimeout = 3 * time.Second
	// pausedCatchUpTimeout bounds the same wait with writes paused.
	pausedCatchUpTimeout = time.Second
	// RerouteTimeout is how long the Service gets to move before an adopted primary's clients, or Sentinel's, are
	// disconnected all the same.
	RerouteTimeout = 2 * time.Second
	// pauseTimeout ends the pause if this process dies. Safety does not depend on it: the primary is demoted first.
	pauseTimeout = pausedCatchUpTimeout + RerouteTimeout + 2*time.Second
	// callTimeout bounds one exchange with a replica.
	callTimeout = time.Second
	// helloTimeout is a little more than the time between two hellos of a Sentinel.
	helloTimeout = 2500 * time.Millisecond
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
	// Prepare, if set, is called once there is a target, while writes still flow.
	Prepare func(ctx context.Context, target redis.Address)
	// BeforePause, if set, is called just before the primary of a group pauses writes.
	BeforePause func(context.Context)
	// Reassign makes the old primary of a group follow another address, first redis.Nowhere and then the target.
	Reassign func(ctx context.Context, old *redis.Conn, primary redis.Address) error
	// Finish ends the pause of a group's old primary, now or once its clients have moved. It is called after a failure too.
	Finish func(context.Context) error
	// Shard is set in a Cluster, where redirects move the clients.
	Shard *Shard
}

type replica struct {
	address redis.Address
	conn    *redis.Conn
	// promotable is false for a replica at priority 0: one that has not synced, is stopping, or that the user excluded.
	promotable bool
	engine     engine.Engine
}

// Run hands over and returns the new primary, whose address means nothing if there is an error. If Run is cut short,
// there is one primary or none, never two.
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
	target, err := h.chooseTarget(replicas)
	if err != nil {
		return redis.Address{}, err
	}
	hellos, err := CollectHellos(ctx, h.DialPrimary)
	if err != nil {
		return redis.Address{}, err
	}
	if h.Prepare != nil {
		h.Prepare(ctx, target.address)
	}
	if err := awaitCatchUp(ctx, liveCatchUpTimeout, primary, target); err != nil {
		return redis.Address{}, err
	}
	if h.Shard != nil {
		return target.address, h.runInCluster(ctx, primary, target)
	}
	return target.address, h.runInGroup(ctx, primary, target, replicas, hellos)
}

// runInGroup moves the role with REPLICAOF, and sends the other replicas and the Sentinels to the target.
func (h Handover) runInGroup(ctx context.Context, primary *redis.Conn, target replica, replicas []replica, hellos []redis.Hello) error {
	// From here on, stopping halfway is worse than running over time, and each step has its own timeout.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*pauseTimeout)
	defer cancel()
	if h.BeforePause != nil {
		h.BeforePause(ctx)
	}
	if err := primary.PauseWrites(ctx, pauseTimeout); err != nil {
		return err
	}
	if err := h.swapRoles(ctx, primary, target); err != nil {
		return errors.Join(err, h.Finish(ctx))
	}

	followErr := h.Reassign(ctx, primary, target.address)
	repointReplicas(ctx, replicas, target)
	awaitFence(ctx, target)
	helloErr := Announce(ctx, target.conn, target.address, hellos)
	if redis.IsReply(helloErr) { // A release that restricts hellos refuses them, and the operator then tells each Sentinel.
		helloErr = nil
	}
	return errors.Join(followErr, helloErr, h.Finish(ctx))
}

// dialReplicas connects to the replicas that acknowledge the primary's writes.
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
		// A replica that does not answer is skipped. The operator points it at the new primary later.
		if r, err := h.dialReplica(ctx, attached.Address); err == nil {
			replicas = append(replicas, r)
		}
	}
	return replicas, nil
}

func (h Handover) dialReplica(ctx context.Context, address redis.Address) (replica, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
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
	return replica{address: address, conn: conn, promotable: info.LinkUp && info.Priority > 0, engine: info.Engine}, nil
}

// chooseTarget returns the first promotable replica among h.Targets, or among all replicas if there are no Targets.
func (h Handover) chooseTarget(replicas []replica) (replica, error) {
	hosts := h.Targets
	if len(hosts) == 0 {
		// The oldest release goes first, as the others can sync from it and it could not from them.
		byFormat := func(a, b replica) int { return a.engine.CompareFormat(b.engine) }
		for _, r := range slices.SortedStableFunc(slices.Values(replicas), byFormat) {
			hosts = append(hosts, r.address.Host)
		}
	}
	for _, host := range hosts {
		for _, r := range replicas {
			if r.promotable && r.address.Host == host {
				return r, nil
			}
		}
	}
	return replica{}, ErrNoTarget
}

// swapRoles demotes the paused primary and only then promotes the target. After a failure it gives the role back to the old
// primary, provided that the target certainly does not have it.
func (h Handover) swapRoles(ctx context.Context, primary *redis.Conn, target replica) error {
	if err := awaitCatchUp(ctx, pausedCatchUpTimeout, primary, target); err != nil {
		return err
	}
	if err := h.Reassign(ctx, primary, redis.Nowhere); err != nil {
		return err
	}
	// Only now is the offset final: had the pause lapsed, more writes would have been acknowledged.
	if err := awaitCatchUp(ctx, callTimeout, primary, target); err != nil {
		return errors.Join(err, primary.Promote(ctx))
	}
	call, cancel := context.WithTimeout(ctx, callTimeout)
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

// awaitCatchUp waits until the target has everything that the primary has now.
func awaitCatchUp(ctx context.Context, limit time.Duration, primary *redis.Conn, target replica) error {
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

// repointReplicas attaches the other replicas to the new primary, whose fence needs their acknowledgements. The operator
// attaches any that this misses.
func repointReplicas(ctx context.Context, replicas []replica, target replica) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, r := range replicas {
		if r.address != target.address {
			_ = r.conn.Follow(ctx, target.address)
		}
	}
}

// awaitFence gives the replicas a moment to attach, since the new primary answers NOREPLICAS until enough of them have.
func awaitFence(ctx context.Context, target replica) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	fence, err := target.conn.Fence(ctx)
	if err != nil {
		return
	}
	_ = retry(ctx, callTimeout/2, func() error {
		info, err := target.conn.Info(ctx)
		if err == nil && info.Acking() < fence {
			return errors.New("too few replicas")
		}
		return backoff.Permanent(err)
	})
}

// unpause ends the old primary's write pause. It dials again, because a change of role may have closed the connection.
func (h Handover) unpause(ctx context.Context) error {
	conn, err := h.DialPrimary(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Unpause(ctx)
}
