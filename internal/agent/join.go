package agent

import (
	"context"
	"errors"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// rejoinInterval is how long an agent waits before each search for the primary. The operator sees every copy, so it gets
// the time to act first.
const rejoinInterval = 2 * time.Second

// followWinnerDelay is the same wait for a replica that has heard of an elected primary.
const followWinnerDelay = 500 * time.Millisecond

// joiner brings a server that started parked into its replication group.
type joiner struct {
	env      *environment
	status   *statusStore
	settings *settingsStore
	server   *localServer
	role     *roleState
	peers    *peers
	aside    *asideManager
	lease    *leaseState
}

// awaitFirstRole waits until the server is a primary or a synced replica, and then marks it promotable.
func (j *joiner) awaitFirstRole(ctx context.Context) {
	for !j.role.promotable.Load() {
		current, changed := j.status.watch()
		var retry <-chan time.Time
		if current.State == agentapi.Up && current.hasRole() {
			if err := j.markPromotable(ctx); err == nil {
				j.env.log.Info("The server has a role", "primary", current.IsPrimary)
				j.status.refresh(ctx)
				return
			}
			retry = time.After(2 * fastPollInterval)
		}
		if !waitForChange(ctx, changed, retry) {
			return
		}
	}
}

// markPromotable lifts the restrictions of a parked start: the directives of parkedConfig get their configured values.
func (j *joiner) markPromotable(ctx context.Context) error {
	// A stop lowers the priority, and this must not raise it again.
	if !j.role.changeLock.TryLock() {
		return errRoleChanging
	}
	defer j.role.changeLock.Unlock()
	return j.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
		custom := j.settings.get().custom
		err := errors.Join(
			conn.Set(ctx, "replica-serve-stale-data", custom.Value("replica-serve-stale-data", "yes")),
			conn.Set(ctx, "replica-priority", custom.Value("replica-priority", "100")))
		j.role.promotable.Store(err == nil)
		return err
	})
}

// rejoin attaches a server that started parked to the primary that its peers agree on, for when the operator is away.
func (j *joiner) rejoin(ctx context.Context) {
	for sleep(ctx, rejoinInterval) && !j.role.promotable.Load() {
		own := j.status.read()
		isParked := own.State == agentapi.Up && own.info.Parked()
		if !isParked || own.Stopping {
			continue
		}
		primary, found := j.findFollowedWinner(ctx, own.Copy)
		if !found {
			primary, found = j.findAgreedPrimary(ctx, own.Copy)
		}
		if !found {
			continue
		}
		if err := j.follow(ctx, own, primary); err != nil {
			j.env.log.Error("Cannot rejoin the group", "error", err)
		}
	}
}

// groupMember is a server of the group, with the copy that its agent reports.
type groupMember struct {
	address redis.Address
	copy    history.Copy
}

// followElections attaches a replica to the primary that its term's election has led to, for when the operator is away.
// Sentinel cannot do that, since it may change the role of the winner only.
func (j *joiner) followElections(ctx context.Context) {
	lostElection := func(s snapshot) bool { return s.lease.hasWinner && s.State == agentapi.Up }
	for j.status.waitFor(ctx, lostElection) && sleep(ctx, followWinnerDelay) {
		own := j.status.read()
		winner, err := redis.ParseAddress(j.lease.asReplica(own).Winner.Address)
		isAttached := own.info.Follows == winner
		if err != nil || isAttached || own.Stopping {
			continue
		}
		if err := j.followWinner(ctx, own, winner); err != nil {
			j.env.log.Error("Cannot follow the elected primary", "error", err)
		}
	}
}

func (j *joiner) followWinner(ctx context.Context, own snapshot, winner redis.Address) error {
	ctx, cancel := context.WithTimeout(ctx, rejoinInterval)
	defer cancel()
	status, err := j.peers.agentOf(winner).Status(ctx)
	if err != nil {
		return err
	}
	descendsFromOwn := status.Copy.Timelines.DescendsFrom(own.Copy.Timelines)
	if status.State != agentapi.Up || !status.IsPrimary || !descendsFromOwn {
		return nil
	}
	j.role.followedWinner.Store(&serverRun{address: winner, process: status.Process})
	return j.follow(ctx, own, groupMember{address: winner, copy: status.Copy})
}

// findFollowedWinner returns the elected primary that the server has set its data aside in order to follow, if that is
// still primary. Unlike findAgreedPrimary it needs no answer from the other members, since the old primary may be
// unreachable.
func (j *joiner) findFollowedWinner(ctx context.Context, own history.Copy) (primary groupMember, found bool) {
	winner := j.role.followedWinner.Load()
	if winner == nil || !own.IsEmpty() {
		return groupMember{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, rejoinInterval)
	defer cancel()
	status, err := j.peers.agentOf(winner.address).Status(ctx)
	if err != nil || status.Process != winner.process {
		return groupMember{}, false
	}
	serves := status.State == agentapi.Up && status.IsPrimary
	return groupMember{address: winner.address, copy: status.Copy}, serves && j.env.release().CanRead(status.Engine)
}

// follow makes the server a replica of primary. If it has writes that primary lacks, it restarts without them instead,
// and a later attempt attaches it.
func (j *joiner) follow(ctx context.Context, own snapshot, primary groupMember) error {
	return j.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
		info, err := conn.Info(ctx)
		if err != nil {
			return err
		}
		if info.IsPrimary || info.Follows != own.info.Follows { // The operator has given it a role meanwhile.
			return nil
		}
		if lostBytes := own.Copy.BytesBeyond(primary.copy); lostBytes > 0 {
			return j.aside.restartWithoutData(ctx, own, lostBytes)
		}
		j.env.log.Info("Rejoining the group", "primary", primary.address)
		return conn.Follow(ctx, primary.address)
	})
}

// findAgreedPrimary returns the group's only primary, if its history contains every member's copy and no change of
// primary is under way. Every member must answer, since a silent one may be where the operator has just failed over to.
func (j *joiner) findAgreedPrimary(ctx context.Context, own history.Copy) (primary groupMember, found bool) {
	ctx, cancel := context.WithTimeout(ctx, rejoinInterval)
	defer cancel()
	var primaries []groupMember
	copies := []history.Copy{own}
	for _, address := range j.peers.members(ctx) {
		status, err := j.peers.agentOf(address).Status(ctx)
		if err != nil || status.State != agentapi.Up {
			return groupMember{}, false
		}
		// A member that is parked although it has synced was detached for a failover.
		isDetached := status.Copy.InMemorySinceSync && status.ParkedFor > 0
		if status.HandingOver || isDetached {
			return groupMember{}, false
		}
		if status.IsPrimary {
			primaries = append(primaries, groupMember{address: address, copy: status.Copy})
		}
		copies = append(copies, status.Copy)
	}
	if len(primaries) != 1 {
		return groupMember{}, false
	}
	primary = primaries[0]
	for _, c := range copies {
		if !c.IsEmpty() && !primary.copy.Timelines.Contains(c.Timelines.Head().ID) {
			return groupMember{}, false
		}
	}
	info, err := j.peers.dialer().Info(ctx, primary.address)
	return primary, err == nil && j.env.release().CanRead(info.Engine)
}
