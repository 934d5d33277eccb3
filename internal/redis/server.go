package redis

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"time"
)

// Nowhere is a closed loopback port. A replica of it is parked: it keeps its data, and refuses both writes and syncs.
var Nowhere = Address{Host: "127.0.0.1", Port: 1}

// FenceSetting makes a primary refuse writes unless that many replicas acknowledge.
const FenceSetting = "min-replicas-to-write"

// Ping runs PING.
func (c *Conn) Ping(ctx context.Context) error { return c.do(ctx, "PING") }

// Promote makes the server a primary.
func (c *Conn) Promote(ctx context.Context) error { return c.do(ctx, "REPLICAOF", "NO", "ONE") }

// Follow makes the server a replica of primary.
func (c *Conn) Follow(ctx context.Context, primary Address) error {
	return c.do(ctx, "REPLICAOF", primary.Host, strconv.Itoa(primary.Port))
}

// Park makes the server a replica of nobody.
func (c *Conn) Park(ctx context.Context) error { return c.Follow(ctx, Nowhere) }

// Set changes one setting of the running server.
func (c *Conn) Set(ctx context.Context, name, value string) error {
	return c.do(ctx, "CONFIG", "SET", name, value)
}

// Get reads one setting of the running server.
func (c *Conn) Get(ctx context.Context, name string) (string, error) {
	values, err := c.GetKnown(ctx, []string{name})
	return values[name], err
}

// GetKnown reads several settings, and leaves out those that the server cannot report.
func (c *Conn) GetKnown(ctx context.Context, names []string) (map[string]string, error) {
	known := map[string]string{}
	for _, name := range names {
		values, err := c.client.ConfigGet(ctx, name).Result()
		if err != nil {
			return nil, fmt.Errorf("CONFIG GET %s: %w", name, err)
		}
		maps.Copy(known, values)
	}
	return known, nil
}

// Fence returns how many replicas the server needs in order to take writes.
func (c *Conn) Fence(ctx context.Context) (int, error) {
	value, err := c.Get(ctx, FenceSetting)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(value)
}

// FenceAndLag returns the Fence, and for how long a silent replica still counts toward it.
func (c *Conn) FenceAndLag(ctx context.Context) (int, time.Duration, error) {
	values, err := c.client.ConfigGet(ctx, "min-replicas-*").Result()
	if err != nil {
		return 0, 0, fmt.Errorf("CONFIG GET min-replicas-*: %w", err)
	}
	return fields(values).int(FenceSetting), time.Duration(fields(values).int("min-replicas-max-lag")) * time.Second, nil
}

// SetFence sets how many replicas the server needs in order to take writes.
func (c *Conn) SetFence(ctx context.Context, replicas int) error {
	return c.Set(ctx, FenceSetting, strconv.Itoa(replicas))
}

// StartSnapshot runs BGSAVE.
func (c *Conn) StartSnapshot(ctx context.Context) error { return c.do(ctx, "BGSAVE") }

// PauseWrites holds back writes, unanswered, until Unpause or for at most limit.
func (c *Conn) PauseWrites(ctx context.Context, limit time.Duration) error {
	return c.do(ctx, "CLIENT", "PAUSE", strconv.FormatInt(limit.Milliseconds(), 10), "WRITE")
}

// Unpause ends a pause.
func (c *Conn) Unpause(ctx context.Context) error { return c.do(ctx, "CLIENT", "UNPAUSE") }

// Save writes a snapshot, during which the server does nothing else. It may take up to limit.
func (c *Conn) Save(ctx context.Context, limit time.Duration) error {
	return c.client.WithTimeout(limit).Save(ctx).Err()
}
