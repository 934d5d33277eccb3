package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/k8sutils"
)

const (
	// agentLimit is how long a pod on a lost node holds up the picture.
	agentLimit   = 10 * time.Second
	agentsAtOnce = 16
	loopback     = "127.0.0.1"
)

// askAgents returns the answers that it got, by pod, and the first failure. It asks the primaries first, so that the
// writes between two answers do not look like lag.
func (p *plugin) askAgents(ctx context.Context, slots []slot, primaries []string) (map[string]agentapi.Status, error) {
	slots = slices.DeleteFunc(slices.Clone(slots), func(s slot) bool {
		return s.set.IsSentinel() || s.pod == nil || s.pod.Status.Phase != corev1.PodRunning || !k8sutils.HasAgent(&s.pod.ObjectMeta)
	})
	tokens := map[string]string{}
	for _, s := range slots {
		if _, known := tokens[s.set.Name]; !known {
			token, err := p.agentToken(ctx, s.set.Name)
			if err != nil {
				return nil, err
			}
			tokens[s.set.Name] = token
		}
	}
	statuses, failures := make([]agentapi.Status, len(slots)), make([]error, len(slots))
	for _, primary := range []bool{true, false} {
		var calls errgroup.Group
		calls.SetLimit(agentsAtOnce)
		for i, s := range slots {
			if slices.Contains(primaries, s.name) == primary {
				calls.Go(func() error {
					statuses[i], failures[i] = p.askAgent(ctx, s, tokens[s.set.Name])
					return nil
				})
			}
		}
		_ = calls.Wait()
	}
	answers := map[string]agentapi.Status{}
	var failure error
	for i, s := range slots {
		if failures[i] == nil {
			answers[s.name] = statuses[i]
		} else {
			failure = cmp.Or(failure, fmt.Errorf("asking the agent of %s: %w", s.name, failures[i]))
		}
	}
	return answers, failure
}

func (p *plugin) agentToken(ctx context.Context, statefulSet string) (string, error) {
	var secret corev1.Secret
	if err := p.client.Get(ctx, client.ObjectKey{Name: v1beta2.AgentSecretName(statefulSet)}, &secret); err != nil {
		return "", err
	}
	var settings agentapi.Settings
	if err := json.Unmarshal(secret.Data[agentapi.SettingsKey], &settings); err != nil {
		return "", fmt.Errorf("reading Secret %s: %w", secret.Name, err)
	}
	return settings.Credentials.Agent, nil
}

func (p *plugin) askAgent(ctx context.Context, s slot, token string) (agentapi.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, agentLimit)
	defer cancel()
	local, err := p.forward(ctx, s.name, agentapi.Port(int(s.set.Port)))
	if err != nil {
		return agentapi.Status{}, err
	}
	// The client takes the address of a server, and adds the offset itself.
	return agentapi.Client{Server: redis.Address{Host: loopback, Port: local - v1beta2.AgentPortOffset}, Token: token}.Status(ctx)
}

// forward returns a loopback port that leads to a pod's port until ctx ends.
func (p *plugin) forward(ctx context.Context, pod string, port int) (int, error) {
	dialer, err := p.forwardDialer(pod)
	if err != nil {
		return 0, err
	}
	ready, failed := make(chan struct{}), make(chan error, 1)
	quiet := logr.NewContext(ctx, logr.Discard()) // The caller reports a broken connection.
	forwarder, err := portforward.NewOnAddressesForStreamingWithContext(quiet, dialer, []string{loopback}, []string{fmt.Sprintf(":%d", port)}, ready, nil, nil)
	if err != nil {
		return 0, err
	}
	go func() { failed <- cmp.Or(forwarder.ForwardPorts(), ctx.Err()) }()
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case err := <-failed:
		return 0, err
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return 0, err
	}
	return int(ports[0].Local), nil
}

func (p *plugin) forwardDialer(pod string) (httpstream.Dialer, error) {
	url := p.podRequest(pod, "portforward").URL()
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreamingWithLogger(logr.Discard(), url, p.config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(p.config)
	if err != nil {
		return nil, err
	}
	direct := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	return portforward.NewFallbackDialerForStreaming(websocket, direct, websocketRefused), nil
}
