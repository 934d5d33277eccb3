package agent

import (
	"context"

	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// clusterPoller adds a node's place in the Cluster to each poll of one run.
type clusterPoller struct {
	settings *settingsStore
	role     *roleState
	acl      *aclManager
	// syncedWith is the ID of the primary that this node last had a link to.
	syncedWith string
}

// isReplicaReportedAsPrimary reports whether this is a Cluster replica in the moment after loading, when INFO still
// calls it a primary. If the tracker saw that INFO, the copy would start a new timeline and outrank its primary's.
func isReplicaReportedAsPrimary(ctx context.Context, conn *redis.Conn, info redis.Info) (bool, error) {
	if !info.IsPrimary || info.Loading {
		return false, nil
	}
	self, _, err := conn.Nodes(ctx)
	return !self.IsPrimary(), err
}

// poll returns a change of the status. It must be applied after that of the dataMode, because it adds conditions to that
// one's readiness.
func (p *clusterPoller) poll(ctx context.Context, conn *redis.Conn, info redis.Info) (func(*snapshot), error) {
	self, known, err := conn.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	isReplica := !self.IsPrimary()
	if isReplica && info.LinkUp {
		p.syncedWith = self.PrimaryID
	}
	if p.role.isReplacedOwner.Load() && len(self.Slots) == 0 {
		if err := conn.Set(ctx, redis.FenceSetting, p.settings.get().custom.Value(redis.FenceSetting, "0")); err != nil {
			return nil, err
		}
		p.role.isReplacedOwner.Store(false)
	}
	clusterIsUp, err := conn.ClusterServes(ctx)
	if err != nil {
		return nil, err
	}

	// After a move to another shard, the copy is still that of the old shard until the first sync.
	hasSynced := isReplica && p.syncedWith == self.PrimaryID
	hasJoined := len(known) > 1 || p.settings.get().SingleMember
	ownsSlots := len(self.Slots) > 0
	replicates := isReplica || known.HasReplicaOf(self.ID)
	isInShard := replicates || (hasJoined && ownsSlots)
	if isInShard {
		if err := p.markAssigned(ctx, conn); err != nil {
			return nil, err
		}
	}

	return func(s *snapshot) {
		s.Node = self
		s.ViewDigest = known.Digest()
		s.hasChangedShard = isReplica && !hasSynced
		s.InSync = s.ready && hasSynced
		hasShardData := ownsSlots || s.InSync
		s.ready = clusterIsUp && hasJoined && hasShardData
		neverServed := info.Keys == 0 && !ownsSlots && !hasSynced
		if neverServed { // Its history says nothing about any shard's data.
			s.Copy = history.Copy{}
		}
	}, nil
}

// markAssigned lets replicas sync from a node that has got its place in a shard. During a role change it does nothing,
// and the next poll tries again.
func (p *clusterPoller) markAssigned(ctx context.Context, conn *redis.Conn) error {
	if !p.role.unassigned.Load() || !p.role.changeLock.TryLock() {
		return nil
	}
	defer p.role.changeLock.Unlock()
	p.role.unassigned.Store(false) // The ACL is rendered from this.
	if err := p.acl.apply(ctx, conn, p.settings.get()); err != nil {
		p.role.unassigned.Store(true)
		return err
	}
	return nil
}
