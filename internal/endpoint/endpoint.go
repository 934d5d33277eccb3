// Package endpoint knows the addresses of one pod: where its server and its agent are dialled, and under which names
// other servers report it.
package endpoint

import (
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// Endpoint is one pod's place in the network.
type Endpoint struct {
	// Name is that of the pod.
	Name string
	// IP is empty while the pod has no address.
	IP string
	// Hostname is the pod's name in DNS.
	Hostname string
	// Port is the server's.
	Port int
}

// Address returns where the server is dialled.
func (e Endpoint) Address() redis.Address { return redis.Address{Host: e.IP, Port: e.Port} }

// NamedAddress returns the address that the server announces where Sentinels work with host names.
func (e Endpoint) NamedAddress() redis.Address { return redis.Address{Host: e.Hostname, Port: e.Port} }

// ImportAddress returns the address, within the pod, at which its agent relays the external source of an import.
func (e Endpoint) ImportAddress() redis.Address {
	return redis.Address{Host: redis.Nowhere.Host, Port: agentapi.ImportPort(e.Port)}
}

// IsAt reports whether an address that another server reports is this one's, in either form.
func (e Endpoint) IsAt(address redis.Address) bool {
	return address == e.Address() || address == e.NamedAddress()
}
