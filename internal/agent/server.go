package agent

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// serverTimeout is how long the local server may take to answer before it counts as busy.
const serverTimeout = time.Second

// localServer is this pod's server: its process, the config that it has, and the way to connect to it.
type localServer struct {
	env     *environment
	reserve *reserve
	process atomic.Pointer[process]
	// startedWith is the user's part of the config when the process started.
	startedWith atomic.Pointer[redisconf.Config]
	// config is the whole config, with the changes made live since then. It is nil before each start.
	config atomic.Pointer[redisconf.Config]
	// busPort is where a Cluster node that lacks cluster-port has opened its bus.
	busPort atomic.Int64
}

func newLocalServer(env *environment) *localServer {
	server := &localServer{env: env}
	server.reserve = newReserve(env.login, server.dialSocket)
	return server
}

// do runs commands on a new connection, within serverTimeout.
func (l *localServer) do(ctx context.Context, commands func(context.Context, *redis.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	conn, err := l.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return commands(ctx, conn)
}

// set changes one setting of the running server.
func (l *localServer) set(ctx context.Context, name, value string) error {
	return l.do(ctx, func(ctx context.Context, conn *redis.Conn) error { return conn.Set(ctx, name, value) })
}

// dial logs in as the agent, even if clients have filled maxclients.
func (l *localServer) dial(ctx context.Context) (*redis.Conn, error) {
	socket, err := l.dialSocket(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := l.logIn(ctx, socket)
	for range redis.AttemptsWhenFull {
		if !redis.IsTurnedAway(err) {
			break
		}
		if socket, err = l.dialPastLimit(ctx, l.dialSocket); err != nil {
			return nil, err
		}
		conn, err = l.logIn(ctx, socket)
	}
	return conn, err
}

// logIn logs in as the agent over a connected socket, and closes the socket if that fails.
func (l *localServer) logIn(ctx context.Context, socket net.Conn) (*redis.Conn, error) {
	conn := l.env.login.Over(socket)
	if err := conn.Login(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (l *localServer) dialSocket(ctx context.Context) (net.Conn, error) {
	custom := l.startedWith.Load()
	if custom == nil {
		return nil, errors.New("the server has not been started")
	}
	// Where TCP would try again, a Unix socket refuses a connection while its backlog is full.
	return backoff.Retry(ctx, func() (net.Conn, error) {
		socket, err := (&net.Dialer{}).DialContext(ctx, "unix", l.env.socketPath(*custom))
		if err != nil && !errors.Is(err, syscall.EAGAIN) {
			return nil, backoff.Permanent(err)
		}
		return socket, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(fastPollInterval)), backoff.WithMaxElapsedTime(reserveTimeout))
}

// trustsLocalClients reports whether the server allows more commands over its Unix socket than over its port.
func (l *localServer) trustsLocalClients() bool {
	custom := l.startedWith.Load()
	if custom == nil {
		return false
	}
	isLocalOnly := func(name string) bool { return strings.EqualFold(custom.Value(name, ""), "local") }
	return slices.ContainsFunc([]string{"enable-debug-command", "enable-module-command", "enable-protected-configs"}, isLocalOnly)
}

// dialPort connects to the port that clients use.
func (l *localServer) dialPort(ctx context.Context) (net.Conn, error) {
	return l.dialPortNumber(ctx, l.env.Pod.Port)
}

func (l *localServer) dialPortNumber(ctx context.Context, port int) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "tcp", redis.Address{Host: l.env.IP, Port: port}.String())
}

// dialPastLimit makes one connection with dial, even if the server is at its client limit.
func (l *localServer) dialPastLimit(ctx context.Context, dial dialFunc) (net.Conn, error) {
	if l.env.isSentinel() {
		return nil, errors.New("a Sentinel cannot change its client limit")
	}
	return l.reserve.dialPastLimit(ctx, dial)
}
