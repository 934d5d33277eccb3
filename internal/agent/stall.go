package agent

import (
	"log/slog"
	"syscall"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// stoppedTimeout is how long the agent waits for a server that a signal or a debugger has stopped. It is far shorter than
// busyTimeout, because such a server makes no progress. It is not zero, because a pause of up to five seconds costs
// clients less than a failover.
const stoppedTimeout = 5100 * time.Millisecond

// stallJudge decides, during one run, whether a server that does not answer is Busy or Frozen.
type stallJudge struct {
	status   *statusStore
	settings *settingsStore
	process  *process
	log      *slog.Logger
	// since is when the first of the polls began that got no usable answer. It is zero while the server answers.
	since time.Time
}

func (j *stallJudge) answered() { j.since = time.Time{} }

// judge returns the state of a server that has failed a poll. gaveError means that it did answer, as with BUSY.
func (j *stallJudge) judge(askedAt time.Time, gaveError bool) agentapi.State {
	current := j.status.read()
	if current.suspended { // The time for which the agent itself stops the server does not count.
		j.since = time.Time{}
		return agentapi.Busy
	}
	if j.since.IsZero() {
		j.since = askedAt
	}
	stalledFor := time.Since(j.since)
	if stalledFor >= stoppedTimeout && j.process.isStopped() {
		return agentapi.Frozen
	}
	// A server that answers BUSY can still be freed with SCRIPT KILL. It counts as frozen only if a successor could take
	// over.
	isWorthEnding := !gaveError || current.lease.hasSuccessor
	if stalledFor < j.settings.get().busyTimeout() || !isWorthEnding {
		return agentapi.Busy
	}
	// The liveness probe would take another minute to restart it, and the primary would lack this replica meanwhile.
	if current.lease.isLeasedReplica && current.lease.isPromised {
		j.log.Error("Killing the replica, which hangs while its primary is alive")
		j.process.signal(syscall.SIGKILL)
	}
	return agentapi.Frozen
}

// nextTimeout returns the timeout of the next poll, which is cut short if stoppedTimeout falls within it.
func (j *stallJudge) nextTimeout() time.Duration {
	if left := stoppedTimeout - time.Since(j.since); left > 0 {
		return min(max(left, fastPollInterval), serverTimeout)
	}
	return serverTimeout
}
