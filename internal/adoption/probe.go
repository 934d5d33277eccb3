package adoption

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/topology"
)

const (
	// primarySilentAfter is a little more than the ten seconds between two pings of a primary to its replicas.
	primarySilentAfter = 11 * time.Second
	// staleAfter is how long a replica without a link still counts as in sync.
	staleAfter = 30 * time.Second
)

// prober works out from a server alone what its agent would report.
type prober struct {
	workload *inventory.Workload
	// envPassword is the value that spec.env gives to REDIS_PASSWORD.
	envPassword string
}

// Prober returns the observe.Set.ProbeAgentless of a workload, or nil if all its pods have agents.
func (a Adopter) Prober(ctx context.Context, w *inventory.Workload) (func(context.Context, *observe.Server), error) {
	if !w.HasPod(inventory.Pod.IsAgentless) {
		return nil, nil
	}
	p := prober{workload: w}
	if variable := w.PasswordVariable(); variable != nil {
		p.envPassword = variable.Value
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			secret, err := a.Reader.Secret(ctx, from.SecretKeyRef.Name)
			if err != nil {
				return nil, err
			}
			if secret != nil {
				p.envPassword = string(secret.Data[from.SecretKeyRef.Key])
			}
		}
	}
	return p.probe, nil
}

func (p prober) probe(ctx context.Context, s *observe.Server) {
	err := p.query(ctx, s)
	m, info := &s.Member, s.Info
	switch {
	case redis.IsRefusedLogin(err):
		m.State, m.Detail = topology.Busy, "it refuses the password"
		s.LockedOut = true
	case redis.IsReply(err):
		m.State, m.Detail = topology.Busy, redis.Cause(err)
	case err != nil: // The state that the pod's status has given is kept.
		if m.State == topology.Unreachable {
			m.Detail = redis.Cause(err)
		}
	case info.Loading:
		m.State, m.Detail = topology.Loading, "its server is loading"
	default:
		m.State, m.Detail = topology.Up, ""
		m.Engine, m.IsPrimary, m.LinkUp = info.Engine, info.IsPrimary, info.LinkUp
		m.Copy = copyOf(s)
		m.PrimarySilent = info.LinkIdleFor > primarySilentAfter
		isInSync := !wasNeverLinked(info) && info.LinkDownFor < staleAfter
		m.Promotable = isInSync && info.Priority > 0 && !m.Terminating
	}
}

// query asks the server, after giving it the operator's users if it has started since it last got them.
func (p prober) query(ctx context.Context, s *observe.Server) error {
	login := p.withoutTLSIfEmbedded(s.Set.Login)
	err := s.Query(ctx, login)
	lackedUsers := redis.IsRefusedLogin(err)
	if lackedUsers {
		s.Conn.Close()
		if err = p.declareUsers(ctx, s); err == nil {
			err = s.Query(ctx, login)
		}
	}
	if err != nil {
		return err
	}

	hasNoHistory := wasNeverLinked(s.Info) && !s.Info.Continues() && !s.Info.Loading
	if s.Set.Mode != agentapi.Replication || !hasNoHistory {
		return nil
	}
	wrote, err := s.Conn.TookWrites(ctx)
	s.NeverWritten = err == nil && !wrote
	if lackedUsers && s.NeverWritten { // A Sentinel that came before its user did would never try to log in again.
		return s.Conn.DisconnectApplications(ctx)
	}
	return err
}

// wasNeverLinked reports whether a primary has no replica, or a replica has not reached a primary since it started.
func wasNeverLinked(info redis.Info) bool {
	if info.IsPrimary {
		return len(info.Replicas) == 0
	}
	return !info.LinkUp && info.LinkDownFor < 0
}

// withoutTLSIfEmbedded turns TLS off for embedded Sentinels, which the Opstree operator runs without it.
func (p prober) withoutTLSIfEmbedded(login redis.Dialer) redis.Dialer {
	if p.workload.Embedded {
		login.TLS = nil
	}
	return login
}

// declareUsers logs in as the Opstree operator did, and sets the dynamic config and the internal users. A server loses
// both when it restarts.
func (p prober) declareUsers(ctx context.Context, s *observe.Server) (err error) {
	w := p.workload
	// Embedded Sentinels have no password, whatever the spec says.
	passwords := slices.Compact(append(w.Current.Passwords(), strings.TrimSpace(p.envPassword), ""))
	for _, password := range passwords {
		login := p.withoutTLSIfEmbedded(redis.Dialer{Password: password, TLS: w.TLSAccess.Config})
		err = login.With(ctx, s.Address(), func(conn *redis.Conn) error {
			info, err := conn.Info(ctx)
			if err != nil {
				return err
			}
			for _, item := range ptr.Deref(w.RedisConfig, v1beta2.RedisConfig{}).DynamicConfig {
				name, value, _ := strings.Cut(item, " ")
				_ = conn.Set(ctx, name, value) // A refusal must not stop the healing. The agent reports it after the rollout.
			}
			for _, user := range internalUsers(w, info.Engine) {
				if err := conn.DeclareUsers(ctx, redisconf.ACL{user}); err != nil {
					return err
				}
			}
			return nil
		})
		if !redis.IsRefusedLogin(err) {
			break
		}
	}
	return err
}

// internalUsers returns the users to declare. The operator's own comes last, so that a successful login proves that the
// others exist.
func internalUsers(w *inventory.Workload, release engine.Engine) (users redisconf.ACL) {
	credentials := w.Current.Credentials
	for _, user := range credentials.Users(w.Mode, release) {
		if user.Name == agentapi.SentinelUser && !w.IsSentinel() {
			user.Rules = append(user.Rules, strings.Fields(agentapi.ReassignRights)...)
		}
		if user.Name != agentapi.OperatorUser {
			users = append(users, user)
		}
	}
	return append(users, agentapi.NewUser(agentapi.OperatorUser, agentapi.AllRights, credentials.Operator))
}

// copyOf describes a server's data by as much of its history as Redis remembers: its last two replication IDs.
func copyOf(s *observe.Server) history.Copy {
	info := s.Info
	isUnsyncedClusterReplica := s.Set.Mode == agentapi.Cluster && !info.IsPrimary && info.LinkDownFor < 0
	if info.Keys == 0 && (s.NeverWritten || isUnsyncedClusterReplica) {
		return history.Copy{}
	}
	held := history.Copy{Offset: info.Offset, Keys: info.Keys, InMemorySinceSync: !s.NeverWritten, Authoritative: info.IsPrimary && !s.NeverWritten}
	head := history.Timeline{ID: info.ReplID}
	if info.Continues() {
		held.Timelines = history.Timelines{{ID: info.PreviousReplID}}
		head.Start, head.ParentEnd = info.PreviousEnd, info.PreviousEnd
	}
	if info.IsPrimary {
		head.Writer = s.Name
	}
	held.Timelines = append(held.Timelines, head)
	return held
}
