// Package reshard moves slots between two primaries of a Cluster, in steps that may be cut short and repeated.
package reshard

import (
	"context"
	"errors"
	"time"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// stepTime is when a step of key migration starts no more work. Healing and handovers wait for a step to end.
	stepTime = 250 * time.Millisecond
	// A batch of slots is open at once. It holds about batchKeys keys, so that it closes within a step.
	batchKeys, maxBatchSlots = 8192, 256
	// atomicSlots bounds one atomic migration, and so the work that a failure undoes.
	atomicSlots = 2048
)

// ErrTargetDown means that the target refuses commands, as a primary does for its first two seconds.
var ErrTargetDown = errors.New("the node that is to take them does not serve yet")

// Side is one of the two primaries.
type Side struct {
	Conn    *redis.Conn
	Address redis.Address
	Node    clustermap.Node
	Engine  engine.Engine
	Keys    int64
}

// Move takes slots from Source to Target. The source logs in to the target with Login.
type Move struct {
	Source, Target Side
	Login          redis.Dialer
}

// Step moves some of the slots, or starts the servers doing so.
func (m Move) Step(ctx context.Context, slots clustermap.Slots) error {
	source, target := m.Source.Engine, m.Target.Engine
	if !source.MigratesAtomically() || !target.MigratesAtomically() || source.Flavor != target.Flavor {
		return m.KeyByKey(ctx, slots)
	}
	if err := m.checkTarget(ctx); err != nil {
		return err
	}
	if source.Flavor == engine.Valkey {
		return m.Source.Conn.Export(ctx, slots.Tail(atomicSlots), m.Target.Node.ID)
	}
	// Redis would retry a failed import for ever, and refuses another meanwhile.
	if err := m.Target.Conn.CancelTransfers(ctx, target); err != nil {
		return err
	}
	return m.Target.Conn.Import(ctx, slots.Tail(atomicSlots))
}

func (m Move) checkTarget(ctx context.Context) error {
	serves, err := m.Target.Conn.ClusterServes(ctx)
	if err == nil && !serves {
		return ErrTargetDown
	}
	return err
}

// KeyByKey moves some of the slots in the way that every server knows. It also finishes slots that were left open.
func (m Move) KeyByKey(ctx context.Context, slots clustermap.Slots) error {
	if err := m.checkTarget(ctx); err != nil {
		return err
	}
	if len(m.Target.Node.Slots) == 0 { // The Cluster replaces only a node that has slots, so it gets one quickly.
		slots = slots.Tail(1)
	}
	keysPerSlot := max(1, int(m.Source.Keys)/max(1, m.Source.Node.Slots.Count()))
	size := min(max(1, batchKeys/keysPerSlot), maxBatchSlots)
	for end := time.Now().Add(stepTime); len(slots) > 0 && time.Now().Before(end); {
		batch := slots.Tail(size)
		if err := m.moveBatch(ctx, batch, end.Add(stepTime)); err != nil {
			return err
		}
		slots = slots.Without(batch)
	}
	return nil
}

// moveBatch leaves open the slots that it cannot empty by end. Clients follow their keys meanwhile.
func (m Move) moveBatch(ctx context.Context, batch clustermap.Slots, end time.Time) (err error) {
	source, target := m.Source, m.Target
	if err := target.Conn.SetSlots(ctx, batch, redis.Importing, source.Node.ID); err != nil {
		return err
	}
	if err := source.Conn.SetSlots(ctx, batch, redis.Migrating, target.Node.ID); err != nil {
		return err
	}
	occupied := batch
	for more := true; more; more = len(occupied) > 0 && time.Now().Before(end) {
		if occupied, err = source.Conn.MigrateKeys(ctx, occupied, target.Address, m.Login); err != nil {
			return err
		}
	}
	// Only slots that the source has shown empty: once the target owns a slot, the source deletes its keys there.
	emptied := batch.Without(occupied)
	if err := target.Conn.SetSlots(ctx, emptied, redis.OwnedBy, target.Node.ID); err != nil {
		return err
	}
	return source.Conn.SetSlots(ctx, emptied, redis.OwnedBy, target.Node.ID)
}
