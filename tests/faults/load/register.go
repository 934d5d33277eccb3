package load

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// registerKey is the one key that the clients of all nodes read and set.
const registerKey = "register"

// Access is a read or a write of the register that was answered. Each write has a value of its own.
type Access struct {
	IsRead bool
	Value  string
}

// SentAt returns when the write of a value was sent. That is all there is to know of one that got no answer.
func SentAt(value string) (time.Time, error) {
	_, sent, _ := strings.Cut(value, " ")
	return time.Parse(time.RFC3339Nano, sent)
}

// access reads or sets the register.
func (f *follower) access(ctx context.Context, client redis.UniversalClient, route Route) (entry Write, err error) {
	entry = Write{Instance: route.Instance, Client: f.node, Via: route.Target.Address, Access: &Access{IsRead: rand.N(2) == 0}}
	entry.Sent = time.Now()
	if entry.Access.IsRead {
		if entry.Access.Value, err = client.Get(ctx, registerKey).Result(); errors.Is(err, redis.Nil) {
			err = nil
		}
	} else {
		entry.Access.Value = fmt.Sprint(f.node, " ", entry.Sent.Format(time.RFC3339Nano))
		err = client.Set(ctx, registerKey, entry.Access.Value, 0).Err()
	}
	entry.Answered = time.Now()
	return entry, err
}
