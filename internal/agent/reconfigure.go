package agent

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// applySettings changes what the running server lets be changed, and publishes what needs a restart.
func (a *agent) applySettings(ctx context.Context, m mounted) error {
	previous := a.settings.Load()
	next, err := a.parseSettings(m)
	if err != nil {
		return err
	}
	working := previous.Input()
	values, err := a.vet(ctx, next, &working)
	if err != nil {
		return err
	}
	// A handover or a stop depends on its connections and on the rights that it has withdrawn. The next poll retries.
	if !a.roleChange.TryLock() {
		return nil
	}
	defer a.roleChange.Unlock()
	if a.board.read().Stopping {
		return nil
	}
	if err := a.reloadUsers(ctx, previous, next); err != nil {
		return err
	}
	var restartFor []string
	renewed := next.mounted.certificate() != previous.mounted.certificate()
	err = a.withServer(ctx, func(ctx context.Context, conn *redis.Conn) error {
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

func (a *agent) reloadUsers(ctx context.Context, previous, next *settings) error {
	if a.acl(next).String() == a.acl(previous).String() {
		return nil
	}
	if err := a.writeACL(next); err != nil {
		return err
	}
	return a.withServer(ctx, func(ctx context.Context, conn *redis.Conn) error {
		if err := conn.LoadACL(ctx); redis.IsReply(err) {
			return errors.Join(err, a.writeACL(previous))
		}
		return nil // Some releases close the connection that asked.
	})
}

// bootGuards are settings that a parked server keeps until it has a role.
var bootGuards = []string{"replica-priority", "replica-serve-stale-data"}

// reconfigure gives each changed setting the value that a new server would have, and reads it back. It returns the
// names of those that cannot be set so.
func (a *agent) reconfigure(ctx context.Context, conn *redis.Conn, next *settings, values map[string]string) (restartFor []string, err error) {
	running, wanted := *a.running.Load(), a.config(next)
	for _, name := range running.Differences(wanted) {
		value, settable := values[name]
		if settable && !a.enlisted.Load() && slices.Contains(bootGuards, name) {
			continue
		}
		if settable {
			var now string
			if err = conn.Set(ctx, name, value); err == nil {
				now, err = conn.Get(ctx, name)
			}
			if err != nil && !redis.IsReply(err) {
				return nil, err
			}
			settable = err == nil && now == value
		}
		if !settable {
			restartFor = append(restartFor, name)
		}
	}
	kept := slices.DeleteFunc(slices.Clone(running), func(d redisconf.Directive) bool { return !slices.Contains(restartFor, d.Name) })
	applied := slices.Concat(wanted.Without(restartFor...), kept)
	a.running.Store(&applied)
	return restartFor, nil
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
