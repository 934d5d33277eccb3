package agent

import (
	"context"
	"crypto/rand"
	"slices"
	"syscall"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// frozenPrimaryGracePeriod is how long the agent leaves a frozen primary to an operator that is running. It then kills the
// server itself, so that a successor can be elected.
const frozenPrimaryGracePeriod = 2 * time.Second

// termKeeper holds the lease whenever the server is a primary, during one run.
type termKeeper struct {
	env        *environment
	status     *statusStore
	settings   *settingsStore
	server     *localServer
	peers      *peers
	lease      *leaseState
	suspender  *suspender
	interrupts interrupts
	operator   *operatorPresence
}

func (k *termKeeper) run(ctx context.Context) {
	defer k.suspender.reset()
	isPrimary := func(s snapshot) bool { return s.IsPrimary }
	for k.status.waitFor(ctx, isPrimary) && ctx.Err() == nil {
		k.holdTerm(ctx)
		k.suspender.finishTerm(ctx)
	}
}

// holdTerm returns when the server has been demoted, or ctx ends because it has exited.
func (k *termKeeper) holdTerm(ctx context.Context) {
	expiry := time.AfterFunc(time.Hour, k.lease.reassess) // It is reset to the lease's expiry.
	defer expiry.Stop()
	backstop := &backstop{env: k.env, status: k.status, server: k.server, suspender: k.suspender}
	defer backstop.running.Wait()
	defer backstop.cancel()
	holder := k.begin(func(holder *lease.Holder) { k.enforce(ctx, holder, expiry, backstop) })
	beats := newBeatSender(k.peers, k.lease, holder)
	defer k.end(holder, beats)
	lostSyncs := newLostSyncWatch(k.env, k.server, k.lease)

	var offsets offsetHistory
	var frozenSince time.Time
	var pace beatPace
	for {
		current, changed := k.status.watch()
		if isDemoted(current) {
			return
		}
		duration := k.settings.get().leaseDuration()
		interval := lease.BeatInterval(pace.follow(time.Now(), duration))
		inSyncFrom := offsets.add(time.Now(), current.info.Offset, current.State != agentapi.Up)
		if current.State == agentapi.Up {
			lostSyncs.check(ctx, current.info.Replicas, duration)
		}

		var contacts []string
		var isDeposed, isAboutToLapse bool
		k.lease.change(func(snapshot) {
			now := time.Now()
			if current.IsPrimary { // Otherwise the target of the handover would be dropped for having been promoted.
				holder.Revise(now, current.asLeasePrimary(inSyncFrom), duration)
			}
			// This agent is a voter too, and gives its promise like the others.
			k.lease.ballots.Answer(now, holder.Beat(now, ""), lease.Server{})
			contacts, isDeposed = holder.Contacts(now), holder.IsDeposed()
			isAboutToLapse = !holder.Holds(now.Add(2 * interval))
		})
		beats.send(contacts, duration)
		k.suspender.prepare(ctx, current, isAboutToLapse)
		if isDeposed {
			k.interrupts.send(errStartAgain)
		}
		frozenSince = k.killIfFrozenFor(current, frozenSince)

		var nextBeat <-chan time.Time
		mayTakeNoWrites := current.suspended || k.suspender.hasPauseToLift()
		if len(contacts) > 0 || mayTakeNoWrites {
			nextBeat = nextTick(interval)
		}
		if !waitForChange(ctx, changed, nextBeat) {
			return
		}
	}
}

// isDemoted reports whether the server has stopped being the primary for good. A handover that fails gives the role back,
// by a command that may be waiting in the socket of a server that is busy or suspended.
func isDemoted(s snapshot) bool {
	mayGetRoleBack := s.HandingOver || s.State != agentapi.Up
	return !s.IsPrimary && (s.info.LinkUp || !mayGetRoleBack)
}

// asLeasePrimary returns the server as the holder of its lease sees it.
func (s *snapshot) asLeasePrimary(inSyncFrom int64) lease.Primary {
	server := lease.Primary{ReplID: s.ReplID, InSyncFrom: inSyncFrom}
	for _, replica := range s.info.Replicas {
		server.Attached = append(server.Attached, replica.Address.String())
		if replica.Acking() {
			server.Acking = append(server.Acking, replica.Address.String())
		}
	}
	return server
}

func (k *termKeeper) begin(enforce func(*lease.Holder)) (holder *lease.Holder) {
	l := k.lease
	l.change(func(snapshot) {
		holder = lease.NewHolder(time.Now(), l.ballots.Succeed(rand.Text(), l.won), k.settings.get().leaseDuration())
		l.holder, l.won, l.exemptProcess = holder, lease.Candidacy{}, ""
		l.enforce = enforce
	})
	return holder
}

// enforce stops or continues the server according to its lease, and sets the timers that act when that expires.
func (k *termKeeper) enforce(ctx context.Context, holder *lease.Holder, expiry *time.Timer, backstop *backstop) {
	if !holder.Holds(time.Now()) {
		k.suspender.suspend()
		return
	}
	k.suspender.resume()
	at, expires := holder.Expiry()
	if !expires {
		backstop.cancel()
		return
	}
	expiry.Reset(time.Until(at))
	backstop.keepUpWith(ctx, at, k.settings.get().leaseDuration())
}

// end tells the voters that the term is over, and who may succeed.
func (k *termKeeper) end(holder *lease.Holder, beats *beatSender) {
	k.lease.change(func(last snapshot) {
		isPlanned := last.Stopping && !k.server.process.Load().hasCrashed()
		holder.End(func(address string) bool { return staysSuccessor(last, isPlanned, address) })
		k.lease.ballots.Answer(time.Now(), holder.Beat(time.Now(), ""), lease.Server{})
		k.lease.holder = nil
		if !last.IsPrimary {
			k.suspender.resume()
		}
	})
	k.lease.exitMessages.Go(beats.finish)
}

// staysSuccessor reports whether the replica at an address may succeed a primary whose term ends in this state. After a
// crash, any may that was keeping up. After planned work, which must lose nothing, only one that has every write.
func staysSuccessor(last snapshot, isPlanned bool, address string) bool {
	if !last.IsPrimary {
		return false // Whoever has demoted it chooses the next primary.
	}
	hasAllWrites := func(r redis.Replica) bool { return r.Address.String() == address && r.Offset >= last.info.Offset }
	return !isPlanned || slices.ContainsFunc(last.info.Replicas, hasAllWrites)
}

// killIfFrozenFor kills a frozen primary that has a successor, if the operator is away or has not acted in time. It takes
// and returns the time since which the server has been frozen, which is zero while it is not.
func (k *termKeeper) killIfFrozenFor(current snapshot, since time.Time) time.Time {
	if current.State != agentapi.Frozen {
		return time.Time{}
	}
	if since.IsZero() {
		since = time.Now()
	}
	isLeftToAgents := k.operator.isAway() || time.Since(since) > frozenPrimaryGracePeriod
	if isLeftToAgents && current.lease.hasSuccessor {
		k.env.log.Error("Killing the frozen server, so that another can be primary")
		k.server.process.Load().signal(syscall.SIGKILL)
	}
	return since
}
