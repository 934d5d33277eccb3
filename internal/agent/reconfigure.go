package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// sentinelStagger keeps the Sentinels of a set from starting again at the same moment.
const sentinelStagger = 1500 * time.Millisecond

// parkedDirectives keep their values from parkedConfig until the server is promotable.
var parkedDirectives = []string{"replica-priority", "replica-serve-stale-data"}

// reconfigurer brings the mounted settings to the server: before it starts, and whenever they change while it runs.
type reconfigurer struct {
	env         *environment
	status      *statusStore
	settings    *settingsStore
	server      *localServer
	role        *roleState
	acl         *aclManager
	dryRunner   *dryRunner
	userChecker *userChecker
	interrupts  interrupts
}

// loadForStart reads, validates and publishes the settings for a server that is about to start. If the user's input is
// refused, the last that is known to work takes its place.
func (r *reconfigurer) loadForStart(ctx context.Context) error {
	files, err := readMountedFiles(r.env)
	if err != nil {
		return err
	}
	next, err := r.settings.parse(files)
	if err != nil {
		return err
	}
	if err := writeBusFiles(r.env, next); err != nil {
		return err
	}
	hasUserInput := len(next.Origins) > 0 || len(next.Users.Declared()) > 0 || r.env.Pod.ACLFile != ""
	if hasUserInput { // Our own lines need no dry run.
		useLastKnownGood := func() bool { return next.LastKnownGood != nil && next.setInput(*next.LastKnownGood) == nil }
		_, err = r.dryRunner.validateOrFallBack(ctx, next, useLastKnownGood)
	}
	if err == nil {
		err = r.userChecker.fill(ctx, next)
	}
	r.settings.publish(next) // Even if they are refused, since the HTTP API needs their token.
	return err
}

// run applies each change of the mounted files to the running server, until ctx ends.
func (r *reconfigurer) run(ctx context.Context) {
	// attempted are the files of the last attempt. If that failed, the server may have taken a part of them.
	attempted := r.settings.get().mounted
	var failure error
	every(ctx, settingsPollInterval, func() {
		files, problem := readMountedFiles(r.env)
		if problem == nil {
			current := r.status.read()
			canApply := current.State == agentapi.Up && !current.Stopping
			mayRetry := failure != nil && !isRefused(failure) // The same files would be refused again.
			needsApply := !files.equal(attempted) || mayRetry
			if canApply && needsApply {
				attempted = files
				failure = r.apply(ctx, files)
			}
			// A role change or a timeout is not an error in the settings, so it is not reported.
			mustWait := errors.Is(failure, errRoleChanging) || redis.IsTimeout(failure)
			if !mustWait && ctx.Err() == nil {
				problem = failure
			}
		}
		r.status.update(func(s *snapshot) {
			s.SettingsError = r.settings.get().refusal
			if problem != nil {
				s.SettingsError = redis.Cause(problem)
			}
		})
	})
}

// apply changes what the running server lets be changed, and publishes what needs a restart. If the user's new config or
// users are refused, the server keeps the old ones, and still gets the rest, such as a new password.
func (r *reconfigurer) apply(ctx context.Context, files mountedFiles) error {
	previous := r.settings.get()
	next, err := r.settings.parse(files)
	if err != nil {
		return err
	}
	newCertificate := files.certificateHash() != previous.mounted.certificateHash()
	if newCertificate {
		if err := redis.CheckOwnCertificate(next.tls); err != nil {
			return fmt.Errorf("keeping the old certificate: %w", err)
		}
	}
	newBusFiles := hasBusIdentity(r.env, next) && !bytes.Equal(next.busTrust(), previous.busTrust())
	if newBusFiles {
		if err := writeBusFiles(r.env, next); err != nil {
			return err
		}
	}
	var values map[string]string
	if newCertificate || r.needsDryRun(previous, next) {
		keepPrevious := func() bool {
			next.fileUsers = previous.fileUsers
			next.fileError = nil
			return next.setInput(previous.Input()) == nil
		}
		if values, err = r.dryRunner.validateOrFallBack(ctx, next, keepPrevious); err != nil {
			return err
		}
	}

	if err := r.userChecker.fill(ctx, next); err != nil {
		return err
	}

	// A handover or a stop depends on its connections and on the rights that it has withdrawn.
	if !r.role.changeLock.TryLock() {
		return errRoleChanging
	}
	defer r.role.changeLock.Unlock()
	if r.status.read().Stopping {
		return errRoleChanging
	}
	var restartFor []string
	err = r.server.do(ctx, func(ctx context.Context, conn *redis.Conn) (err error) {
		if err := r.acl.apply(ctx, conn, next); err != nil {
			return err
		}
		if r.env.isSentinel() {
			restartFor = r.server.startedWith.Load().Differences(next.custom)
			return applySentinelCredentials(ctx, conn, previous, next)
		}
		if restartFor, err = r.applyConfig(ctx, conn, next, values); err != nil {
			return err
		}
		certificate := r.server.config.Load().Value("tls-cert-file", "")
		hasNewTLSFiles := newCertificate || newBusFiles
		if certificate != "" && hasNewTLSFiles {
			return conn.Set(ctx, "tls-cert-file", certificate) // It reads the key and the CA again too.
		}
		return nil
	})
	if err != nil {
		return err
	}

	dialsDifferently := (next.peerTLS == nil) != (previous.peerTLS == nil) || next.AnnounceHostname != previous.AnnounceHostname
	if r.env.isSentinel() && (newCertificate || dialsDifferently) {
		r.settings.current.Store(next) // The status reports them only once the next run has them.
		r.restartSentinel(ctx)
		return nil
	}
	r.status.update(func(s *snapshot) { s.RestartFor = restartFor })
	r.settings.publish(next)
	r.env.log.Info("Applied new settings", "refused", next.refusal, "needRestart", restartFor)
	return nil
}

// needsDryRun reports whether the config or the user's ACL has changed. A new password alone needs no dry run.
func (r *reconfigurer) needsDryRun(previous, next *settings) bool {
	configChanged := len(r.server.config.Load().Differences(renderConfig(r.env, next))) > 0
	usersChanged := next.declaredUsers().String() != previous.declaredUsers().String()
	return configChanged || usersChanged || next.fileError != nil
}

// applyConfig gives each changed directive the value that it had in the dry run. It returns the names of those that
// cannot be changed without a restart.
func (r *reconfigurer) applyConfig(ctx context.Context, conn *redis.Conn, next *settings, values map[string]string) ([]string, error) {
	desired := renderConfig(r.env, next)
	pending := r.server.config.Load().Differences(desired)
	for range 2 { // One directive may be refused until another has changed.
		var refused []string
		for _, name := range pending {
			applied, err := r.applyDirective(ctx, conn, name, values)
			if err != nil {
				return nil, err
			}
			if !applied {
				refused = append(refused, name)
				continue
			}
			updated := slices.Concat(r.server.config.Load().Without(name), desired.Only(name))
			r.server.config.Store(&updated)
		}
		pending = refused
	}
	return pending, nil
}

// applyDirective sets one directive to its entry in values. It reports false if the directive takes a restart to change.
func (r *reconfigurer) applyDirective(ctx context.Context, conn *redis.Conn, name string, values map[string]string) (bool, error) {
	value, known := values[name]
	if !known { // CONFIG GET does not report it, so CONFIG SET cannot change it.
		return false, nil
	}
	if !r.role.promotable.Load() && slices.Contains(parkedDirectives, name) {
		return true, nil // markPromotable will set it.
	}
	if name == "maxclients" { // A dialPastLimit under way would put the old value back.
		if err := r.server.reserve.lock.Acquire(ctx, 1); err != nil {
			return false, err
		}
		defer r.server.reserve.lock.Release(1)
	}
	if err := conn.Set(ctx, name, value); err != nil {
		isRefusal := redis.IsReply(err) && strings.Contains(err.Error(), ": ERR ")
		if !isRefusal { // Such as BUSY, which says nothing about the directive.
			return false, err
		}
	}
	// Even after a refusal the server may have the value already, as when a default is spelled out.
	actual, err := conn.Get(ctx, name)
	return actual == value, err
}

// restartSentinel restarts the process, not the container. Sentinel has no command that changes its TLS settings.
func (r *reconfigurer) restartSentinel(ctx context.Context) {
	name := r.env.Name
	ordinal, _ := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:])
	if sleep(ctx, time.Duration(ordinal)*sentinelStagger) {
		r.env.log.Info("Starting Sentinel again, with the new certificate or addresses")
		r.interrupts.send(errStartAgain)
	}
}
