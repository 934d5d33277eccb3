// Package redis puts go-redis behind the few typed calls that the operator and the agent make.
package redis

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Errors reach callers as values; go-redis would print them as well.
func init() { logging.Disable() }

// Address is a host or IP and a port.
type Address struct {
	Host string
	Port int
}

func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port)) }

// Dialer holds what it takes to log in to the servers of one instance.
type Dialer struct {
	User     string
	Password string
	// TLS is nil for plain TCP.
	TLS *tls.Config
}

// Conn is one connection, which is never dialled again. So every call on it reaches the process that answered the
// first, and a decision made about one process cannot be applied to its restarted, perhaps empty, successor.
type Conn struct {
	client *goredis.Client
	socket net.Conn
}

// callTimeout bounds a call whose context has a later deadline, or none.
const callTimeout = 10 * time.Second

var errConnectionLost = errors.New("the connection was lost")

// Dial connects over TCP. It logs in with the first call.
func (d Dialer) Dial(ctx context.Context, address Address) (*Conn, error) {
	dial := (&net.Dialer{}).DialContext
	if d.TLS != nil {
		dial = (&tls.Dialer{Config: d.TLS}).DialContext
	}
	socket, err := dial(ctx, "tcp", address.String())
	if err != nil {
		return nil, err
	}
	return d.over(socket), nil
}

// DialSocket connects to a Unix socket.
func (d Dialer) DialSocket(ctx context.Context, path string) (*Conn, error) {
	socket, err := (&net.Dialer{}).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	return d.over(socket), nil
}

func (d Dialer) over(socket net.Conn) *Conn {
	var used atomic.Bool
	return &Conn{socket: socket, client: goredis.NewClient(&goredis.Options{
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errConnectionLost
			}
			return socket, nil
		},
		Username: d.User, Password: d.Password,
		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		PoolSize:                 1, MaxRetries: -1, DialerRetries: 1, ConnMaxIdleTime: -1,
		PipelinePoolSize:      -1, // Pipelines would otherwise ask for a connection of their own.
		ContextTimeoutEnabled: true, ReadTimeout: callTimeout, WriteTimeout: callTimeout,
		ReadBufferSize: 4096, WriteBufferSize: 1024,
	})}
}

// With runs do on a connection of its own.
func (d Dialer) With(ctx context.Context, address Address, do func(*Conn) error) error {
	conn, err := d.Dial(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	return do(conn)
}

// Info dials a server for one INFO.
func (d Dialer) Info(ctx context.Context, address Address) (info Info, err error) {
	err = d.With(ctx, address, func(conn *Conn) error {
		info, err = conn.Info(ctx)
		return err
	})
	return info, err
}

// Close closes the connection. It may be called on nil.
func (c *Conn) Close() {
	if c != nil {
		_ = c.client.Close()
		_ = c.socket.Close()
	}
}

// IsReply reports whether err is the server's own answer, such as BUSY or LOADING, and so a sign of life.
func IsReply(err error) bool {
	var reply goredis.Error
	return errors.As(err, &reply)
}

// IsBusy reports whether the server is alive but will not serve this call now: it is loading, running a long script
// or out of client slots.
func IsBusy(err error) bool {
	return IsReply(err) && !goredis.IsAuthError(err)
}

// do sends a command whose reply does not matter. Errors name the command alone, as arguments may be passwords.
func (c *Conn) do(ctx context.Context, words ...string) error {
	if err := c.client.Do(ctx, arguments(words)...).Err(); err != nil {
		return fmt.Errorf("%s: %w", words[0], err)
	}
	return nil
}

func arguments(words []string) []any {
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = word
	}
	return args
}

// IsTimeout reports whether the server said nothing in time.
func IsTimeout(err error) bool {
	var failure net.Error
	return errors.As(err, &failure) && failure.Timeout()
}

// IsRefusedLogin reports whether the server does not know the user or the password.
func IsRefusedLogin(err error) bool { return goredis.IsAuthError(err) }

// Cause leaves out what differs from one attempt to the next, so that the same failure makes the same message.
func Cause(err error) string {
	if IsTimeout(err) {
		return "no answer in time"
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Err.Error()
	}
	return err.Error()
}

// Stream returns the socket of a connection that has logged in, for replication. No call may follow.
func (c *Conn) Stream() net.Conn {
	_ = c.socket.SetDeadline(time.Time{})
	return c.socket
}
