package agent

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/relay"
)

const (
	// maxClientsHeadroom is how far maxclients is raised to let one connection in. Waiting clients compete for the room.
	maxClientsHeadroom = 256
	// toleratedExcess is how many connections above maxclients are left alone once the limit is back.
	toleratedExcess = 16
	// reserveTimeout is long because a call that times out closes the connection, which may be impossible to open again.
	reserveTimeout = 10 * time.Second
)

type dialFunc func(context.Context) (net.Conn, error)

// reserve is a connection that the agent opens before any client can, and keeps. Redis holds no connections back for
// administrators, so this is how management gets in when clients have filled maxclients: the agent raises the limit
// over this connection, connects, and lowers the limit again.
type reserve struct {
	login      redis.Dialer
	dialSocket dialFunc
	// lock guards conn. Whoever acquires it finds maxclients at its configured value.
	lock *semaphore.Weighted
	conn *redis.Conn
	// raise is locked for writing while maxclients is raised.
	raise sync.RWMutex
}

func newReserve(login redis.Dialer, dialSocket dialFunc) *reserve {
	return &reserve{login: login, dialSocket: dialSocket, lock: semaphore.NewWeighted(1)}
}

// do runs commands on the reserved connection, and opens that first if need be. ctx bounds only the wait for it.
func (r *reserve) do(ctx context.Context, commands func(context.Context, *redis.Conn) error) error {
	if err := r.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.lock.Release(1)
	if err := r.open(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reserveTimeout)
	defer cancel()
	return commands(ctx, r.conn)
}

// ensureOpen opens the reserved connection if it is not open. A failure shows in the caller's own next call.
func (r *reserve) ensureOpen(ctx context.Context) {
	_ = r.do(ctx, func(context.Context, *redis.Conn) error { return nil })
}

// open connects unless the connection is open. The caller holds the lock.
//
// The connection goes through a pipe, whose goroutine is always reading and so notices at once when the server closes
// it. Sentinel disconnects all clients when it changes a role, and the agent must be back before they are.
func (r *reserve) open(ctx context.Context) error {
	if r.conn != nil {
		return nil
	}
	socket, err := r.dialSocket(ctx)
	if err != nil {
		return err
	}
	near, far := net.Pipe()
	conn := r.login.Over(near)
	loggedIn := make(chan bool, 1)
	go func() {
		relay.Splice(far, socket)
		if <-loggedIn {
			r.reopen(context.WithoutCancel(ctx))
		}
	}()
	err = conn.Login(ctx)
	loggedIn <- err == nil
	if err != nil {
		conn.Close()
		return err
	}
	r.conn = conn
	return nil
}

func (r *reserve) reopen(ctx context.Context) {
	_ = r.lock.Acquire(ctx, 1) // ctx never ends.
	defer r.lock.Release(1)
	r.conn.Close()
	r.conn = nil
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	_ = r.open(ctx) // It fails if the server has exited. The next use tries again.
}

// dialWithinLimit connects to the Unix socket on behalf of a client. It waits while maxclients is raised, because
// disconnectExcess could not tell that connection from the agent's own.
func (r *reserve) dialWithinLimit(ctx context.Context) (net.Conn, error) {
	r.raise.RLock()
	defer r.raise.RUnlock()
	return r.dialSocket(ctx)
}

// dialPastLimit raises maxclients, makes one connection with dial, and restores the limit.
func (r *reserve) dialPastLimit(ctx context.Context, dial dialFunc) (net.Conn, error) {
	var socket net.Conn
	err := r.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
		r.raise.Lock()
		defer r.raise.Unlock()
		before, err := conn.Info(ctx)
		if err != nil {
			return err
		}
		inUse := max(before.Connections, before.MaxClients)
		dialErr := conn.Set(ctx, "maxclients", strconv.Itoa(inUse+maxClientsHeadroom))
		if redis.IsReply(dialErr) { // The limit on open files may still allow one more.
			dialErr = conn.Set(ctx, "maxclients", strconv.Itoa(inUse+1))
		}
		if dialErr == nil {
			socket, dialErr = dial(ctx)
		}
		// The server has accepted the new connection by the time that it answers a later call.
		acceptErr := conn.Login(ctx)
		restoreErr := conn.Set(ctx, "maxclients", strconv.Itoa(before.MaxClients))
		if err := errors.Join(dialErr, acceptErr, restoreErr); err != nil {
			return err
		}
		return disconnectExcess(ctx, conn, before, socket.LocalAddr().String())
	})
	if err != nil && socket != nil {
		_ = socket.Close()
	}
	return socket, err
}

// disconnectExcess closes the client connections that got in while maxclients was raised. Otherwise each raise would
// leave more of them above the limit. ownAddress is that of the connection for which it was raised.
func disconnectExcess(ctx context.Context, conn *redis.Conn, before redis.Info, ownAddress string) error {
	after, err := conn.Info(ctx)
	if err != nil {
		return err
	}
	excess := after.Connections - max(before.Connections+1, before.MaxClients+toleratedExcess)
	if excess <= 0 {
		return nil
	}
	clients, err := conn.Clients(ctx)
	if err != nil {
		return err
	}
	newest := clients[max(0, len(clients)-excess-1):] // One more than the excess, since ours is among them.
	for _, client := range slices.Backward(newest) {
		// Ours may not have logged in yet, so it is known by how it came in.
		isOurs := client.Address == ownAddress || client.OverUnixSocket
		if isOurs || strings.HasPrefix(client.User, redisconf.InternalUserPrefix) {
			continue
		}
		if err := conn.Disconnect(ctx, client); err != nil {
			return err
		}
	}
	return nil
}
