package redis

import (
	"context"
	"fmt"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"
)

// AnnounceAs sets replica-announce-ip unless it is set, and then closes the link to the primary, which learns the
// address only when the replica connects.
func (c *Conn) AnnounceAs(ctx context.Context, host string) error {
	const setting = "replica-announce-ip"
	if stated, err := c.Get(ctx, setting); stated != "" || err != nil {
		return err
	}
	if err := c.Set(ctx, setting, host); err != nil {
		return err
	}
	return c.do(ctx, "CLIENT", "KILL", "TYPE", "master")
}

// TookWrites reports whether the server has run a write command since it started. Loading data does not count.
func (c *Conn) TookWrites(ctx context.Context) (bool, error) {
	statistics, err := c.client.Info(ctx, "commandstats").Result()
	if err != nil {
		return false, fmt.Errorf("INFO: %w", err)
	}
	writes, err := c.client.ACLCatArgs(ctx, &goredis.ACLCatArgs{Category: "write"}).Result()
	if err != nil {
		return false, fmt.Errorf("ACL CAT: %w", err)
	}
	for name, line := range splitFields(statistics, "\r\n", ":") {
		if slices.Contains(writes, strings.TrimPrefix(name, "cmdstat_")) && splitFields(line, ",", "=").int64("calls") > 0 {
			return true, nil
		}
	}
	return false, nil
}
