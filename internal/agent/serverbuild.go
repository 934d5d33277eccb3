package agent

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/redis-operator/redis-operator/internal/certs"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// busProtectionDirective makes a Cluster node refuse to start unless its bus uses TLS. Redis added it in patch releases
// of several series, so a version number does not tell whether a server has it.
const busProtectionDirective = "cluster-bus-port-protected-mode"

var errDoesNotStart = errors.New("the server does not start with an empty config")

// serverBuild is what a version number does not tell about a server.
type serverBuild struct {
	lacksTLS bool
	// hasBusProtection means that it knows the busProtectionDirective.
	hasBusProtection bool
}

// inspect asks a throwaway server that has no port and no data, in a new folder under parentDir.
func (p program) inspect(ctx context.Context, parentDir string) (build serverBuild, err error) {
	dir, err := os.MkdirTemp(parentDir, "ask")
	if err != nil {
		return build, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	identity, member := filepath.Join(dir, "identity"), certs.NewMember(time.Now())
	if err := os.WriteFile(identity, append(member.CertPEM(), member.KeyPEM()...), 0o600); err != nil {
		return build, err
	}
	withTLS := []string{"--tls-cluster", "yes", "--tls-cert-file", identity, "--tls-key-file", identity, "--tls-ca-cert-file", identity}
	build.hasBusProtection, err = p.hasDirective(ctx, dir, busProtectionDirective, withTLS...)
	if errors.Is(err, errDoesNotStart) {
		build.lacksTLS = true
		build.hasBusProtection, err = p.hasDirective(ctx, dir, busProtectionDirective)
	}
	return build, err
}

func (p program) hasDirective(ctx context.Context, dir, name string, arguments ...string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, dryRunTimeout)
	defer cancel()
	socket := filepath.Join(dir, "sock")
	arguments = append(arguments, "--port", "0", "--unixsocket", socket, "--unixsocketperm", "600", "--dir", dir)
	command := exec.CommandContext(ctx, p.path, arguments...)
	running, stop, err := startThrowaway(command, cancel)
	if err != nil {
		return false, err
	}
	defer stop()
	for sleep(running, 5*time.Millisecond) {
		conn, err := redis.Dialer{}.DialSocket(ctx, socket)
		if err != nil {
			continue
		}
		values, err := conn.GetKnown(ctx, []string{name})
		conn.Close()
		return len(values) > 0, err
	}
	return false, cmp.Or(ctx.Err(), errDoesNotStart)
}
