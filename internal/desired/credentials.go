package desired

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// credentials returns a workload's internal credentials. All workloads of an instance share those of the main one.
func (r resolver) credentials(ctx context.Context, w *inventory.Workload) (agentapi.Credentials, error) {
	if main := r.snapshot.Main; w != main {
		return r.state[main.Name].Settings.Credentials, nil
	}
	return mainCredentials(ctx, r.reader, r.snapshot)
}

// mainCredentials returns the main workload's credentials, and makes them if it has none. A RedisSentinel logs in to the
// servers with the password that their replication has for it.
func mainCredentials(ctx context.Context, reader inventory.Reader, snapshot inventory.Snapshot) (credentials agentapi.Credentials, err error) {
	if problem := snapshot.MonitoredProblem; problem != nil {
		return credentials, problem
	}
	w := snapshot.Main
	if w.Current != nil {
		credentials = w.Current.Credentials
	} else if credentials, err = firstCredentials(ctx, reader, w); err != nil {
		return credentials, err
	}
	credentials.Exporter = cmp.Or(credentials.Exporter, credentials.LegacyExporter, rand.Text())
	credentials.LegacyExporter = ""

	servers := snapshot.Monitored
	if servers == nil {
		return credentials, nil
	}
	credentials.Sentinel = servers.Current.Credentials.Sentinel
	own, theirs := w.Owner.SharedSpec().TLS, servers.Owner.SharedSpec().TLS
	if (own != nil) != (theirs != nil) {
		return credentials, status.Stalled(v1beta2.ReasonInvalidSpec, "spec.TLS must be set on both this resource and RedisReplication %q, or on neither", servers.Name)
	}
	if own.IsGenerated() != theirs.IsGenerated() {
		return credentials, status.Stalled(v1beta2.ReasonInvalidSpec, "spec.TLS.generate must be set on both this resource and RedisReplication %q, or on neither", servers.Name)
	}
	return credentials, nil
}

// firstCredentials returns new credentials, after asking the API server whether the workload really has none. Replacing
// credentials that the cache does not show yet would lock the operator out of the pods.
func firstCredentials(ctx context.Context, reader inventory.Reader, w *inventory.Workload) (agentapi.Credentials, error) {
	exist, err := reader.HasUncachedSettings(ctx, w)
	if exist {
		err = apierrors.NewConflict(corev1.Resource("secrets"), v1beta2.AgentSecretName(w.Name), errors.New("the cache does not have it yet"))
	}
	return newCredentials(), err
}

// newCredentials returns random credentials, without the exporter's password. That one never changes, because the
// exporter reads it only when it starts.
func newCredentials() agentapi.Credentials {
	return agentapi.Credentials{Agent: rand.Text(), Operator: rand.Text(), Replication: rand.Text(), Sentinel: rand.Text()}
}

// LoginSecret returns an agent's Secret with only what it takes to log in to the workload's servers. It serves to heal
// pods that have no agent while the rest of the spec cannot be applied. The main workload's must exist first.
func LoginSecret(ctx context.Context, reader inventory.Reader, snapshot inventory.Snapshot, w *inventory.Workload) (_ *corev1.Secret, err error) {
	var inputs k8sutils.Inputs
	if inputs.Password, err = ReadPassword(ctx, reader, w.KubernetesConfig.RedisSecret); err != nil {
		return nil, err
	}
	if w != snapshot.Main {
		inputs.Credentials = snapshot.Main.Current.Credentials
	} else if inputs.Credentials, err = mainCredentials(ctx, reader, snapshot); err != nil {
		return nil, err
	}
	set := w.PodSet
	set.RedisConfig, set.RoleConfig = nil, nil
	settings, err := set.Settings(inputs)
	return set.Secret(settings), err
}
