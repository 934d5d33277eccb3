package redis

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// endlessPause stands for a pause that only a command ends.
const endlessPause = 365 * 24 * time.Hour

// Client is one connection to a server.
type Client struct {
	ID, Address, User string
	// LastCommand is in lower case.
	LastCommand string
	// OverUnixSocket is read from the flags, since each release writes the address of such a connection in its own way.
	OverUnixSocket bool
}

// Clients lists the ordinary connections, oldest first.
func (c *Conn) Clients(ctx context.Context) ([]Client, error) { return c.clientsOfType(ctx, "normal") }

func (c *Conn) clientsOfType(ctx context.Context, kind string) ([]Client, error) {
	text, err := c.client.Do(ctx, "CLIENT", "LIST", "TYPE", kind).Text()
	if err != nil {
		return nil, fmt.Errorf("CLIENT LIST: %w", err)
	}
	var clients []Client
	for line := range strings.Lines(text) {
		f := splitFields(strings.TrimSpace(line), " ", "=")
		clients = append(clients, Client{
			ID: f["id"], Address: f["addr"], User: f["user"], LastCommand: f["cmd"],
			OverUnixSocket: strings.Contains(f["flags"], "U"),
		})
	}
	return clients, nil
}

// applicationTypes are the types of connection that an application has. With RESP3, a subscriber can write too.
var applicationTypes = []string{"normal", "pubsub"}

func isInternalUser(name string) bool { return strings.HasPrefix(name, redisconf.InternalUserPrefix) }

// Applications lists the connections of the users that are not internal.
func (c *Conn) Applications(ctx context.Context) (all []Client, err error) {
	for _, kind := range applicationTypes {
		clients, err := c.clientsOfType(ctx, kind)
		if err != nil {
			return nil, err
		}
		all = append(all, clients...)
	}
	return slices.DeleteFunc(all, func(client Client) bool { return isInternalUser(client.User) }), nil
}

// Writers lists the Applications whose last command was a write, or may have been one.
func (c *Conn) Writers(ctx context.Context) ([]Client, error) {
	return c.applicationsThatRan(ctx, "write", "eval", "evalsha", "fcall", "exec")
}

// Blockers lists the Applications whose last command was one that can block.
func (c *Conn) Blockers(ctx context.Context) ([]Client, error) {
	return c.applicationsThatRan(ctx, "blocking", "wait")
}

// applicationsThatRan lists the Applications whose last command is of an ACL category, or among the others.
func (c *Conn) applicationsThatRan(ctx context.Context, category string, others ...string) ([]Client, error) {
	commands, err := c.client.Do(ctx, "ACL", "CAT", category).StringSlice()
	if err != nil {
		return nil, fmt.Errorf("ACL CAT: %w", err)
	}
	commands = append(commands, others...)
	clients, err := c.Applications(ctx)
	return slices.DeleteFunc(clients, func(client Client) bool { return !slices.Contains(commands, client.LastCommand) }), err
}

// Disconnect closes these connections, if they are still open.
func (c *Conn) Disconnect(ctx context.Context, clients ...Client) error {
	return c.pipelined(ctx, "CLIENT KILL", func(pipe goredis.Pipeliner) { queueDisconnect(ctx, pipe, clients) })
}

func queueDisconnect(ctx context.Context, pipe goredis.Pipeliner, clients []Client) {
	for _, client := range clients {
		pipe.ClientKillByFilter(ctx, "ID", client.ID)
	}
}

// DisconnectReplicaAt closes the replication connections that come from an IP address. A full sync can have two.
func (c *Conn) DisconnectReplicaAt(ctx context.Context, ip string) error {
	replicas, err := c.clientsOfType(ctx, "replica")
	if err != nil {
		return err
	}
	replicas = slices.DeleteFunc(replicas, func(replica Client) bool {
		from, err := ParseAddress(replica.Address)
		return err != nil || from.Host != ip
	})
	if len(replicas) == 0 {
		return fmt.Errorf("no replica is connected from %s, so a proxy may be in between", ip)
	}
	return c.Disconnect(ctx, replicas...)
}

// DisconnectUser closes the ordinary connections of one user.
func (c *Conn) DisconnectUser(ctx context.Context, user string) error {
	return c.do(ctx, "CLIENT", "KILL", "TYPE", "normal", "USER", user)
}

// DisconnectApplications closes all of the Applications. The internal users stay, as one may be handing over to this server.
func (c *Conn) DisconnectApplications(ctx context.Context) error {
	users, err := c.applicationUsers(ctx)
	if err != nil {
		return err
	}
	return c.pipelined(ctx, "CLIENT KILL", func(pipe goredis.Pipeliner) { queueDisconnectUsers(ctx, pipe, users) })
}

func (c *Conn) applicationUsers(ctx context.Context) ([]string, error) {
	users, err := c.client.ACLUsers(ctx).Result()
	if err != nil {
		return nil, fmt.Errorf("ACL USERS: %w", err)
	}
	return slices.DeleteFunc(users, isInternalUser), nil
}

func queueDisconnectUsers(ctx context.Context, pipe goredis.Pipeliner, users []string) {
	for _, user := range users {
		for _, kind := range applicationTypes {
			pipe.ClientKillByFilter(ctx, "TYPE", kind, "USER", user)
		}
	}
}

// Closing names the connections that are closed together with a change of role.
type Closing struct {
	Clients []Client
	// Users lose all of their ordinary connections, even those that are made at the last moment.
	Users []string
}

// FollowHoldingWrites is Follow for a server that clients take for the primary. Their writes wait until ReleaseWrites.
// A read-only replica would refuse them before it looks at the pause, so the server is made writable, and only the pause
// keeps it from running them. It applies nothing of its primary's meanwhile.
//
// A client that is blocked, other than by the pause, gets the reply UNBLOCKED unless it is among those to close.
func (c *Conn) FollowHoldingWrites(ctx context.Context, primary Address, closing Closing) error {
	return c.atomically(ctx, "holding writes", func(pipe goredis.Pipeliner) {
		pipe.Do(ctx, "CLIENT", "PAUSE", endlessPause.Milliseconds(), "WRITE")
		pipe.ConfigSet(ctx, "replica-read-only", "no")
		queueDisconnect(ctx, pipe, closing.Clients)
		for _, user := range closing.Users {
			pipe.ClientKillByFilter(ctx, "TYPE", "normal", "USER", user)
		}
		pipe.Do(ctx, "REPLICAOF", primary.Host, strconv.Itoa(primary.Port))
	})
}

// ReleaseWrites ends any pause. A primary then runs the writes that have waited. A replica disconnects the Applications
// first, and refuses writes again.
func (c *Conn) ReleaseWrites(ctx context.Context) error {
	info, err := c.Info(ctx)
	if err != nil {
		return err
	}
	var users []string
	if !info.IsPrimary {
		if users, err = c.applicationUsers(ctx); err != nil {
			return err
		}
	}
	return c.atomically(ctx, "releasing writes", func(pipe goredis.Pipeliner) {
		queueDisconnectUsers(ctx, pipe, users)
		pipe.ConfigSet(ctx, "replica-read-only", "yes")
		pipe.ClientUnpause(ctx)
	})
}
