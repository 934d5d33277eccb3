package backup

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/agent"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/timing"
)

const (
	// discoveryTimeout is long enough for a failover to end, and then for DNS to give the new pods.
	discoveryTimeout = 30*time.Second + timing.DNSCache
	// segmentInterval keeps the writes that are not in the store under 10 s, at two requests each.
	segmentInterval = 4 * time.Second
	// archiverMemory has the garbage collector keep an archiver under 64 MiB.
	archiverMemory = 44 << 20
)

// RunFromEnv carries out a command with the variables and mounts that the operator gives the container.
func RunFromEnv(ctx context.Context, command string, log *slog.Logger) (report backupapi.Report, err error) {
	var request backupapi.Request
	if err := json.Unmarshal([]byte(os.Getenv(backupapi.EnvRequest)), &request); err != nil {
		return report, fmt.Errorf("reading %s: %w", backupapi.EnvRequest, err)
	}
	keys := Keys{
		Access: os.Getenv(backupapi.EnvAccessKey), Secret: os.Getenv(backupapi.EnvSecretKey),
		Token: os.Getenv(backupapi.EnvSessionToken), CA: os.Getenv(backupapi.EnvCA),
	}
	if command == backupapi.Restore {
		volume, err := mountedVolume(request.Target)
		if err != nil {
			return report, err
		}
		return Restore(ctx, volume, request.Store, keys)
	}
	store, err := Open(request.Store, keys)
	if err != nil {
		return report, err
	}
	switch command {
	case backupapi.Delete:
		return report, store.Delete(ctx)
	case backupapi.Find:
		return store.Find(ctx)
	case backupapi.List:
		// The log goes there too. Kubernetes would mix up the long lines of two streams.
		return store.List(ctx, os.Stderr)
	case backupapi.Verify:
		loader, err := mountedLoader()
		if err != nil {
			return report, err
		}
		return store.Verify(ctx, loader, log)
	case backupapi.Save:
		source, err := mountedSource(request.Source)
		if err != nil {
			return report, err
		}
		attempt := &Attempt{Source: source, Store: store, Log: log}
		defer serveProgress(attempt)()
		return attempt.Save(ctx)
	case backupapi.Send:
		instance, err := mountedSource(backupapi.Source{})
		if err != nil {
			return report, err
		}
		sender := &Sender{Store: store, Target: request.Target, Token: instance.Credentials.Agent}
		defer serveProgress(sender)()
		return sender.Send(ctx)
	case backupapi.Archive:
		archiver := newArchiver(func() (Source, error) { return mountedSource(request.Source) }, store, log)
		defer serveProgress(archiver)()
		runArchiver(ctx, archiver)
		return report, nil
	default:
		return report, fmt.Errorf("unknown command %q", command)
	}
}

func newArchiver(source func() (Source, error), store *Store, log *slog.Logger) *Archiver {
	return &Archiver{Source: source, Store: store, Horizon: mountedHorizon, Interval: segmentInterval, Log: log}
}

// runArchiver is for a process that does nothing else.
func runArchiver(ctx context.Context, archiver *Archiver) {
	debug.SetMemoryLimit(archiverMemory)
	archiver.Run(ctx)
}

// serveProgress answers the operator's requests until stop is called.
func serveProgress(progress http.Handler) (stop func()) {
	server := &http.Server{Addr: ":" + strconv.Itoa(backupapi.ProgressPort), Handler: progress, ReadHeaderTimeout: answerTimeout}
	go func() { _ = server.ListenAndServe() }() // The work can do without it.
	return func() { _ = server.Close() }
}

// ServeHTTP answers with the progress.
func (a *Attempt) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	_ = json.NewEncoder(w).Encode(a.Progress())
}

// mountedVolume finds the directories as the agent does.
func mountedVolume(target backupapi.Target) (v Volume, err error) {
	v = Volume{UID: target.UID, Cluster: target.Cluster, Moment: target.Moment, DataDir: cmp.Or(os.Getenv("DATA_DIR"), agentapi.DataDir)}
	v.NodeDir = cmp.Or(os.Getenv("NODE_CONF_DIR"), target.NodeDir, v.DataDir)
	pod := os.Getenv(agentapi.EnvPodName)
	v.Ordinal, err = strconv.Atoi(pod[strings.LastIndexByte(pod, '-')+1:])
	return v, errors.Join(err, os.MkdirAll(v.DataDir, 0o755), os.MkdirAll(v.NodeDir, 0o755))
}

func mountedSettings() (settings agentapi.Settings, err error) {
	content, err := os.ReadFile(filepath.Join(agentapi.SettingsDir, agentapi.SettingsKey))
	if err == nil {
		err = json.Unmarshal(content, &settings)
	}
	return settings, err
}

func mountedLoader() (agent.SnapshotLoader, error) {
	settings, err := mountedSettings()
	if err != nil {
		return agent.SnapshotLoader{}, err
	}
	config, err := redisconf.Parse("the instance's config", settings.Config)
	return agent.SnapshotLoader{SearchPath: os.Getenv("PATH"), Config: config, Dir: backupapi.VerifyDir}, err
}

func mountedSource(given backupapi.Source) (Source, error) {
	settings, err := mountedSettings()
	source := Source{Source: given, Credentials: settings.Credentials, LookupHost: net.DefaultResolver.LookupHost, DiscoveryTimeout: discoveryTimeout}
	if err == nil && given.TLS != nil {
		source.ClientTLS, err = mountedTLS(*given.TLS)
	}
	return source, err
}

// mountedHorizon returns "" if the file cannot be read, which deletes nothing.
func mountedHorizon() string {
	content, _ := os.ReadFile(filepath.Join(backupapi.HorizonDir, backupapi.HorizonFile))
	return string(content)
}

func mountedTLS(files agentapi.TLSFiles) (*tls.Config, error) {
	cert, certErr := os.ReadFile(files.Cert)
	key, keyErr := os.ReadFile(files.Key)
	ca, caErr := os.ReadFile(files.CA)
	if errors.Is(caErr, fs.ErrNotExist) {
		caErr = nil
	}
	if err := errors.Join(certErr, keyErr, caErr); err != nil {
		return nil, err
	}
	return redis.ClientTLS(cert, key, ca)
}
