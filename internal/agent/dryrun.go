package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// dryRunTimeout is ample for a server with modules and no data to start.
const dryRunTimeout = 20 * time.Second

// errLockedOut means that the server of a dry run started, and that the operator could not have used it.
var errLockedOut = errors.New("the operator could not log in")

// dryRunner validates settings by starting a throwaway server with them. Only a server knows which directives its
// release and modules take, what their defaults are, and how CONFIG SET spells their values.
type dryRunner struct {
	env    *environment
	status *statusStore
	server *localServer
	acl    *aclManager
}

// validateOrFallBack validates next. If that is refused, it stores the reason in next.refusal and calls fallBack, which
// puts earlier input into next or reports false. The earlier input is then validated instead.
func (d *dryRunner) validateOrFallBack(ctx context.Context, next *settings, fallBack func() bool) (map[string]string, error) {
	values, err := d.validate(ctx, next)
	refusal, refused := errors.AsType[refusedError](err)
	if !refused {
		return values, err
	}
	next.refusal = string(refusal)
	if !fallBack() {
		return nil, err
	}
	return d.validate(ctx, next)
}

// validate returns a refusedError if a server would not start with the settings, or would lock out the operator and its
// peers. Otherwise it returns a new server's value for each directive that differs from the running server's config.
func (d *dryRunner) validate(ctx context.Context, s *settings) (map[string]string, error) {
	values, err := d.dryRun(ctx, s)
	if !errors.Is(err, errLockedOut) {
		return values, err
	}
	// Search for the shortest start of the user's config that locks the operator out. Its last line is to blame.
	locksOut := func(lines int) bool {
		shortened := *s
		shortened.custom = s.custom[:lines]
		_, err := d.dryRun(ctx, &shortened)
		return errors.Is(err, errLockedOut)
	}
	if len(s.custom) == 0 || locksOut(0) { // The config is not at fault. An expired certificate may be.
		return values, nil
	}
	lines := max(1, sort.Search(len(s.custom), locksOut))
	return nil, refuse(s.custom[lines-1], "with this line the operator and the other servers could not log in")
}

// dryRun reads the changed values from a throwaway server. With errLockedOut it returns the values too.
func (d *dryRunner) dryRun(ctx context.Context, s *settings) (values map[string]string, err error) {
	if err := precheck(d.env, s, d.status.read().info); err != nil {
		return nil, err
	}
	err = d.withServer(ctx, s, func(ctx context.Context, conn *redis.Conn, box sandbox) (err error) {
		var changed []string
		if current := d.server.config.Load(); current != nil && !d.env.isSentinel() {
			changed = current.Differences(renderConfig(d.env, s))
			changed = slices.DeleteFunc(changed, func(name string) bool { return box.overrides().Has(name) })
		}
		if values, err = conn.GetKnown(ctx, changed); err != nil {
			return err
		}
		return d.tryOperatorLogin(ctx, s, box.port)
	})
	return values, err
}

// withServer starts a server with these settings and no data on a spare port, calls use once that is up, and stops it.
func (d *dryRunner) withServer(ctx context.Context, s *settings, use func(context.Context, *redis.Conn, sandbox) error) error {
	ctx, cancel := context.WithTimeout(ctx, dryRunTimeout)
	defer cancel()
	return d.runThrowaway(ctx, s, nil, use)
}

// runThrowaway is withServer with no time limit, and with directives that override all others.
func (d *dryRunner) runThrowaway(ctx context.Context, s *settings, last redisconf.Config, use func(context.Context, *redis.Conn, sandbox) error) (err error) {
	port, err := freePort(ctx, d.env.Bind)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(d.env.ConfigDir, "dryrun")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	box := sandbox{dir: dir, port: port, tls: s.peerTLS != nil, hasTLSPort: hasTLSPort(d.env, s)}
	config := slices.Concat(renderConfig(d.env, s), box.overrides(), last)
	users := d.acl.render(s)
	if err := box.writeFiles(config, users); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var output bytes.Buffer
	command := exec.CommandContext(ctx, d.env.program.path, d.env.serverArguments(box.configPath())...)
	command.Stdout, command.Stderr = &output, &output
	running, stop, err := startThrowaway(command, cancel)
	if err != nil {
		return err
	}
	defer stop() // Before its folder is removed.

	for sleep(running, 5*time.Millisecond) {
		var conn *redis.Conn
		if conn, err = d.dial(ctx, box.socketPath()); err == nil {
			defer conn.Close()
			return use(ctx, conn, box)
		}
	}
	if ctx.Err() != nil {
		return fmt.Errorf("trying the config: %w", errors.Join(ctx.Err(), err))
	}
	return parseStartupError(output.String(), config, users)
}

// startThrowaway starts a server whose command is ended by kill. running ends when the server has exited, and stop
// kills it and waits for that.
func startThrowaway(command *exec.Cmd, kill context.CancelFunc) (running context.Context, stop func(), err error) {
	if err := command.Start(); err != nil {
		return nil, nil, err
	}
	running, markExited := context.WithCancel(context.Background())
	go func() {
		_ = command.Wait()
		markExited()
	}()
	return running, func() {
		kill()
		<-running.Done()
	}, nil
}

// dial connects to the throwaway server, and fails until that answers PING.
func (d *dryRunner) dial(ctx context.Context, socket string) (*redis.Conn, error) {
	conn, err := d.env.login.DialSocket(ctx, socket)
	if err != nil {
		return nil, err
	}
	if err := conn.Ping(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// tryOperatorLogin connects to the throwaway server as the operator would: to the pod's address, with its TLS and user.
func (d *dryRunner) tryOperatorLogin(ctx context.Context, s *settings, port int) error {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	operator := s.operatorDialer()
	operator.WhenFull = nil
	err := operator.With(ctx, redis.Address{Host: d.env.IP, Port: port}, func(conn *redis.Conn) error { return conn.Ping(ctx) })
	if err == nil || redis.IsTimeout(err) { // A slow machine is no fault of the config.
		return nil
	}
	return errLockedOut
}

// sandbox is the folder and the port of a throwaway server.
type sandbox struct {
	dir  string
	port int
	// tls means that the port speaks TLS, and hasTLSPort that the real server has a port which does.
	tls, hasTLSPort bool
}

func (b sandbox) configPath() string { return filepath.Join(b.dir, "dryrun.conf") }
func (b sandbox) aclPath() string    { return filepath.Join(b.dir, "users.acl") }
func (b sandbox) socketPath() string { return filepath.Join(b.dir, "sock") }

// overrides returns the directives that keep the throwaway server away from the real one's ports and files.
func (b sandbox) overrides() (config redisconf.Config) {
	config.Add("port", "0")
	config.Add("dir", b.dir)
	config.Add("unixsocket", b.socketPath())
	config.Add("aclfile", b.aclPath())
	config.Add("pidfile", "")
	config.Add("logfile", "")
	config.Add("cluster-enabled", "no")
	if b.hasTLSPort {
		config.Add("tls-port", "0")
	}
	if b.tls {
		config.Add("tls-port", strconv.Itoa(b.port))
	} else {
		config.Add("port", strconv.Itoa(b.port))
	}
	return config
}

func (b sandbox) writeFiles(config redisconf.Config, users redisconf.ACL) error {
	return errors.Join(
		os.WriteFile(b.configPath(), []byte(config.String()), 0o600),
		os.WriteFile(b.aclPath(), []byte(users.String()), 0o600))
}

// freePort returns a port of host on which nothing listens now.
func freePort(ctx context.Context, host string) (int, error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
