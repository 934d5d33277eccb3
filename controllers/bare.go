package controllers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/handover"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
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
	unprepared := redis.IsRefusedLogin(err)
	if unprepared {
		s.conn.Close()
		if err = s.prepare(ctx); err == nil {
			err = s.query(ctx)
		}
	}
	m, info := &s.member, s.info
	neverLinked := info.IsPrimary && len(info.Replicas) == 0 || !info.IsPrimary && !info.LinkUp && info.LinkDownFor < 0
	if err == nil && s.set.Mode == agentapi.Replication && neverLinked && !info.Continues() && !info.Loading {
		var wrote bool
		wrote, err = s.conn.TookWrites(ctx)
		s.pristine = err == nil && !wrote
	}
	if unprepared && s.pristine { // A Sentinel that came before its user did would never try to log in again.
		err = s.conn.DisconnectClients(ctx)
	}
	switch {
	case redis.IsRefusedLogin(err):
		m.State, m.Detail, s.lockedOut = topology.Busy, "it refuses the password", true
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

// dialer leaves out TLS for embedded Sentinels, which the Opstree operator runs without.
func (s slot) dialer(login redis.Dialer) redis.Dialer {
	if s.set.Embedded && s.bare() {
		login.TLS = nil
	}
	return login
}

func (p *pass) loadEnvPassword(ctx context.Context, w *workload) error {
	for _, variable := range w.Env {
		if variable.Name != "REDIS_PASSWORD" || !slices.ContainsFunc(w.slots, slot.bare) {
			continue
		}
		w.envPassword = variable.Value
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			secret, err := p.secret(ctx, from.SecretKeyRef.Name)
			if secret == nil {
				return err
			}
			w.envPassword = string(secret.Data[from.SecretKeyRef.Key])
		}
	}
	return nil
}

// prepare logs in as the Opstree operator did, and sets what lasts only until the server restarts.
func (s *server) prepare(ctx context.Context) (err error) {
	// Embedded Sentinels have no password, whatever the spec says.
	for _, password := range slices.Compact(append(s.set.stored.Passwords(), strings.TrimSpace(s.set.envPassword), "")) {
		err = s.dialer(redis.Dialer{Password: password, TLS: s.set.tls}).With(ctx, s.address(), func(conn *redis.Conn) error {
			info, err := conn.Info(ctx)
			if err != nil {
				return err
			}
			for _, item := range ptr.Deref(s.set.RedisConfig, v1beta2.RedisConfig{}).DynamicConfig {
				name, value, _ := strings.Cut(item, " ")
				_ = conn.Set(ctx, name, value) // A refusal must not stop the healing. The agent reports it after the rollout.
			}
			return conn.DeclareUsers(ctx, s.set.bareUsers(info.Engine))
		})
		if !redis.IsRefusedLogin(err) {
			break
		}
	}
	return err
}

// bareUsers has the operator's own user last, so that a login as that proves the others.
func (w *workload) bareUsers(release engine.Engine) (users redisconf.ACL) {
	for _, user := range w.stored.Credentials.Users(w.Mode, release) {
		if user.Name == agentapi.SentinelUser && !w.IsSentinel() {
			user.Rules = append(user.Rules, strings.Fields(agentapi.ReassignRights)...)
		}
		if user.Name != agentapi.OperatorUser {
			users = append(users, user)
		}
	}
	return append(users, agentapi.NewUser(agentapi.OperatorUser, agentapi.AllRights, w.stored.Credentials.Operator))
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

func (p *pass) trackBare(ctx context.Context, s *server, servers []*server) {
	if s.lockedOut {
		p.hinder(stalled(v1beta2.ReasonInvalidConfig, "%s refuses the password of redisSecret. Put the password that it "+
			"runs with into that Secret, until the pods are replaced.", s.name))
	}
	// Behind a node port or a service mesh its primary lists it at another address, and no rollout could count on it.
	if s.member.State == topology.Up && s.info.LinkUp && !s.set.untouched() && !slices.ContainsFunc(servers, func(primary *server) bool {
		return slices.ContainsFunc(primary.info.Replicas, func(r redis.Replica) bool { return s.at(r.Address) })
	}) {
		limited, cancel := context.WithTimeout(ctx, answerLimit)
		defer cancel()
		_ = s.conn.AnnounceAs(limited, s.ip()) // The next pass tries again.
	}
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
		if s.member.State == topology.Up && (s.pristine || s.set.Adopted() && g.Untraced(s.member)) {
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
