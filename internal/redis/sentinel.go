package redis

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// Group is how a Sentinel is to monitor a primary.
type Group struct {
	Name string `json:"name"`
	// Options are arguments of SENTINEL SET, the quorum among them.
	Options map[string]string `json:"options"`
}

// GroupView is what one Sentinel believes about a group.
type GroupView struct {
	// Primary is the address that the Sentinel gives to clients.
	Primary     Address
	ConfigEpoch int64
	// DownFor is how long the Sentinel has held the primary to be down.
	DownFor     time.Duration
	FailingOver bool
	// Switched means the failover under way has already promoted Primary.
	Switched  bool
	Replicas  []Peer
	Sentinels []Peer

	options fields
}

// Peer is a replica or another Sentinel, as a Sentinel knows it.
type Peer struct {
	ID      string
	Address Address
	Down    bool
}

// Has reports whether the Sentinel already uses the group's options.
func (v GroupView) Has(group Group) bool {
	for name, value := range group.Options {
		if actual, reported := v.options[name]; reported && actual != value {
			return false
		}
	}
	return true
}

// Group returns the Sentinel's view of a group, or nil if it does not monitor it.
func (c *Conn) Group(ctx context.Context, name string) (*GroupView, error) {
	primary := goredis.NewMapStringStringCmd(ctx, "SENTINEL", "MASTER", name)
	address := goredis.NewStringSliceCmd(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", name)
	replicas := goredis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "REPLICAS", name)
	sentinels := goredis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "SENTINELS", name)
	_, err := c.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error {
		return pipe.BatchProcess(ctx, primary, address, replicas, sentinels)
	})
	if goredis.HasErrorPrefix(err, "No such master") {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("SENTINEL: %w", err)
	}
	f := fields(primary.Val())
	view := &GroupView{
		Primary:     f.address(),
		ConfigEpoch: f.int64("config-epoch"),
		FailingOver: f.flagged("failover_in_progress"),
		Replicas:    peers(replicas.Val()),
		Sentinels:   peers(sentinels.Val()),
		options:     f,
	}
	if f.flagged("s_down") {
		view.DownFor = time.Duration(max(1, f.int64("s-down-time"))) * time.Millisecond
	}
	// Late in a failover, clients are already sent to the new primary while SENTINEL MASTER still shows the old.
	if given := address.Val(); len(given) == 2 {
		view.Primary = fields{"ip": given[0], "port": given[1]}.address()
		view.Switched = view.Primary != f.address()
	}
	return view, nil
}

func (f fields) flagged(flag string) bool {
	return slices.Contains(strings.Split(f["flags"], ","), flag)
}

func peers(replies []map[string]string) []Peer {
	all := make([]Peer, len(replies))
	for i, reply := range replies {
		f := fields(reply)
		all[i] = Peer{ID: f["runid"], Address: f.address(), Down: f.flagged("s_down")}
	}
	return all
}

// Monitor makes the Sentinel monitor a group that it does not know, logging in to its servers with login.
func (c *Conn) Monitor(ctx context.Context, group Group, primary Address, login Dialer) error {
	// One write, so that the Sentinel has the password before it first connects; it would not send it afterwards.
	err := c.pipelined(ctx, "SENTINEL MONITOR", func(pipe goredis.Pipeliner) {
		pipe.Do(ctx, "SENTINEL", "MONITOR", group.Name, primary.Host, primary.Port, group.Options["quorum"])
		pipe.Do(ctx, "SENTINEL", "SET", group.Name, "auth-user", login.User, "auth-pass", login.Password)
	})
	if err != nil {
		return err
	}
	return c.Configure(ctx, group)
}

// Configure sets the options of a monitored group.
func (c *Conn) Configure(ctx context.Context, group Group) error {
	words := []string{"SENTINEL", "SET", group.Name}
	for _, name := range slices.Sorted(maps.Keys(group.Options)) {
		words = append(words, name, group.Options[name])
	}
	return c.do(ctx, words...)
}

// Unmonitor makes the Sentinel forget a group. It also drops the subscribers, which get no event for this and look
// the primary up again only when they reconnect.
func (c *Conn) Unmonitor(ctx context.Context, name string) error {
	if err := c.do(ctx, "SENTINEL", "REMOVE", name); err != nil {
		return err
	}
	return c.do(ctx, "CLIENT", "KILL", "TYPE", "pubsub")
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// ForgetPeers makes the Sentinel drop all replicas and Sentinels of a group and discover the living ones again.
func (c *Conn) ForgetPeers(ctx context.Context, name string) error {
	return c.do(ctx, "SENTINEL", "RESET", globEscaper.Replace(name))
}

// SetInfoPeriod sets how often the Sentinel polls servers, and so how soon it learns of a replica. It needs 7.0.
func (c *Conn) SetInfoPeriod(ctx context.Context, period time.Duration) error {
	return c.do(ctx, "SENTINEL", "DEBUG", "INFO-PERIOD", strconv.FormatInt(period.Milliseconds(), 10))
}

// SetPeerPassword sets the password with which the Sentinel logs in to the others.
func (c *Conn) SetPeerPassword(ctx context.Context, password string) error {
	return c.do(ctx, "SENTINEL", "CONFIG", "SET", "sentinel-pass", password)
}
