package load

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

// Variables of the writer program that make all its clients log in, and use TLS with this CA.
const (
	EnvPassword = "REDIS_PASSWORD"
	EnvCA       = "REDIS_CA"
)

// CertificateName is the one name in the servers' certificate.
const CertificateName = "redis.test"

func (t Target) tlsConfig() *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if t.CA == "" {
		config.ServerName = CertificateName
	}
	if !config.RootCAs.AppendCertsFromPEM([]byte(cmp.Or(t.CA, os.Getenv(EnvCA)))) {
		return nil
	}
	return config
}

// options are an ordinary client's with its own retries off, so that the caller sees every attempt.
func (t Target) options(timeout time.Duration) *redis.UniversalOptions {
	password := os.Getenv(EnvPassword)
	return &redis.UniversalOptions{
		Addrs: []string{t.Address}, MasterName: t.Group, IsClusterMode: t.Cluster,
		Password: password, SentinelPassword: password, TLSConfig: t.tlsConfig(),
		DialTimeout: timeout, ReadTimeout: timeout, WriteTimeout: timeout,
		MaxRetries: -1, DialerRetries: 1, DialerRetryTimeout: time.Millisecond,
	}
}

func (t Target) client(timeout time.Duration) redis.UniversalClient {
	return redis.NewUniversalClient(t.options(timeout))
}
