package agentapi

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// PathTunnel upgrades the call to TunnelProtocol: a connection to the agent's server that maxclients does not refuse.
const (
	PathTunnel     = "/v1/tunnel"
	TunnelProtocol = "redis"
)

// Tunnel returns a redis.Dialer's WhenFull for the servers of an instance, which listen on serverPort.
func (s Settings) Tunnel(serverPort int) func(context.Context, redis.Address) (net.Conn, error) {
	template := s.Client(redis.Address{})
	return func(ctx context.Context, server redis.Address) (net.Conn, error) {
		if server.Port != serverPort { // Such as a node port, beside which no agent listens.
			return nil, fmt.Errorf("%s has no agent", server)
		}
		agent := template
		agent.Server = server
		return agent.dialUpgraded(ctx, PathTunnel, TunnelProtocol)
	}
}

// dialUpgraded returns a connection to the agent that has left HTTP for another protocol, in which the caller speaks first.
func (c Client) dialUpgraded(ctx context.Context, path, protocol string) (net.Conn, error) {
	call, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.address()+path, nil)
	if err != nil {
		return nil, err
	}
	call.Header.Set("Connection", "Upgrade")
	call.Header.Set("Upgrade", protocol)
	conn, err := c.send(ctx, call)
	if err != nil {
		return nil, err
	}
	if err := awaitUpgrade(ctx, conn, call); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func awaitUpgrade(ctx context.Context, conn net.Conn, call *http.Request) error {
	defer interruptWhenDone(ctx, conn)()
	// The server never speaks first, so the reader cannot take more than the response.
	response, err := http.ReadResponse(bufio.NewReader(conn), call)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return fmt.Errorf("the agent answered %s", response.Status)
	}
	return nil
}
