package agent

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// settings are the mounted settings together with the files that they refer to.
type settings struct {
	agentapi.Settings
	hash string
	// tls is for calls to other pods, and nil without TLS.
	tls *tls.Config
}

func (s *settings) peers() redis.Dialer {
	return redis.Dialer{User: agentapi.OperatorUser, Password: s.Credentials.Operator, TLS: s.tls}
}

func (a *agent) settingsFile() ([]byte, error) {
	return os.ReadFile(filepath.Join(a.SettingsDir, agentapi.SettingsKey))
}

func (a *agent) readSettings() (*settings, error) {
	content, err := a.settingsFile()
	if err != nil {
		return nil, err
	}
	s := &settings{hash: agentapi.Hash(content)}
	if err := json.Unmarshal(content, &s.Settings); err != nil {
		return nil, fmt.Errorf("reading %s: %w", agentapi.SettingsKey, err)
	}
	if a.Pod.PasswordFromEnv {
		s.Password = bytes.TrimSpace([]byte(a.EnvPassword))
	}
	if a.Pod.ACLFile != "" {
		text, err := os.ReadFile(a.Pod.ACLFile)
		if err != nil {
			return nil, err
		}
		users, err := redisconf.ParseACL(a.Pod.ACLFile, string(text))
		if err != nil {
			return nil, err
		}
		s.Users = slices.Concat(s.Users, users)
	}
	if a.Pod.TLS != nil {
		if s.tls, err = readTLS(*a.Pod.TLS); err != nil {
			return nil, fmt.Errorf("reading the TLS files: %w", err)
		}
	}
	return s, nil
}

func readTLS(files agentapi.TLSFiles) (*tls.Config, error) {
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

// pinConfig returns the config that this pod was made for. All pods mount the same settings, and a container that
// restarts must not pick up a config that the rollout has not yet brought to it, and which may not work.
func (a *agent) pinConfig(offered string) (redisconf.Config, error) {
	path := filepath.Join(a.ConfigDir, "pinned.conf")
	if agentapi.Hash([]byte(offered)) == a.Pod.ConfigHash {
		if err := renameio.WriteFile(path, []byte(offered), 0o600); err != nil {
			return nil, err
		}
	} else if pinned, err := os.ReadFile(path); err == nil {
		offered = string(pinned)
	}
	return redisconf.Parse("the config", offered)
}

// followSettings brings changes of the mounted settings to the running server.
func (a *agent) followSettings(ctx context.Context) {
	every(ctx, time.Second, func() {
		content, err := a.settingsFile()
		if err == nil && agentapi.Hash(content) != a.settings.Load().hash && a.board.read().State == agentapi.Up {
			err = a.withServer(ctx, a.applySettings)
		}
		a.board.update(func(v *view) {
			v.Settings, v.SettingsError = a.settings.Load().hash, ""
			if err != nil {
				v.SettingsError = err.Error()
			}
		})
	})
}

func (a *agent) applySettings(ctx context.Context, conn *redis.Conn) error {
	a.aclChange.Lock()
	defer a.aclChange.Unlock()
	if a.board.read().Stopping { // Reloading would give back the rights that the stop withdraws.
		return nil
	}
	previous := a.settings.Load()
	next, err := a.readSettings()
	if err != nil {
		return err
	}
	if a.acl(next).String() != a.acl(previous).String() {
		if err := a.writeACL(next); err != nil {
			return err
		}
		if err := conn.LoadACL(ctx); err != nil {
			// A restart must find the users that are known to load.
			return errors.Join(err, a.writeACL(previous))
		}
	}
	// Loading the ACL may have closed the connection.
	err = a.withServer(ctx, func(ctx context.Context, conn *redis.Conn) error {
		if a.isSentinel() {
			return applySentinelSettings(ctx, conn, previous, next)
		}
		return errors.Join(conn.Set(ctx, "masterauth", next.Credentials.Replication),
			conn.Set(ctx, "replica-announce-ip", a.announcedHost(next)))
	})
	if err == nil {
		a.settings.Store(next)
		a.log.Info("Applied new settings")
	}
	return err
}
