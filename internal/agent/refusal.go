package agent

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// refusedError says which line of the user's config or ACL the server does not accept, and why.
type refusedError string

func (e refusedError) Error() string { return string(e) }

func isRefused(err error) bool {
	_, refused := errors.AsType[refusedError](err)
	return refused
}

var (
	// Redis 8 takes an unknown directive for a module's, and so names it later and without its line.
	badLinePattern       = regexp.MustCompile(`at line (\d+)\n>>> '.*'\n(.+)`)
	unknownNamePattern   = regexp.MustCompile(`(?i)(?:>>> '|unused module configuration: )([\w.-]+)`)
	badUserPattern       = regexp.MustCompile(`users\.acl:(\d+):? (?:Error in applying operation '.*?': )?([^.\n]+)`)
	logLinePrefixPattern = regexp.MustCompile(`(?m)^\d+:\w .*? [#*.-] `)
)

// parseStartupError finds in a server's output why it did not start with this config and these users. The result names
// the line and leaves out its content, which may be a password.
func parseStartupError(output string, config redisconf.Config, users redisconf.ACL) refusedError {
	if match := badLinePattern.FindStringSubmatch(output); match != nil {
		line, _ := strconv.Atoi(match[1])
		if line >= 1 && line <= len(config) {
			return refuse(config[line-1], match[2])
		}
	}
	if match := unknownNamePattern.FindStringSubmatch(output); match != nil {
		i := slices.IndexFunc(config, func(d redisconf.Directive) bool { return d.Name == strings.ToLower(match[1]) })
		if i >= 0 {
			return refuse(config[i], "Bad directive or wrong number of arguments")
		}
	}
	if match := badUserPattern.FindStringSubmatch(output); match != nil {
		line, _ := strconv.Atoi(match[1])
		if line >= 1 && line <= len(users) {
			return refusedError(fmt.Sprintf("%s: the server refuses user %q: %s", users[line-1].Origin, users[line-1].Name, match[2]))
		}
	}
	lines := strings.Split(strings.TrimSpace(logLinePrefixPattern.ReplaceAllString(output, "")), "\n")
	return refusedError("the server does not start with this config: " + lines[len(lines)-1])
}

// refuse returns the error for a directive that the server does not accept. It names the origin, unless the directive is
// the operator's and has none.
func refuse(d redisconf.Directive, reason string) refusedError {
	return refusedError(strings.TrimPrefix(fmt.Sprintf("%s: the server refuses %s: %s", d.Origin, d.Name, reason), ": "))
}
