// Package agent is the first process of each Redis container. It writes the config, starts the server so that it
// cannot overwrite a better copy, keeps the replication history that the server forgets, answers probes, and hands over
// before it stops. It has no Kubernetes client and needs no operator to do any of this.
//
// Start reading at Run. Each call of runServer is one run of the server process. During a run, a poller keeps the
// statusStore current, and the other workers and the HTTP API read the server's state from there.
package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/gate"
)

// exitGracePeriod is how long the agent outlives a crashed primary. Its report proves that the server is gone, which
// lets the operator fail over without waiting for the kubelet.
const exitGracePeriod = time.Second

// agent starts the server, starts it again when asked to, and stops it. It owns the parts that outlast one run.
type agent struct {
	env      *environment
	status   *statusStore
	settings *settingsStore
	server   *localServer
	role     *roleState
	peers    *peers
	acl      *aclManager
	operator *operatorPresence

	interrupts   interrupts
	volumeLock   *volumeLock
	reconfigurer *reconfigurer
	dryRunner    *dryRunner
	aside        *asideManager
	restorer     *restorer
	cluster      *clusterNode
	clients      *clientMover
	importer     *importer
	stopper      *stopper
	lease        *leaseState
	suspender    *suspender
	candidate    *candidate
	gate         *gate.Gate
	api          *httpAPI
}

func newAgent(env *environment) *agent {
	status := newStatusStore(env.Name)
	settings := newSettingsStore(env, status)
	server := newLocalServer(env)
	role := &roleState{}
	peers := &peers{env: env, settings: settings}
	acl := &aclManager{env: env, role: role}
	interrupts := newInterrupts()
	operator := newOperatorPresence()

	dryRunner := &dryRunner{env: env, status: status, server: server, acl: acl}
	aside := &asideManager{env: env, status: status, settings: settings, server: server, interrupts: interrupts}
	cluster := &clusterNode{env: env, status: status, settings: settings, server: server, role: role, peers: peers, interrupts: interrupts}
	hold := &writeHold{status: status, server: server}
	clientGate := newGate(env, server)
	clients := &clientMover{status: status, server: server, hold: hold, gate: clientGate, peers: peers, operator: operator}
	importer := &importer{env: env, status: status, settings: settings, server: server, peers: peers, aside: aside}
	suspender := &suspender{env: env, status: status, server: server, hold: hold}
	handovers := &handoverRunner{
		env: env, status: status, server: server, role: role, peers: peers, clients: clients, cluster: cluster, suspender: suspender,
		gate: clientGate, importer: importer,
	}
	restorer := &restorer{
		env: env, status: status, settings: settings, server: server, dryRunner: dryRunner, suspender: suspender, interrupts: interrupts,
	}
	leases := newLeaseState(env, status, settings)
	candidate := &candidate{
		env: env, status: status, settings: settings, server: server, peers: peers, lease: leases, operator: operator,
		lock: &promotionLock{env: env, settings: settings, server: server, role: role},
	}
	return &agent{
		env: env, status: status, settings: settings, server: server, role: role, peers: peers, acl: acl, operator: operator,
		dryRunner: dryRunner, restorer: restorer,
		interrupts: interrupts, aside: aside, cluster: cluster, clients: clients, importer: importer,
		lease: leases, suspender: suspender, candidate: candidate, gate: clientGate,
		volumeLock: &volumeLock{env: env, status: status},
		reconfigurer: &reconfigurer{
			env: env, status: status, settings: settings, server: server, role: role,
			acl: acl, dryRunner: dryRunner, userChecker: &userChecker{env: env, dryRunner: dryRunner}, interrupts: interrupts,
		},
		stopper: &stopper{
			env: env, status: status, settings: settings, server: server, role: role,
			peers: peers, handovers: handovers, cluster: cluster, suspender: suspender, gate: clientGate,
		},
		api: &httpAPI{
			env: env, status: status, settings: settings, server: server, operator: operator,
			handovers: handovers, clients: clients, aside: aside, cluster: cluster, importer: importer,
			lease: leases, candidate: candidate, gate: clientGate, restorer: restorer,
		},
	}
}

// Run runs the server until it exits, or until ctx ends and it has been stopped safely.
func Run(ctx context.Context, options Options, log *slog.Logger) error {
	restrictFileModes()
	env, err := newEnvironment(ctx, options, log)
	if err != nil {
		return err
	}
	a := newAgent(env)
	closeListener, err := a.api.serve(ctx)
	if err != nil {
		return err
	}
	defer closeListener()
	defer a.lease.announceExit()
	defer a.volumeLock.close()

	for ctx.Err() == nil {
		a.status.reset(env.release())
		err := a.runServer(ctx)
		if state, repairable := repairableState(err); repairable {
			err = a.waitForRepair(ctx, state, err)
		}
		if request, ok := errors.AsType[setAsideError](err); ok {
			if err := a.aside.moveDataAndIdentity(request.lostBytes); err != nil {
				return fmt.Errorf("setting the data aside: %w", err)
			}
			continue
		}
		if errors.Is(err, errStartAgain) || errors.Is(err, context.Canceled) {
			continue
		}
		return err
	}
	return nil
}

// repairableState returns the state to report for a failed start that new settings or another member's data can repair.
func repairableState(failure error) (state agentapi.State, repairable bool) {
	if isRefused(failure) {
		return agentapi.Misconfigured, true
	}
	if _, ok := errors.AsType[datadir.UnreadableError](failure); ok {
		return agentapi.Unreadable, true
	}
	return "", false
}

// waitForRepair keeps the agent up without a server, so that the operator can read why. It returns errStartAgain once
// the settings have changed, or whatever interrupted the wait.
func (a *agent) waitForRepair(ctx context.Context, state agentapi.State, failure error) error {
	a.env.log.Error("Not starting the server", "reason", failure)
	a.status.update(func(s *snapshot) {
		s.State = state
		s.Detail = failure.Error()
	})
	if err := a.interrupts.waitUntil(ctx, a.settings.changedOnDisk); err != nil {
		return err
	}
	return errStartAgain
}

// runServer is one run of the server process, from loading the settings to its exit. stop ends on SIGTERM.
func (a *agent) runServer(stop context.Context) error {
	a.interrupts.clear() // One that is still pending was meant for the previous run.
	a.server.config.Store(nil)
	if err := a.reconfigurer.loadForStart(stop); err != nil {
		return err
	}
	if err := a.volumeLock.acquire(stop); err != nil {
		return err
	}
	if err := a.restorer.holdServer(stop); err != nil {
		return err
	}
	mode, startOnly, err := a.prepareStart(stop)
	if err != nil {
		return err
	}
	process, err := a.startServer(startOnly)
	if err != nil {
		return err
	}

	// The workers go on after SIGTERM, until the server has exited, because the handover depends on them.
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	var workers sync.WaitGroup
	stall := &stallJudge{status: a.status, settings: a.settings, process: process, log: a.env.log}
	poller := &poller{env: a.env, status: a.status, server: a.server, mode: mode, stall: stall}
	workers.Go(func() { poller.run(ctx) })
	relays := &portRelays{env: a.env, settings: a.settings, server: a.server}
	if a.env.isSentinel() {
		relays.externalSentinel = &externalSentinel{env: a.env, settings: a.settings, server: a.server}
		workers.Go(func() { relays.externalSentinel.run(ctx) })
	} else {
		checker := &writeChecker{env: a.env, status: a.status, server: a.server}
		workers.Go(func() { checker.run(ctx) })
	}
	workers.Go(func() { relays.run(ctx) })
	workers.Go(func() { a.reconfigurer.run(ctx) })
	workers.Go(func() { mode.runBackground(ctx) })
	var interruption error
	workers.Go(func() { interruption = a.stopWhenAsked(ctx, stop, process) })
	<-process.exited
	cancel()
	workers.Wait()

	last := a.status.read()
	neverAnswered := last.RunID == ""
	if neverAnswered && a.settings.fallBackAfter(process) {
		return errStartAgain
	}
	if neverAnswered && process.loadFailure != "" {
		return datadir.UnreadableError(process.loadFailure)
	}
	a.status.update(func(s *snapshot) { s.State = agentapi.Exited })
	mode.exited(process.err == nil)
	if interruption != nil {
		return interruption
	}
	if process.lacksModule() {
		// The data came in a full sync. As an Unreadable copy it would be set aside and fetched again, without end.
		refusal := "the primary's data needs a module that this image or config lacks: " + process.loadFailure
		a.status.update(func(s *snapshot) { s.SettingsError = refusal })
		return refusedError(refusal)
	}
	needsFailover := last.IsPrimary && len(last.info.Replicas) > 0
	if needsFailover && stop.Err() == nil {
		time.Sleep(exitGracePeriod)
	}
	if process.err != nil {
		return fmt.Errorf("the server exited: %w", process.err)
	}
	return nil
}

// stopWhenAsked stops the server on SIGTERM, or on an interruption, which it returns. ctx ends when the server has exited.
func (a *agent) stopWhenAsked(ctx, stop context.Context, process *process) (interruption error) {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-stop.Done():
			a.stopper.stop(ctx, process)
			return nil
		case reason := <-a.interrupts:
			if errors.Is(reason, errReleased) {
				continue // The hold that it was meant for has already ended.
			}
			if !errors.Is(reason, errRestoring) {
				a.suspender.terminate(ctx, process)
			} else if hasStopped := a.restorer.stopServer(ctx, process); !hasStopped {
				continue
			}
			return reason
		}
	}
}
