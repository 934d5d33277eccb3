package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// sentinelInfoPeriod replaces Sentinel's 10 s, during which it could not promote a replica that has just joined.
const sentinelInfoPeriod = time.Second

// sentinelMode is the serverMode of a Sentinel. That starts with no group to monitor, so that it never acts on
// addresses from an earlier run.
type sentinelMode struct {
	env           *environment
	status        *statusStore
	settings      *settingsStore
	server        *localServer
	peers         *peers
	infoPeriodSet bool
}

// poll reports the Sentinel as ready once it monitors the group, or at once if the settings name none.
func (m *sentinelMode) poll(ctx context.Context, conn *redis.Conn) (func(*snapshot), error) {
	if !m.infoPeriodSet && m.env.release().AtLeast(7, 0) {
		if err := conn.SetInfoPeriod(ctx, sentinelInfoPeriod); err != nil {
			return nil, err
		}
		m.infoPeriodSet = true
	}
	group := m.settings.get().Group
	if group == nil {
		if err := conn.Ping(ctx); err != nil {
			return nil, err
		}
		return func(s *snapshot) {
			s.State = agentapi.Up
			s.ready = true
		}, nil
	}
	view, err := conn.Group(ctx, group.Name)
	if err != nil {
		return nil, err
	}
	var summary string
	if view != nil {
		summary = fmt.Sprintln(view.Primary, view.DownFor > 0, view.FailingOver, view.Has(*group),
			len(view.Replicas), countDownPeers(view.Replicas), len(view.Sentinels), countDownPeers(view.Sentinels))
	}
	return func(s *snapshot) {
		s.State = agentapi.Up
		s.ready = view != nil
		s.sentinelSummary = summary
	}, nil
}

func countDownPeers(peers []redis.Peer) (count int) {
	for _, peer := range peers {
		if peer.Down {
			count++
		}
	}
	return count
}

// runBackground finds the primary for a Sentinel that monitors none, for when the operator is away.
func (m *sentinelMode) runBackground(ctx context.Context) {
	for sleep(ctx, rejoinInterval) {
		s := m.settings.get()
		current := m.status.read()
		monitorsNothing := current.State == agentapi.Up && !current.ready
		if !monitorsNothing || s.Group == nil {
			continue
		}
		login := redis.Dialer{User: agentapi.SentinelUser, Password: s.Credentials.Sentinel, TLS: s.peerTLS}
		primary, found := m.findSolePrimary(ctx, login)
		if !found {
			continue
		}
		err := m.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
			return conn.Monitor(ctx, *s.Group, primary, login)
		})
		m.env.log.Info("Found the primary", "primary", primary, "error", err)
	}
}

// findSolePrimary returns the group's primary, if every member answers and exactly one is a primary.
func (m *sentinelMode) findSolePrimary(ctx context.Context, login redis.Dialer) (primary redis.Address, found bool) {
	ctx, cancel := context.WithTimeout(ctx, rejoinInterval)
	defer cancel()
	var primaries []redis.Address
	for _, member := range m.peers.members(ctx) {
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

func (m *sentinelMode) exited(bool) {}

// applySentinelCredentials gives a running Sentinel a changed password. If the change is no step of a rotation, the
// RedisReplication was deleted and created again, and so the Sentinel also stops monitoring the old one.
func applySentinelCredentials(ctx context.Context, conn *redis.Conn, previous, next *settings) error {
	password := next.Credentials.Sentinel
	if password == previous.Credentials.Sentinel || previous.Group == nil {
		return nil
	}
	name := previous.Group.Name
	view, err := conn.Group(ctx, name)
	if view != nil {
		isRotation := password == previous.Rotation.Accepted.Sentinel
		if isRotation {
			err = conn.Configure(ctx, redis.Group{Name: name, Options: map[string]string{"auth-pass": password}})
		} else {
			err = conn.Unmonitor(ctx, name)
		}
	}
	return errors.Join(err, conn.SetPeerPassword(ctx, next.Credentials.SentinelPeer()))
}

// hideSentinelPasswords cleans a line of the server's log. Sentinel 6.2 logs auth-pass.
func (s *settings) hideSentinelPasswords(line string) string {
	for _, password := range []string{s.Credentials.Sentinel, s.Rotation.Accepted.Sentinel} {
		if password != "" {
			line = strings.ReplaceAll(line, password, "(hidden)")
		}
	}
	return line
}
