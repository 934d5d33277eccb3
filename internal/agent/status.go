package agent

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// handoverCooldown is how long a failed handover blocks the next, so that repeated failures do not keep pausing writes.
const handoverCooldown = 10 * time.Second

// snapshot is everything that the agent knows about its server at one moment. The operator gets the Status part.
type snapshot struct {
	agentapi.Status
	// info is the last INFO of the server while it was Up.
	info redis.Info
	// disk is the last sample of the data directory's file system.
	disk diskSpace
	// ready is the readiness probe's answer while the server is Up or Busy.
	ready bool
	// started is true once the process of this run has been started.
	started bool
	// hasChangedShard is true for a Cluster replica that has not synced with the primary that it follows now.
	hasChangedShard bool
	// suspended is true while the agent keeps the server stopped. Readers then get Suspended for its State.
	suspended bool
	// holdsWrites is true from the start of a writeHold until its release.
	holdsWrites bool
	// lease sums up the agent's part in the lease, so that a change of it wakes the operator and the workers.
	lease leaseSummary
	// sentinelSummary sums up what a Sentinel believes, so that a change of it wakes the operator.
	sentinelSummary string

	// gatePassedUnder is the rule of the last barrier in the gate's present term. gateProblem says why it has no term.
	gatePassedUnder quorum.Rule
	gateProblem     string
	// gateIsOnlyRoute is GateStatus.IsOnlyRoute.
	gateIsOnlyRoute bool

	// demotedAt is when the server last stopped being the primary, or the successor that clients were routed to.
	demotedAt time.Time
	// stoppingSince is when the agent got SIGTERM.
	stoppingSince time.Time
	// parkedSince is zero unless the server is parked.
	parkedSince time.Time
	// lastProgress is when the replication offset or the server's primary last changed.
	lastProgress     time.Time
	handoverFailedAt time.Time
	// backstopFiredAt is when the server last paused its own writes.
	backstopFiredAt time.Time
}

// changeKey differs between two snapshots if the operator may have to act on the difference. Offsets and key counts,
// which change all the time, are left out.
func (s *snapshot) changeKey() string {
	return fmt.Sprintln(s.State, s.IsPrimary, s.ReplID, s.info.Follows, s.info.LinkUp, s.info.Priority, s.info.Acking(),
		s.Copy.Timelines.Head().Writer, s.PrimarySilent, s.Stopping, s.HandingOver, s.HandoverTarget, s.HandoverError, s.Settings,
		s.SettingsError, s.sentinelSummary, s.RestartFor, s.Certificate, s.Logins, s.ACLFileRequiresLogin, s.SourceError, s.Process,
		s.InSync, s.ViewDigest, s.Node.HasOpenSlots(), s.SetAside, s.Refusal, s.DiskProblem, s.demotedAt, s.suspended, s.lease,
		s.Restore.Attempt, s.Restore.Phase,
		s.backstopFiredAt, s.holdsWrites, s.gatePassedUnder, s.gateProblem, s.gateIsOnlyRoute, s.OtherSite)
}

// usage returns the latest figures, or nil if the server has not been up.
func (s *snapshot) usage() *agentapi.Usage {
	if s.info.RunID == "" {
		return nil
	}
	return &agentapi.Usage{
		Memory: s.info.Memory, MaxMemory: s.info.MaxMemory, Clients: s.info.Connections, MaxClients: s.info.MaxClients,
		DiskUsed: s.disk.used, DiskSize: s.disk.used + s.disk.free, AppendOnly: s.info.AOF,
	}
}

// hasRole reports whether the server is a primary, or a replica with a link to one.
func (s *snapshot) hasRole() bool { return s.IsPrimary || s.info.LinkUp }

// isIdle reports whether the server is healthy and gets no writes.
func (s *snapshot) isIdle() bool {
	isHealthy := s.ready && s.hasRole() && !s.PrimarySilent
	return isHealthy && time.Since(s.lastProgress) > idlePollInterval
}

// statusStore shares the current snapshot between the agent's goroutines, and wakes those that wait for a change.
type statusStore struct {
	mutex   sync.Mutex
	current snapshot
	// changeKey is that of current.
	changeKey string
	changed   chan struct{}
	// pollRequests takes a channel, which the poller closes after its next poll.
	pollRequests chan chan struct{}
}

func newStatusStore(pod string) *statusStore {
	return &statusStore{
		current:      snapshot{Status: agentapi.Status{Pod: pod, State: agentapi.Loading, Version: 1}},
		changed:      make(chan struct{}),
		pollRequests: make(chan chan struct{}),
	}
}

// reset forgets the previous run of the server, and gives the next one a new Process ID.
func (st *statusStore) reset(release engine.Engine) {
	st.update(func(s *snapshot) {
		*s = snapshot{Status: agentapi.Status{
			Pod: s.Pod, State: agentapi.Loading, Engine: release, Process: rand.Text(), Version: s.Version, Restore: s.Restore,
		}}
	})
}

// update applies change under the lock. If that alters the changeKey, it raises the version and wakes all waiters.
func (st *statusStore) update(change func(*snapshot)) {
	st.mutex.Lock()
	defer st.mutex.Unlock()
	change(&st.current)
	if time.Since(st.current.handoverFailedAt) > handoverCooldown {
		st.current.HandoverError = ""
	}
	if key := st.current.changeKey(); key != st.changeKey {
		st.changeKey = key
		st.current.Version++
		close(st.changed)
		st.changed = make(chan struct{})
	}
}

func (st *statusStore) read() snapshot {
	current, _ := st.watch()
	return current
}

// watch returns the current snapshot, and a channel that is closed when the version next changes.
func (st *statusStore) watch() (snapshot, <-chan struct{}) {
	st.mutex.Lock()
	defer st.mutex.Unlock()
	current := st.current
	if !current.parkedSince.IsZero() {
		current.ParkedFor = time.Since(current.parkedSince)
	}
	if current.suspended && current.State != agentapi.Exited {
		current.State = agentapi.Suspended
	}
	return current, st.changed
}

// waitFor reports whether a snapshot passed the test before ctx ended.
func (st *statusStore) waitFor(ctx context.Context, test func(snapshot) bool) bool {
	for {
		current, changed := st.watch()
		if test(current) {
			return true
		}
		if !waitForChange(ctx, changed, nil) {
			return false
		}
	}
}

// refresh returns a snapshot taken after the call began. If the server does not answer before ctx ends, the result says
// Busy in place of Up. A server that is known not to answer is not asked.
func (st *statusStore) refresh(ctx context.Context) snapshot {
	current := st.read()
	isSilent := current.State == agentapi.Frozen || current.State == agentapi.Exited || current.suspended
	if isSilent || !current.started {
		return current
	}
	polled := st.requestPoll(ctx)
	current = st.read()
	if !polled && current.State == agentapi.Up {
		current.State = agentapi.Busy
	}
	return current
}

// requestPoll reports whether the poller completed a new poll before ctx ended.
func (st *statusStore) requestPoll(ctx context.Context) bool {
	done := make(chan struct{})
	select {
	case st.pollRequests <- done:
		return waitForChange(ctx, done, nil)
	case <-ctx.Done():
		return false
	}
}
