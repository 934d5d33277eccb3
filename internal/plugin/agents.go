package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// agentTimeout bounds the wait for one agent, which may be on a lost node.
	agentTimeout = 10 * time.Second
	agentsAtOnce = 16
	loopback     = "127.0.0.1"
)

// askAgents returns the answers that it got, by pod, and the first failure. It asks the primaries first, so that the
// writes between two answers do not look like lag.
func (p *plugin) askAgents(ctx context.Context, pods []instancePod, primaries []string) (map[string]agentapi.Status, error) {
	pods = slices.DeleteFunc(slices.Clone(pods), func(s instancePod) bool { return s.set.IsSentinel() || !s.runsAgent() })
	settings := map[string]agentapi.Settings{}
	for _, s := range pods {
		if _, known := settings[s.set.Name]; !known {
			read, err := p.agentSettings(ctx, s.set.Name)
			if err != nil {
				return nil, err
			}
			settings[s.set.Name] = read
		}
	}
	statuses := make([]agentapi.Status, len(pods))
	failures := make([]error, len(pods))
	for _, primary := range []bool{true, false} {
		var calls errgroup.Group
		calls.SetLimit(agentsAtOnce)
		for i, s := range pods {
			if slices.Contains(primaries, s.name) == primary {
				calls.Go(func() error {
					statuses[i], failures[i] = p.askAgent(ctx, s, settings[s.set.Name])
					return nil
				})
			}
		}
		_ = calls.Wait()
	}
	answers := map[string]agentapi.Status{}
	var failure error
	for i, s := range pods {
		if failures[i] == nil {
			answers[s.name] = statuses[i]
		} else {
			failure = cmp.Or(failure, fmt.Errorf("asking the agent of %s: %w", s.name, failures[i]))
		}
	}
	return answers, failure
}

func (p *plugin) agentSettings(ctx context.Context, statefulSet string) (settings agentapi.Settings, err error) {
	var secret corev1.Secret
	if err := p.client.Get(ctx, client.ObjectKey{Name: v1beta2.AgentSecretName(statefulSet)}, &secret); err != nil {
		return settings, err
	}
	if err := json.Unmarshal(secret.Data[agentapi.SettingsKey], &settings); err != nil {
		return settings, fmt.Errorf("reading Secret %s: %w", secret.Name, err)
	}
	return settings, nil
}

func (p *plugin) askAgent(ctx context.Context, s instancePod, settings agentapi.Settings) (agentapi.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, agentTimeout)
	defer cancel()
	local, err := p.streams().forward(ctx, s.name, agentapi.Port(int(s.set.Port)))
	if err != nil {
		return agentapi.Status{}, err
	}
	// The client takes the address of a server, and adds the offset itself.
	return settings.Client(redis.Address{Host: loopback, Port: local - v1beta2.AgentPortOffset}).Status(ctx)
}
