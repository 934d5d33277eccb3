package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/k8sutils"
)

const (
	// answerLimit is how long a pod gets to answer.
	answerLimit = 600 * time.Millisecond
	// For its first hurriedSpell of silence a pod gets only hurriedLimit, since every pass of the failover that may
	// follow would wait for it.
	hurriedLimit = 100 * time.Millisecond
	hurriedSpell = topology.FenceDelay + 2*time.Second
)

// roleChanging is the Detail of a server whose answers fell on either side of a change.
const roleChanging = "its role is changing"

// server is one pod as a pass saw it.
type server struct {
	slot
	member topology.Member
	status agentapi.Status
	// conn reaches the process that was observed, or nothing.
	conn *redis.Conn
	info redis.Info
	// pristine means it has no agent, and has neither synced nor taken a write since it started.
	pristine bool
	// lockedOut means it has no agent, and takes no password that the operator knows.
	lockedOut bool
	// view is a Sentinel's, and nil if it does not monitor the group.
	view *redis.GroupView
}

// observe probes every pod of the workloads at once.
func (p *pass) observe(ctx context.Context, workloads ...*workload) []*server {
	var servers []*server
	var probes sync.WaitGroup
	for _, w := range workloads {
		for _, s := range w.slots {
			observed := &server{slot: s, member: s.member()}
			servers = append(servers, observed)
			if s.ip() == "" || w.stored == nil {
				continue
			}
			limit := answerLimit
			accused := s.pod.Labels[v1beta2.LabelRedisRole] == k8sutils.RolePrimary && p.prober.hearsNoPrimary(p.key)
			if since, silent := p.memory.silentSince[s.name]; time.Since(since) < hurriedSpell || accused && !silent {
				limit = hurriedLimit
			}
			probes.Go(func() { observed.probe(ctx, limit) })
		}
	}
	probes.Wait()
	for _, s := range servers {
		p.connections = append(p.connections, s.conn)
		if s.member.Bare {
			p.trackBare(ctx, s, servers)
		}
		if silent := s.member.State == topology.Unreachable || s.member.State == topology.Frozen; !silent {
			delete(p.memory.silentSince, s.name)
		} else if p.memory.silentSince[s.name].IsZero() {
			p.memory.silentSince[s.name] = time.Now()
		}
		// The kubelet takes a moment to report a container that has died, and that is no reason to call for a person.
		if time.Since(p.memory.silentSince[s.name]) < whileStalled {
			s.member.Available = false
		}
	}
	return servers
}

func (s *server) probe(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if s.member.Bare {
		s.probeBare(ctx)
		return
	}
	var agentErr error
	var calls sync.WaitGroup
	calls.Go(func() { s.status, agentErr = s.agent().Status(ctx) })
	serverErr := s.query(ctx)
	calls.Wait()
	if agentErr == nil && s.status.Pod != s.name {
		agentErr = fmt.Errorf("its address now belongs to %s", s.status.Pod)
		serverErr, s.status = agentErr, agentapi.Status{}
	}
	s.classify(agentErr, serverErr)
}

func (w *workload) login() redis.Dialer {
	return redis.Dialer{User: agentapi.OperatorUser, Password: w.stored.Credentials.Operator, TLS: w.tls}
}

func (s *server) query(ctx context.Context) (err error) {
	w := s.set
	if w.tlsProblem != nil && w.tls == nil {
		return w.tlsProblem
	}
	if s.conn, err = s.dialer(w.login()).Dial(ctx, s.address()); err != nil {
		return err
	}
	switch {
	case w.IsCluster():
		s.info, err = s.conn.Info(ctx)
	case !w.IsSentinel():
		if s.info, err = s.conn.Info(ctx); err == nil {
			s.member.Fence, err = s.conn.Fence(ctx)
		}
	case w.stored.Group != nil:
		s.view, err = s.conn.Group(ctx, w.stored.Group.Name)
	default:
		err = s.conn.Ping(ctx)
	}
	return err
}

var agentStates = map[agentapi.State]topology.State{
	agentapi.Loading: topology.Loading, agentapi.Frozen: topology.Frozen,
	agentapi.Exited: topology.Gone, agentapi.Unreadable: topology.Unreadable,
	agentapi.Misconfigured: topology.Gone, agentapi.Held: topology.Held,
}

// classify combines the kubelet's, the agent's and the server's accounts. Only the first two can prove a server gone.
func (s *server) classify(agentErr, serverErr error) {
	m, status := &s.member, s.status
	m.Engine, m.Copy, m.IsPrimary = status.Engine, status.Copy, status.IsPrimary
	m.Leaving, m.HandingOver, m.HandoverError = m.Leaving || status.Stopping, status.HandingOver, status.HandoverError
	m.Outdated = m.Outdated || len(status.RestartFor) > 0 && status.Settings == s.set.storedHash && s.mayRestart()
	state, notServing := agentStates[status.State]
	switch {
	case agentErr != nil && (serverErr == nil || redis.IsBusy(serverErr)):
		m.State, m.Detail = topology.Busy, fmt.Sprintf("its agent on port %d does not answer: %s", agentapi.Port(s.address().Port), redis.Cause(agentErr))
	case agentErr != nil && m.State == topology.Unreachable:
		m.Detail = redis.Cause(agentErr)
	case agentErr != nil:
	case state == topology.Frozen && serverErr == nil:
		m.State, m.Detail = topology.Busy, "its server is slow to answer"
	case status.Detail != "":
		m.State, m.Detail, m.Stuck = state, status.Detail, status.State == agentapi.Misconfigured
	case notServing:
		m.State, m.Detail = state, "its server is "+string(status.State)
	case serverErr != nil:
		m.State, m.Detail = topology.Busy, redis.Cause(serverErr)
	case status.State != agentapi.Up || s.info.Loading ||
		status.RunID != s.info.RunID || status.ReplID != s.info.ReplID || status.IsPrimary != s.info.IsPrimary:
		m.State, m.Detail = topology.Busy, roleChanging
	default:
		m.State, m.Detail = topology.Up, ""
		m.LinkUp, m.PrimarySilent, m.ParkedFor = s.info.LinkUp, status.PrimarySilent, status.ParkedFor
		m.Promotable = s.info.Priority > 0 && !m.Leaving && (status.InSync || !s.set.IsCluster())
	}
}

// nameAt returns the name of the server at an address.
func nameAt(servers []*server, address redis.Address) string {
	if i := slices.IndexFunc(servers, func(s *server) bool { return s.at(address) }); i >= 0 {
		return servers[i].name
	}
	return topology.Stranger
}

// members returns the servers with the addresses that they report turned into names.
func members(servers []*server) []topology.Member {
	all := make([]topology.Member, len(servers))
	names := map[redis.Address]string{}
	for _, s := range servers {
		names[s.address()], names[redis.Address{Host: s.hostname(), Port: int(s.set.Port)}], names[s.outside()] = s.name, s.name, topology.Outside
	}
	for i, s := range servers {
		all[i] = s.member
		if s.member.State != topology.Up || s.set.IsSentinel() {
			continue
		}
		if !s.info.IsPrimary && !s.info.Parked() {
			all[i].Follows = cmp.Or(names[s.info.Follows], topology.Stranger)
		}
		for _, replica := range s.info.Replicas {
			if replica.Acking() {
				all[i].Acking = append(all[i].Acking, cmp.Or(names[replica.Address], topology.Stranger))
			}
		}
	}
	return all
}
