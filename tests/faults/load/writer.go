package load

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// confirmTimeout is how long WAIT blocks. It ends before the read timeout does.
const confirmTimeout = 400 * time.Millisecond

// poolSize is large only because go-redis dials once a second after that many failed dials. A writer uses one connection.
const poolSize = 4096

// sentinelDialTimeout covers two questions to a dead Sentinel, one to all others, and the dial of the primary.
const sentinelDialTimeout = 6 * ClientTimeout

type writer struct {
	client redis.UniversalClient

	mutex     sync.Mutex
	record    Record
	lastError string
}

func (t Target) writerClient() redis.UniversalClient {
	options := t.options(ClientTimeout)
	options.PoolSize = poolSize
	if t.Group != "" {
		// go-redis asks a Sentinel as part of a dial, and never leaves a dead one if that dial times out first.
		// So each connection keeps the short timeout, and the dial as a whole gets a longer one.
		options.Dialer = redis.NewDialer(options.Simple())
		options.DialTimeout = sentinelDialTimeout
	}
	return redis.NewUniversalClient(options)
}

// reloadCluster is for after an error, since a node that is gone sends no redirect.
func reloadCluster(ctx context.Context, client redis.UniversalClient) {
	if cluster, ok := client.(*redis.ClusterClient); ok {
		cluster.ReloadState(ctx)
	}
}

func newWriter(stream Stream) *writer {
	return &writer{client: stream.Target.writerClient(), record: Record{Stream: stream, Errors: map[string]int{}}}
}

func (w *writer) run(ctx context.Context) {
	defer w.client.Close()
	ticker := time.NewTicker(cmp.Or(w.record.Period, WritePeriod))
	defer ticker.Stop()
	for number := 0; ctx.Err() == nil; number++ {
		w.write(ctx, number)
		<-ticker.C
	}
}

// write tries until the write is acknowledged or the load stops. A timed-out attempt counts as unacknowledged.
func (w *writer) write(ctx context.Context, number int) {
	began := time.Now()
	for ctx.Err() == nil {
		sent := time.Now()
		err := w.attempt(context.WithoutCancel(ctx), number)
		w.note(began, Ack{Sent: sent, Answered: time.Now()}, err)
		if err == nil {
			return
		}
		reloadCluster(ctx, w.client)
		time.Sleep(RetryPause)
	}
}

func (w *writer) attempt(ctx context.Context, number int) error {
	name := key(w.record.Name, number)
	switch w.record.Kind {
	case Counter:
		return w.increment(ctx)
	case Confirmed:
		pipeline := w.client.Pipeline() // WAIT covers only the writes of its own connection.
		pipeline.Set(ctx, name, value(name, ValueSize), 0)
		wait := pipeline.Do(ctx, "wait", 1, confirmTimeout.Milliseconds())
		if _, err := pipeline.Exec(ctx); err != nil {
			return err
		}
		replicas, err := wait.Int()
		if err == nil && replicas == 0 {
			err = errors.New("no replica confirmed the write")
		}
		return err
	default:
		return w.client.Set(ctx, name, value(name, ValueSize), 0).Err()
	}
}

// increment allows the counter to jump ahead, as an attempt that timed out may have been applied.
func (w *writer) increment(ctx context.Context) error {
	count, err := w.client.Incr(ctx, w.record.Name).Result()
	if err != nil {
		return err
	}
	w.record.Undone += max(0, w.record.Count+1-count)
	w.record.Count = count
	return nil
}

// localAddress differs for each connection, and would keep equal errors apart.
var localAddress = regexp.MustCompile(`\S+->`)

func (w *writer) note(began time.Time, attempt Ack, err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if waited := attempt.Answered.Sub(began); waited > w.record.Stall {
		w.record.Stall, w.record.StallStart = waited, began
	}
	if err != nil {
		w.lastError = localAddress.ReplaceAllString(err.Error(), "")
		w.record.Errors[w.lastError]++
		return
	}
	w.record.Acks = append(w.record.Acks, attempt)
}

func (w *writer) resetStall() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.record.Stall = 0
	clear(w.record.Errors)
}

func (w *writer) progress() StreamProgress {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	progress := StreamProgress{Stream: w.record.Stream, LastError: w.lastError, Stall: w.record.Stall}
	if acks := w.record.Acks; len(acks) > 0 {
		progress.LastSent = acks[len(acks)-1].Sent
	}
	return progress
}
