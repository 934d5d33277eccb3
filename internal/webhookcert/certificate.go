package webhookcert

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
)

const (
	lifetime = 10 * 365 * 24 * time.Hour
	// maxAuthorities bounds a caBundle. During a renewal the replicas need two.
	maxAuthorities = 4
)

// certificate is a serving certificate with its chain parsed, leaf first.
type certificate struct {
	pair  tls.Certificate
	chain []*x509.Certificate
}

// generate returns the data of a TLS Secret for host.
func generate(host string, validFor time.Duration) (map[string][]byte, error) {
	chain, key, err := certutil.GenerateSelfSignedCertKeyWithOptions(certutil.SelfSignedCertKeyOptions{Host: host, MaxAge: validFor})
	return map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key}, err
}

func parse(data map[string][]byte) (*certificate, error) {
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, err
	}
	chain, err := certutil.ParseCertsPEM(data[corev1.TLSCertKey])
	if err != nil {
		return nil, err
	}
	return &certificate{pair: pair, chain: chain}, nil
}

func (c *certificate) leaf() *x509.Certificate      { return c.chain[0] }
func (c *certificate) authority() *x509.Certificate { return c.chain[len(c.chain)-1] }

func (c *certificate) validFor(host string, now time.Time) bool {
	return c.leaf().VerifyHostname(host) == nil && now.Before(c.leaf().NotAfter)
}

// dueForRenewal is true in the last third of the certificate's life.
func (c *certificate) dueForRenewal(now time.Time) bool {
	leaf := c.leaf()
	return leaf.NotAfter.Sub(now) < leaf.NotAfter.Sub(leaf.NotBefore)/3
}

// extendBundle returns a caBundle that holds the authority. Those already there stay, since
// another replica may still serve under one: replicas that only add cannot undo each other's work.
func extendBundle(bundle []byte, authority *x509.Certificate) ([]byte, error) {
	// An empty or unreadable bundle is replaced.
	authorities, _ := certutil.ParseCertsPEM(bundle)
	if slices.ContainsFunc(authorities, authority.Equal) {
		return bundle, nil
	}
	authorities = append(authorities, authority)
	return certutil.EncodeCertificates(authorities[max(0, len(authorities)-maxAuthorities):]...)
}
