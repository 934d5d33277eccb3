package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// prepareStart readies the data directory. It returns the mode for this run, and the directives that apply to this
// start only. For a held Cluster primary it returns only when the hold has ended.
func (a *agent) prepareStart(ctx context.Context) (serverMode, redisconf.Config, error) {
	if a.env.isSentinel() {
		return &sentinelMode{env: a.env, status: a.status, settings: a.settings, server: a.server, peers: a.peers}, nil, nil
	}
	var mustHold bool
	if a.env.isCluster() {
		var err error
		if mustHold, err = a.cluster.readIdentity(); err != nil {
			return nil, nil, err
		}
	}

	dir := a.settings.dataDir()
	past, err := dir.ReadHistory()
	if err != nil {
		a.env.log.Error("Ignoring the history file; this copy will rank as unrelated to others", "error", err)
	}
	// If the server fails to load the data, the operator must still know which copy is on the volume.
	a.status.update(func(s *snapshot) { s.Copy = past.Copy })
	if !a.env.release().CanRead(past.Engine) {
		return nil, nil, datadir.UnreadableError(fmt.Sprintf("%s cannot read data written by %s", a.env.release(), past.Engine))
	}
	if past.RestoredAOF && !dir.AOFOn {
		if past, err = a.convertRestoredAOF(ctx, dir); err != nil {
			return nil, nil, err
		}
	}
	tracker := newCopyTracker(a.env.Name, past, dir.ChangeSince(past))
	startOnly, err := dir.PrepareLoad(past)
	if err != nil {
		return nil, nil, fmt.Errorf("finding the data: %w", err)
	}

	if mustHold {
		if err := a.cluster.hold(ctx, tracker.expectedCopy(dir.AOFOn)); err != nil {
			return nil, nil, err
		}
		if lostBytes := a.cluster.bytesBeyondNewOwner(ctx); lostBytes > 0 {
			if err := a.aside.moveData(lostBytes); err != nil {
				return nil, nil, fmt.Errorf("setting the data aside: %w", err)
			}
			tracker = newCopyTracker(a.env.Name, datadir.HistoryFile{}, datadir.Change{})
			startOnly = nil
		}
	}

	// If it is cut off before it hears of the new owner, it serves its old slots. It has no replica, so this refuses writes.
	if a.role.isReplacedOwner.Load() {
		startOnly.Add(redis.FenceSetting, "1")
	}

	// The mounted settings lag behind a scale-out, so a server that last ran with peers assumes that it still has some.
	mayHavePeers := !a.settings.get().SingleMember || past.HadPeers
	parked := a.env.Pod.Mode == agentapi.Replication && mayHavePeers
	a.role.promotable.Store(!parked)
	a.role.unlocked.Store(false)
	if a.env.isCluster() {
		startOnly.Add(noFailoverDirective, "yes")
	}
	if parked {
		startOnly = append(startOnly, parkedConfig(a.settings.get())...)
		if past.WasPrimary { // Clients may still be routed here, and must be disconnected once the route has moved.
			a.status.update(func(s *snapshot) { s.demotedAt = time.Now() })
		}
	}
	return a.newDataMode(tracker), startOnly, nil
}

// newDataMode must be called before the server starts, because a full sync may replace the AOF before the first poll.
func (a *agent) newDataMode(tracker *copyTracker) *dataMode {
	dir := a.settings.dataDir()
	cutOff := &cutOffSnapshotter{env: a.env, status: a.status, server: a.server}
	mode := &dataMode{
		env: a.env, status: a.status, settings: a.settings, role: a.role, peers: a.peers, tracker: tracker,
		historyWriter: newHistoryWriter(a.env.log, a.settings),
		guard: &overwriteGuard{env: a.env,
			settings: a.settings, aside: a.aside, cutOff: cutOff,
			copy: tracker.expectedCopy(dir.AOFOn), files: dir.OpenAOF(),
		},
	}
	mode.workers = append(mode.workers, mode.historyWriter.run, a.aside.run)
	if !a.env.isStandalone() {
		keeper := &termKeeper{
			env: a.env, status: a.status, settings: a.settings, server: a.server, peers: a.peers,
			lease: a.lease, suspender: a.suspender, interrupts: a.interrupts, operator: a.operator,
		}
		exemption := &exemptionChecker{env: a.env, status: a.status, settings: a.settings, role: a.role, peers: a.peers, lease: a.lease}
		mode.workers = append(mode.workers, keeper.run, a.candidate.run, exemption.run)
	}
	switch a.env.Pod.Mode {
	case agentapi.Cluster:
		mode.cluster = &clusterPoller{settings: a.settings, role: a.role, acl: a.acl}
		mode.workers = append(mode.workers, cutOff.run)
	case agentapi.Replication:
		joiner := &joiner{env: a.env, status: a.status, settings: a.settings, server: a.server, role: a.role, peers: a.peers, aside: a.aside, lease: a.lease}
		checker := &primaryChecker{env: a.env, status: a.status, peers: a.peers}
		promoter := &selfPromoter{env: a.env, status: a.status, settings: a.settings, server: a.server, role: a.role, candidate: a.candidate}
		mode.workers = append(mode.workers, cutOff.run, joiner.awaitFirstRole, joiner.rejoin, joiner.followElections, promoter.run)
		mode.workers = append(mode.workers, a.clients.run, a.clients.moveRefusedWriters, checker.run, a.importer.run)
		gateKeeper := &gateKeeper{env: a.env, status: a.status, settings: a.settings, server: a.server, lease: a.lease, gate: a.gate}
		mode.workers = append(mode.workers, gateKeeper.run)
	}
	return mode
}

// startServer writes the config and the ACL file, and starts the server process.
func (a *agent) startServer(startOnly redisconf.Config) (*process, error) {
	path := filepath.Join(a.env.ConfigDir, "redis.conf")
	if a.env.isSentinel() {
		path = filepath.Join(a.env.ConfigDir, "sentinel.conf")
	}
	s := a.settings.get()
	config := renderConfig(a.env, s)
	if err := a.acl.writeFile(s); err != nil {
		return nil, err
	}
	if err := renameio.WriteFile(path, []byte(config.String()+startOnly.String()), 0o600); err != nil {
		return nil, err
	}
	a.server.startedWith.Store(&s.custom)
	a.server.config.Store(&config)
	a.server.busPort.Store(int64(derivedBusPort(config)))

	command := exec.Command(a.env.program.path, a.env.serverArguments(path)...) //nolint:noctx // Only a safe stop may end the server.
	if a.volumeLock.file != nil {
		command.ExtraFiles = []*os.File{a.volumeLock.file}
	}
	process, err := startProcess(command, func(line string) {
		_, _ = io.WriteString(a.env.Output, a.settings.get().hideSentinelPasswords(line))
	})
	if err != nil {
		return nil, err
	}
	a.status.update(func(s *snapshot) { s.started = true })
	a.server.process.Store(process)
	return process, nil
}
