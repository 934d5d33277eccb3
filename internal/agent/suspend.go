package agent

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// suspensionPause outlasts any suspension. The server's clock runs on while it is stopped.
	suspensionPause = 7 * 24 * time.Hour
	// lastSaveTimeout bounds the snapshot of a suspended server that is to be ended.
	lastSaveTimeout = 5 * time.Minute
)

// suspender stops a primary whose lease has lapsed. It does so by signal, because a busy server would first acknowledge
// the writes that are queued ahead of any command.
//
// A server with no AOF has its last writes only in memory. To save them it must run once more, without acknowledging
// any that wait in its sockets. So its writes are also paused by command, just before the lease lapses.
type suspender struct {
	env    *environment
	status *statusStore
	server *localServer
	hold   *writeHold

	mutex       sync.Mutex
	isSuspended bool
	// isEnding means that terminate has taken the server over.
	isEnding bool
	// logged is closed once the last message of logLater is written.
	logged chan struct{}

	// mayBePaused is set before the pause is sent, and isPaused once the server has confirmed it.
	mayBePaused, isPaused atomic.Bool
	// isCalling is true while a pause, or its end, is under way.
	isCalling atomic.Bool
	// handoverHasPause is true from lendPause to reclaimPause.
	handoverHasPause atomic.Bool
	// keepPauseUntil is in Unix milliseconds. See keepPause.
	keepPauseUntil atomic.Int64
}

// reset forgets a server that has exited.
func (s *suspender) reset() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.isSuspended, s.isEnding = false, false
	s.mayBePaused.Store(false)
	s.isPaused.Store(false)
	s.keepPauseUntil.Store(0)
}

// suspend stops the server. It sends the signal on every call, in case something else has continued the server.
func (s *suspender) suspend() { s.setSuspended(true) }

func (s *suspender) resume() { s.setSuspended(false) }

func (s *suspender) setSuspended(suspended bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	isChange := suspended != s.isSuspended
	switch {
	case s.isEnding:
		return
	case suspended:
		s.server.process.Load().signal(syscall.SIGSTOP)
	case isChange:
		s.server.process.Load().signal(syscall.SIGCONT)
	}
	if !isChange {
		return
	}
	s.isSuspended = suspended
	s.status.update(func(s *snapshot) { s.suspended = suspended })
	if suspended {
		s.logLater(slog.LevelError, "The lease has lapsed, so the server is suspended")
	} else {
		s.logLater(slog.LevelInfo, "The lease is back, so the server continues")
	}
}

// logLater keeps the order of the messages, and returns at once: the log can block, and the caller holds the lease's lock.
func (s *suspender) logLater(level slog.Level, message string) {
	previous, done := s.logged, make(chan struct{})
	s.logged = done
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		s.env.log.Log(context.Background(), level, message)
	}()
}

// prepare pauses the writes of a server with no AOF whose lease is about to lapse, and lets them go on once it is not.
// It does not wait for the server.
func (s *suspender) prepare(ctx context.Context, current snapshot, isAboutToLapse bool) {
	needsPause := isAboutToLapse && !current.info.AOF && !s.isPaused.Load()
	needsUnpause := !isAboutToLapse && s.mayBePaused.Load()
	if s.handoverHasPause.Load() {
		s.isPaused.Store(false) // It ends any pause when it is done.
	}
	needsCall := (needsPause || needsUnpause) && !current.suspended
	if !needsCall || s.isCalling.Swap(true) {
		return
	}
	go func() {
		defer s.isCalling.Store(false)
		if needsPause {
			s.pause(ctx)
		} else {
			s.unpause(ctx)
		}
	}()
}

func (s *suspender) pause(ctx context.Context) {
	s.mayBePaused.Store(true)
	err := s.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error { return conn.PauseWrites(ctx, suspensionPause) })
	s.isPaused.Store(err == nil && !s.handoverHasPause.Load())
}

// keepPause keeps the suspender from lifting the pause of writes for this long, or until the next call. A handover or a
// stop calls it before it pauses writes itself, because a server has only one pause.
func (s *suspender) keepPause(ctx context.Context, period time.Duration) {
	s.keepPauseUntil.Store(time.Now().Add(period).UnixMilli())
	for period > 0 && s.isCalling.Load() {
		if !sleep(ctx, time.Millisecond) {
			return
		}
	}
}

// lendPause gives a handover control of the pause, just before it pauses writes. While the handover is still waiting to
// begin, the suspender keeps control.
func (s *suspender) lendPause(ctx context.Context) {
	s.handoverHasPause.Store(true)
	s.keepPause(ctx, suspensionPause)
	s.isPaused.Store(false)
}

// reclaimPause takes control of the pause back after a handover. A pause that the handover has left is kept for keepFor.
func (s *suspender) reclaimPause(ctx context.Context, keepFor time.Duration) {
	s.keepPause(ctx, keepFor)
	s.handoverHasPause.Store(false)
}

// unpause lifts the pause, unless keepPause forbids that. After a failure, the next call of prepare tries again.
func (s *suspender) unpause(ctx context.Context) {
	if time.Now().UnixMilli() < s.keepPauseUntil.Load() {
		return
	}
	s.isPaused.Store(false)
	s.mayBePaused.Store(false) // This comes before the call, because the backstop may fire again during it.
	if s.hold.unpauseUnlessHolding(ctx) != nil {
		s.mayBePaused.Store(true)
	}
}

// notePause is called when the backstop has fired. It wakes the termKeeper, which calls prepare.
func (s *suspender) notePause() {
	s.mayBePaused.Store(true)
	s.status.update(func(s *snapshot) { s.backstopFiredAt = time.Now() })
}

// hasPauseToLift reports whether prepare must be called again.
func (s *suspender) hasPauseToLift() bool { return s.isCalling.Load() || s.mayBePaused.Load() }

// finishTerm lifts the pause of a server that has been demoted, which would otherwise apply no write of its new primary.
func (s *suspender) finishTerm(ctx context.Context) {
	for s.hasPauseToLift() && sleep(ctx, fastPollInterval) {
		s.prepare(ctx, s.status.read(), false)
	}
}

// terminate ends the server, and returns when ctx ends. One that is suspended cannot act on SIGTERM, and is killed.
func (s *suspender) terminate(ctx context.Context, process *process) {
	every(ctx, terminateInterval, func() {
		s.mutex.Lock()
		s.isEnding = s.isSuspended
		isSuspended := s.isSuspended
		s.mutex.Unlock()
		if !isSuspended {
			process.signal(syscall.SIGTERM)
			return
		}
		s.env.log.Info("Ending the suspended server")
		if s.isPaused.Swap(false) {
			process.signal(syscall.SIGCONT)
			if err := s.save(ctx); err != nil {
				s.env.log.Error("Cannot save the data of the suspended server", "error", err)
			}
		}
		process.signal(syscall.SIGKILL)
	})
}

func (s *suspender) save(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lastSaveTimeout)
	defer cancel()
	conn, err := s.server.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for {
		err := conn.Save(ctx, lastSaveTimeout)
		isSavingAlready := redis.IsReply(err) && strings.Contains(err.Error(), "in progress")
		if !isSavingAlready || !sleep(ctx, steadyPollInterval) {
			return err
		}
	}
}
