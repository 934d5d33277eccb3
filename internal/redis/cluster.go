package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	goredis "github.com/redis/go-redis/v9"

	"github.com/redis-operator/redis-operator/internal/clustermap"
)

// Nodes runs CLUSTER NODES.
func (c *Conn) Nodes(ctx context.Context) (clustermap.Node, clustermap.View, error) {
	text, err := c.client.ClusterNodes(ctx).Result()
	if err != nil {
		return clustermap.Node{}, nil, fmt.Errorf("CLUSTER NODES: %w", err)
	}
	return clustermap.Parse(text)
}

// ClusterServes reports whether the node takes commands, which it does only while it reaches a majority.
func (c *Conn) ClusterServes(ctx context.Context) (bool, error) {
	text, err := c.client.ClusterInfo(ctx).Result()
	return strings.Contains(text, "cluster_state:ok"), err
}

// Meet introduces the node to others, or corrects the addresses that it has for them.
func (c *Conn) Meet(ctx context.Context, peers []Address) error {
	return c.pipelined(ctx, "CLUSTER MEET", func(pipe goredis.Pipeliner) {
		for _, peer := range peers {
			pipe.ClusterMeet(ctx, peer.Host, strconv.Itoa(peer.Port))
		}
	})
}

// Forget removes nodes from this node's view.
func (c *Conn) Forget(ctx context.Context, ids []string) error {
	err := c.pipelined(ctx, "CLUSTER FORGET", func(pipe goredis.Pipeliner) {
		for _, id := range ids {
			pipe.ClusterForget(ctx, id)
		}
	})
	if goredis.HasErrorPrefix(err, "Unknown node") { // From 7.2 on, a peer may have passed it on already.
		return nil
	}
	return err
}

// Replicate makes the node a replica of the one with this ID.
func (c *Conn) Replicate(ctx context.Context, id string) error {
	return c.do(ctx, "CLUSTER", "REPLICATE", id)
}

// SetConfigEpoch gives a new node its first epoch.
func (c *Conn) SetConfigEpoch(ctx context.Context, epoch int64) error {
	return c.do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", strconv.FormatInt(epoch, 10))
}

// AddSlots runs CLUSTER ADDSLOTS for slots that no other node claims. It first deletes any owner that this node still has
// on record for them, and afterwards raises its epoch so that the other nodes accept the change.
func (c *Conn) AddSlots(ctx context.Context, slots clustermap.Slots) error {
	_, view, err := c.Nodes(ctx)
	if err != nil {
		return err
	}
	return c.pipelined(ctx, "CLUSTER ADDSLOTS", func(pipe goredis.Pipeliner) {
		if assigned := slots.Common(view.Covered()); len(assigned) > 0 {
			pipe.ClusterDelSlots(ctx, slices.Collect(assigned.Each())...)
		}
		pipe.ClusterAddSlots(ctx, slices.Collect(slots.Each())...)
		if len(view) > 1 {
			pipe.Do(ctx, "CLUSTER", "BUMPEPOCH")
		}
	})
}

// FailoverMode says how a replica takes over.
type FailoverMode string

// The modes.
const (
	// Agreed has the primary pause, and the other primaries vote.
	Agreed FailoverMode = ""
	// Force has them vote without asking the primary.
	Force FailoverMode = "FORCE"
	// Takeover asks nobody.
	Takeover FailoverMode = "TAKEOVER"
)

// electionTimeout is a few of the server's 100 ms ticks. An election that takes longer has been denied: a primary votes
// once in an epoch and once in two node timeouts for a shard, and the replica tries again only after four.
const electionTimeout = 250 * time.Millisecond

// ErrNotElected means that a replica asked to take over is still a replica.
var ErrNotElected = errors.New("the replica was not elected")

// Failover makes this replica the primary of its shard, and confirms that. The server itself gives up silently.
func (c *Conn) Failover(ctx context.Context, mode FailoverMode) error {
	if mode != Takeover {
		if err := c.raiseReplicaEpoch(ctx); err != nil {
			return err
		}
	}
	// A refusal counts only if the server is still a replica: it also refuses when it is the primary already.
	refusal := c.do(ctx, strings.Fields("CLUSTER FAILOVER "+string(mode))...)
	_, err := backoff.Retry(ctx, func() (Info, error) {
		info, err := c.Info(ctx)
		switch {
		case err != nil:
			return info, backoff.Permanent(err)
		case info.IsPrimary: // Also if an earlier attempt has just succeeded.
			return info, nil
		case refusal != nil:
			return info, backoff.Permanent(refusal)
		}
		return info, ErrNotElected
	}, backoff.WithBackOff(backoff.NewConstantBackOff(3*time.Millisecond)), backoff.WithMaxElapsedTime(electionTimeout))
	return err
}

// raiseReplicaEpoch makes a replica outrank its primary from the moment that it is promoted. One that won an election less
// than two node timeouts ago counts those votes again, gets no new epoch, and would be demoted within milliseconds.
func (c *Conn) raiseReplicaEpoch(ctx context.Context) error {
	self, _, err := c.Nodes(ctx)
	if err != nil || self.IsPrimary() {
		return err
	}
	return c.do(ctx, "CLUSTER", "BUMPEPOCH")
}

// RedirectName returns the host name under which this node tells clients of the node at an IP address, or "" if it gives
// them the address itself.
func (c *Conn) RedirectName(ctx context.Context, ip string) (string, error) {
	ranges, err := c.client.ClusterSlots(ctx).Result() //nolint:staticcheck // Clients read this, and Redis 6.2 has no CLUSTER SHARDS.
	if err != nil {
		return "", fmt.Errorf("CLUSTER SLOTS: %w", err)
	}
	for _, slots := range ranges {
		for _, node := range slots.Nodes {
			if node.NetworkingMetadata["ip"] == ip { // It is listed apart only where it is not the endpoint.
				endpoint, err := ParseAddress(node.Addr)
				return endpoint.Host, err
			}
		}
	}
	return "", nil
}
