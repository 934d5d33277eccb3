// Package agent is the first process of each Redis container. It writes the config, starts the server so that it
// cannot overwrite a better copy, remembers what the server forgets, answers probes, and hands over before it stops.
// It has no Kubernetes client and needs no operator to do any of this.
package agent

import (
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

var errRoleChanging = errors.New("a role change is under way")

type agent struct {
	Options
	log     *slog.Logger
	program program
	// local logs in to this pod's server, with a password that never leaves the process.
	local redis.Dialer
	// custom is the config from the spec.
	custom   redisconf.Config
	settings atomic.Pointer[settings]
	board    *board
	server   atomic.Pointer[process]

	// roleChange is held during a handover and from the start of a stop.
	roleChange sync.Mutex
	// aclChange keeps a reload of the ACL file from undoing a change of rights made meanwhile.
	aclChange sync.Mutex
	// enlisted is false until the server has been given a role and may be promoted.
	enlisted atomic.Bool
	// pollNow takes a channel that is closed after the next look at the server.
	pollNow  chan chan struct{}
	setAside chan struct{}
}

// Run runs the server until it exits, or until ctx ends and it has been stopped safely.
func Run(ctx context.Context, options Options, log *slog.Logger) error {
	a := &agent{
		Options:  options,
		log:      log,
		local:    redis.Dialer{User: agentapi.AgentUser, Password: rand.Text()},
		board:    newBoard(options.Name),
		pollNow:  make(chan chan struct{}),
		setAside: make(chan struct{}, 1),
	}
	if err := a.prepare(ctx); err != nil {
		return err
	}
	closeListener, err := a.serve(ctx)
	if err != nil {
		return err
	}
	defer closeListener()
	for {
		var unreadable unreadableError
		if err := a.runServer(ctx); !errors.As(err, &unreadable) {
			return err
		}
		// Staying up lets the operator read the reason, and replace the data if another member has it.
		log.Error("Not starting the server", "reason", unreadable)
		a.board.update(func(v *view) { v.State, v.Detail = agentapi.Unreadable, string(unreadable) })
		select {
		case <-ctx.Done():
			return nil
		case <-a.setAside:
		}
		folder, err := a.files().setAside(a.files().all())
		if err != nil {
			return fmt.Errorf("setting the data aside: %w", err)
		}
		log.Info("Set the unreadable data aside", "folder", folder)
		a.board.update(func(v *view) { v.State, v.Detail = agentapi.Loading, "" })
	}
}

func (a *agent) prepare(ctx context.Context) error {
	current, err := a.readSettings()
	if err != nil {
		return err
	}
	a.settings.Store(current)
	if a.custom, err = a.pinConfig(current.Config); err != nil {
		return err
	}
	a.program, err = findProgram(ctx, a.Path, a.isSentinel())
	a.board.update(func(v *view) { v.Settings, v.Engine = current.hash, a.program.engine })
	return err
}

func (a *agent) isSentinel() bool { return a.Pod.Mode == agentapi.Sentinel }

// runServer is one life of the server process.
func (a *agent) runServer(stop context.Context) error {
	watcher, config, err := a.plan()
	if err != nil {
		return err
	}
	server, err := a.start(config)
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
	duties.Go(func() {
		select {
		case <-stop.Done():
			a.stop(ctx, server)
		case <-ctx.Done():
		}
	})
	<-server.exited
	cancel()
	duties.Wait()

	last := a.board.read()
	if server.loadFailure != "" && last.RunID == "" {
		return unreadableError(server.loadFailure)
	}
	a.board.update(func(v *view) { v.State = agentapi.Exited })
	watcher.exited(server.err == nil)
	if stop.Err() == nil && last.IsPrimary && len(last.info.Replicas) > 0 {
		time.Sleep(exitNotice)
	}
	if server.err != nil {
		return fmt.Errorf("the server exited: %w", server.err)
	}
	return nil
}

// watcher is the part of the agent that depends on the kind of server.
type watcher interface {
	// look asks the server how it is, and returns the change to publish.
	look(ctx context.Context, conn *redis.Conn) (func(*view), error)
	// attend does what takes calls to other pods, until ctx ends.
	attend(ctx context.Context)
	exited(cleanly bool)
}

func (a *agent) plan() (watcher, redisconf.Config, error) {
	if a.isSentinel() {
		return &sentinelWatcher{agent: a}, a.sentinelConfig(), nil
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
	// Settings lag behind a scale-out, so a server that last ran with peers does not trust them that it is alone.
	parked := a.Pod.Mode == agentapi.Replication && (!a.settings.Load().Lone || past.HadPeers)
	a.enlisted.Store(!parked)
	if parked && past.WasPrimary {
		a.board.update(func(v *view) { v.demoted = time.Now() })
	}
	return &dataWatcher{agent: a, tracker: tracker, unwritten: make(chan record, 1)}, a.dataConfig(names, parked), nil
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
