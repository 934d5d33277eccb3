package agent

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/relay"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// externalAddressLifetime is the longest time between two requests for a pod's external address.
const externalAddressLifetime = 2 * time.Second

// externalSentinel takes a Sentinel's clients from outside Kubernetes, and gives them each pod's external address in
// place of its own. The Sentinel itself, the servers and the clients inside never see those addresses.
type externalSentinel struct {
	env      *environment
	settings *settingsStore
	server   *localServer

	mutex sync.Mutex
	// known is by the address that the Sentinel has for a pod.
	known map[redis.Address]*externalEntry
}

// externalEntry is the external address that one pod's agent has last reported. It is kept while that agent does not
// answer.
type externalEntry struct {
	// address is zero if the pod has none, or has never answered.
	address redis.Address
	askedAt time.Time
	// firstAnswer is closed when the first call has ended.
	firstAnswer chan struct{}
}

func (e *externalSentinel) serve(ctx context.Context, client net.Conn) {
	isTLS, err := relay.StartsWithTLS(client)
	isAllowed := !e.env.requiresTLS()
	if isTLS {
		isAllowed = e.env.Pod.TLS != nil
	}
	if err != nil || !isAllowed {
		return
	}
	if isTLS {
		client = tls.Server(client, e.serverTLS())
	}
	sentinel, err := e.server.dialSocket(ctx)
	if err != nil {
		return
	}
	defer sentinel.Close()
	go relay.SendRequests(client, sentinel)
	_ = redis.Readdress(client, sentinel, func() map[redis.Address]redis.Address { return e.directory(ctx) })
}

// run keeps the directory current while no client asks, until ctx ends.
func (e *externalSentinel) run(ctx context.Context) {
	every(ctx, externalAddressLifetime, func() {
		if _, isExternal := externalAddress(e.env, e.settings.get()); isExternal {
			e.refresh(ctx, e.knownPods(ctx))
		}
	})
}

// serverTLS presents the Sentinel's certificate, and asks for the client's if the Sentinel would.
func (e *externalSentinel) serverTLS() *tls.Config {
	s := e.settings.get()
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: s.tls.Certificates, ClientCAs: s.tls.RootCAs}
	if strings.EqualFold(s.custom.Value("tls-auth-clients", ""), "yes") {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return config
}

// directory returns the external address of each pod that the Sentinel knows now. It waits only for a pod that is new.
func (e *externalSentinel) directory(ctx context.Context) map[redis.Address]redis.Address {
	entries := e.refresh(ctx, e.knownPods(ctx))
	directory := map[redis.Address]redis.Address{}
	for inside, entry := range entries {
		waitForChange(ctx, entry.firstAnswer, nil)
		e.mutex.Lock()
		if entry.address != (redis.Address{}) {
			directory[inside] = entry.address
		}
		e.mutex.Unlock()
	}
	return directory
}

// knownPods returns the addresses of the servers and Sentinels that this Sentinel knows, or nil if it cannot be asked.
func (e *externalSentinel) knownPods(ctx context.Context) (pods []redis.Address) {
	group := e.settings.get().Group
	if group == nil {
		return nil
	}
	_ = e.server.do(ctx, func(ctx context.Context, conn *redis.Conn) error {
		view, err := conn.Group(ctx, group.Name)
		if view != nil {
			pods = append(pods, view.Primary)
			for _, peer := range append(view.Replicas, view.Sentinels...) {
				pods = append(pods, peer.Address)
			}
		}
		return err
	})
	return pods
}

// refresh returns the entries of these pods, and updates the old ones in the background. If pods is empty, it returns the
// previous entries.
func (e *externalSentinel) refresh(ctx context.Context, pods []redis.Address) map[redis.Address]*externalEntry {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if len(pods) == 0 {
		return e.known
	}
	entries := map[redis.Address]*externalEntry{}
	for _, pod := range pods {
		entry := e.known[pod]
		if entry == nil {
			entry = e.newEntry(ctx, pod)
		} else if time.Since(entry.askedAt) > externalAddressLifetime/2 {
			entry.askedAt = time.Now()
			go e.ask(ctx, pod, entry)
		}
		entries[pod] = entry
	}
	e.known = entries
	return entries
}

func (e *externalSentinel) newEntry(ctx context.Context, pod redis.Address) *externalEntry {
	entry := &externalEntry{askedAt: time.Now(), firstAnswer: make(chan struct{})}
	go func() {
		defer close(entry.firstAnswer)
		e.ask(ctx, pod, entry)
	}()
	return entry
}

func (e *externalSentinel) ask(ctx context.Context, pod redis.Address, entry *externalEntry) {
	ctx, cancel := context.WithTimeout(ctx, timing.PeerTimeout)
	defer cancel()
	if address, err := e.settings.get().PeerClient(pod).ExternalAddress(ctx); err == nil {
		e.mutex.Lock()
		defer e.mutex.Unlock()
		entry.address = address
	}
}
