package agent

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// settingsPollInterval is how often the mounted files are read.
const settingsPollInterval = time.Second

// errEmptyPassword ends the agent, since only a new container reads the variable again.
var errEmptyPassword = errors.New("REDIS_PASSWORD is empty; give it a value, or remove it from spec.env")

// mountedFiles is the content of the files that the kubelet keeps current.
type mountedFiles struct{ settings, users, cert, key, ca []byte }

func (m mountedFiles) equal(other mountedFiles) bool {
	return slices.EqualFunc([][]byte{m.settings, m.users, m.cert, m.key, m.ca},
		[][]byte{other.settings, other.users, other.cert, other.key, other.ca}, bytes.Equal)
}

func (m mountedFiles) certificateHash() string { return agentapi.CertificateHash(m.cert, m.ca) }

func readMountedFiles(env *environment) (mountedFiles, error) {
	var files mountedFiles
	var settingsErr, usersErr, certErr, keyErr, caErr error
	files.settings, settingsErr = os.ReadFile(filepath.Join(env.SettingsDir, agentapi.SettingsKey))
	if env.Pod.ACLFile != "" {
		files.users, usersErr = os.ReadFile(env.Pod.ACLFile)
	}
	if paths := env.Pod.TLS; paths != nil {
		files.cert, certErr = os.ReadFile(paths.Cert)
		files.key, keyErr = os.ReadFile(paths.Key)
		files.ca, caErr = os.ReadFile(paths.CA)
		if errors.Is(caErr, fs.ErrNotExist) { // The CA is optional.
			caErr = nil
		}
	}
	return files, errors.Join(settingsErr, usersErr, certErr, keyErr, caErr)
}

// settings are the mounted files, parsed. They are not changed once they are in the settingsStore.
type settings struct {
	agentapi.Settings
	mounted mountedFiles
	// custom is Config, parsed.
	custom redisconf.Config
	// fileUsers are the users of the ACL volume, unless fileError says why it cannot be used.
	fileUsers redisconf.ACL
	fileError error
	// tls has the mounted certificate, and is nil without one. peerTLS is the same, or nil if peers are dialled without TLS.
	tls, peerTLS *tls.Config
	// managedUsers are the lines of the ManagedUsers that the server takes, and refusedUsers says what it does not.
	managedUsers redisconf.ACL
	refusedUsers map[string]string
	// port is that of the instance's servers.
	port int
	// refusal says why the user's newest config or users were refused, if these settings hold earlier ones instead.
	refusal string
}

// setInput replaces the user's config and users.
func (s *settings) setInput(input agentapi.Input) (err error) {
	s.Config = input.Config
	s.Origins = input.Origins
	s.Users = input.Users
	s.custom, err = redisconf.Parse("the config", input.Config)
	for i := range s.custom {
		s.custom[i].Origin = ""
		if i < len(input.Origins) {
			s.custom[i].Origin = input.Origins[i]
		}
	}
	if err != nil || s.VolumelessConfig == "" {
		return err
	}
	overrides, err := redisconf.Parse("", s.VolumelessConfig)
	s.custom = s.custom.Overlay(overrides)
	return err
}

// operatorDialer logs in to the instance's servers as the operator's user.
func (s *settings) operatorDialer() redis.Dialer {
	return redis.Dialer{
		User: agentapi.OperatorUser, Password: s.Credentials.Operator, TLS: s.peerTLS, WhenFull: s.Tunnel(s.port),
	}
}

func (s *settings) leaseDuration() time.Duration {
	return cmp.Or(s.LeaseDuration, timing.LeaseDuration)
}

func (s *settings) busyTimeout() time.Duration { return cmp.Or(s.BusyTimeout, timing.BusyTimeout) }

func (s *settings) routesToGate() bool { return s.Gate != nil && s.Gate.IsRouted }

// declaredUsers returns the users of the settings, overlaid with those of the ACL volume.
func (s *settings) declaredUsers() redisconf.ACL { return s.Users.Overlay(s.fileUsers) }

// userSetsFence reports whether the user's config sets min-replicas-to-write. The agent and the operator then leave it
// alone.
func (s *settings) userSetsFence() bool { return s.custom.Has(redis.FenceSetting) }

// managesFence reports whether a replica's agent may change its primary's fence. During an import the group takes no
// writes, and the primary may be the outside server.
func (s *settings) managesFence() bool { return !s.userSetsFence() && s.Source == nil }

// settingsStore parses the mounted files, and holds the settings that are in effect.
type settingsStore struct {
	env     *environment
	status  *statusStore
	current atomic.Pointer[settings]
	// failedConfig is nil unless the server has failed to start with the user's config.
	failedConfig atomic.Pointer[failedConfig]
}

func newSettingsStore(env *environment, status *statusStore) *settingsStore {
	store := &settingsStore{env: env, status: status}
	store.current.Store(&settings{})
	return store
}

// get returns the settings in effect, which are empty until the first are published.
func (st *settingsStore) get() *settings { return st.current.Load() }

// publish puts settings into effect for the agent, and reports them in the status.
func (st *settingsStore) publish(next *settings) {
	st.current.Store(next)
	logins, bus := loginsDigest(st.env, next), busStatus(st.env, next)
	st.status.update(func(s *snapshot) {
		s.Settings = agentapi.Hash(next.mounted.settings)
		s.SettingsError = next.refusal
		s.Certificate = next.mounted.certificateHash()
		s.PeersUseTLS = next.peerTLS != nil
		s.UsesHostnames = next.AnnounceHostname
		s.Bus = bus
		s.RefusedUsers = next.refusedUsers
		s.Logins = logins
		s.ACLFileRequiresLogin = agentapi.Settings{Users: next.fileUsers}.RequiresLogin(false)
	})
}

// changedOnDisk reports whether the mounted files differ from those in effect.
func (st *settingsStore) changedOnDisk() bool {
	files, err := readMountedFiles(st.env)
	return err == nil && !files.equal(st.get().mounted)
}

// parse turns the files into settings, without putting them into effect. A bad ACL volume is no error here: it is kept
// in fileError, and the dry run refuses it.
func (st *settingsStore) parse(files mountedFiles) (*settings, error) {
	decoded, err := agentapi.DecodeSettings(files.settings)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", agentapi.SettingsKey, err)
	}
	s := &settings{Settings: decoded, mounted: files, port: st.env.Pod.Port}
	for i := range s.Users { // Very large settings come without line numbers.
		s.Users[i].Origin = cmp.Or(s.Users[i].Origin, "the ACL")
	}
	if st.env.Pod.Durable {
		s.VolumelessConfig = ""
	}
	if st.env.Pod.PasswordFromEnv {
		s.Password = bytes.TrimSpace([]byte(st.env.EnvPassword))
		s.Retiring = nil
		if len(s.Password) == 0 {
			return nil, errEmptyPassword
		}
	}
	if st.env.Pod.ACLFile != "" {
		s.fileUsers, s.fileError = parseACLVolume(st.env.Pod.ACLFile, s, st.get())
	}
	if st.env.Pod.TLS != nil {
		if s.tls, err = redis.ClientTLS(files.cert, files.key, files.ca); err != nil {
			return nil, fmt.Errorf("reading the TLS files: %w", err)
		}
	}
	if s.PeersUseTLS || !st.env.Pod.AllowsPlaintext {
		s.peerTLS = s.tls
	}
	if err := s.setInput(s.Input()); err != nil {
		return nil, err
	}
	return s, st.replaceFailedConfig(s)
}

// dataDir returns the data directory, with the file names of the config in effect.
func (st *settingsStore) dataDir() datadir.Dir {
	custom := st.get().custom
	return datadir.Dir{
		Path:         st.env.DataDir,
		RDBName:      custom.Value("dbfilename", "dump.rdb"),
		AOFName:      custom.Value("appendfilename", "appendonly.aof"),
		AOFOn:        strings.EqualFold(custom.Value("appendonly", "no"), "yes"),
		MultiPartAOF: st.env.release().AtLeast(7, 0),
	}
}
