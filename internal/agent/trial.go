package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// trialLimit is ample for a server with modules and no data to start.
const trialLimit = 20 * time.Second

// refusedError is the server's objection to a line of the user's config or ACL.
type refusedError string

func (e refusedError) Error() string { return string(e) }

// vet tries the user's input in next, and if the server refuses it, what fallBack puts in its place. It returns the values
// that a new server has for the settings that differ from the running one's.
func (a *agent) vet(ctx context.Context, next *settings, fallBack func() bool) (map[string]string, error) {
	values, err := a.trial(ctx, next)
	refusal, refused := errors.AsType[refusedError](err)
	if !refused {
		return values, err
	}
	if next.refusal = string(refusal); !fallBack() {
		return nil, err
	}
	return a.trial(ctx, next)
}

// trial starts a server that has no port and no data. Only the server knows which directives its release and modules
// take, what their defaults are, and how CONFIG SET spells their values.
func (a *agent) trial(ctx context.Context, s *settings) (values map[string]string, err error) {
	if err := a.checkFiles(s); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(a.ConfigDir, "trial")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	socket, aclPath, path := filepath.Join(dir, "sock"), filepath.Join(dir, "users.acl"), filepath.Join(dir, "trial.conf")
	var isolation redisconf.Config
	for _, d := range [][2]string{
		{"port", "0"}, {"dir", dir}, {"unixsocket", socket}, {"aclfile", aclPath}, {"pidfile", ""}, {"logfile", ""}, {"cluster-enabled", "no"},
	} {
		isolation.Add(d[0], d[1])
	}
	if a.Pod.TLS != nil {
		isolation.Add("tls-port", "0")
	}
	config, users := slices.Concat(a.config(s), isolation), a.acl(s)
	if err := errors.Join(os.WriteFile(path, []byte(config.String()), 0o600), os.WriteFile(aclPath, []byte(users.String()), 0o600)); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	var output bytes.Buffer
	command := exec.CommandContext(ctx, a.program.path, a.arguments(path)...)
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		return nil, err
	}
	alive, exited := context.WithCancel(context.WithoutCancel(ctx))
	go func() { _ = command.Wait(); exited() }()
	defer func() { cancel(); <-alive.Done() }()

	var changed []string
	if running := a.running.Load(); running != nil && !a.isSentinel() {
		changed = slices.DeleteFunc(running.Differences(a.config(s)), func(name string) bool { return isolation.Has(name) })
	}
	for sleep(alive, 5*time.Millisecond) {
		if values, err = a.askTrial(ctx, socket, changed); err == nil {
			return values, nil
		}
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("trying the config: %w", errors.Join(ctx.Err(), err))
	}
	return nil, objection(output.String(), config, users)
}

// checkFiles covers what a trial cannot: an ACL file that was not read, and the paths that the trial replaces.
func (a *agent) checkFiles(s *settings) error {
	if s.fileError != nil {
		return refusedError(s.fileError.Error())
	}
	for _, d := range s.custom {
		if len(d.Args) != 1 || d.Name != "unixsocket" && (d.Name != "logfile" || d.Args[0] == "") {
			continue
		}
		path := d.Args[0]
		if !filepath.IsAbs(path) && d.Name == "unixsocket" {
			return refuse(d, "the path must be absolute")
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(a.DataDir, path)
		}
		if unix.Access(path, unix.W_OK) != nil {
			if err := unix.Access(filepath.Dir(path), unix.W_OK); err != nil {
				return refuse(d, "cannot write to its folder: "+err.Error())
			}
		}
	}
	return nil
}

func (a *agent) askTrial(ctx context.Context, socket string, names []string) (map[string]string, error) {
	conn, err := a.local.DialSocket(ctx, socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if err := conn.Ping(ctx); err != nil {
		return nil, err
	}
	return conn.GetKnown(ctx, names)
}

var (
	// Redis 8 takes an unknown directive for a module's, and so names it later and without its line.
	badLinePattern       = regexp.MustCompile(`at line (\d+)\n>>> '.*'\n(.+)`)
	unknownNamePattern   = regexp.MustCompile(`(?i)(?:>>> '|unused module configuration: )([\w.-]+)`)
	badUserPattern       = regexp.MustCompile(`users\.acl:(\d+):? (?:Error in applying operation '.*?': )?([^.\n]+)`)
	logLinePrefixPattern = regexp.MustCompile(`(?m)^\d+:\w .*? [#*.-] `)
)

// objection reads why a server did not start. It leaves out the line's content, which may be a password.
func objection(output string, config redisconf.Config, users redisconf.ACL) refusedError {
	if match := badLinePattern.FindStringSubmatch(output); match != nil {
		if line, _ := strconv.Atoi(match[1]); line >= 1 && line <= len(config) {
			return refuse(config[line-1], match[2])
		}
	}
	if match := unknownNamePattern.FindStringSubmatch(output); match != nil {
		if i := slices.IndexFunc(config, func(d redisconf.Directive) bool { return d.Name == strings.ToLower(match[1]) }); i >= 0 {
			return refuse(config[i], "Bad directive or wrong number of arguments")
		}
	}
	if match := badUserPattern.FindStringSubmatch(output); match != nil {
		if line, _ := strconv.Atoi(match[1]); line >= 1 && line <= len(users) {
			return refusedError(fmt.Sprintf("%s: the server refuses user %q: %s", users[line-1].Origin, users[line-1].Name, match[2]))
		}
	}
	lines := strings.Split(strings.TrimSpace(logLinePrefixPattern.ReplaceAllString(output, "")), "\n")
	return refusedError("the server does not start with this config: " + lines[len(lines)-1])
}

func refuse(d redisconf.Directive, reason string) refusedError {
	return refusedError(strings.TrimPrefix(fmt.Sprintf("%s: the server refuses %s: %s", d.Origin, d.Name, reason), ": "))
}
