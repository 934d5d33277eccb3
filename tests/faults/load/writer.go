package load

import (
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

type writer struct {
	client redis.UniversalClient

	mutex     sync.Mutex
	record    Record
	lastError string
}

func newWriter(stream Stream) *writer {
	options := stream.Target.options(ClientTimeout)
	options.PoolSize = poolSize
	return &writer{client: redis.NewUniversalClient(options), record: Record{Stream: stream, Errors: map[string]int{}}}
}

func (w *writer) run(ctx context.Context) {
	defer w.client.Close()
	ticker := time.NewTicker(WritePeriod)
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
		if cluster, ok := w.client.(*redis.ClusterClient); ok {
			cluster.ReloadState(ctx) // A node that is gone sends no redirect.
		}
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
	progress := StreamProgress{Stream: w.record.Stream, LastError: w.lastError}
	if acks := w.record.Acks; len(acks) > 0 {
		progress.LastSent = acks[len(acks)-1].Sent
	}
	return progress
}
