package agent

import (
	"bytes"
	"cmp"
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

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// mounted is the content of the files that the kubelet keeps current.
type mounted struct{ settings, users, cert, key, ca []byte }

func (m mounted) equal(other mounted) bool {
	return slices.EqualFunc([][]byte{m.settings, m.users, m.cert, m.key, m.ca},
		[][]byte{other.settings, other.users, other.cert, other.key, other.ca}, bytes.Equal)
}

func (m mounted) certificate() string { return agentapi.CertificateHash(m.cert, m.ca) }

func (a *agent) readMounted() (m mounted, err error) {
	read := func(path string) []byte {
		content, readErr := os.ReadFile(path)
		if optional := a.Pod.TLS != nil && path == a.Pod.TLS.CA; !optional || !errors.Is(readErr, fs.ErrNotExist) {
			err = errors.Join(err, readErr)
		}
		return content
	}
	m.settings = read(filepath.Join(a.SettingsDir, agentapi.SettingsKey))
	if a.Pod.ACLFile != "" {
		m.users = read(a.Pod.ACLFile)
	}
	if files := a.Pod.TLS; files != nil {
		m.cert, m.key, m.ca = read(files.Cert), read(files.Key), read(files.CA)
	}
	return m, err
}

// settings are the mounted files as the agent uses them.
type settings struct {
	agentapi.Settings
	mounted mounted
	// custom is Config. fileUsers are the users of the ACL volume, unless fileError says why it cannot be read.
	custom    redisconf.Config
	fileUsers redisconf.ACL
	fileError error
	// tls is for calls to other pods, and nil without TLS.
	tls *tls.Config
	// refusal says why the user's newest input is not the one here.
	refusal string
}

func (s *settings) peers() redis.Dialer {
	return redis.Dialer{User: agentapi.OperatorUser, Password: s.Credentials.Operator, TLS: s.tls}
}

func (a *agent) parseSettings(m mounted) (s *settings, err error) {
	s = &settings{mounted: m}
	if err := json.Unmarshal(m.settings, &s.Settings); err != nil {
		return nil, fmt.Errorf("reading %s: %w", agentapi.SettingsKey, err)
	}
	if a.Pod.PasswordFromEnv {
		s.Password, s.Retiring = bytes.TrimSpace([]byte(a.EnvPassword)), nil
	}
	s.fileUsers, s.fileError = redisconf.ParseACL(a.Pod.ACLFile, string(m.users))
	if a.Pod.TLS != nil {
		if s.tls, err = redis.ClientTLS(m.cert, m.key, m.ca); err != nil {
			return nil, fmt.Errorf("reading the TLS files: %w", err)
		}
	}
	return s, s.use(s.Input())
}

func (s *settings) use(input agentapi.Input) (err error) {
	s.Config, s.Origins, s.Users = input.Config, input.Origins, input.Users
	s.custom, err = redisconf.Parse("the config", input.Config)
	for i := range s.custom {
		if s.custom[i].Origin = ""; i < len(input.Origins) {
			s.custom[i].Origin = input.Origins[i]
		}
	}
	return err
}

// loadSettings reads and vets the settings for a server that is about to start.
func (a *agent) loadSettings(ctx context.Context) error {
	m, err := a.readMounted()
	if err != nil {
		return err
	}
	next, err := a.parseSettings(m)
	if err != nil {
		return err
	}
	if len(next.Origins)+len(next.Users)+len(m.users) > 0 { // Our own lines need no trial.
		_, err = a.vet(ctx, next, func() bool { return next.Proven != nil && next.use(*next.Proven) == nil })
	}
	a.adopt(next)
	return err
}

func (a *agent) adopt(s *settings) {
	a.settings.Store(s)
	a.board.update(func(v *view) {
		v.Settings, v.SettingsError = agentapi.Hash(s.mounted.settings), s.refusal
		v.Certificate = s.mounted.certificate()
	})
}

// settingsPoll is how often the mounted files are read.
const settingsPoll = time.Second

// followSettings brings changes of the mounted files to the running server.
func (a *agent) followSettings(ctx context.Context) {
	// tried is what the server may hold a part of, if failure is not nil.
	tried := a.settings.Load().mounted
	var failure error
	every(ctx, settingsPoll, func() {
		m, err := a.readMounted()
		_, hopeless := errors.AsType[refusedError](failure)
		if v := a.board.read(); err == nil && v.State == agentapi.Up && !v.Stopping && (!m.equal(tried) || failure != nil && !hopeless) {
			tried, failure = m, a.applySettings(ctx, m)
		}
		// Waiting is no fault of the settings.
		if !errors.Is(failure, errRoleChanging) && !redis.IsTimeout(failure) && ctx.Err() == nil {
			err = cmp.Or(err, failure)
		}
		a.board.update(func(v *view) {
			if v.SettingsError = a.settings.Load().refusal; err != nil {
				v.SettingsError = redis.Cause(err)
			}
		})
	})
}

// settingsChanged reports whether the mounted files differ from those in use.
func (a *agent) settingsChanged() bool {
	m, err := a.readMounted()
	return err == nil && !m.equal(a.settings.Load().mounted)
}

// ownFence reports whether the user set min-replicas-to-write, so that nobody else may.
func (s *settings) ownFence() bool { return s.custom.Has(redis.FenceSetting) }
