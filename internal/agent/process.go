package agent

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// program is the server that the image holds.
type program struct {
	path   string
	engine engine.Engine
}

func findProgram(ctx context.Context, path string, sentinel bool) (program, error) {
	names := []string{"valkey-server", "redis-server"}
	if sentinel {
		names = append(names, "valkey-sentinel", "redis-sentinel")
	}
	for _, name := range names {
		for _, dir := range filepath.SplitList(path) {
			found, err := exec.LookPath(filepath.Join(dir, name))
			if err != nil {
				continue
			}
			banner, err := exec.CommandContext(ctx, found, "--version").Output()
			if err != nil {
				return program{}, fmt.Errorf("running %s --version: %w", found, err)
			}
			flavor := engine.Redis
			if strings.HasPrefix(name, "valkey") || strings.HasPrefix(string(banner), "Valkey") {
				flavor = engine.Valkey
			}
			release, err := engine.Parse(flavor, string(banner))
			if err == nil && !release.AtLeast(6, 2) {
				err = fmt.Errorf("the image holds %s; 6.2 or later is needed", release)
			}
			return program{path: found, engine: release}, err
		}
	}
	return program{}, fmt.Errorf("the image has none of %s in its PATH", strings.Join(names, ", "))
}

// process is a running server. Its other fields are set once exited is closed.
type process struct {
	command *exec.Cmd
	exited  chan struct{}
	err     error
	// loadFailure is the server's complaint, if it gave up on its data files.
	loadFailure string
}

// unreadableError says why the data on the volume cannot be loaded.
type unreadableError string

func (e unreadableError) Error() string { return string(e) }

var loadFailurePattern = regexp.MustCompile(`# (Bad file format|Can't handle RDB format|Wrong (signature|RDB checksum)|` +
	`Unexpected end of file|Short read|Unrecoverable error reading|Error reading the RDB|Fatal error loading the DB|` +
	`Fatal error: the truncated file|Internal error in RDB|The AOF file \S+ doesn't exist)[^:]*|FATAL AOF MANIFEST FILE ERROR`)

func (a *agent) arguments(configFile string) []string {
	if a.isSentinel() {
		return []string{configFile, "--sentinel"}
	}
	return []string{configFile}
}

func (a *agent) start(atStart redisconf.Config) (*process, error) {
	path := filepath.Join(a.ConfigDir, "redis.conf")
	if a.isSentinel() {
		path = filepath.Join(a.ConfigDir, "sentinel.conf")
	}
	s := a.settings.Load()
	config := a.config(s)
	if err := errors.Join(a.writeACL(s), renameio.WriteFile(path, []byte(config.String()+atStart.String()), 0o600)); err != nil {
		return nil, err
	}
	a.startedWith.Store(&s.custom)
	a.running.Store(&config)
	output, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	command := exec.Command(a.program.path, a.arguments(path)...) //nolint:noctx // Only a safe stop may end the server.
	command.Stdout, command.Stderr = sink, sink
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(command.Start(), sink.Close()); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	a.board.update(func(v *view) { v.started = true })
	p := &process{command: command, exited: make(chan struct{})}
	var reading sync.WaitGroup
	reading.Go(func() { p.loadFailure = a.relayLog(output) })
	go func() {
		defer close(p.exited)
		p.err = command.Wait()
		// A child that is still saving would keep the pipe open, and change the files after they are recorded.
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = output.SetReadDeadline(time.Now().Add(answerLimit))
		reading.Wait()
		_ = output.Close()
	}()
	return p, nil
}

// relayLog copies the server's log, and returns its first complaint about a data file.
func (a *agent) relayLog(output io.Reader) (loadFailure string) {
	lines := bufio.NewReader(output)
	for {
		line, err := lines.ReadString('\n')
		if secret := a.settings.Load().Credentials.Sentinel; secret != "" {
			line = strings.ReplaceAll(line, secret, "(hidden)") // Sentinel 6.2 logs auth-pass.
		}
		_, _ = io.WriteString(a.Output, line)
		if loadFailure == "" {
			loadFailure = strings.TrimSpace(strings.TrimPrefix(loadFailurePattern.FindString(line), "# "))
		}
		if err != nil {
			return loadFailure
		}
	}
}

func (p *process) signal(signal syscall.Signal) { _ = p.command.Process.Signal(signal) }

// terminate asks the server to stop until ctx ends. Redis refuses while it writes its first AOF, and does not try again.
func (p *process) terminate(ctx context.Context) {
	every(ctx, 500*time.Millisecond, func() { p.signal(syscall.SIGTERM) })
}

// ExitCode returns the code that the container should end with, which is the server's if it has one.
func ExitCode(err error) int {
	var exit *exec.ExitError
	if !errors.As(err, &exit) {
		return 1
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return exit.ExitCode()
}
