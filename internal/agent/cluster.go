package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// clusterNode does what only a Cluster node needs before its server starts, and while it hands over.
type clusterNode struct {
	env        *environment
	status     *statusStore
	settings   *settingsStore
	server     *localServer
	role       *roleState
	peers      *peers
	interrupts interrupts
}

// readIdentity publishes the node's own line of nodes.conf. mustHold is true for a slot owner that may have replicas: if
// it started now, it would overwrite them with whatever it finds on its volume.
func (c *clusterNode) readIdentity() (mustHold bool, err error) {
	c.role.unassigned.Store(true)
	c.role.isReplacedOwner.Store(false)
	path := c.env.nodeFilePath()
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	self, known, err := clustermap.Parse(string(content))
	if err != nil || self.ID == "" {
		c.env.log.Error("Setting aside nodes.conf, which cannot be read", "error", err)
		return false, setNodeFileAside(path)
	}
	// If nodes.conf has no address for a replica's primary, the server starts without replicating, and could not be
	// ranked or promoted.
	if repaired := clustermap.GiveAddress(string(content), self.PrimaryID); repaired != string(content) {
		if err := renameio.WriteFile(path, []byte(repaired), 0o640); err != nil {
			return false, err
		}
	}
	c.role.unassigned.Store(len(known) == 1)
	c.status.update(func(s *snapshot) { s.Node = self })
	return len(self.Slots) > 0 && known.MayHaveCopyOf(self.ID), nil
}

// setNodeFileAside moves nodes.conf, if it exists, into a set-aside folder beside it.
func setNodeFileAside(path string) error {
	dir := datadir.Dir{Path: filepath.Dir(path)}
	found := datadir.Glob(dir.Path, agentapi.NodeFile)
	if len(found) == 0 {
		return nil
	}
	_, err := dir.SetAside(found, 0)
	return err
}

// hold keeps the server down, and reports its copy so that the operator can rank it. It returns nil once the operator
// has released the node, or the Cluster has replaced it by itself.
func (c *clusterNode) hold(ctx context.Context, onVolume history.Copy) error {
	c.env.log.Info("Holding the server back until the primary of its shard is decided")
	c.status.update(func(s *snapshot) {
		s.State = agentapi.Held
		s.Copy = onVolume
	})
	err := c.interrupts.waitUntil(ctx, func() bool {
		_, replaced := c.findNewOwner(ctx)
		if replaced {
			c.role.isReplacedOwner.Store(true)
		}
		return replaced
	})
	c.status.update(func(s *snapshot) { s.State = agentapi.Loading })
	if errors.Is(err, errReleased) {
		return nil
	}
	return err
}

// release answers the operator's request to end the hold.
func (c *clusterNode) release(_ context.Context, current snapshot, request agentapi.Request) error {
	if current.State == agentapi.Held {
		c.role.isReplacedOwner.Store(len(request.Targets) > 0)
		c.interrupts.send(errReleased)
	}
	return nil
}

// findNewOwner asks a running node who has taken over this node's slots. replaced is true once other nodes have all of
// its slots and all of its replicas.
func (c *clusterNode) findNewOwner(ctx context.Context) (owner clustermap.Node, replaced bool) {
	ctx, cancel := context.WithTimeout(ctx, timing.PeerTimeout)
	defer cancel()
	self := c.status.read().Node
	service, err := c.peers.primaryService(ctx)
	if err != nil {
		return clustermap.Node{}, false
	}
	var known clustermap.View
	err = c.peers.dialer().With(ctx, service, func(conn *redis.Conn) (err error) {
		_, known, err = conn.Nodes(ctx)
		return err
	})
	if err != nil {
		return clustermap.Node{}, false
	}
	remaining := self.Slots
	for _, node := range known {
		isSuccessor := node.ID != self.ID && node.Epoch > self.Epoch && !node.Failing
		if isSuccessor && node.Slots.Overlaps(self.Slots) {
			owner = node
			remaining = remaining.Without(node.Slots)
		}
	}
	isKnown := known[self.ID].ID != ""
	return owner, isKnown && len(remaining) == 0 && !known.HasReplicaOf(self.ID)
}

// bytesBeyondNewOwner returns at most how many bytes of writes a held server would lose by syncing from the node that
// has replaced it, which it does as soon as it starts.
func (c *clusterNode) bytesBeyondNewOwner(ctx context.Context) int64 {
	owner, replaced := c.findNewOwner(ctx)
	if !replaced {
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, timing.PeerTimeout)
	defer cancel()
	// If the owner's copy stays unknown, all that this server holds counts.
	var theirs history.Copy
	if agent, isReachable := c.peers.agentOfPrimary(redis.Address{Host: owner.Host}); isReachable {
		status, _ := agent.Status(ctx)
		theirs = status.Copy
	}
	return c.status.read().Copy.BytesBeyond(theirs)
}

// lockSlots takes from the operator's user the right to change this node's slots or role, or gives it back.
func (c *clusterNode) lockSlots(ctx context.Context, locked bool) error {
	rights := agentapi.ClusterRights(c.env.release())
	if locked {
		rights = agentapi.ClusterReadRights
	}
	return c.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
		return conn.Grant(ctx, agentapi.OperatorUser, strings.Fields(rights)...)
	})
}
