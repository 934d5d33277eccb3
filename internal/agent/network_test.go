package agent_test

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"strconv"
	"sync/atomic"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
	"github.com/redis-operator/redis-operator/internal/relay"
)

// network stands between the pods of a group, and can drop the beats of the first one.
type network struct{ dropsFirstPodsBeats atomic.Bool }

var firstPodsBeat = []byte(`"primary":{"name":"pod-0"`)

// formBehind is form for pods that are reached through the network.
func (g *group) formBehind(n *network, size int) []*pod {
	g.t.Helper()
	pods := make([]*pod, size)
	for i := range pods {
		p := g.pod(agentapi.Replication, "pod-"+strconv.Itoa(i))
		p.options.Bind = redistest.Host()
		n.forward(p, p.address.Port)
		n.forward(p, agentapi.Port(p.address.Port))
		p.launch()
		pods[i] = p
	}
	for _, p := range pods {
		p.awaitUp()
	}
	g.attach(pods[0], pods[1:]...)
	return pods
}

// forward leads one port of the pod's address to where it listens.
func (n *network) forward(p *pod, port int) {
	listener, err := (&net.ListenConfig{}).Listen(p.t.Context(), "tcp", redis.Address{Host: p.address.Host, Port: port}.String())
	redistest.Must(p.t, err)
	p.t.Cleanup(func() { _ = listener.Close() })
	target := redis.Address{Host: p.options.Bind, Port: port}.String()
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go n.relay(p, caller, target, port != p.address.Port)
		}
	}()
}

func (n *network) relay(p *pod, caller net.Conn, target string, isAgent bool) {
	defer caller.Close()
	callee, err := (&net.Dialer{}).DialContext(p.t.Context(), "tcp", target)
	if err != nil {
		return
	}
	defer callee.Close()
	if isAgent {
		if caller, callee, err = decrypt(p, caller, callee); err != nil {
			return
		}
	}
	go func() {
		defer callee.Close()
		_, _ = io.Copy(beatFilter{n, callee}, caller)
	}()
	_, _ = io.Copy(caller, callee)
}

// decrypt opens a call to an agent with whichever token the caller has, so that beats can be told from other calls.
func decrypt(p *pod, caller, callee net.Conn) (net.Conn, net.Conn, error) {
	if isTLS, err := relay.StartsWithTLS(caller); !isTLS {
		return caller, callee, err
	}
	credentials := p.settings.Credentials
	var chosen *tls.Config
	opened := tls.Server(caller, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (_ *tls.Config, err error) {
		if chosen, err = agentapi.TLSConfigOf(credentials.Agent); err == nil && chosen.ServerName != hello.ServerName {
			chosen, err = agentapi.TLSConfigOf(credentials.LeaseToken(p.address))
		}
		return chosen, err
	}})
	if err := opened.HandshakeContext(p.t.Context()); err != nil {
		return nil, nil, err
	}
	return opened, tls.Client(callee, chosen), nil
}

type beatFilter struct {
	network *network
	callee  io.Writer
}

func (f beatFilter) Write(message []byte) (int, error) {
	isBeat := bytes.HasPrefix(message, []byte(`{"roster":`))
	if isBeat && f.network.dropsFirstPodsBeats.Load() && bytes.Contains(message, firstPodsBeat) {
		return len(message), nil
	}
	return f.callee.Write(message)
}
