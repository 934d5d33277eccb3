package adoption

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/handover"
	"github.com/redis-operator/redis-operator/internal/heal"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/timing"
	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/group"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// CompleteObservation does two things for the servers that have no agent. It fills in how long each has been parked, and
// it makes sure that its primary lists it under its pod's address.
func (a Adopter) CompleteObservation(ctx context.Context, servers observe.Servers) {
	for _, s := range servers {
		if !s.Member.Agentless {
			continue
		}
		if s.IsUp() && s.Info.LinkUp && !s.Set.KeepsOwnConfig {
			announceOwnAddress(ctx, s, servers)
		}
		if !s.IsUp() || !s.Info.Parked() {
			delete(a.Cache.parkedSince, s.Name)
			continue
		}
		if a.Cache.parkedSince[s.Name].IsZero() {
			a.Cache.parkedSince[s.Name] = time.Now()
		}
		s.Member.ParkedFor = time.Since(a.Cache.parkedSince[s.Name])
	}
}

// announceOwnAddress sets replica-announce-ip on a replica that its primary lists at another address, as it does behind a
// node port or a service mesh. The operator would otherwise never see that replica as in sync, and a rollout would wait
// for ever.
func announceOwnAddress(ctx context.Context, replica *observe.Server, servers observe.Servers) {
	isListed := servers.Any(func(primary *observe.Server) bool {
		return slices.ContainsFunc(primary.Info.Replicas, func(r redis.Replica) bool { return replica.IsAt(r.Address) })
	})
	if !isListed {
		ctx, cancel := context.WithTimeout(ctx, timing.ObserveTimeout)
		defer cancel()
		_ = replica.Conn.AnnounceAs(ctx, replica.IP) // The next reconcile tries again.
	}
}

// LockedOut reports the servers that take no password which the operator knows.
func LockedOut(servers observe.Servers) (report status.Report) {
	for _, s := range servers {
		if s.LockedOut {
			report.NotReady(status.Stalled(v1beta2.ReasonInvalidConfig, "%s refuses the password of redisSecret. Put the password that it "+
				"runs with into that Secret, until the pods are replaced.", s.Name))
		}
	}
	return report
}

// RankRestarted gives a place in the group's history to the copies that were loaded from files which no agent wrote.
func RankRestarted(g *group.Group, servers observe.Servers, isAdopted bool) {
	var names []string
	for _, s := range servers {
		hasNoHistory := s.NeverWritten || isAdopted && g.Untraced(s.Member)
		if s.IsUp() && hasNoHistory {
			names = append(names, s.Name)
		}
	}
	g.RankRebooted(names)
}

// HandOver runs, in the operator, the handover of a primary that has no agent. It returns when the handover is over and
// the Services have been moved.
func (a Adopter) HandOver(ctx context.Context, action topology.Action, servers observe.Servers, pods map[string]inventory.Pod) error {
	ctx, cancel := context.WithTimeout(ctx, heal.CallTimeout)
	defer cancel()
	old := servers.Named(action.On)
	h := handover.Handover{
		DialPrimary: func(ctx context.Context) (*redis.Conn, error) { return old.Set.Login.Dial(ctx, old.Address()) },
		Peers:       old.Set.Login,
		Targets:     heal.HandoverHosts(action, servers),
		Reassign: func(ctx context.Context, conn *redis.Conn, primary redis.Address) error {
			return conn.Follow(ctx, primary)
		},
		Finish: func(ctx context.Context) error {
			_ = a.moveClients(ctx, old, servers, pods) // If this fails, the old primary's restart moves them at the latest.
			return old.Set.Login.With(ctx, old.Address(), func(conn *redis.Conn) error { return conn.Unpause(ctx) })
		},
	}
	if pods[old.Name].Workload.IsCluster() { // Nobody else moves slots while this reconcile runs, so there is nothing to lock.
		h.Shard = &handover.Shard{LockSlots: func(context.Context, bool) error { return nil }}
	}
	_, err := h.Run(ctx)
	return err
}

// moveClients points the Service at the old primary's successor, waits until it leads there, and disconnects the clients.
func (a Adopter) moveClients(ctx context.Context, old *observe.Server, servers observe.Servers, pods map[string]inventory.Pod) error {
	info, err := old.Conn.Info(ctx)
	successor := servers.At(info.Follows)
	if err != nil || successor == nil {
		return err
	}
	setRole := func(s *observe.Server, role string) error {
		_, err := a.Provisioner.SetLabels(ctx, pods[s.Name], map[string]string{v1beta2.LabelRedisRole: role})
		return err
	}
	if err := errors.Join(setRole(successor, k8sutils.RolePrimary), setRole(old, k8sutils.RoleReplica)); err != nil {
		return err
	}

	w := pods[old.Name].Workload
	service := redis.Address{Host: w.ServiceHost(v1beta2.PrimaryServiceName(w.Name)), Port: old.Port}
	limited, cancel := context.WithTimeout(ctx, handover.RerouteTimeout)
	defer cancel()
	_, err = backoff.Retry(limited, func() (redis.Info, error) {
		info, err := old.Set.Login.Info(limited, service)
		if err == nil && !info.IsPrimary {
			err = errors.New("the Service has not moved")
		}
		return info, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(status.AfterAction)))
	return errors.Join(err, old.Conn.DisconnectApplications(ctx))
}
