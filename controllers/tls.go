package controllers

import (
	"context"
	"crypto/tls"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// tlsAccess is what a TLS Secret gives the operator.
type tlsAccess struct {
	// tls is nil without TLS. tlsProblem blocks the spec, and healing goes on while there is a tls.
	tls        *tls.Config
	tlsProblem *hindrance
	// certificate is the hash by which agents report it.
	certificate       string
	certificateExpiry time.Time
}

// loadTLS finds a way in to the running pods, which is not the spec's while that is refused or broken.
func (p *pass) loadTLS(ctx context.Context, w *workload) (err error) {
	if w.tlsAccess, err = p.readTLS(ctx, w.PodSet); err != nil || w.live == nil {
		return err
	}
	running := w.PodSet
	running.TLS = k8sutils.TLSOf(&w.live.Spec.Template.Spec)
	if running.TLS == nil || w.TLS == nil || running.TLS.Secret.SecretName != w.TLS.Secret.SecretName {
		old, err := p.readTLS(ctx, running)
		if err != nil {
			return err
		}
		if running.TLS != nil && w.TLS != nil && w.tlsProblem == nil && !trusts(w.tls, old.tls) {
			w.tlsProblem = stalled(v1beta2.ReasonInvalidConfig, "The CA of the TLS Secret %q does not verify the running "+
				"pods' certificate. Put both CAs into both Secrets until the rollout is over.", w.TLS.Secret.SecretName)
		}
		if running.TLS == nil || w.TLS == nil || w.tlsProblem != nil {
			old.tlsProblem = w.tlsProblem
			w.tlsAccess = old
		}
	}
	if w.tls == nil && running.TLS != nil { // The Secret is gone, and the pods still have it.
		w.tls = p.memory.lastTLS[w.Name]
	}
	p.memory.lastTLS[w.Name] = w.tls
	return nil
}

func trusts(verifier, presenter *tls.Config) bool {
	if verifier == nil || presenter == nil || len(presenter.Certificates) == 0 {
		return true
	}
	combined := verifier.Clone()
	combined.Certificates = presenter.Certificates
	return redis.CheckOwnCertificate(combined) == nil
}

func (p *pass) readTLS(ctx context.Context, set k8sutils.PodSet) (access tlsAccess, err error) {
	if set.TLS == nil {
		return access, nil
	}
	name := set.TLS.Secret.SecretName
	secret, err := p.secret(ctx, name)
	if secret == nil {
		return tlsAccess{tlsProblem: waiting(v1beta2.ReasonSecretMissing, "The TLS Secret %q does not exist", name)}, err
	}
	file := func(path string) []byte { return projected(secret, set.TLS.Secret, path) }
	for _, path := range []string{set.TLS.Cert, set.TLS.Key, set.TLS.CA} {
		if path != "" && file(path) == nil {
			return tlsAccess{tlsProblem: waiting(v1beta2.ReasonSecretMissing, "The TLS Secret %q has no key %q", name, path)}, nil
		}
	}
	access.certificate = agentapi.CertificateHash(file(set.TLS.Cert), file(set.CAKey()))
	if access.tls, err = redis.ClientTLS(file(set.TLS.Cert), file(set.TLS.Key), file(set.CAKey())); err != nil {
		access.tlsProblem = stalled(v1beta2.ReasonInvalidConfig, "The TLS Secret %q is unusable: %v", name, err)
	} else {
		access.certificateExpiry = access.tls.Certificates[0].Leaf.NotAfter
	}
	if err != nil || redis.CheckOwnCertificate(access.tls) != nil { // The servers keep their last good one, and still need healing.
		access.tls, _ = redis.AnonymousTLS(file(set.CAKey()))
	}
	return access, nil
}

// projected returns the content that a volume of this Secret has at path, or nil.
func projected(secret *corev1.Secret, volume corev1.SecretVolumeSource, path string) []byte {
	if len(volume.Items) == 0 {
		return secret.Data[path]
	}
	for _, item := range volume.Items {
		if item.Path == path {
			return secret.Data[item.Key]
		}
	}
	return nil
}
