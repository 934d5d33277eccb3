package redis

import (
	"context"
	"fmt"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// DeclareUsers creates users on a running server, or resets those that exist, in one round trip. A refused user does
// not stop the ones after it.
func (c *Conn) DeclareUsers(ctx context.Context, users redisconf.ACL) error {
	return c.pipelined(ctx, "ACL", func(pipe goredis.Pipeliner) {
		for _, user := range users {
			pipe.ACLSetUser(ctx, user.Name, append([]string{"reset"}, user.Rules...)...)
		}
	})
}

// DeleteUsers removes users and closes their connections.
func (c *Conn) DeleteUsers(ctx context.Context, users redisconf.ACL) error {
	command := []string{"ACL", "DELUSER"}
	for _, user := range users {
		command = append(command, user.Name)
	}
	return c.do(ctx, command...)
}

// Grant adds rules to a user.
func (c *Conn) Grant(ctx context.Context, user string, rules ...string) error {
	return c.do(ctx, append([]string{"ACL", "SETUSER", user}, rules...)...)
}

// TryRules returns why the server refuses each list of ACL rules, or "" for one that it takes. It is only for a throwaway
// server, because it leaves a user named "trial" behind.
func (c *Conn) TryRules(ctx context.Context, lists [][]string) ([]string, error) {
	replies, _ := c.client.Pipelined(ctx, func(pipe goredis.Pipeliner) error { // Each reply has its own error.
		for _, rules := range lists {
			pipe.ACLSetUser(ctx, "trial", append([]string{"reset"}, rules...)...)
		}
		return nil
	})
	refusals := make([]string, len(lists))
	for i, reply := range replies {
		if err := reply.Err(); IsReply(err) {
			refusals[i] = strings.TrimPrefix(err.Error(), "ERR ")
		} else if err != nil {
			return nil, fmt.Errorf("ACL SETUSER: %w", err)
		}
	}
	return refusals, nil
}
