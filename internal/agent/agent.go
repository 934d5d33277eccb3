// Package agent is the first process of each Redis container. It writes the config, starts the server so that it
// cannot overwrite a better copy, remembers what the server forgets, answers probes, and hands over before it stops.
// It has no Kubernetes client and needs no operator to do any of this.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// exitNotice is how long the agent outlives a crashed primary. Its report proves the server gone, which lets the
// operator fail over without waiting for the kubelet.
const exitNotice = time.Second

var (
	errRoleChanging = errors.New("a role change is under way")
	// These end one life of the server, or the wait before one, and not the agent.
	errStartAgain = errors.New("starting the server again")
	errSetAside   = errors.New("setting the data aside")
	errReleased   = errors.New("released")
)

type agent struct {
	Options
	log     *slog.Logger
	program program
	// local logs in to this pod's server, with a password that never leaves the process.
	local    redis.Dialer
	settings atomic.Pointer[settings]
	board    *board
	server   atomic.Pointer[process]
	// startedWith is the user's config when the server started, and running the whole config as it is now.
	startedWith, running atomic.Pointer[redisconf.Config]
	// users are those that the server has been given.
	users redisconf.ACL

	// roleChange is held during a handover, a change of settings or rights, and from the start of a stop.
	roleChange sync.Mutex
	// enlisted is false until the server has been given a role and may be promoted.
	enlisted atomic.Bool
	// nameless is true while a Cluster node that started with no peers has no place in a shard.
	nameless atomic.Bool
	// watched is when the operator was last seen waiting for a change, or nil while it is.
	watched atomic.Pointer[time.Time]
	// pollNow takes a channel that is closed after the next look at the server.
	pollNow       chan chan struct{}
	interruptions chan error
}

// Run runs the server until it exits, or until ctx ends and it has been stopped safely.
func Run(ctx context.Context, options Options, log *slog.Logger) (err error) {
	a := &agent{
		Options:       options,
		log:           log,
		local:         redis.Dialer{User: agentapi.AgentUser, Password: rand.Text()},
		board:         newBoard(options.Name),
		pollNow:       make(chan chan struct{}),
		interruptions: make(chan error, 1),
	}
	a.settings.Store(&settings{})
	a.watched.Store(&time.Time{})
	if a.program, err = findProgram(ctx, a.Path, a.isSentinel()); err != nil {
		return err
	}
	closeListener, err := a.serve(ctx)
	if err != nil {
		return err
	}
	defer closeListener()
	for ctx.Err() == nil {
		a.board.reset(a.program.engine)
		err := a.stayUp(ctx, a.runServer(ctx))
		switch {
		case errors.Is(err, errSetAside):
			if err := a.setAllAside(); err != nil {
				return fmt.Errorf("setting the data aside: %w", err)
			}
		case errors.Is(err, context.Canceled):
		case !errors.Is(err, errStartAgain):
			return err
		}
	}
	return nil
}

// stayUp waits out a failure that the operator can read here and that new settings or another member's data can mend.
func (a *agent) stayUp(ctx context.Context, failure error) error {
	state := agentapi.Unreadable
	if _, refused := errors.AsType[refusedError](failure); refused {
		state = agentapi.Misconfigured
	} else if _, unreadable := errors.AsType[unreadableError](failure); !unreadable {
		return failure
	}
	a.log.Error("Not starting the server", "reason", failure)
	a.board.update(func(v *view) { v.State, v.Detail = state, failure.Error() })
	return cmp.Or(a.await(ctx, a.settingsChanged), errStartAgain)
}

// await returns nil once over reports true, and otherwise what interrupted it.
func (a *agent) await(ctx context.Context, over func() bool) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case reason := <-a.interruptions:
			return reason
		case <-time.After(settingsPoll):
			if over() {
				return nil
			}
		}
	}
}

func (a *agent) interrupt(reason error) {
	select {
	case a.interruptions <- reason:
	default:
	}
}

func (a *agent) setAllAside() error {
	folder, err := a.files().setAside(a.files().all())
	if err == nil && a.isCluster() {
		err = a.setIdentityAside()
	}
	a.log.Info("Set the data aside", "folder", folder)
	return err
}

func (a *agent) isSentinel() bool { return a.Pod.Mode == agentapi.Sentinel }

// runServer is one life of the server process.
func (a *agent) runServer(stop context.Context) error {
	select {
	case <-a.interruptions: // It was meant for the last life.
	default:
	}
	a.running.Store(nil)
	if err := a.loadSettings(stop); err != nil {
		return err
	}
	watcher, atStart, err := a.plan(stop)
	if err != nil {
		return err
	}
	server, err := a.start(atStart)
	if err != nil {
		return err
	}
	a.server.Store(server)

	// The duties go on after SIGTERM: the handover depends on them.
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	var duties sync.WaitGroup
	duties.Go(func() { a.poll(ctx, watcher) })
	duties.Go(func() { a.followSettings(ctx) })
	duties.Go(func() { watcher.attend(ctx) })
	var interruption error
	duties.Go(func() { interruption = a.end(ctx, stop, server) })
	<-server.exited
	cancel()
	duties.Wait()

	last := a.board.read()
	if server.loadFailure != "" && last.RunID == "" {
		return unreadableError(server.loadFailure)
	}
	a.board.update(func(v *view) { v.State = agentapi.Exited })
	watcher.exited(server.err == nil)
	if interruption != nil {
		return interruption
	}
	if stop.Err() == nil && last.IsPrimary && len(last.info.Replicas) > 0 {
		time.Sleep(exitNotice)
	}
	if server.err != nil {
		return fmt.Errorf("the server exited: %w", server.err)
	}
	return nil
}

// end stops the server on SIGTERM or on an interruption, which it returns. ctx ends when the server has exited.
func (a *agent) end(ctx, stop context.Context, server *process) (interruption error) {
	for interruption == nil || errors.Is(interruption, errReleased) {
		select {
		case <-ctx.Done():
			return nil
		case <-stop.Done():
			a.stop(ctx, server)
			return nil
		case interruption = <-a.interruptions:
		}
	}
	server.terminate(ctx)
	return interruption
}

// watcher is the part of the agent that depends on the kind of server.
type watcher interface {
	// look asks the server how it is, and returns the change to publish.
	look(ctx context.Context, conn *redis.Conn) (func(*view), error)
	// attend does what takes calls to other pods, until ctx ends.
	attend(ctx context.Context)
	exited(cleanly bool)
}

// plan returns the watcher, and the directives that apply to this start alone.
func (a *agent) plan(ctx context.Context) (watcher, redisconf.Config, error) {
	if a.isSentinel() {
		return &sentinelWatcher{agent: a}, nil, nil
	}
	var mustHold bool
	if a.isCluster() {
		var err error
		if mustHold, err = a.readIdentity(); err != nil {
			return nil, nil, err
		}
	}
	past, err := a.files().readRecord()
	if err != nil {
		a.log.Error("Ignoring the history file; this copy will rank as unrelated to others", "error", err)
	}
	a.board.update(func(v *view) { v.Copy = past.Copy }) // What is at stake, should the server fail to load it.
	if !a.program.engine.CanRead(past.Engine) {
		return nil, nil, unreadableError(fmt.Sprintf("%s cannot read data written by %s", a.program.engine, past.Engine))
	}
	tracker := newTracker(a.Name, past, a.files().missingBytes(past))
	names, err := a.files().locate(past)
	if err != nil {
		return nil, nil, fmt.Errorf("finding the data: %w", err)
	}
	if mustHold {
		if err := a.hold(ctx, tracker.expected(a.files())); err != nil && !errors.Is(err, errReleased) {
			return nil, nil, err
		}
	}
	// Settings lag behind a scale-out, so a server that last ran with peers does not trust them that it is alone.
	parked := a.Pod.Mode == agentapi.Replication && (!a.settings.Load().Lone || past.HadPeers)
	a.enlisted.Store(!parked)
	if parked && past.WasPrimary {
		a.board.update(func(v *view) { v.demoted = time.Now() })
	}
	return &dataWatcher{agent: a, tracker: tracker, unwritten: make(chan record, 1)}, append(names, a.parking(parked)...), nil
}

// every calls do at once and then after each pause, until ctx ends.
func every(ctx context.Context, pause time.Duration, do func()) {
	for do(); sleep(ctx, pause); {
		do()
	}
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
