package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// Options say which pod the agent is in and where its files are.
type Options struct {
	Pod  agentapi.Pod
	Name string
	IP   string
	// HostIP is the address of the pod's node.
	HostIP string
	// Bind is the address to listen on, or empty for all.
	Bind string
	// Path lists the directories that may hold the server program.
	Path string
	// EnvPassword is the value of REDIS_PASSWORD.
	EnvPassword string
	// NodeTimeout is the value of CLUSTER_NODE_TIMEOUT.
	NodeTimeout string

	SettingsDir string
	ConfigDir   string
	DataDir     string
	// NodeDir holds nodes.conf.
	NodeDir string
	// LookupHost resolves the names in the settings.
	LookupHost func(ctx context.Context, name string) ([]string, error)
	// RouteDelay is how long after SIGTERM the pod's Services may still lead to it.
	RouteDelay time.Duration
	// LateRouteDelay is how long after a change of the primary's Service the slowest node may still go by the old one.
	LateRouteDelay time.Duration
	// Output receives the server's log.
	Output io.Writer
}

// OptionsFromEnv reads the variables that the operator sets on the container.
func OptionsFromEnv() (Options, error) {
	options := Options{
		Name:        os.Getenv(agentapi.EnvPodName),
		IP:          os.Getenv(agentapi.EnvPodIP),
		HostIP:      os.Getenv(agentapi.EnvHostIP),
		Path:        os.Getenv("PATH"),
		EnvPassword: os.Getenv("REDIS_PASSWORD"),
		NodeTimeout: os.Getenv("CLUSTER_NODE_TIMEOUT"),
		SettingsDir: agentapi.SettingsDir,
		ConfigDir:   agentapi.ConfigDir,
		DataDir:     cmp.Or(os.Getenv("DATA_DIR"), agentapi.DataDir),
		LookupHost:  net.DefaultResolver.LookupHost,
		RouteDelay:  timing.RouteSpread,
		Output:      os.Stdout,

		LateRouteDelay: timing.LateRoute,
	}
	if err := json.Unmarshal([]byte(os.Getenv(agentapi.EnvPod)), &options.Pod); err != nil {
		return Options{}, fmt.Errorf("reading %s: %w", agentapi.EnvPod, err)
	}
	options.NodeDir = cmp.Or(os.Getenv("NODE_CONF_DIR"), options.Pod.NodeDir, options.DataDir)
	return options, nil
}
