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
	"syscall"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// ErrDoesNotLoad means that a server gave up on a snapshot, or crashed on it.
var ErrDoesNotLoad = errors.New("does not load")

// affectsLoading matches the directives that decide whether a snapshot loads, and into how much memory. Those of modules
// have a dot, or one of the prefixes of Redis 8.
var affectsLoading = regexp.MustCompile(`^(loadmodule|databases|proto-max-bulk-len)$|-max-(listpack|ziplist|intset)-|\.|^(search|ts|bf|cf)-`)

// warningPattern matches a line of a server's log at the level "warning".
var warningPattern = regexp.MustCompile(`(?m)^\d+:\w [^#*\n]+ # (.*)$`)

// SnapshotLoader loads snapshots into throwaway servers, which have no port and write no file.
type SnapshotLoader struct {
	// SearchPath has the server's program.
	SearchPath string
	// Config is the instance's own, of which only what affects loading is used.
	Config redisconf.Config
	// Dir holds the snapshots, and is writable.
	Dir string
}

// Load returns what INFO says once a server has loaded a file in Dir, which need not exist. The server is a parked
// replica, since a primary would drop the keys that have expired since the snapshot.
func (l SnapshotLoader) Load(ctx context.Context, file string) (redis.Info, error) {
	found, err := findProgram(ctx, l.SearchPath, false)
	if err != nil {
		return redis.Info{}, err
	}
	socket := filepath.Join(l.Dir, "sock")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var output bytes.Buffer
	command := exec.CommandContext(ctx, found.path, "-")
	command.Stdin = strings.NewReader(l.config(file, socket).String())
	command.Stdout, command.Stderr = &output, &output
	// The rest of the environment has the keys to the store.
	command.Env = []string{"PATH=" + l.SearchPath, "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	running, stop, err := startThrowaway(command, cancel)
	if err != nil {
		return redis.Info{}, err
	}
	defer stop()

	for sleep(running, 50*time.Millisecond) {
		if info, err := infoOverSocket(ctx, socket); err == nil && !info.Loading {
			return info, nil
		}
	}
	if ctx.Err() != nil {
		return redis.Info{}, ctx.Err()
	}
	if exit, _ := command.ProcessState.Sys().(syscall.WaitStatus); exit.Signaled() && exit.Signal() == syscall.SIGKILL {
		return redis.Info{}, errors.New("could not be loaded, because the server was killed, most likely for lack of memory")
	}
	return redis.Info{}, fmt.Errorf("%w in %s: %s", ErrDoesNotLoad, found.engine, lastWarnings(output.String()))
}

func (l SnapshotLoader) config(file, socket string) redisconf.Config {
	own := slices.DeleteFunc(slices.Clone(l.Config), func(d redisconf.Directive) bool { return !affectsLoading.MatchString(d.Name) })
	config := slices.Concat(bundledModules("/", own), own)
	config.Add("port", "0")
	config.Add("unixsocket", socket)
	config.Add("dir", l.Dir)
	config.Add("dbfilename", file)
	config.Add("save", "")
	config.Add("crash-log-enabled", "no") // It would bury the cause, and can show data.
	config.Add("replicaof", redis.Nowhere.Host, strconv.Itoa(redis.Nowhere.Port))
	return config
}

func infoOverSocket(ctx context.Context, socket string) (redis.Info, error) {
	conn, err := redis.Dialer{}.DialSocket(ctx, socket)
	if err != nil {
		return redis.Info{}, err
	}
	defer conn.Close()
	return conn.Info(ctx)
}

// lastWarnings returns why a server has exited, in few enough bytes for a termination message.
func lastWarnings(log string) string {
	const maxWarnings, maxBytes = 3, 600
	var warnings []string
	for _, match := range warningPattern.FindAllStringSubmatch(log, -1) {
		if isAboutTheHost := strings.HasPrefix(match[1], "WARNING"); !isAboutTheHost {
			warnings = append(warnings, match[1])
		}
	}
	if len(warnings) == 0 { // An error in the config is not in the log's format.
		warnings = strings.Split(strings.TrimSpace(log), "\n")
	}
	text := strings.Join(warnings[max(0, len(warnings)-maxWarnings):], " | ")
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}
