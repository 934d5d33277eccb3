package certs

import (
	"bytes"
	"crypto/x509"
	"reflect"
	"testing"
	"time"
)

var (
	start = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	hosts = []string{"cache.ns.svc", "*.cache-headless.ns.svc", "192.0.2.1"}
)

// verify checks what a server presents as a client with this ca.crt would.
func verify(served Served, ca []byte, host string, now time.Time) error {
	pair, err := Parse(served.Cert, served.Key)
	if err != nil {
		return err
	}
	options := x509.VerifyOptions{DNSName: host, CurrentTime: now, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM(ca)
	options.Intermediates.AppendCertsFromPEM(served.Cert)
	_, err = pair.Chain[0].Verify(options)
	return err
}

func firstIssue() (Renewal, Served) {
	renewal := Renewal{Authority: NewAuthority("cache", start), Hosts: hosts, IsEverywhere: true, Now: start}
	return renewal, renewal.Next(Served{})
}

// settle takes steps until none is left, and fails unless servers that are one step apart accept each other.
func settle(t *testing.T, renewal Renewal, served Served) Served {
	t.Helper()
	for range 5 {
		next := renewal.Next(served)
		if reflect.DeepEqual(next, served) {
			return served
		}
		for _, err := range []error{verify(next, served.CA, hosts[0], renewal.Now), verify(served, next.CA, hosts[0], renewal.Now)} {
			if err != nil {
				t.Fatalf("at %s: %v", renewal.Now, err)
			}
		}
		served = next
	}
	t.Fatal("the renewal does not end")
	return served
}

func TestACertificateHasItsNamesAndNoOthers(t *testing.T) {
	_, served := firstIssue()
	for host, want := range map[string]bool{
		"cache.ns.svc": true, "cache-7.cache-headless.ns.svc": true, "192.0.2.1": true, "other.ns.svc": false, "192.0.2.2": false,
	} {
		if err := verify(served, served.CA, host, start); (err == nil) != want {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func TestACertificateIsIssuedAgainOnlyForAReason(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Renewal, *Served)
		isNew  bool
	}{
		"half a year":    {func(r *Renewal, _ *Served) { r.Now = start.Add(year / 2) }, false},
		"fewer names":    {func(r *Renewal, _ *Served) { r.Hosts = hosts[:1] }, false},
		"nine months":    {func(r *Renewal, _ *Served) { r.Now = start.Add(year * 3 / 4) }, true},
		"a further name": {func(r *Renewal, _ *Served) { r.Hosts = []string{"cache.example.com"} }, true},
		"a damaged key":  {func(_ *Renewal, s *Served) { s.Key = s.Key[:40] }, true},
	} {
		renewal, served := firstIssue()
		c.change(&renewal, &served)
		if isNew := !bytes.Equal(renewal.Next(served).Cert, served.Cert); isNew != c.isNew {
			t.Errorf("%s: a new certificate is %v", name, isNew)
		}
	}
}

func TestANewAuthorityWaitsForEveryServer(t *testing.T) {
	renewal, first := firstIssue()
	renewal.Authority, renewal.IsEverywhere = NewAuthority("unrelated", start), false
	trusting := settle(t, renewal, first)
	if !bytes.Equal(trusting.Cert, first.Cert) {
		t.Error("the new certificate is presented before every server trusts it")
	}

	renewal.IsEverywhere = true
	if last := settle(t, renewal, trusting); !bytes.Equal(last.CA, Encode(renewal.Authority.Chain[0])) {
		t.Error("the old CA is still trusted")
	}
}

func TestAClientThatKnowsOnlyAnEarlierAuthorityStillConnects(t *testing.T) {
	renewal, first := firstIssue()
	served := first
	for i := range maxPredecessors {
		renewal.Authority = renewal.Authority.Successor("cache", start)
		served = settle(t, renewal, served)
		if err := verify(served, first.CA, hosts[0], start); err != nil {
			t.Fatalf("after %d renewals: %v", i+1, err)
		}
	}
}

func TestNoCertificateExpiresInThirtyYears(t *testing.T) {
	renewal, served := firstIssue()
	for ; renewal.Now.Before(start.Add(30 * year)); renewal.Now = renewal.Now.AddDate(0, 1, 0) {
		if renewal.Now.After(renewal.Authority.RenewalTime()) {
			renewal.Authority = renewal.Authority.Successor("cache", renewal.Now)
		}
		served = settle(t, renewal, served)
		for _, certificate := range must(Parse(served.Cert, served.Key)).Chain {
			if certificate.NotAfter.Before(renewal.Now.AddDate(0, 2, 0)) {
				t.Fatalf("at %s the chain has one that ends at %s", renewal.Now, certificate.NotAfter)
			}
		}
	}
}
