package load

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"sync"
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

var clientTLS = sync.OnceValue(func() *tls.Config {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(os.Getenv(EnvCA))) {
		return nil
	}
	return &tls.Config{RootCAs: roots, ServerName: CertificateName, MinVersion: tls.VersionTLS12}
})

// options are an ordinary client's with its own retries off, so that the caller sees every attempt.
func (t Target) options(timeout time.Duration) *redis.UniversalOptions {
	password := os.Getenv(EnvPassword)
	return &redis.UniversalOptions{
		Addrs: []string{t.Address}, MasterName: t.Group, IsClusterMode: t.Cluster,
		Password: password, SentinelPassword: password, TLSConfig: clientTLS(),
		DialTimeout: timeout, ReadTimeout: timeout, WriteTimeout: timeout,
		MaxRetries: -1, DialerRetries: 1, DialerRetryTimeout: time.Millisecond,
	}
}

func (t Target) client(timeout time.Duration) redis.UniversalClient {
	return redis.NewUniversalClient(t.options(timeout))
}
