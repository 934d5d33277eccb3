package agent

import (
	"context"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// lostSyncDurations is for how many lease durations a replica's agent must be silent before its full sync is given up.
const lostSyncDurations = 5

// lostSyncWatch disconnects a replica that has vanished during its full sync, for one term. A primary sends one snapshot
// at a time, so every other replica and backup that needs one would otherwise wait for repl-timeout.
type lostSyncWatch struct {
	env    *environment
	server *localServer
	lease  *leaseState
	// syncingSince has the replicas that are in a full sync, by their addresses.
	syncingSince map[redis.Address]time.Time
	// droppedAt has when each pod was last disconnected, by its name.
	droppedAt map[string]time.Time
}

func newLostSyncWatch(env *environment, server *localServer, state *leaseState) *lostSyncWatch {
	return &lostSyncWatch{env: env, server: server, lease: state, droppedAt: map[string]time.Time{}}
}

// check disconnects, in the background, each replica whose agent has long been silent during its full sync.
func (w *lostSyncWatch) check(ctx context.Context, replicas []redis.Replica, leaseDuration time.Duration) {
	now, before := time.Now(), w.syncingSince
	w.syncingSince = map[redis.Address]time.Time{}
	for _, replica := range replicas {
		if replica.Online {
			continue
		}
		since, wasSyncing := before[replica.Address]
		if !wasSyncing {
			since = now
		}
		w.syncingSince[replica.Address] = since

		pod, heardAt, hasAgent := w.lease.lastHeard(replica.Address)
		isLost := hasAgent && min(now.Sub(since), now.Sub(heardAt)) > lostSyncDurations*leaseDuration
		// A replica that comes back while its agent stays silent is alive, and must be allowed to finish.
		isNewSilence := heardAt.After(w.droppedAt[pod.Name])
		if isLost && isNewSilence {
			w.droppedAt[pod.Name] = now
			go w.disconnect(ctx, pod.Name, pod.Address)
		}
	}
}

// disconnect closes a replica's links. If that fails, the server closes them after repl-timeout.
func (w *lostSyncWatch) disconnect(ctx context.Context, pod, address string) {
	w.env.log.Info("Giving up the full sync of a replica whose agent is silent", "pod", pod)
	server, err := redis.ParseAddress(address)
	if err == nil {
		err = w.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error { return conn.DisconnectReplicaAt(ctx, server.Host) })
	}
	if err != nil {
		w.env.log.Error("Cannot disconnect the replica", "pod", pod, "error", err)
	}
}
