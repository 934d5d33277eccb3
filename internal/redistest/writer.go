package redistest

import (
	"context"
	"crypto/rand"
	"strconv"
	"sync"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// Writer keeps writing numbered members to a set, and remembers which were acknowledged.
type Writer struct {
	t    *testing.T
	key  string
	stop func()

	mutex        sync.Mutex
	acknowledged []string
	lastError    error
}

// Write starts a writer, which sends each write to the client that route returns then.
func Write(t *testing.T, route func() *goredis.Client) *Writer {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	w := &Writer{t: t, key: "writes-" + rand.Text(), stop: func() { cancel(); running.Wait() }}
	t.Cleanup(w.stop)
	running.Go(func() {
		pace := time.NewTicker(2 * time.Millisecond)
		defer pace.Stop()
		for n := 0; ctx.Err() == nil; n++ {
			w.write(ctx, route(), strconv.Itoa(n))
			<-pace.C
		}
	})
	w.AwaitProgress()
	return w
}

func (w *Writer) write(ctx context.Context, client *goredis.Client, member string) {
	err := client.SAdd(ctx, w.key, member).Err()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.lastError = err; err == nil {
		w.acknowledged = append(w.acknowledged, member)
	}
}

func (w *Writer) progress() (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return len(w.acknowledged), w.lastError
}

// AwaitProgress waits until some more writes have been acknowledged.
func (w *Writer) AwaitProgress() {
	w.t.Helper()
	before, _ := w.progress()
	Eventually(w.t, "writes are acknowledged", func() error {
		now, err := w.progress()
		return Expect(now >= before+20, now-before, err)
	})
}

// Stop ends the writing.
func (w *Writer) Stop() { w.stop() }

// Verify ends the writing, and fails the test if the server lacks an acknowledged write.
func (w *Writer) Verify(server *goredis.Client) {
	w.t.Helper()
	w.stop()
	held, err := server.SMembersMap(w.t.Context(), w.key).Result()
	Must(w.t, err)
	var lost []string
	for _, member := range w.acknowledged {
		if _, ok := held[member]; !ok {
			lost = append(lost, member)
		}
	}
	if len(lost) > 0 {
		w.t.Fatalf("lost %d of %d acknowledged writes, the first being number %s", len(lost), len(w.acknowledged), lost[0])
	}
}
