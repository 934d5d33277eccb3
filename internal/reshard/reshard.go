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
	// stepTime is how long a step of key migration goes on opening new batches of slots. It is short, because healing and
	// handovers wait for a step to end.
	stepTime = 250 * time.Millisecond
	// batchKeys is about how many keys the slots that are open at once may hold, so that they close within a step.
	batchKeys = 8192
	// maxBatchSlots bounds the number of slots that are open at once.
	maxBatchSlots = 256
	// maxReplicatedBatchSlots takes its place where each change of a slot's state waits some milliseconds for the replicas.
	maxReplicatedBatchSlots = 16
	// maxAtomicFailures is how many of Valkey's atomic migrations may fail in a row before slots move key by key.
	maxAtomicFailures = 3
	// atomicSlots bounds one atomic migration, and so the work that a failure undoes.
	atomicSlots = 2048
)

// ErrTargetDown means that the target refuses commands, as a primary does for its first two seconds.
var ErrTargetDown = errors.New("the node that is to take the slots does not serve yet")

// Side is one of the two primaries, as it was last observed.
type Side struct {
	Conn    *redis.Conn
	Address redis.Address
	Node    clustermap.Node
	Engine  engine.Engine
	Keys    int64
}

// Migration takes slots from Source to Target. The source logs in to the target with Login.
type Migration struct {
	Source, Target Side
	Login          redis.Dialer
}

// Step moves some of the slots, starting with the highest, once the target has the source's functions and search indexes.
// If both servers can migrate slots atomically, it only starts such a migration, which goes on after Step has returned.
func (m Migration) Step(ctx context.Context, slots clustermap.Slots) error {
	if err := m.checkTarget(ctx); err != nil {
		return err
	}
	// The observation asks for the slots and for running migrations separately, and an atomic migration can end in
	// between. So check that the target does not have these slots already.
	if target, _, err := m.Target.Conn.Nodes(ctx); err != nil || target.Slots.Overlaps(slots) {
		return err
	}
	if m.isAtomicOn(engine.Redis) {
		return m.startImport(ctx, slots.Tail(atomicSlots))
	}
	if err := m.prepareTarget(ctx); err != nil {
		return err
	}
	if m.isAtomicOn(engine.Valkey) {
		if started, err := m.tryExport(ctx, slots.Tail(atomicSlots)); started || err != nil {
			return err
		}
	}
	return m.KeyByKey(ctx, slots)
}

// isAtomicOn reports whether both servers are of this flavor, and have its atomic migration.
func (m Migration) isAtomicOn(flavor engine.Flavor) bool {
	has := func(release engine.Engine) bool { return release.Flavor == flavor && release.MigratesAtomically() }
	return has(m.Source.Engine) && has(m.Target.Engine)
}

// startImport starts Redis's atomic migration, which the target drives. It brings functions and search indexes along.
func (m Migration) startImport(ctx context.Context, slots clustermap.Slots) error {
	// Redis would retry a failed import for ever, and refuses another meanwhile.
	if err := m.Target.Conn.CancelTransfers(ctx, m.Target.Engine); err != nil {
		return err
	}
	return m.Target.Conn.Import(ctx, slots)
}

// tryExport starts Valkey's atomic migration, which the source drives, unless the servers have shown that they cannot do
// it. A module that has not declared its support makes the source refuse at once, and the target fail each attempt.
func (m Migration) tryExport(ctx context.Context, slots clustermap.Slots) (started bool, err error) {
	transfers, err := m.Source.Conn.Transfers(ctx, m.Source.Engine)
	if err != nil || transfers.FailuresInARow >= maxAtomicFailures {
		return false, err
	}
	err = m.Source.Conn.Export(ctx, slots, m.Target.Node.ID)
	if redis.IsReply(err) && !transfers.Active {
		return false, nil
	}
	return err == nil, err
}

func (m Migration) checkTarget(ctx context.Context) error {
	serves, err := m.Target.Conn.ClusterServes(ctx)
	if err == nil && !serves {
		return ErrTargetDown
	}
	return err
}

// KeyByKey moves some of the slots with CLUSTER SETSLOT and MIGRATE, which every server supports. It also finishes
// slots that were left open.
func (m Migration) KeyByKey(ctx context.Context, slots clustermap.Slots) error {
	if err := m.checkTarget(ctx); err != nil {
		return err
	}
	if len(m.Target.Node.Slots) == 0 {
		// The Cluster fails over only a primary that owns slots, so a new one gets its first slot as soon as possible.
		slots = slots.Tail(1)
	}
	keysPerSlot := max(1, int(m.Source.Keys)/max(1, m.Source.Node.Slots.Count()))
	batchSize := min(max(1, batchKeys/keysPerSlot), maxBatchSlots)
	if m.Source.Engine.ReplicatesSlotStates() || m.Target.Engine.ReplicatesSlotStates() {
		batchSize = min(batchSize, maxReplicatedBatchSlots)
	}
	end := time.Now().Add(stepTime)
	for len(slots) > 0 && time.Now().Before(end) {
		batch := slots.Tail(batchSize)
		if err := m.moveBatch(ctx, batch, end.Add(stepTime)); err != nil {
			return err
		}
		slots = slots.Without(batch)
	}
	return nil
}

// moveBatch opens the slots, migrates their keys, and gives the emptied slots to the target. Those that it cannot empty
// by the deadline stay open for a later step. Until then, ASK redirects send clients to the keys that have moved.
func (m Migration) moveBatch(ctx context.Context, batch clustermap.Slots, deadline time.Time) error {
	source, target := m.Source, m.Target
	if err := target.Conn.SetSlots(ctx, batch, redis.Importing, source.Node.ID); err != nil {
		return err
	}
	if err := source.Conn.SetSlots(ctx, batch, redis.Migrating, target.Node.ID); err != nil {
		return err
	}
	occupied := batch
	for {
		var err error
		occupied, err = source.Conn.MigrateKeys(ctx, occupied, target.Address, m.Login)
		if err != nil {
			return err
		}
		if len(occupied) == 0 || !time.Now().Before(deadline) {
			break
		}
	}
	// Only slots that the source has shown to be empty change owner, because it deletes its keys in a slot that it loses.
	emptied := batch.Without(occupied)
	if err := target.Conn.SetSlots(ctx, emptied, redis.OwnedBy, target.Node.ID); err != nil {
		return err
	}
	return source.Conn.SetSlots(ctx, emptied, redis.OwnedBy, target.Node.ID)
}
