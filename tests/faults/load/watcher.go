package load

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// watcher is the clients that write nothing, and learn of a new primary only if they are told.
type watcher struct {
	mutex sync.Mutex
	seen  Progress
}

func (w *watcher) start(ctx context.Context, spec Spec) error {
	if spec.Hold != "" {
		if err := w.hold(ctx, spec.Hold); err != nil {
			return fmt.Errorf("holding a connection to %s: %w", spec.Hold, err)
		}
	}
	if spec.Subscribe != "" {
		if err := w.subscribe(ctx, spec.Subscribe); err != nil {
			return fmt.Errorf("subscribing at %s: %w", spec.Subscribe, err)
		}
	}
	return nil
}

// hold uses a bare socket, because a client library would reconnect without a word.
func (w *watcher) hold(ctx context.Context, address string) error {
	conn, err := redis.NewDialer(inspectOptions(address))(ctx, "tcp", address)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if _, err := fmt.Fprintf(conn, "AUTH default %s\r\nROLE\r\n", cmp.Or(os.Getenv(EnvPassword), "any")); err != nil {
		return err
	}
	replies := bufio.NewScanner(conn)
	if err := conn.SetReadDeadline(time.Now().Add(inspectTimeout)); err != nil {
		return err
	}
	for replies.Text() != "master" {
		if !replies.Scan() {
			return errors.Join(errors.New("the server did not say that it is a primary"), replies.Err())
		}
	}
	if err := conn.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	go func() {
		for replies.Scan() { //nolint:revive // Reads until the connection ends.
		}
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.seen.Disconnected = true
	}()
	return nil
}

func (w *watcher) subscribe(ctx context.Context, address string) error {
	sentinel := redis.NewSentinelClient(inspectOptions(address))
	subscription := sentinel.Subscribe(ctx, "+switch-master")
	context.AfterFunc(ctx, func() { _, _ = subscription.Close(), sentinel.Close() })
	if _, err := subscription.ReceiveTimeout(ctx, inspectTimeout); err != nil {
		return err
	}
	go func() {
		for message := range subscription.Channel() {
			w.mutex.Lock()
			w.seen.Switches = append(w.seen.Switches, message.Payload)
			w.mutex.Unlock()
		}
	}()
	return nil
}

func (w *watcher) progress() Progress {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return Progress{Disconnected: w.seen.Disconnected, Switches: slices.Clone(w.seen.Switches)}
}
