package agent

import (
	"context"
	"errors"
	"strings"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const noFailoverDirective = "cluster-replica-no-failover"

// permission says whether Sentinel or the Cluster may promote the server.
type permission int

const (
	// locked is a replica that has not won its term's election.
	locked permission = iota
	// unlocked is a primary, or a replica of one that runs no lease.
	unlocked
	// elected is unlocked, and also the replica that Sentinel is to choose.
	elected
)

// promotionLock keeps Sentinel and the Cluster from promoting a replica that has not won the lease's election. Neither
// knows of the lease.
type promotionLock struct {
	env      *environment
	settings *settingsStore
	server   *localServer
	role     *roleState
	// applied is what the server has been given, or zero if that is not known.
	applied lockState
}

// lockState is all that the server's lock depends on.
type lockState struct {
	permission permission
	process    string
	promotable bool
	settings   *settings
}

// set gives a run of the server this permission, unless it has it already.
func (l *promotionLock) set(ctx context.Context, process string, wanted permission) error {
	state := lockState{permission: wanted, process: process, promotable: l.role.promotable.Load(), settings: l.settings.get()}
	if state == l.applied {
		return nil
	}
	// A stop withdraws rights and lowers the priority, and this must not give them back.
	if !l.role.changeLock.TryLock() {
		return errRoleChanging
	}
	defer l.role.changeLock.Unlock()
	l.role.unlocked.Store(wanted != locked) // The ACL is rendered from this.
	l.applied = lockState{}
	err := l.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
		if l.env.isCluster() {
			return lockInCluster(ctx, conn, state)
		}
		return lockForSentinel(ctx, conn, state)
	})
	if err == nil {
		l.applied = state
	}
	return err
}

func lockInCluster(ctx context.Context, conn *redis.Conn, state lockState) error {
	if state.permission == locked {
		return conn.Set(ctx, noFailoverDirective, "yes")
	}
	return conn.Set(ctx, noFailoverDirective, state.settings.custom.Value(noFailoverDirective, "no"))
}

// lockForSentinel withholds the right to promote. A priority of 0 would not do, since Sentinel acts on one that it has
// read seconds before. The priority only steers it to the replica that it may promote.
func lockForSentinel(ctx context.Context, conn *redis.Conn, state lockState) error {
	if !state.promotable {
		return nil // It has neither the right nor a priority yet.
	}
	rights := agentapi.ReassignRights
	if state.permission == locked {
		rights = agentapi.NoReassignRights
	}
	priority := state.settings.custom.Value("replica-priority", "100")
	if state.permission == elected && priority != "0" {
		priority = "1"
	}
	return errors.Join(conn.Grant(ctx, agentapi.SentinelUser, strings.Fields(rights)...), conn.Set(ctx, "replica-priority", priority))
}
