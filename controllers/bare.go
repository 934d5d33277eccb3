package controllers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/handover"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// A bare pod is one that the Opstree operator made. This file does for it what it can of an agent's work.

const (
	// barePoll is how often bare pods are looked at, as they announce nothing.
	barePoll = time.Second
	// A primary pings its replicas every ten seconds. bareStale is how long one without a link counts as in sync.
	bareSilence, bareStale = 11 * time.Second, 30 * time.Second
)

func (s *server) probeBare(ctx context.Context) {
	err := s.query(ctx)
	if redis.IsRefusedLogin(err) {
		s.conn.Close()
		if err = s.declareUsers(ctx); err == nil {
			err = s.query(ctx)
		}
	}
	m, info := &s.member, s.info
	neverLinked := info.IsPrimary && len(info.Replicas) == 0 || !info.IsPrimary && !info.LinkUp && info.LinkDownFor < 0
	if err == nil && s.set.Mode == agentapi.Replication && neverLinked && !info.Continues() && !info.Loading {
		var wrote bool
		wrote, err = s.conn.TookWrites(ctx)
		s.pristine = !wrote
	}
	switch {
	case redis.IsReply(err):
		m.State, m.Detail = topology.Busy, redis.Cause(err)
	case err != nil && m.State == topology.Unreachable:
		m.Detail = redis.Cause(err)
	case err != nil:
	case info.Loading:
		m.State, m.Detail = topology.Loading, "its server is loading"
	default:
		m.State, m.Detail, m.Engine, m.IsPrimary, m.LinkUp = topology.Up, "", info.Engine, info.IsPrimary, info.LinkUp
		m.Copy, m.PrimarySilent = s.bareCopy(), info.LinkIdleFor > bareSilence
		m.Promotable = info.Priority > 0 && !m.Leaving && !neverLinked && info.LinkDownFor < bareStale
	}
}

// declareUsers logs in as the Opstree operator did, and adds the internal users. They last until the server restarts.
func (s *server) declareUsers(ctx context.Context) (err error) {
	stored := s.set.stored
	for _, password := range append(stored.Passwords(), "") { // Embedded Sentinels have none, whatever the spec says.
		err = redis.Dialer{Password: password, TLS: s.set.tls}.With(ctx, s.address(), func(conn *redis.Conn) error {
			info, err := conn.Info(ctx)
			if err != nil {
				return err
			}
			// The operator's own comes last, so that a login as that proves the others.
			users := stored.Credentials.Users(s.set.Mode, info.Engine)[1:]
			for i, user := range users {
				if user.Name == agentapi.SentinelUser && !s.set.IsSentinel() {
					users[i].Rules = append(user.Rules, strings.Fields(agentapi.ReassignRights)...)
				}
			}
			return conn.DeclareUsers(ctx, append(users, agentapi.NewUser(agentapi.OperatorUser, agentapi.AllRights, stored.Credentials.Operator)))
		})
		if !redis.IsRefusedLogin(err) {
			break
		}
	}
	return err
}

// bareCopy is as much of a lineage as Redis remembers.
func (s *server) bareCopy() history.Copy {
	info := s.info
	if info.Keys == 0 && (s.pristine || s.set.IsCluster() && !info.IsPrimary && info.LinkDownFor < 0) {
		return history.Copy{}
	}
	held := history.Copy{Offset: info.Offset, Keys: info.Keys, Live: !s.pristine, Complete: info.IsPrimary && !s.pristine}
	head := history.Era{ID: info.ReplID}
	if info.Continues() {
		held.Lineage, head.Start, head.ParentEnd = history.Lineage{{ID: info.PreviousReplID}}, info.PreviousEnd, info.PreviousEnd
	}
	if info.IsPrimary {
		head.Writer = s.name
	}
	held.Lineage = append(held.Lineage, head)
	return held
}

func (p *pass) trackBare(s *server) {
	if s.member.State != topology.Up || !s.info.Parked() {
		delete(p.memory.parkedSince, s.name)
		return
	}
	if p.memory.parkedSince[s.name].IsZero() {
		p.memory.parkedSince[s.name] = time.Now()
	}
	s.member.ParkedFor = time.Since(p.memory.parkedSince[s.name])
}

func rankPristine(g *topology.Group, servers []*server) {
	var names []string
	for _, s := range servers {
		if s.pristine && s.member.State == topology.Up {
			names = append(names, s.name)
		}
	}
	g.RankRebooted(names)
}

// handOverBare runs the handover from here, within the pass.
func (p *pass) handOverBare(ctx context.Context, s *server, servers []*server, targets []string) error {
	login := s.set.login()
	h := handover.Handover{
		DialPrimary: func(ctx context.Context) (*redis.Conn, error) { return login.Dial(ctx, s.address()) },
		Peers:       login, Targets: targets,
		Reroute: func(ctx context.Context) { _ = p.rerouteBare(ctx, s, servers) }, // Its restart moves the clients at the latest.
	}
	if s.set.IsCluster() { // Nobody else moves slots while this pass runs.
		h.Shard = &handover.Shard{LockSlots: func(context.Context, bool) error { return nil }}
	}
	_, err := h.Run(ctx)
	return err
}

func (p *pass) rerouteBare(ctx context.Context, old *server, servers []*server) error {
	info, err := old.conn.Info(ctx)
	i := slices.IndexFunc(servers, func(s *server) bool { return s.at(info.Follows) })
	if err != nil || i < 0 {
		return err
	}
	if err := errors.Join(p.setRole(ctx, servers[i], k8sutils.RolePrimary), p.setRole(ctx, old, k8sutils.RoleReplica)); err != nil {
		return err
	}
	route := redis.Address{Host: old.set.ServiceHost(v1beta2.PrimaryServiceName(old.set.Name)), Port: int(old.set.Port)}
	limited, cancel := context.WithTimeout(ctx, handover.RouteLimit)
	defer cancel()
	_, err = backoff.Retry(limited, func() (redis.Info, error) {
		info, err := old.set.login().Info(limited, route)
		if err == nil && !info.IsPrimary {
			err = errors.New("the route has not moved")
		}
		return info, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(afterAction)))
	return errors.Join(err, old.conn.DisconnectClients(ctx))
}
