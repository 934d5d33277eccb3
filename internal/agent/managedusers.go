package agent

import (
	"context"
	"strings"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// maxRefusalBytes keeps the status small even if every user is refused.
const maxRefusalBytes = 200

// userChecker finds out which ManagedUsers the server takes. One bad line in the ACL file would keep it from starting.
type userChecker struct {
	env       *environment
	dryRunner *dryRunner
	// refusals has the server's error for each text of rules that is in use, or "" if it takes them. The entries are
	// valid only for config, the user's config with which they were tried.
	refusals map[string]string
	config   string
}

// fill sets s.managedUsers and s.refusedUsers. The settings must have passed their dry run.
func (c *userChecker) fill(ctx context.Context, s *settings) error {
	if err := c.tryNewRules(ctx, s); err != nil {
		return err
	}
	s.refusedUsers = map[string]string{}
	declared := s.declaredUsers().ByName()
	for _, user := range s.ManagedUsers {
		if _, isTaken := declared[user.Name]; isTaken {
			s.refusedUsers[user.Name] = "the instance's ACL declares a user of this name"
			continue
		}
		if c.env.isSentinel() {
			s.managedUsers = append(s.managedUsers, user.ForDiscovery())
			continue
		}
		rules := user.Rules
		if refusal := c.refusals[rules]; refusal != "" {
			s.refusedUsers[user.Name] = strings.ToValidUTF8(refusal[:min(len(refusal), maxRefusalBytes)], "")
			rules = user.EarlierRules
		}
		if rules != "" && c.refusals[rules] == "" {
			s.managedUsers = append(s.managedUsers, user.WithRules(rules))
		}
	}
	return nil
}

// tryNewRules updates refusals for the rules that have not been tried with this config. It asks a throwaway server,
// because the modules that the config loads add commands.
func (c *userChecker) tryNewRules(ctx context.Context, s *settings) error {
	known := map[string]string{}
	var untried []string
	var lists [][]string
	for _, user := range s.ManagedUsers {
		for _, rules := range []string{user.Rules, user.EarlierRules} {
			if _, isListed := known[rules]; isListed || rules == "" {
				continue
			}
			refusal, wasTried := c.refusals[rules]
			known[rules] = refusal
			if !wasTried || c.config != s.Config {
				untried, lists = append(untried, rules), append(lists, agentapi.ManagedUser{Password: "nopass"}.WithRules(rules).Rules)
			}
		}
	}
	if len(untried) > 0 {
		err := c.dryRunner.withServer(ctx, s, func(ctx context.Context, conn *redis.Conn, _ sandbox) error {
			refusals, err := conn.TryRules(ctx, lists)
			for i, refusal := range refusals {
				known[untried[i]] = refusal
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	c.refusals, c.config = known, s.Config
	return nil
}
