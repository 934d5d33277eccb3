package certs

import (
	"bytes"
	"slices"
	"time"
)

// Served is the content of the Secret that the servers mount.
type Served struct{ Cert, Key, CA []byte }

// Renewal is the input of Next.
type Renewal struct {
	Authority Pair
	Hosts     []string
	// AlsoTrust is the CA of servers that still run with another Secret.
	AlsoTrust []byte
	// IsEverywhere means that every server has taken in the present Served.
	IsEverywhere bool
	Now          time.Time
}

// Next returns what the servers should mount now. A new CA comes in three steps, each of which waits until every server
// has the one before: they trust it, they present its certificate, and they stop trusting the old one.
func (r Renewal) Next(present Served) Served {
	own := Encode(r.Authority.Chain[0])
	wanted := slices.Concat(own, r.AlsoTrust)
	certificate, err := Parse(present.Cert, present.Key)
	switch {
	case err != nil:
		return r.issue(wanted)
	case !bytes.Contains(present.CA, own):
		return Served{Cert: present.Cert, Key: present.Key, CA: slices.Concat(own, present.CA)}
	case !bytes.Contains(present.CA, r.AlsoTrust):
		return Served{Cert: present.Cert, Key: present.Key, CA: slices.Concat(present.CA, r.AlsoTrust)}
	case !certificate.IsSignedBy(r.Authority):
		// The wait for a server that is down must not let the certificate of the others expire.
		if r.IsEverywhere || r.Now.After(certificate.RenewalTime()) {
			return r.issue(present.CA)
		}
		return present
	case !certificate.Covers(r.Hosts) || r.Now.After(certificate.RenewalTime()):
		return r.issue(present.CA)
	case r.IsEverywhere:
		return Served{Cert: present.Cert, Key: present.Key, CA: wanted}
	default:
		return present
	}
}

func (r Renewal) issue(trusted []byte) Served {
	issued := r.Authority.Issue(r.Hosts, r.Now)
	return Served{Cert: issued.CertPEM(), Key: issued.KeyPEM(), CA: trusted}
}
