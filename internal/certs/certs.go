// Package certs issues the certificates that the operator generates: the CA and the server certificate of TLS.generate,
// and the certificate by which the nodes of a Cluster know each other.
package certs

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"time"
)

const (
	year = 365 * 24 * time.Hour

	authorityLifetime   = 10 * year
	certificateLifetime = year
	// memberLifetime outlasts any Cluster.
	memberLifetime = 100 * year
	// clockSkew is how far behind another machine's clock may be.
	clockSkew = time.Hour
	// maxPredecessors is how many earlier CAs the chain of the present one leads back to.
	maxPredecessors = 3
)

// Pair is a key with its certificate, which comes first in Chain.
type Pair struct {
	Chain []*x509.Certificate
	key   *ecdsa.PrivateKey
}

// Parse reads a Pair from what CertPEM and KeyPEM returned.
func Parse(certPEM, keyPEM []byte) (Pair, error) {
	parsed, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return Pair{}, err
	}
	key, isOurs := parsed.PrivateKey.(*ecdsa.PrivateKey)
	if !isOurs {
		return Pair{}, errors.New("the key is not an ECDSA key")
	}
	chain, err := x509.ParseCertificates(slices.Concat(parsed.Certificate...))
	return Pair{Chain: chain, key: key}, err
}

// CertPEM returns the whole chain.
func (p Pair) CertPEM() []byte { return Encode(p.Chain...) }

// KeyPEM returns the key.
func (p Pair) KeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(p.key))})
}

// Encode returns certificates as PEM blocks.
func Encode(certificates ...*x509.Certificate) []byte {
	var blocks [][]byte
	for _, certificate := range certificates {
		blocks = append(blocks, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return bytes.Join(blocks, nil)
}

// RenewalTime returns the start of the last third of the certificate's life.
func (p Pair) RenewalTime() time.Time {
	own := p.Chain[0]
	return own.NotAfter.Add(-own.NotAfter.Sub(own.NotBefore) / 3)
}

// NewAuthority returns a CA that nobody trusts yet.
func NewAuthority(name string, now time.Time) Pair {
	return selfSigned(authorityTemplate(name, now, authorityLifetime))
}

// NewMember returns a certificate that is its own CA, and that serves both ends of a connection.
func NewMember(now time.Time) Pair {
	template := authorityTemplate("members", now, memberLifetime)
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	return selfSigned(template)
}

// Successor returns the CA that is to replace this one. The rest of its chain is signed by its predecessors, so that a
// client which trusts only one of those accepts its certificates too.
func (p Pair) Successor(name string, now time.Time) Pair {
	next := NewAuthority(name, now)
	crossSigned := *next.Chain[0]
	crossSigned.SerialNumber = nil
	crossSigned.NotAfter = p.Chain[0].NotAfter
	next.Chain = append(next.Chain, p.sign(&crossSigned, next.key))
	next.Chain = append(next.Chain, p.Chain[1:min(len(p.Chain), maxPredecessors)]...)
	return next
}

// Issue returns a certificate of this CA for DNS names and IP addresses, which serves both ends of a connection.
func (p Pair) Issue(hosts []string, now time.Time) Pair {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "redis"},
		NotBefore:   now.Add(-clockSkew),
		NotAfter:    now.Add(certificateLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	issued := Pair{key: newKey()}
	issued.Chain = []*x509.Certificate{p.sign(template, issued.key)}
	// Some clients refuse a chain with an expired certificate, even if they do not need that one.
	for _, crossSigned := range p.Chain[1:] {
		if crossSigned.NotAfter.After(template.NotAfter) {
			issued.Chain = append(issued.Chain, crossSigned)
		}
	}
	return issued
}

// Covers reports whether the certificate names every one of the hosts.
func (p Pair) Covers(hosts []string) bool {
	own := p.Chain[0]
	return !slices.ContainsFunc(hosts, func(host string) bool {
		if address := net.ParseIP(host); address != nil {
			return !slices.ContainsFunc(own.IPAddresses, address.Equal)
		}
		return !slices.Contains(own.DNSNames, host)
	})
}

// IsSignedBy reports whether the certificate comes from that CA.
func (p Pair) IsSignedBy(authority Pair) bool {
	return p.Chain[0].CheckSignatureFrom(authority.Chain[0]) == nil
}

func authorityTemplate(name string, now time.Time, lifetime time.Duration) *x509.Certificate {
	return &x509.Certificate{
		// OpenSSL finds an issuer by its name, so no two may have the same.
		Subject:   pkix.Name{Organization: []string{"redis-operator"}, OrganizationalUnit: []string{name}, CommonName: rand.Text()},
		NotBefore: now.Add(-clockSkew), NotAfter: now.Add(lifetime),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
}

func selfSigned(template *x509.Certificate) Pair {
	pair := Pair{Chain: []*x509.Certificate{template}, key: newKey()}
	pair.Chain[0] = pair.sign(template, pair.key)
	return pair
}

func (p Pair) sign(template *x509.Certificate, subject *ecdsa.PrivateKey) *x509.Certificate {
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, p.Chain[0], subject.Public(), p.key))))
}

func newKey() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

// must is for calls that fail only on a key or a template that this package does not make.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
