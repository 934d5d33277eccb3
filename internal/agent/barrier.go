package agent

import (
	"context"
	"errors"
	"time"

	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// A barrier waits for the replicas in rounds of barrierRound, and fails after maxBarrierRounds without a majority. The
// time for which the server is busy does not count.
const (
	barrierRound     = 100 * time.Millisecond
	maxBarrierRounds = 50
)

var errNoMajority = errors.New("no majority of the pods confirms writes, which synchronous durability needs")

// replicaBarrier is the gate.Barrier of one term.
type replicaBarrier struct {
	env      *environment
	status   *statusStore
	settings *settingsStore
	lease    *leaseState
	server   redis.Barrier
	// passedUnder is the rule of the last barrier that has passed.
	passedUnder quorum.Rule
}

// Pass implements gate.Barrier. Once durability is turned off, it passes at once for the clients that are still here.
func (b *replicaBarrier) Pass(ctx context.Context) error {
	var target int64
	var extraReplicas int
	for range maxBarrierRounds {
		gate := b.settings.get().Gate
		if gate == nil {
			return nil
		}
		wanted := gate.Quorum.MinReplicas() + extraReplicas
		progress, err := b.await(ctx, wanted)
		if err != nil {
			return err
		}
		if target == 0 { // The first round's offset stays the target. A replica that lags by more than a round would never reach a moving one.
			target = max(1, progress.Target)
		}
		if gate.Quorum.IsMetBy(b.holdersOf(target, progress)) { // guard: barrier-needs-majority
			if !b.server.ReachesReplicas() && !b.lease.holds(time.Now()) { // guard: barrier-needs-lease-before-7
				return errNoMajority // Another pod may have taken over, and this one's data would be stale.
			}
			b.notePassed(gate.Quorum)
			return nil
		}
		// WAIT counts every replica, even one that is not a pod of the instance. If WAIT was satisfied and the quorum is
		// not, the next round asks for one replica more.
		extraReplicas++
		if countAtOrPast(progress.Target, progress) < wanted {
			extraReplicas = 0
		}
	}
	return errNoMajority
}

// await runs one round. It tries again for as long as the server answers BUSY because of a script.
func (b *replicaBarrier) await(ctx context.Context, replicas int) (redis.Progress, error) {
	for {
		progress, err := b.server.Await(ctx, replicas, barrierRound)
		if !redis.IsScriptRunning(err) || !sleep(ctx, fastPollInterval) {
			return progress, err
		}
	}
}

// holdersOf names this pod, and those whose servers have acknowledged the offset.
func (b *replicaBarrier) holdersOf(offset int64, progress redis.Progress) []string {
	byAddress := map[string]string{}
	for _, voter := range b.lease.voters() {
		byAddress[voter.Address] = voter.Name
	}
	holders := []string{b.env.Name}
	for address, acknowledged := range progress.Acknowledged {
		if acknowledged >= offset { // guard: barrier-needs-the-offset
			holders = append(holders, byAddress[address])
		}
	}
	return holders
}

func countAtOrPast(offset int64, progress redis.Progress) (count int) {
	for _, acknowledged := range progress.Acknowledged {
		if acknowledged >= offset {
			count++
		}
	}
	return count
}

func (b *replicaBarrier) notePassed(rule quorum.Rule) {
	if !rule.Equal(b.passedUnder) {
		b.passedUnder = rule
		b.status.update(func(s *snapshot) { s.gatePassedUnder, s.gateProblem = rule, "" })
	}
}

// Maintain implements gate.Barrier. If the quorum rule has changed, it passes a barrier under the new one. Otherwise it
// keeps the connection from timing out.
func (b *replicaBarrier) Maintain(ctx context.Context) error {
	switch gate := b.settings.get().Gate; {
	case gate == nil && b.status.read().gateProblem != "":
		b.status.update(func(s *snapshot) { s.gateProblem = "" })
	case gate != nil && !gate.Quorum.Equal(b.passedUnder):
		return b.Pass(ctx)
	}
	return b.server.KeepAlive(ctx)
}
