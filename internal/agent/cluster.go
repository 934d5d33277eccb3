package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// redirectTime is how long a stopping node stays after a handover, so that clients are redirected and not refused.
const redirectTime = time.Second

func (a *agent) isCluster() bool { return a.Pod.Mode == agentapi.Cluster }

// nodeFile returns the path of nodes.conf. Old Opstree images kept it beside the data even with a volume for it.
func (a *agent) nodeFile() string {
	paths := append(glob(a.NodeDir, agentapi.NodeFile), glob(a.DataDir, agentapi.NodeFile)...)
	return append(paths, filepath.Join(a.NodeDir, agentapi.NodeFile))[0]
}

// readIdentity publishes who the server will be. It reports whether that is a slot owner with replicas, which would
// overwrite them with whatever it finds on its volume.
func (a *agent) readIdentity() (mustHold bool, err error) {
	a.nameless.Store(true)
	content, err := os.ReadFile(a.nodeFile())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	self, known, err := clustermap.Parse(string(content))
	if err != nil || self.ID == "" {
		a.log.Error("Setting aside nodes.conf, which cannot be read", "error", err)
		return false, a.setIdentityAside()
	}
	a.nameless.Store(len(known) == 1)
	a.board.update(func(v *view) { v.Node = self })
	return len(self.Slots) > 0 && known.MayHaveCopyOf(self.ID), nil
}

func (a *agent) setIdentityAside() error {
	dir := filepath.Dir(a.nodeFile())
	if file := glob(dir, agentapi.NodeFile); len(file) > 0 {
		_, err := dataFiles{dir: dir}.setAside(file)
		return err
	}
	return nil
}

// hold keeps the server down until the operator has ranked its copy, or the Cluster has replaced it by itself.
func (a *agent) hold(ctx context.Context, held history.Copy) error {
	a.log.Info("Holding the server back until its shard is settled")
	a.board.update(func(v *view) { v.State, v.Copy = agentapi.Held, held })
	err := a.await(ctx, func() bool { return a.replaced(ctx) })
	a.board.update(func(v *view) { v.State = agentapi.Loading })
	return err
}

// replaced asks a primary whether others have this node's slots and replicas, for when the operator is away.
func (a *agent) replaced(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, peerLimit)
	defer cancel()
	s, self := a.settings.Load(), a.board.read().Node
	hosts, err := a.LookupHost(ctx, s.Route)
	if err != nil {
		return false
	}
	var known clustermap.View
	err = s.peers().With(ctx, redis.Address{Host: hosts[0], Port: a.Pod.Port}, func(conn *redis.Conn) (err error) {
		_, known, err = conn.Nodes(ctx)
		return err
	})
	rest := self.Slots
	for _, node := range known {
		if node.ID != self.ID && node.Epoch > self.Epoch && !node.Failing {
			rest = rest.Without(node.Slots)
		}
	}
	return err == nil && known[self.ID].ID != "" && len(rest) == 0 && !known.HasReplicaOf(self.ID)
}

// posesAsPrimary reports whether this is a Cluster replica in the moment after loading, when INFO calls it a primary.
// Taken at its word, its copy would start an era and outrank its primary's.
func (w *dataWatcher) posesAsPrimary(ctx context.Context, conn *redis.Conn, info redis.Info) (bool, error) {
	if !w.isCluster() || w.tracker.started() || !info.IsPrimary || info.Loading {
		return false, nil
	}
	self, _, err := conn.Nodes(ctx)
	return !self.IsPrimary(), err
}

// lookAtCluster adds the node's place in the Cluster to a look at its data.
func (w *dataWatcher) lookAtCluster(ctx context.Context, conn *redis.Conn, info redis.Info) (func(*view), error) {
	self, known, err := conn.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	serves, err := conn.ClusterServes(ctx)
	if info.LinkUp && !self.IsPrimary() {
		w.syncedWith = self.PrimaryID
	}
	// After a move to another shard, the copy is still that of the old one.
	synced := !self.IsPrimary() && w.syncedWith == self.PrimaryID
	joined := len(known) > 1 || w.settings.Load().Lone
	placed := joined && len(self.Slots) > 0 || !self.IsPrimary() || known.HasReplicaOf(self.ID)
	if err == nil && placed && w.nameless.Load() && w.roleChange.TryLock() {
		w.nameless.Store(false)
		err = w.updateUsers(ctx, conn, w.settings.Load())
		w.nameless.Store(err != nil)
		w.roleChange.Unlock()
	}
	return func(v *view) {
		v.Node, v.ViewDigest, v.InSync = self, known.Digest(), v.ready && synced
		v.ready = serves && joined && (len(self.Slots) > 0 || v.InSync)
		if info.Keys == 0 && len(self.Slots) == 0 && !synced {
			v.Copy = history.Copy{} // The history of a node that has never served a shard says nothing about one.
		}
	}, err
}

// lockSlots keeps the operator from changing this node's slots or role, or lets it again.
func (a *agent) lockSlots(ctx context.Context, locked bool) error {
	rights := agentapi.ClusterRights(a.program.engine)
	if locked {
		rights = agentapi.ClusterReadRights
	}
	return a.withServer(ctx, func(ctx context.Context, conn *redis.Conn) error {
		return conn.Grant(ctx, agentapi.OperatorUser, strings.Fields(rights)...)
	})
}
