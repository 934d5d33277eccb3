package inventory

import (
	"cmp"
	"context"
	"crypto/tls"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// TLSAccess is what a TLS Secret gives the operator. It is zero for a workload without TLS.
type TLSAccess struct {
	// Config reaches the running pods. It is nil if they are dialled without TLS, or if IsLockedOut.
	Config      *tls.Config
	IsLockedOut bool
	// Problem keeps the spec from being applied. Healing goes on unless IsLockedOut.
	Problem *status.Problem
	// CertificateHash is how agents refer to the certificate.
	CertificateHash   string
	CertificateExpiry time.Time
	// CA is that of the workload's Secret. RunningCA is that of the StatefulSet's, if that is another Secret.
	CA, RunningCA []byte
}

// tlsAccess finds a way in to the running pods. That is not the spec's while the spec's is broken or will be refused.
func (r Reader) tlsAccess(ctx context.Context, w *Workload) (TLSAccess, error) {
	access, err := r.readTLS(ctx, w.PodSet)
	if err != nil {
		return access, err
	}
	running := w.PodSet
	if w.Live != nil {
		running.TLS = k8sutils.TLSOf(&w.Live.Spec.Template.Spec)
	}
	if running.TLS != nil && w.TLS != nil && running.TLS.Secret.SecretName != w.TLS.Secret.SecretName {
		old, err := r.readTLS(ctx, running)
		if err != nil {
			return access, err
		}
		access = afterChangeOfSecret(old, access, running.TLS.Secret.SecretName, w.TLS.Secret.SecretName)
	}
	if running.TLS == nil || !w.TLSStage.PeersUseTLS() {
		access.Config = nil
		return access, nil
	}
	access.Config = cmp.Or(access.Config, r.Cache.lastTLS[w.Name]) // If the Secret is gone, the pods still have it.
	access.IsLockedOut = access.Config == nil
	r.Cache.lastTLS[w.Name] = access.Config
	return access, nil
}

// afterChangeOfSecret stays with the old Secret unless pods with either one can talk to each other.
func afterChangeOfSecret(old, next TLSAccess, oldName, nextName string) TLSAccess {
	next.RunningCA = old.CA
	trustEachOther := trusts(next.Config, old.Config) && trusts(old.Config, next.Config)
	if next.Problem == nil && !trustEachOther {
		next.Problem = status.Stalled(v1beta2.ReasonInvalidConfig, "The CA of the TLS Secret %q does not verify the running pods' certificate, or "+
			"that of %q does not verify the new one. Put both CAs into both Secrets until the rollout is over.", nextName, oldName)
	}
	if next.Problem == nil {
		return next
	}
	old.Problem, old.RunningCA = next.Problem, old.CA
	return old
}

// trusts reports whether the CA of verifier accepts the certificate of presenter.
func trusts(verifier, presenter *tls.Config) bool {
	if verifier == nil || presenter == nil || len(presenter.Certificates) == 0 {
		return true
	}
	combined := verifier.Clone()
	combined.Certificates = presenter.Certificates
	return redis.CheckOwnCertificate(combined) == nil
}

func (r Reader) readTLS(ctx context.Context, set k8sutils.PodSet) (access TLSAccess, err error) {
	if set.TLS == nil {
		return access, nil
	}
	name := set.TLS.Secret.SecretName
	secret, err := r.Secret(ctx, name)
	if secret == nil {
		return TLSAccess{Problem: status.Waiting(v1beta2.ReasonSecretMissing, "The TLS Secret %q does not exist", name)}, err
	}
	file := func(path string) []byte { return projectedFile(secret, set.TLS.Secret, path) }
	for _, path := range []string{set.TLS.Cert, set.TLS.Key, set.TLS.CA} {
		if path != "" && file(path) == nil {
			return TLSAccess{Problem: status.Waiting(v1beta2.ReasonSecretMissing, "The TLS Secret %q has no key %q", name, path)}, nil
		}
	}

	access.CA = file(set.CAKey())
	access.CertificateHash = agentapi.CertificateHash(file(set.TLS.Cert), file(set.CAKey()))
	if access.Config, err = redis.ClientTLS(file(set.TLS.Cert), file(set.TLS.Key), file(set.CAKey())); err != nil {
		access.Problem = status.Stalled(v1beta2.ReasonInvalidConfig, "The TLS Secret %q is unusable: %v", name, err)
	} else {
		access.CertificateExpiry = access.Config.Certificates[0].Leaf.NotAfter
	}
	// The servers keep their last good certificate and still need healing, so a bad one is simply not presented.
	if err != nil || redis.CheckOwnCertificate(access.Config) != nil {
		access.Config, _ = redis.AnonymousTLS(file(set.CAKey()))
	}
	return access, nil
}
