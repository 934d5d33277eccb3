package agent

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// A server listens in one of four ways:
//
//	                       port           tls-port  certificate
//	No TLS                 the pod's      none      none
//	TLS for the bus alone  the pod's      TLSPort   that of the bus
//	Both kinds of client   PlaintextPort  TLSPort   the mounted one
//	Only TLS               none           the pod's the mounted one
//
// In the third, the agent has the pod's port, and passes each connection on. See portRelays.

const systemRoots = "/etc/ssl/certs"

// hasBusIdentity reports whether the server trusts the certificate of the bus, and presents it unless it has another.
func hasBusIdentity(env *environment, s *settings) bool {
	return s.Bus != nil && !env.requiresTLS() && !env.build.lacksTLS
}

func hasTLSPort(env *environment, s *settings) bool {
	return env.Pod.TLS != nil || hasBusIdentity(env, s)
}

// portConfig returns the server's ports, which no user may change.
func portConfig(env *environment, s *settings) (config redisconf.Config) {
	port := env.Pod.Port
	plaintextPort, tlsPort := port, agentapi.TLSPort(port)
	switch {
	case env.requiresTLS():
		plaintextPort, tlsPort = 0, port
	case env.Pod.AllowsPlaintext && env.isSentinel():
		plaintextPort = agentapi.PlaintextPort(port)
		config.Add("sentinel", "announce-port", strconv.Itoa(port))
	case env.Pod.AllowsPlaintext:
		plaintextPort = agentapi.PlaintextPort(port)
		config.Add("replica-announce-port", strconv.Itoa(port))
	}
	if !env.requiresTLS() && hasTLSPort(env, s) { // A config that was written for another stage must not cut the links.
		config.Add("tls-replication", yesOrNo(s.peerTLS != nil))
	}
	config.Add("port", strconv.Itoa(plaintextPort))
	if hasTLSPort(env, s) {
		config.Add("tls-port", strconv.Itoa(tlsPort))
	}
	return config
}

// tlsDefaults returns the directives that say what the server presents and trusts.
func tlsDefaults(env *environment, s *settings) (config redisconf.Config) {
	if !hasTLSPort(env, s) {
		return nil
	}
	files, clientCertificates := agentapi.TLSFiles{Cert: env.busIdentityPath(), Key: env.busIdentityPath()}, "yes"
	if env.Pod.TLS != nil {
		files, clientCertificates = *env.Pod.TLS, "optional"
	}
	trustsSystem := env.Pod.TLS != nil && len(s.mounted.ca) == 0
	config.Add("tls-cert-file", files.Cert)
	config.Add("tls-key-file", files.Key)
	if hasBusIdentity(env, s) {
		config.Add("tls-ca-cert-file", env.busTrustPath())
		trustsSystem = trustsSystem || s.Bus.TrustsSystem
	} else if !trustsSystem {
		config.Add("tls-ca-cert-file", files.CA)
	}
	if trustsSystem {
		config.Add("tls-ca-cert-dir", systemRoots)
	}
	config.Add("tls-auth-clients", clientCertificates)
	if env.requiresTLS() {
		config.Add("tls-replication", "yes")
	}
	if env.isCluster() {
		busRequiresTLS := hasBusIdentity(env, s) && s.Bus.RequiresTLS
		config.Add("tls-cluster", yesOrNo(s.peerTLS != nil || busRequiresTLS))
	}
	return config
}

func yesOrNo(condition bool) string {
	if condition {
		return "yes"
	}
	return "no"
}

func (e *environment) busIdentityPath() string { return filepath.Join(e.ConfigDir, "bus.pem") }
func (e *environment) busTrustPath() string    { return filepath.Join(e.ConfigDir, "bus-trust.pem") }

// busTrust returns the CAs of a server that has the identity of the bus. OpenSSL skips the key among them.
func (s *settings) busTrust() []byte {
	if s.Bus == nil {
		return nil
	}
	return slices.Concat(s.Bus.Identity, s.Bus.AlsoTrust, []byte("\n"), s.mounted.ca)
}

// writeBusFiles writes the files that tlsDefaults names. A running server reads them only when it is told to.
func writeBusFiles(env *environment, s *settings) error {
	if !hasBusIdentity(env, s) {
		return nil
	}
	const ownerOnly os.FileMode = 0o600
	return errors.Join(
		renameio.WriteFile(env.busIdentityPath(), s.Bus.Identity, ownerOnly),
		renameio.WriteFile(env.busTrustPath(), s.busTrust(), ownerOnly))
}

func busUsesTLS(config redisconf.Config) bool {
	return strings.EqualFold(config.Value("tls-cluster", "no"), "yes")
}

func busStatus(env *environment, s *settings) (bus agentapi.BusStatus) {
	if !env.isCluster() {
		return bus
	}
	bus.UsesTLS, bus.Unsupported = busUsesTLS(tlsDefaults(env, s).Overlay(s.custom)), env.build.lacksTLS
	if env.Pod.TLS != nil {
		bus.TLSPort = env.Pod.Port
	} else if hasBusIdentity(env, s) {
		bus.TLSPort = agentapi.TLSPort(env.Pod.Port)
	}
	return bus
}

// derivedBusPort returns where a server with no cluster-port opens its bus if it starts with this config.
func derivedBusPort(config redisconf.Config) int {
	directive := "port"
	if busUsesTLS(config) {
		directive = "tls-port"
	}
	port, _ := strconv.Atoi(config.Value(directive, "")) // It is our own.
	return agentapi.BusPort(port)
}
