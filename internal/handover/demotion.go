package handover

import (
	"context"
	"errors"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// Demotion ends a primary's writes in favour of a server in another site, which that site's operator promotes later.
type Demotion struct {
	Primary *redis.Conn
	// Standby is the other site's server, if that follows Primary. It is nil if that site has a primary already.
	Standby *redis.Conn
	// StandbyAddress names it in errors.
	StandbyAddress redis.Address
	// Follow is what Primary replicates from afterwards.
	Follow redis.Address
	// BeforePause is called just before writes are paused.
	BeforePause func(context.Context)
}

// Run demotes the primary once the standby has all its writes. It has to wait for that, because a replica with no link
// serves no sync. If the standby does not catch up, the server stays the primary. The caller ends the pause in any case.
func (d Demotion) Run(ctx context.Context) error {
	catchUp := func(limit time.Duration) error {
		if d.Standby == nil {
			return nil
		}
		return awaitCatchUp(ctx, limit, d.Primary, replica{address: d.StandbyAddress, conn: d.Standby})
	}
	if err := catchUp(liveCatchUpTimeout); err != nil {
		return err
	}
	d.BeforePause(ctx)
	if err := d.Primary.PauseWrites(ctx, pauseTimeout); err != nil {
		return err
	}
	if err := catchUp(pausedCatchUpTimeout); err != nil {
		return err
	}
	if err := d.Primary.Park(ctx); err != nil {
		return err
	}
	// Only now is the offset final: a paused primary still pings its replicas, and the pause may have lapsed.
	if err := catchUp(callTimeout); err != nil {
		return errors.Join(err, d.Primary.Promote(ctx))
	}
	return d.Primary.Follow(ctx, d.Follow)
}
