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

// importSource returns the external server that the agents are to relay. For a group that has yet to be demoted, it returns
// that server as next instead. Either may be nil.
func (r resolver) importSource(ctx context.Context, w *inventory.Workload) (source, next *agentapi.Source, err error) {
	state := r.snapshot.Import
	accepted := w.Owner.GetAnnotations()[v1beta2.AnnotationAcceptSource]
	switch {
	case w.IsSentinel():
	case state.Source == nil && state.Begun && w.Current != nil: // It stays until the cutover is done.
		source = w.Current.SourceOrNext()
	case state.Source == nil:
	case state.Begun || !state.HadPrimary:
		source, err = readSource(ctx, r.reader, state.Source, accepted)
	case state.Standby:
		// Agents with a source relax their guards, so a group with data of its own gets none until the import is accepted.
		next, err = readSource(ctx, r.reader, state.Source, accepted)
	}
	return source, next, err
}

func readSource(ctx context.Context, reader inventory.Reader, spec *v1beta2.ReplicaOf, acceptedReplID string) (*agentapi.Source, error) {
	password, err := ReadPassword(ctx, reader, spec.PasswordSecret)
	if err != nil {
		return nil, err
	}
	source := &agentapi.Source{
		Address: redis.Address{Host: spec.Host, Port: int(spec.Port)}, User: spec.Username, Password: password,
		AcceptedReplID: strings.ToLower(strings.TrimSpace(acceptedReplID)), Standby: spec.Standby,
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
