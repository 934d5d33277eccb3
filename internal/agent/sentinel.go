package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// sentinelInfoPeriod replaces Sentinel's 10 s, during which it could not promote a replica that has just joined.
const sentinelInfoPeriod = time.Second

// sentinelWatcher watches a Sentinel. It starts with no group, so it can never act on addresses from an earlier life.
type sentinelWatcher struct {
	*agent
	tuned bool
}

func (w *sentinelWatcher) look(ctx context.Context, conn *redis.Conn) (func(*view), error) {
	if !w.tuned && w.program.engine.AtLeast(7, 0) {
		if err := conn.SetInfoPeriod(ctx, sentinelInfoPeriod); err != nil {
			return nil, err
		}
		w.tuned = true
	}
	group := w.settings.Load().Group
	if group == nil {
		return func(v *view) { v.State, v.ready = agentapi.Up, true }, conn.Ping(ctx)
	}
	seen, err := conn.Group(ctx, group.Name)
	if err != nil {
		return nil, err
	}
	return func(v *view) {
		v.State, v.ready, v.sentinelView = agentapi.Up, seen != nil, ""
		if seen != nil {
			v.sentinelView = fmt.Sprintln(seen.Primary, seen.DownFor > 0, seen.FailingOver, seen.Has(*group),
				len(seen.Replicas), countDown(seen.Replicas), len(seen.Sentinels), countDown(seen.Sentinels))
		}
	}, nil
}

func countDown(peers []redis.Peer) (count int) {
	for _, peer := range peers {
		if peer.Down {
			count++
		}
	}
	return count
}

// attend finds the primary for a Sentinel that has none, for when the operator is away.
func (w *sentinelWatcher) attend(ctx context.Context) {
	for sleep(ctx, rejoinPause) {
		s := w.settings.Load()
		if v := w.board.read(); v.State != agentapi.Up || v.ready || s.Group == nil {
			continue
		}
		login := redis.Dialer{User: agentapi.SentinelUser, Password: s.Credentials.Sentinel, TLS: s.tls}
		if primary, ok := w.solePrimary(ctx, login); ok {
			err := w.withServer(ctx, func(ctx context.Context, conn *redis.Conn) error {
				return conn.Monitor(ctx, *s.Group, primary, login)
			})
			w.log.Info("Found the primary", "primary", primary, "error", err)
		}
	}
}

func (w *sentinelWatcher) solePrimary(ctx context.Context, login redis.Dialer) (redis.Address, bool) {
	ctx, cancel := context.WithTimeout(ctx, rejoinPause)
	defer cancel()
	var primaries []redis.Address
	for _, member := range w.members(ctx, w.settings.Load().MemberPort) {
		info, err := login.Info(ctx, member)
		if err != nil {
			return redis.Address{}, false
		}
		if info.IsPrimary {
			primaries = append(primaries, member)
		}
	}
	if len(primaries) != 1 {
		return redis.Address{}, false
	}
	return primaries[0], true
}

func (w *sentinelWatcher) exited(bool) {}

// applySentinelSettings handles a replication that was deleted and made again, and so has new credentials.
func applySentinelSettings(ctx context.Context, conn *redis.Conn, previous, next *settings) error {
	if next.Credentials.Sentinel == previous.Credentials.Sentinel || previous.Group == nil {
		return nil
	}
	seen, err := conn.Group(ctx, previous.Group.Name)
	if seen != nil {
		err = conn.Unmonitor(ctx, previous.Group.Name)
	}
	return errors.Join(err, conn.SetPeerPassword(ctx, next.Credentials.SentinelPeer()))
}
