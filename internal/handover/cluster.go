package handover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// settleLimit bounds the wait for a migration to reach the end of its step.
	settleLimit = 2 * time.Second
	// gossipLimit bounds the wait for the target to learn of its primary's slots: nodes ping within half the timeout.
	gossipLimit = 3 * time.Second
)

// Shard is what a handover within a Cluster needs besides.
type Shard struct {
	// LockSlots keeps the operator from opening or closing slots on the primary, or lets it again.
	LockSlots func(ctx context.Context, locked bool) error
}

// inShard moves the role while both servers hold back writes, so that the target gets the open slots' markers before
// a client can write a second copy of a key that has moved.
func (h Handover) inShard(ctx context.Context, primary *redis.Conn, target replica) (err error) {
	unbounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleLimit+gossipLimit+2*pauseLimit)
	defer cancel()
	defer func() { err = errors.Join(err, h.Shard.LockSlots(unbounded, false)) }()
	self, view, err := h.settleSlots(ctx, primary, target)
	if err != nil {
		return err
	}
	ctx = unbounded
	if err := primary.PauseWrites(ctx, pauseLimit); err != nil {
		return err
	}
	err = catchUp(ctx, catchUpLimit, primary, target)
	if err == nil && self.HasOpenSlots() {
		err = target.conn.PauseWrites(ctx, callLimit)
	}
	if err != nil {
		return errors.Join(err, h.unpause(ctx))
	}
	// After a failure from here on the pause is left to lapse, as the election may yet succeed.
	err = target.conn.Failover(ctx, redis.Agreed)
	if errors.Is(err, redis.ErrNotElected) && inMajority(view) {
		// Votes are denied when shards fail over together or in quick succession. The primary's consent is enough.
		err = target.conn.Failover(ctx, redis.Takeover)
	}
	if err == nil && self.HasOpenSlots() {
		err = errors.Join(reopen(ctx, target.conn, self), target.conn.Unpause(ctx))
	}
	if err == nil {
		err = h.awaitDemotion(ctx)
	}
	if err != nil {
		return fmt.Errorf("promoting %s: %w", target.address, err)
	}
	return h.unpause(ctx)
}

// settleSlots locks the primary's slots, between two steps of a migration if it can, and waits until the target knows
// them. A target with an older map would take back slots that have moved, or leave some behind.
func (h Handover) settleSlots(ctx context.Context, primary *redis.Conn, target replica) (self clustermap.Node, view clustermap.View, err error) {
	info, err := primary.Info(ctx)
	if err != nil {
		return self, nil, err
	}
	patience := time.Now().Add(settleLimit)
	err = until(ctx, settleLimit+gossipLimit, func() error {
		if err := h.Shard.LockSlots(ctx, true); err != nil {
			return backoff.Permanent(err)
		}
		transfers, transfersErr := primary.Transfers(ctx, info.Engine)
		var ownErr error
		self, view, ownErr = primary.Nodes(ctx)
		_, targetView, targetErr := target.conn.Nodes(ctx)
		switch err := errors.Join(transfersErr, ownErr, targetErr); {
		case err != nil:
			return backoff.Permanent(err)
		case (transfers.Active || self.HasOpenSlots()) && time.Now().Before(patience):
			return errors.Join(errors.New("slots are moving"), h.Shard.LockSlots(ctx, false))
		case transfers.Active:
			return errors.Join(errors.New("slots are moving"), primary.CancelTransfers(ctx, info.Engine))
		case !slices.Equal(targetView[self.ID].Slots, self.Slots) || !targetView[self.ID].Connected:
			return fmt.Errorf("%s does not know the primary's slots yet", target.address)
		}
		return nil
	})
	return self, view, err
}

func inMajority(view clustermap.View) bool {
	lead := 0
	for _, node := range view {
		switch {
		case len(node.Slots) == 0:
		case node.Connected && !node.Failing:
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

// reopen repeats the old primary's markers on the new one, which Redis does not do.
func reopen(ctx context.Context, successor *redis.Conn, old clustermap.Node) error {
	var errs []error
	for state, markers := range map[redis.SlotState]map[int]string{redis.Migrating: old.Migrating, redis.Importing: old.Importing} {
		byPeer := map[string][]int{}
		for slot, peer := range markers {
			byPeer[peer] = append(byPeer[peer], slot)
		}
		for peer, slots := range byPeer {
			errs = append(errs, successor.SetSlots(ctx, clustermap.SlotsOf(slots...), state, peer))
		}
	}
	return errors.Join(errs...)
}

func (h Handover) awaitDemotion(ctx context.Context) error {
	return until(ctx, callLimit, func() error {
		conn, err := h.DialPrimary(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		info, err := conn.Info(ctx)
		if err == nil && info.IsPrimary {
			err = errors.New("the old primary has not stepped down")
		}
		return err
	})
}

func until(ctx context.Context, limit time.Duration, check func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, check() },
		backoff.WithBackOff(backoff.NewConstantBackOff(10*time.Millisecond)), backoff.WithMaxElapsedTime(limit))
	return err
}
