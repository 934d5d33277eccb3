package agent

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// applySettings changes what the running server lets be changed, and publishes what needs a restart.
func (a *agent) applySettings(ctx context.Context, m mounted) error {
	previous := a.settings.Load()
	next, err := a.parseSettings(m)
	if err != nil {
		return err
	}
	renewed := m.certificate() != previous.mounted.certificate()
	if renewed {
		if err := redis.CheckOwnCertificate(next.tls); err != nil {
			return fmt.Errorf("keeping the old certificate: %w", err)
		}
	}
	var values map[string]string
	// A new password needs no trial.
	if renewed || len(a.running.Load().Differences(a.config(next))) > 0 || next.fileError != nil ||
		next.ownUsers().String() != previous.ownUsers().String() {
		values, err = a.vet(ctx, next, func() bool {
			next.fileUsers, next.fileError = previous.fileUsers, nil
			return next.use(previous.Input()) == nil
		})
		if err != nil {
			return err
		}
	}
	// A handover or a stop depends on its connections and on the rights that it has withdrawn.
	if !a.roleChange.TryLock() {
		return errRoleChanging
	}
	defer a.roleChange.Unlock()
	if a.board.read().Stopping {
		return errRoleChanging
	}
	var restartFor []string
	err = a.withServer(ctx, func(ctx context.Context, conn *redis.Conn) error {
		if err := a.updateUsers(ctx, conn, next); err != nil {
			return err
		}
		if a.isSentinel() {
			restartFor = a.startedWith.Load().Differences(next.custom)
			return applySentinelSettings(ctx, conn, previous, next)
		}
		if restartFor, err = a.reconfigure(ctx, conn, next, values); err == nil && renewed {
			err = conn.Set(ctx, "tls-cert-file", a.Pod.TLS.Cert) // It reads the key and the CA again too.
		}
		return err
	})
	if err != nil {
		return err
	}
	if renewed && a.isSentinel() {
		a.settings.Store(next)
		a.restartSentinel(ctx)
		return nil
	}
	a.board.update(func(v *view) { v.RestartFor = restartFor })
	a.adopt(next)
	a.log.Info("Applied new settings", "refused", next.refusal, "needRestart", restartFor)
	return nil
}

// bootGuards are settings that a parked server keeps until it has a role.
var bootGuards = []string{"replica-priority", "replica-serve-stale-data"}

// reconfigure gives each changed setting the value that a new server would have. It returns the names of those that
// cannot be set so.
func (a *agent) reconfigure(ctx context.Context, conn *redis.Conn, next *settings, values map[string]string) ([]string, error) {
	wanted := a.config(next)
	pending := a.running.Load().Differences(wanted)
	for range 2 { // One setting may be refused until another has changed.
		var left []string
		for _, name := range pending {
			value, done := values[name]
			if done && (a.enlisted.Load() || !slices.Contains(bootGuards, name)) {
				var err error
				if done, err = setAndReadBack(ctx, conn, name, value); err != nil {
					return nil, err
				}
			}
			if done {
				a.running.Store(new(slices.Concat(a.running.Load().Without(name), wanted.Only(name))))
			} else {
				left = append(left, name)
			}
		}
		pending = left
	}
	return pending, nil
}

// setAndReadBack reports whether the server has the value now. It may have had it anyway, which saves a restart.
func setAndReadBack(ctx context.Context, conn *redis.Conn, name, value string) (bool, error) {
	refusal := conn.Set(ctx, name, value)
	if refusal != nil && (!redis.IsReply(refusal) || !strings.Contains(refusal.Error(), ": ERR ")) { // Such as BUSY.
		return false, refusal
	}
	now, err := conn.Get(ctx, name)
	return now == value, err
}

// sentinelStagger keeps the Sentinels of a set from starting again at the same moment.
const sentinelStagger = 1500 * time.Millisecond

// restartSentinel ends the process, not the container. Sentinel has no command that reloads a certificate.
func (a *agent) restartSentinel(ctx context.Context) {
	ordinal, _ := strconv.Atoi(a.Name[strings.LastIndexByte(a.Name, '-')+1:])
	if sleep(ctx, time.Duration(ordinal)*sentinelStagger) {
		a.log.Info("Starting Sentinel again, with the new certificate")
		a.interrupt(errStartAgain)
	}
}
