package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const (
	// podTimeout bounds the wait for one pod, which may be on a lost node.
	podTimeout = 10 * time.Second
	podsAtOnce = 16
	loopback   = "127.0.0.1"
)

// agentAnswers are by the name of the pod.
type agentAnswers struct {
	statuses map[string]agentapi.Status
	failures map[string]error
	// settings are those that could be read. They hold the instances' passwords.
	settings []agentapi.Settings
}

// askAgents returns the answers that it got, by pod, and the first failure.
func (p *plugin) askAgents(ctx context.Context, pods []instancePod, primaries []string) (map[string]agentapi.Status, error) {
	servers := slices.DeleteFunc(slices.Clone(pods), func(s instancePod) bool { return s.set.IsSentinel() })
	answers := p.askEachAgent(ctx, servers, primaries)
	return answers.statuses, answers.firstFailure(servers)
}

func (a agentAnswers) firstFailure(pods []instancePod) error {
	for _, s := range pods {
		if err := a.failures[s.name]; err != nil {
			return fmt.Errorf("asking the agent of %s: %w", s.name, err)
		}
	}
	return nil
}

// askEachAgent asks the pods that run an agent. It asks the primaries first, so that the writes between two answers do
// not look like lag.
func (p *plugin) askEachAgent(ctx context.Context, pods []instancePod, primaries []string) agentAnswers {
	answers := agentAnswers{statuses: map[string]agentapi.Status{}, failures: map[string]error{}}
	var mutex sync.Mutex
	settingsOf := map[string]func() (agentapi.Settings, error){}
	for _, s := range pods {
		settingsOf[s.set.Name] = sync.OnceValues(func() (agentapi.Settings, error) {
			settings, err := p.agentSettings(ctx, s.set.Name)
			mutex.Lock()
			defer mutex.Unlock()
			answers.settings = append(answers.settings, settings)
			return settings, err
		})
	}
	isPrimary := sets.New(primaries...)
	for _, primary := range []bool{true, false} {
		var calls errgroup.Group
		calls.SetLimit(podsAtOnce)
		for _, s := range pods {
			if !s.runsAgent() || isPrimary.Has(s.name) != primary {
				continue
			}
			calls.Go(func() error {
				var status agentapi.Status
				settings, err := settingsOf[s.set.Name]()
				if err == nil {
					status, err = p.askAgent(ctx, s, settings)
				}
				mutex.Lock()
				defer mutex.Unlock()
				if err == nil {
					answers.statuses[s.name] = status
				} else {
					answers.failures[s.name] = err
				}
				return nil
			})
		}
		_ = calls.Wait()
	}
	return answers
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
	ctx, cancel := context.WithTimeout(ctx, podTimeout)
	defer cancel()
	local, err := p.streams().forward(ctx, s.name, agentapi.Port(int(s.set.Port)))
	if err != nil {
		return agentapi.Status{}, err
	}
	// The client takes the address of a server, and adds the offset itself.
	return settings.Client(redis.Address{Host: loopback, Port: local - v1beta2.AgentPortOffset}).StatusWithUsage(ctx)
}
