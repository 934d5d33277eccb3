package inventory

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// AgentSecret is the content of the Secret that a workload's pods mount. It holds the only credentials that running
// pods accept. So it has a copy, and the operator remembers it too, and losing it costs neither healing nor a login.
type AgentSecret struct {
	// Current is nil before the settings are first written. CurrentHash is how agents refer to them.
	Current     *agentapi.Settings
	CurrentHash string
	// RecoveredFrom is where Current came from, if the Secret itself is missing or unreadable.
	RecoveredFrom *corev1.Secret
}

func (r Reader) agentSecret(ctx context.Context, set k8sutils.PodSet) (AgentSecret, error) {
	name := v1beta2.AgentSecretName(set.Name)
	secret, err := r.Secret(ctx, name)
	if found := parseAgentSecret(secret, set.Owner); found.Current != nil || err != nil {
		return found, err
	}

	secret, _ = r.Cache.contents[Reference(KindSecret, name)].(*corev1.Secret)
	found := parseAgentSecret(secret, set.Owner)
	if found.Current == nil {
		secret, err = r.Secret(ctx, k8sutils.SecretCopyName(set.Name))
		found = parseAgentSecret(secret, set.Owner)
	}
	if found.Current != nil {
		found.RecoveredFrom = secret
	}
	return found, err
}

// parseAgentSecret ignores a Secret that is another's or cannot be read.
func parseAgentSecret(secret *corev1.Secret, owner v1beta2.Instance) AgentSecret {
	if secret == nil || !BelongsTo(secret, owner) {
		return AgentSecret{}
	}
	settings, hash, err := k8sutils.ReadSettings(secret)
	if err != nil {
		return AgentSecret{}
	}
	return AgentSecret{Current: &settings, CurrentHash: hash}
}

// HasUncachedSettings asks the API server whether a workload has settings that the cache does not show yet.
func (r Reader) HasUncachedSettings(ctx context.Context, w *Workload) (bool, error) {
	secret := &corev1.Secret{}
	if err := r.Uncached.Get(ctx, r.Key(v1beta2.AgentSecretName(w.Name)), secret); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return parseAgentSecret(secret, w.Owner).Current != nil, nil
}

// Login returns how the operator logs in to the workload's servers. The workload must have Current settings.
func (w *Workload) Login() redis.Dialer {
	credentials := w.Current.Credentials
	return redis.Dialer{
		User: agentapi.OperatorUser, Password: credentials.Operator, TLS: w.TLSAccess.Config,
		WhenFull: w.Current.Tunnel(int(w.Port)),
	}
}
