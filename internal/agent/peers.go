package agent

import (
	"context"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// peers finds and calls the instance's other pods, with the names and credentials of the current settings.
type peers struct {
	env      *environment
	settings *settingsStore
}

// dialer logs in to other servers as the operator's user.
func (p *peers) dialer() redis.Dialer { return p.settings.get().operatorDialer() }

// agentOf returns a client of the agent beside a server.
func (p *peers) agentOf(server redis.Address) agentapi.Client {
	return p.settings.get().Client(server)
}

// agentOfPrimary returns a client of the agent beside the server that a replica follows. A Cluster replica dials the port
// that its primary announces. If that is a port of a Kubernetes node, no agent listens beside it.
func (p *peers) agentOfPrimary(followed redis.Address) (_ agentapi.Client, isReachable bool) {
	return p.agentOf(redis.Address{Host: followed.Host, Port: p.env.Pod.Port}), len(p.settings.get().NodePorts) == 0
}

// voterAt returns a client for beats and votes, of the agent beside the server at an address from a roster.
func (p *peers) voterAt(address string) (agentapi.Client, error) {
	server, err := redis.ParseAddress(address)
	return p.settings.get().PeerClient(server), err
}

// members returns the group's data servers, this one included, or none if DNS does not answer.
func (p *peers) members(ctx context.Context) []redis.Address {
	s := p.settings.get()
	port := p.env.Pod.Port
	if p.env.isSentinel() {
		port = s.MemberPort
	}
	hosts, _ := p.env.LookupHost(ctx, s.Members)
	addresses := make([]redis.Address, len(hosts))
	for i, host := range hosts {
		addresses[i] = redis.Address{Host: host, Port: port}
	}
	return addresses
}

// primaryService returns the address of the Service that clients write through, with the port that no gate holds up.
func (p *peers) primaryService(ctx context.Context) (redis.Address, error) {
	hosts, err := p.env.LookupHost(ctx, p.settings.get().PrimaryService)
	if err != nil {
		return redis.Address{}, err
	}
	service := redis.Address{Host: hosts[0], Port: p.env.Pod.Port}
	if p.settings.get().routesToGate() {
		service.Port = agentapi.DirectPort(service.Port)
	}
	return service, nil
}

// hasMember reports whether the server with this run ID belongs to the group.
func (p *peers) hasMember(ctx context.Context, runID string) bool {
	ctx, cancel := context.WithTimeout(ctx, timing.PeerTimeout)
	defer cancel()
	members := p.members(ctx)
	matches := make(chan bool, len(members))
	for _, member := range members { // All at once, since DNS may still list a pod that is gone.
		go func() {
			status, err := p.agentOf(member).Status(ctx)
			matches <- err == nil && status.RunID == runID
		}()
	}
	for range members {
		if <-matches {
			return true
		}
	}
	return false
}
