package redisconf

import (
	"fmt"
	"slices"
	"strings"
)

// Custom is a user's config, sorted by where each part has to go.
type Custom struct {
	// Config goes into the config file.
	Config Config
	// Password comes from requirepass, and Users from user lines. Beside an ACL file the server would ignore the
	// first and refuse the second, so both go into that file.
	Password string
	Users    ACL
	// GroupOptions are Sentinel's settings for the monitored group. In a file they are valid only after a monitor
	// line, so they are set when the group is.
	GroupOptions map[string]string
}

// reserved maps each directive that users cannot set to the reason.
var reserved = map[string]string{
	"replicaof":           "the operator assigns roles",
	"port":                "Services and probes depend on the port",
	"tls-port":            "use spec.TLS",
	"dir":                 "the data must be on the data volume",
	"daemonize":           "the server must stay in the foreground",
	"aclfile":             "use spec.acl",
	"include":             "included files cannot be checked; put their lines here",
	"cluster-enabled":     "the kind of resource decides this",
	"cluster-config-file": "the operator keeps track of this file",
	"replica-read-only":   "writes to a replica are lost",

	"cluster-port":                    "Services and the other nodes depend on the port",
	"cluster-announce-ip":             "the operator tells nodes where to find each other",
	"cluster-allow-replica-migration": "the operator places the replicas",
	"replica-announce-ip":             "the operator tells servers where to find each other",
	"replica-announce-port":           "the operator tells servers where to find each other",
}

// superseded holds directives that say how servers log in to each other, which they do as internal users.
var superseded = setOf("masterauth", "masteruser", "sentinel auth-pass",
	"sentinel auth-user", "sentinel sentinel-pass", "sentinel sentinel-user")

// managementCommands cannot be renamed, because the operator, the agent or replication sends them.
var managementCommands = setOf("acl", "auth", "client", "cluster", "config", "exec", "hello", "info", "multi", "ping",
	"psync", "publish", "pubsub", "replconf", "replicaof", "sentinel", "shutdown", "slaveof", "subscribe")

var groupOptions = setOf("down-after-milliseconds", "failover-timeout", "parallel-syncs", "master-reboot-down-after-period")

func isEveryAddress(address string) bool {
	return slices.Contains([]string{"*", "0.0.0.0", "::*", "::"}, strings.TrimPrefix(address, "-"))
}

// Sort checks a user's config and sorts it. A reserved directive is accepted only if it repeats the value in fixed.
func Sort(config Config, fixed map[string]string) (Custom, error) {
	custom := Custom{GroupOptions: map[string]string{}}
	for _, d := range config {
		if err := custom.take(d, fixed); err != nil {
			return Custom{}, err
		}
	}
	return custom, nil
}

func (c *Custom) take(d Directive, fixed map[string]string) error {
	if !namePattern.MatchString(d.Name) {
		return fmt.Errorf("%s: %w", d.Origin, errNoName)
	}
	if len(d.Args) == 0 {
		return fmt.Errorf("%s: the directive has no value", d.Origin)
	}
	first := strings.ToLower(d.Args[0])
	if d.Name == "sentinel" {
		first = canonical(first)
	}
	switch reason, isReserved := reserved[d.Name]; {
	case isReserved:
		if value, ok := fixed[d.Name]; !ok || value != first {
			return fmt.Errorf("%s: %s cannot be set: %s", d.Origin, d.Name, reason)
		}
	case superseded[d.Name] || superseded[d.Name+" "+first]:
	case d.Name == "rename-command" && managementCommands[first]:
		return fmt.Errorf("%s: %s cannot be renamed, as failover depends on it; deny it in spec.acl instead", d.Origin, first)
	case d.Name == "bind" && !slices.ContainsFunc(d.Args, isEveryAddress):
		return fmt.Errorf("%s: bind must include 0.0.0.0 or *, as the address of a pod is not known beforehand", d.Origin)
	case d.Name == "requirepass" && len(d.Args) > 1:
		return fmt.Errorf("%s: a password with spaces needs quotes", d.Origin)
	case d.Name == "requirepass":
		c.Password = d.Args[0]
	case d.Name == "user":
		return c.Users.declare(d.Origin, d.Args)
	case d.Name == "sentinel" && first == "monitor":
		return fmt.Errorf("%s: sentinel monitor cannot be set: the operator registers the primary", d.Origin)
	case d.Name == "sentinel" && groupOptions[first]:
		if len(d.Args) != 3 || d.Args[1] != fixed["sentinel"] {
			return fmt.Errorf("%s: sentinel %s takes the group name %q and a value", d.Origin, first, fixed["sentinel"])
		}
		c.GroupOptions[first] = d.Args[2]
	default:
		c.Config = append(c.Config, d)
	}
	return nil
}
