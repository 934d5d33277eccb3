package provision

import (
	"bytes"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/certs"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
)

// renewalCheckInterval bounds the wait for a renewal, as a timer does not run while a machine is suspended.
const renewalCheckInterval = 24 * time.Hour

// IssueCertificate takes one step toward a current CA and certificate for TLS.generate. It does not wait for the spec to be
// applicable, since no pod can start without them and they must not expire.
func (p Provisioner) IssueCertificate(ctx context.Context, snapshot inventory.Snapshot, progress desired.ProgressByWorkload, now time.Time) (status.Report, error) {
	w := snapshot.Main
	if isShared := w.Monitor != nil; w.Issuer == "" || isShared {
		return status.Report{}, nil
	}
	authority, report, err := p.currentAuthority(ctx, w, now)
	if err != nil || len(report.Problems) > 0 {
		return report, err
	}
	stored, problem, err := p.ownSecret(ctx, w, w.TLS.Secret.SecretName)
	if report.NotReady(problem); err != nil || problem != nil {
		return report, err
	}
	present := certs.Served{Cert: stored.Data[corev1.TLSCertKey], Key: stored.Data[corev1.TLSPrivateKeyKey], CA: stored.Data[w.CAKey()]}
	renewal := certs.Renewal{
		Authority: authority, Hosts: certificateHosts(snapshot), AlsoTrust: w.TLSAccess.RunningCA, Now: now,
		IsEverywhere: allPresent(snapshot, progress, agentapi.CertificateHash(present.Cert, present.CA)),
	}
	next := renewal.Next(present)
	if !bytes.Equal(next.Cert, present.Cert) {
		report.Event(v1beta2.ReasonCertificateIssued, "Issued a certificate into Secret "+w.TLS.Secret.SecretName)
	}
	report.RequeueIn(renewalCheckInterval)
	data := map[string][]byte{corev1.TLSCertKey: next.Cert, corev1.TLSPrivateKeyKey: next.Key, w.CAKey(): next.CA}
	applied, err := p.ApplySecret(ctx, snapshot.Instance, w.OwnedSecret(w.TLS.Secret.SecretName, corev1.SecretTypeTLS, data))
	report.Merge(applied)
	return report, err
}

// currentAuthority returns the CA. If it has had to make or replace that, the report has a problem, and the certificate
// is left to the next reconcile.
func (p Provisioner) currentAuthority(ctx context.Context, w *inventory.Workload, now time.Time) (authority certs.Pair, report status.Report, err error) {
	name := v1beta2.GeneratedCASecretName(w.Issuer)
	stored, problem, err := p.ownSecret(ctx, w, name)
	if report.NotReady(problem); err != nil || problem != nil {
		return authority, report, err
	}
	request := w.Owner.GetAnnotations()[v1beta2.AnnotationRenewCA]
	isAskedFor := request != "" && request != stored.Annotations[v1beta2.AnnotationRenewCA]
	switch authority, err = certs.Parse(stored.Data[corev1.TLSCertKey], stored.Data[corev1.TLSPrivateKeyKey]); {
	case err != nil:
		authority = certs.NewAuthority(w.Issuer, now)
	case isAskedFor || now.After(authority.RenewalTime()):
		authority = authority.Successor(w.Issuer, now)
	default:
		return authority, report, nil
	}
	secret := w.OwnedSecret(name, corev1.SecretTypeTLS, map[string][]byte{corev1.TLSCertKey: authority.CertPEM(), corev1.TLSPrivateKeyKey: authority.KeyPEM()})
	secret.Annotations[v1beta2.AnnotationRenewCA] = request
	report, err = p.ApplySecret(ctx, w.Owner, secret)
	report.RequeueIn(status.AfterAction)
	return authority, report, err
}

// ownSecret returns a Secret of the instance, an empty one if there is none, or why another stands in its way.
func (p Provisioner) ownSecret(ctx context.Context, w *inventory.Workload, name string) (*corev1.Secret, *status.Problem, error) {
	empty := w.OwnedSecret(name, corev1.SecretTypeTLS, nil)
	live, err := p.liveObject(ctx, empty)
	if live == nil || err != nil {
		return empty, nil, err
	}
	return live.(*corev1.Secret), nameConflict(w.Owner, empty, live), nil
}

// certificateHosts covers the RedisSentinels of a replication too, which mount the same Secret.
func certificateHosts(snapshot inventory.Snapshot) (hosts []string) {
	for _, w := range snapshot.Related() {
		hosts = append(hosts, w.CertificateHosts()...)
		for _, pod := range w.Pods {
			if address, exists := pod.ExternalAddress(); exists {
				hosts = append(hosts, address.Host)
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// allPresent reports whether every pod that may have started says that it has the certificate and CA of this hash.
func allPresent(snapshot inventory.Snapshot, progress desired.ProgressByWorkload, hash string) bool {
	return !slices.ContainsFunc(snapshot.Related(), func(w *inventory.Workload) bool {
		return w.HasPod(func(pod inventory.Pod) bool {
			return pod.NodeName() != "" && progress[w.Name].Agents[pod.Name].Certificate != hash
		})
	})
}
