// Package redis puts go-redis behind the few typed calls that the operator and the agent make.
package redis

import (
	"cmp"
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

// ParseAddress is the reverse of String.
func ParseAddress(text string) (Address, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		return Address{}, err
	}
	number, err := strconv.Atoi(port)
	return Address{Host: host, Port: number}, err
}

// Dialer holds what it takes to log in to the servers of one instance.
type Dialer struct {
	User     string
	Password string
	// TLS is nil for plain TCP.
	TLS *tls.Config
	// WhenFull, if set, returns another way to a server that has turned the connection away.
	WhenFull func(context.Context, Address) (net.Conn, error)
	// Wrap, if set, gets each TCP connection before TLS does, and returns the one to use.
	Wrap func(net.Conn) net.Conn
}

// Conn is one connection, which is never dialled again. So every call on it reaches the process that answered the
// first, and a decision made about one process cannot be applied to its restarted, perhaps empty, successor.
type Conn struct {
	client *goredis.Client
	socket net.Conn
}

// callTimeout bounds a call whose context has a later deadline, or none.
const callTimeout = 10 * time.Second

// AttemptsWhenFull is how often room is made on a server at its client limit for one connection. Waiting clients can
// take the room first.
const AttemptsWhenFull = 3

var errConnectionLost = errors.New("the connection was lost")

// Dial connects over TCP. It logs in with the first call, or at once if there is a WhenFull to fall back on.
func (d Dialer) Dial(ctx context.Context, address Address) (*Conn, error) {
	socket, err := (&net.Dialer{}).DialContext(ctx, "tcp", address.String())
	if err != nil {
		return nil, err
	}
	if d.Wrap != nil {
		socket = d.Wrap(socket)
	}
	conn, err := d.open(ctx, socket, address)
	if d.WhenFull == nil {
		return conn, err
	}
	for attempt := 0; attempt < AttemptsWhenFull && IsTurnedAway(err); attempt++ {
		if socket, err = d.WhenFull(ctx, address); err != nil {
			return nil, ErrTurnedAway
		}
		conn, err = d.open(ctx, socket, address)
	}
	return conn, err
}

// open does the TLS handshake, and the login if there is a WhenFull. It closes the socket if either fails.
func (d Dialer) open(ctx context.Context, socket net.Conn, address Address) (*Conn, error) {
	if d.TLS != nil {
		config := d.TLS.Clone()
		config.ServerName = cmp.Or(config.ServerName, address.Host)
		secured := tls.Client(socket, config)
		if err := secured.HandshakeContext(ctx); err != nil {
			_ = socket.Close()
			return nil, err
		}
		socket = secured
	}
	conn := d.Over(socket)
	if d.WhenFull == nil {
		return conn, nil
	}
	if err := conn.Login(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Login logs in, with a command that a server answers in every state. A user with no right to it has logged in too.
func (c *Conn) Login(ctx context.Context) error {
	err := c.do(ctx, "HELLO", "2")
	if goredis.IsPermissionError(err) {
		return nil
	}
	return err
}

// DialSocket connects to a Unix socket.
func (d Dialer) DialSocket(ctx context.Context, path string) (*Conn, error) {
	socket, err := (&net.Dialer{}).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	return d.Over(socket), nil
}

// Over uses a socket that is already connected, without TLS.
func (d Dialer) Over(socket net.Conn) *Conn {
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

// Stream returns the socket of a connection that has logged in, for replication. No call may follow.
func (c *Conn) Stream() net.Conn {
	_ = c.socket.SetDeadline(time.Time{})
	return c.socket
}

// pipelined sends the queued commands in one round trip. A Cluster node then saves nodes.conf once for all of them. name
// begins the error.
func (c *Conn) pipelined(ctx context.Context, name string, queue func(goredis.Pipeliner)) error {
	_, err := c.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
		queue(pipe)
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// atomically runs commands with no other client's in between.
func (c *Conn) atomically(ctx context.Context, name string, queue func(goredis.Pipeliner)) error {
	_, err := c.client.TxPipelined(ctx, func(pipe goredis.Pipeliner) error {
		queue(pipe)
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
