package provision

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
)

// GeneratePasswords creates the Secrets that the spec asks to have generated. They have no owner, so that they outlive the
// resource. One that was deleted comes back with the password in use.
func (p Provisioner) GeneratePasswords(ctx context.Context, snapshot inventory.Snapshot) (report status.Report, err error) {
	for _, w := range snapshot.Workloads {
		ref := w.KubernetesConfig.RedisSecret
		if ref == nil || !ref.Generate {
			continue
		}
		existing, err := p.Reader.Secret(ctx, ref.Name)
		if err != nil {
			return report, err
		}
		if existing != nil {
			continue
		}
		password := []byte(rand.Text())
		if w.Current != nil && len(w.Current.Password) > 0 {
			password = w.Current.Password
		}
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.Reader.Namespace, Name: ref.Name},
			Data:       map[string][]byte{ref.Key: password},
		}
		if err := client.IgnoreAlreadyExists(p.Client.Create(ctx, secret)); err != nil {
			return report, fmt.Errorf("generating Secret %s: %w", ref.Name, err)
		}
		report.NotReady(status.Waiting(v1beta2.ReasonApplying, "Generating Secret %s", ref.Name))
		report.RequeueIn(status.AfterAction)
	}
	return report, nil
}

// RestoreAgentSecrets writes lost Secrets again as they were. It does not wait for the spec to be applicable, since no pod
// can start without them.
func (p Provisioner) RestoreAgentSecrets(ctx context.Context, snapshot inventory.Snapshot) (report status.Report, err error) {
	var errs []error
	for _, w := range snapshot.Workloads {
		if w.RecoveredFrom == nil {
			continue
		}
		secret := w.Secret(*w.Current)
		secret.Data = w.RecoveredFrom.Data
		applied, err := p.ApplySecret(ctx, snapshot.Instance, secret)
		report.Merge(applied)
		errs = append(errs, err)
	}
	return report, errors.Join(errs...)
}

// ApplySecret writes one of the instance's Secrets, unless another's has its name.
func (p Provisioner) ApplySecret(ctx context.Context, instance v1beta2.Instance, secret *corev1.Secret) (status.Report, error) {
	live, err := p.liveObject(ctx, secret)
	if err != nil || nameConflict(instance, secret, live) != nil {
		return status.Report{}, err
	}
	return p.apply(ctx, secret, live)
}

// CreateSecret creates a Secret unless one of its name exists.
func (p Provisioner) CreateSecret(ctx context.Context, secret *corev1.Secret) (status.Report, error) {
	if live, err := p.liveObject(ctx, secret); live != nil || err != nil {
		return status.Report{}, err
	}
	return p.apply(ctx, secret, nil)
}
