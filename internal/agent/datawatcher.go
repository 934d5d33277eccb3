package agent

import (
	"context"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// recordInterval is how often progress within one era is written down. Anything else is written at once.
	recordInterval = 10 * time.Second
	// staleAfter is how long a replica without a link stays ready. It outlasts a failover, so that the replica to be
	// promoted is ready the moment it is needed.
	staleAfter = 30 * time.Second
	// peerLimit bounds a call to another pod.
	peerLimit = 500 * time.Millisecond
)

// dataWatcher watches a server that holds data.
type dataWatcher struct {
	*agent
	tracker  *tracker
	recorded record
	// unwritten holds the latest record until it is written. A slow disk must not make the server look frozen.
	unwritten chan record
	// recordedAt is the last attempt, so that a full disk is not tried on every look.
	recordedAt time.Time
	linkedAt   time.Time
	askedAt    time.Time
	// syncedWith is the ID of the Cluster node that this one last had a link to.
	syncedWith string
}

func (w *dataWatcher) look(ctx context.Context, conn *redis.Conn) (func(*view), error) {
	info, err := conn.Info(ctx)
	if err != nil {
		return nil, err
	}
	if starting, err := w.posesAsPrimary(ctx, conn, info); starting || err != nil {
		return func(*view) {}, err
	}
	previous := w.tracker.last
	w.tracker.observe(info)
	if info.Loading {
		held := w.tracker.copy
		if !w.tracker.started() { // What is at stake, should the load fail.
			held = w.tracker.past.Copy
		}
		return func(v *view) { v.State, v.ready, v.Copy = agentapi.Loading, false, held }, nil
	}
	imports := w.settings.Load().Source != nil
	if info.LinkUp && !imports && len(w.settings.Load().NodePorts) == 0 { // No agent listens beside a node port.
		w.learnLineage(ctx, info.Follows)
	}
	if info.IsPrimary || info.LinkUp {
		w.linkedAt = time.Now()
	}
	w.keepRecord()

	held := w.tracker.copy
	ready := info.IsPrimary || w.enlisted.Load() && held.Live && (imports || time.Since(w.linkedAt) < staleAfter)
	publishCluster := func(*view) {}
	if w.isCluster() {
		if publishCluster, err = w.lookAtCluster(ctx, conn, info); err != nil {
			return nil, err
		}
	}
	return func(v *view) {
		defer publishCluster(v)
		v.State, v.info, v.ready, v.Copy = agentapi.Up, info, ready, held
		v.RunID, v.ReplID, v.IsPrimary = info.RunID, info.ReplID, info.IsPrimary
		if info.Offset != previous.Offset || info.Follows != previous.Follows {
			v.lastProgress, v.PrimarySilent = time.Now(), false
		}
		if previous.IsPrimary && !info.IsPrimary {
			v.demoted = time.Now()
		}
		if !info.Parked() {
			v.parkedSince = time.Time{}
		} else if v.parkedSince.IsZero() {
			v.parkedSince = time.Now()
		}
	}, nil
}

// learnLineage asks the primary's agent about an era that this replica has just entered.
func (w *dataWatcher) learnLineage(ctx context.Context, primary redis.Address) {
	if w.tracker.copy.Lineage.Head().Writer != "" || time.Since(w.askedAt) < peerLimit {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, peerLimit/2)
	defer cancel()
	status, err := w.peerAgent(primary).Status(ctx)
	if err != nil {
		w.askedAt = time.Now()
		return
	}
	w.tracker.adopt(status.Copy.Lineage)
}

func (a *agent) peerAgent(server redis.Address) agentapi.Client {
	return agentapi.Client{Server: server, Token: a.settings.Load().Credentials.Agent}
}

func (w *dataWatcher) keepRecord() {
	next, current := w.tracker.record()
	last := w.recorded
	changed := next.Copy.Lineage.Head() != last.Copy.Lineage.Head() || next.WasPrimary != last.WasPrimary ||
		next.HadPeers != last.HadPeers || next.AOF != last.AOF || next.Engine != last.Engine ||
		next.aofBaseSize != last.aofBaseSize
	progressed := next.Copy.Offset != last.Copy.Offset || next.Copy.Keys != last.Copy.Keys
	if current && (changed || progressed && time.Since(w.recordedAt) > recordInterval) {
		w.recorded, w.recordedAt = next, time.Now()
		select {
		case <-w.unwritten:
		default:
		}
		w.unwritten <- next
	}
}

func (w *dataWatcher) writeRecords(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-w.unwritten:
			w.write(r)
		}
	}
}

func (w *dataWatcher) write(r record) {
	if err := w.files().writeRecord(r); err != nil {
		w.log.Error("Cannot write the history file", "error", err)
	}
}

func (w *dataWatcher) exited(cleanly bool) {
	if last, current := w.tracker.record(); current {
		last.Clean = cleanly
		w.write(last)
	}
}

func (w *dataWatcher) attend(ctx context.Context) {
	var duties sync.WaitGroup
	duties.Go(func() { w.writeRecords(ctx) })
	if w.Pod.Mode == agentapi.Replication {
		duties.Go(func() { w.enlist(ctx) })
		duties.Go(func() { w.rejoin(ctx) })
		duties.Go(func() { w.moveClients(ctx) })
		duties.Go(func() { w.witness(ctx) })
		duties.Go(func() { w.relayImport(ctx) })
	}
	duties.Wait()
}
