package agent

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"path/filepath"
	"time"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// environment is what stays the same for as long as the agent runs.
type environment struct {
	Options
	log     *slog.Logger
	program program
	// build is known only for a Cluster node that takes clients with no TLS.
	build serverBuild
	// login is the agent's own user on this pod's server. Its password never leaves the process.
	login redis.Dialer
}

func newEnvironment(ctx context.Context, options Options, log *slog.Logger) (*environment, error) {
	program, err := findProgram(ctx, options.Path, options.Pod.Mode == agentapi.Sentinel)
	if err != nil {
		return nil, err
	}
	login := redis.Dialer{User: agentapi.AgentUser, Password: rand.Text()}
	env := &environment{Options: options, log: log, program: program, login: login}
	if env.isCluster() && !env.requiresTLS() {
		if env.build, err = program.inspect(ctx, options.ConfigDir); err != nil {
			log.Error("Assuming that the server is built like the stock ones", "error", err)
		}
	}
	return env, nil
}

func (e *environment) isSentinel() bool   { return e.Pod.Mode == agentapi.Sentinel }
func (e *environment) isCluster() bool    { return e.Pod.Mode == agentapi.Cluster }
func (e *environment) isStandalone() bool { return e.Pod.Mode == agentapi.Standalone }

// requiresTLS reports whether the server's port takes only clients with TLS.
func (e *environment) requiresTLS() bool { return e.Pod.TLS != nil && !e.Pod.AllowsPlaintext }

// release is that of the server in the image.
func (e *environment) release() engine.Engine { return e.program.engine }

// gracePeriod is how long the kubelet waits after SIGTERM before it kills the pod.
func (e *environment) gracePeriod() time.Duration {
	return time.Duration(e.Pod.GraceSeconds) * time.Second
}

// isServingPrimary reports whether clients write to the server. A Cluster primary without slots gets no writes.
func (e *environment) isServingPrimary(isPrimary bool, node clustermap.Node) bool {
	return isPrimary && (!e.isCluster() || len(node.Slots) > 0)
}

// isImporting reports whether the server replicates from the import relay.
func (e *environment) isImporting(info redis.Info) bool {
	return !info.IsPrimary && info.Follows.Port == agentapi.ImportPort(e.Pod.Port)
}

func (e *environment) serverArguments(configFile string) []string {
	if e.isSentinel() {
		return []string{configFile, "--sentinel"}
	}
	return []string{configFile}
}

func (e *environment) aclPath() string { return filepath.Join(e.ConfigDir, "users.acl") }

// socketPath returns the server's Unix socket, which the user's config may move.
func (e *environment) socketPath(custom redisconf.Config) string {
	return custom.Value("unixsocket", filepath.Join(e.ConfigDir, "server.sock"))
}

// nodeFilePath returns the path of nodes.conf. Old Opstree images kept it beside the data even with a volume for it.
func (e *environment) nodeFilePath() string {
	for _, dir := range []string{e.NodeDir, e.DataDir} {
		if found := datadir.Glob(dir, agentapi.NodeFile); len(found) > 0 {
			return found[0]
		}
	}
	return filepath.Join(e.NodeDir, agentapi.NodeFile)
}

// listen opens one of the pod's ports.
func (e *environment) listen(ctx context.Context, port int) (net.Listener, error) {
	return (&net.ListenConfig{}).Listen(ctx, "tcp", redis.Address{Host: e.Bind, Port: port}.String())
}

// address returns the server's address at the pod's IP.
func (e *environment) address() redis.Address { return redis.Address{Host: e.IP, Port: e.Pod.Port} }
