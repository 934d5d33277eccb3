package agent

import (
	"context"
	"net"
	"sync"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/relay"
)

// portRelays listens on the ports that the pod is known by and that the server itself does not have. Most pods have none.
type portRelays struct {
	env      *environment
	settings *settingsStore
	server   *localServer
	// externalSentinel is nil unless the server is a Sentinel.
	externalSentinel *externalSentinel
}

type connectionHandler func(context.Context, net.Conn)

// run opens each port once it is wanted, and serves it until ctx ends. A port is never closed earlier, because the other
// pods learn of changes late.
func (r *portRelays) run(ctx context.Context) {
	var serving sync.WaitGroup
	defer serving.Wait()
	isOpen := map[int]bool{}
	every(ctx, settingsPollInterval, func() {
		for port, handle := range r.wanted() {
			if isOpen[port] {
				continue
			}
			listener, err := r.env.listen(ctx, port)
			if err != nil {
				r.env.log.Error("Cannot listen", "port", port, "error", err)
				continue
			}
			isOpen[port] = true
			serving.Go(func() { relay.Serve(ctx, listener, handle) })
		}
	})
}

func (r *portRelays) wanted() map[int]connectionHandler {
	port, handlers := r.env.Pod.Port, map[int]connectionHandler{}
	if r.env.Pod.AllowsPlaintext {
		handlers[port] = r.forwardByProtocol
	}
	external, isExternal := externalAddress(r.env, r.settings.get())
	switch {
	case isExternal && r.env.isSentinel():
		handlers[agentapi.ExternalPort(port)] = r.externalSentinel.serve
	case isExternal && r.env.isCluster() && external.Port != port:
		// A node announces one port to clients and to replicas, which dial it at the pod's address.
		handlers[external.Port] = r.forwardTo(port)
	}
	// Redis 6.2 derives the port of a bus with TLS from tls-port.
	derivesBusPort := r.env.isCluster() && !r.env.release().AtLeast(7, 0)
	if actual := int(r.server.busPort.Load()); derivesBusPort && actual != agentapi.BusPort(port) {
		handlers[agentapi.BusPort(port)] = r.forwardTo(actual)
	}
	return handlers
}

func (r *portRelays) forwardByProtocol(ctx context.Context, client net.Conn) {
	isTLS, err := relay.StartsWithTLS(client)
	if err != nil {
		return
	}
	port := agentapi.PlaintextPort(r.env.Pod.Port)
	if isTLS {
		port = agentapi.TLSPort(r.env.Pod.Port)
	}
	r.forwardTo(port)(ctx, client)
}

// forwardTo closes a client's connection if the server takes none.
func (r *portRelays) forwardTo(port int) connectionHandler {
	return func(ctx context.Context, client net.Conn) {
		server, err := r.server.dialPortNumber(ctx, port)
		if err == nil {
			relay.Splice(client, server)
		}
	}
}
