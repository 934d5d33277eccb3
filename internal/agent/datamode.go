package agent

import (
	"context"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// dataMode is the serverMode of a server that holds data.
type dataMode struct {
	env           *environment
	status        *statusStore
	settings      *settingsStore
	role          *roleState
	peers         *peers
	tracker       *copyTracker
	historyWriter *historyWriter
	guard         *overwriteGuard
	// cluster is nil unless the server is a Cluster node.
	cluster *clusterPoller
	workers []func(context.Context)

	// hadRoleAt is when the server was last seen as a primary, or as a replica with a link.
	hadRoleAt time.Time
	// fetchFailedAt is when the primary's agent last failed to answer fetchHistory.
	fetchFailedAt time.Time
}

func (m *dataMode) poll(ctx context.Context, conn *redis.Conn) (func(*snapshot), error) {
	info, err := conn.Info(ctx)
	if err != nil {
		return nil, err
	}
	if m.cluster != nil && !m.tracker.hasLoaded() {
		misreported, err := isReplicaReportedAsPrimary(ctx, conn, info)
		if err != nil {
			return nil, err
		}
		if misreported {
			return func(*snapshot) {}, nil
		}
	}

	previous := m.tracker.last
	m.tracker.observe(info)
	if info.Loading {
		return m.loadingStatus(), nil
	}
	if info.LinkUp {
		m.fetchHistory(ctx, info.Follows)
	}
	if info.IsPrimary || info.LinkUp {
		m.hadRoleAt = time.Now()
	}
	if file, matchesDisk := m.tracker.historyFile(); matchesDisk {
		term := m.status.read().lease
		lacksSuccessor := term.isHolding && !term.hasSuccessor
		m.historyWriter.offer(file, lacksSuccessor && file.HadPeers)
	}
	if !m.tracker.awaitsFullSync() {
		if err := m.guard.check(ctx, conn, info, m.tracker.copy); err != nil {
			return nil, err
		}
	}

	dataCopy := m.tracker.copy
	ready := m.isReady(info)
	addClusterStatus := func(*snapshot) {}
	if m.cluster != nil {
		addClusterStatus, err = m.cluster.poll(ctx, conn, info)
		if err != nil {
			return nil, err
		}
	}
	return func(s *snapshot) {
		s.setInfo(info, previous)
		s.ready = ready
		s.Copy = dataCopy
		addClusterStatus(s)
	}, nil
}

// setInfo takes in the INFO of a server that is up, and notes what has changed since the previous one.
func (s *snapshot) setInfo(info, previous redis.Info) {
	s.State = agentapi.Up
	s.info = info
	s.RunID = info.RunID
	s.ReplID = info.ReplID
	s.IsPrimary = info.IsPrimary
	if info.Offset != previous.Offset || info.Follows != previous.Follows {
		s.lastProgress = time.Now()
		s.PrimarySilent = false
	}
	if previous.IsPrimary && !info.IsPrimary {
		s.demotedAt = time.Now()
	}
	if !info.Parked() {
		s.parkedSince = time.Time{}
	} else if s.parkedSince.IsZero() {
		s.parkedSince = time.Now()
	}
}

func (m *dataMode) loadingStatus() func(*snapshot) {
	dataCopy := m.tracker.copy
	if !m.tracker.hasLoaded() { // If this first load fails, the operator must still know which copy is on the volume.
		dataCopy = m.tracker.atStart.Copy
	}
	return func(s *snapshot) {
		s.State = agentapi.Loading
		s.ready = false
		s.Copy = dataCopy
	}
}

// isReady reports whether clients should be sent to the server: it is a primary, or a replica that has synced and has
// had its link recently. During an import, a lost link does not count.
func (m *dataMode) isReady(info redis.Info) bool {
	if info.IsPrimary {
		return true
	}
	hasSynced := m.role.promotable.Load() && m.tracker.copy.InMemorySinceSync
	isRecent := m.settings.get().Source != nil || time.Since(m.hadRoleAt) < timing.ReplicaStaleAfter
	return hasSynced && isRecent
}

// fetchHistory asks the primary's agent for the history of a timeline that this replica has just entered.
func (m *dataMode) fetchHistory(ctx context.Context, primary redis.Address) {
	agent, isReachable := m.peers.agentOfPrimary(primary)
	primaryHasAgent := isReachable && m.settings.get().Source == nil // An import's source has none.
	if !primaryHasAgent || knowsHistory(m.tracker.copy) {
		return
	}
	if time.Since(m.fetchFailedAt) < timing.PeerTimeout { // A silent agent must not slow down every poll.
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timing.PeerTimeout/2)
	defer cancel()
	status, err := agent.Status(ctx)
	if err != nil {
		m.fetchFailedAt = time.Now()
		return
	}
	m.tracker.inheritHistory(status.Copy)
}

func (m *dataMode) runBackground(ctx context.Context) {
	var running sync.WaitGroup
	for _, worker := range m.workers {
		running.Go(func() { worker(ctx) })
	}
	running.Wait()
}

func (m *dataMode) exited(cleanly bool) {
	m.guard.close()
	if file, matchesDisk := m.tracker.historyFile(); matchesDisk {
		file.Clean = cleanly
		m.historyWriter.write(file)
	}
}
