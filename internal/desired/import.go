package desired

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// importSource returns the external server that the agents are to relay, or nil.
func (r resolver) importSource(ctx context.Context, w *inventory.Workload) (*agentapi.Source, error) {
	state := r.snapshot.Import
	switch {
	case w.IsSentinel():
		return nil, nil
	case state.Source == nil && state.Begun && w.Current != nil: // It stays until the cutover is done.
		return w.Current.Source, nil
	case state.Source == nil:
		return nil, nil
	case !state.Begun && state.HadPrimary:
		// Agents with a source relax their guards, so a group with data of its own gets none until the import is accepted.
		return nil, nil
	default:
		return readSource(ctx, r.reader, state.Source, w.Owner.GetAnnotations()[v1beta2.AnnotationAcceptSource])
	}
}

func readSource(ctx context.Context, reader inventory.Reader, spec *v1beta2.ReplicaOf, acceptedReplID string) (*agentapi.Source, error) {
	password, err := ReadPassword(ctx, reader, spec.PasswordSecret)
	if err != nil {
		return nil, err
	}
	source := &agentapi.Source{
		Address: redis.Address{Host: spec.Host, Port: int(spec.Port)}, User: spec.Username, Password: password,
		AcceptedReplID: strings.ToLower(strings.TrimSpace(acceptedReplID)),
	}
	if spec.TLS == nil {
		return source, nil
	}
	source.TLS = &agentapi.SourceTLS{ServerName: cmp.Or(spec.TLS.ServerName, spec.Host)}
	if spec.TLS.SecretName == "" {
		return source, nil
	}
	secret, err := reader.RequiredSecret(ctx, spec.TLS.SecretName)
	if err != nil {
		return nil, err
	}
	source.TLS.CA = secret.Data["ca.crt"]
	source.TLS.Cert, source.TLS.Key = secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey]
	return source, nil
}
