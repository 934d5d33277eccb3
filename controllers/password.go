package controllers

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// password returns the password in a Secret, or nil if ref names none.
func (p *pass) password(ctx context.Context, ref *v1beta2.SecretKey) ([]byte, error) {
	if !ref.IsSet() {
		return nil, nil
	}
	content, err := p.secretFile(ctx, corev1.SecretVolumeSource{SecretName: ref.Name}, ref.Key)
	if err != nil {
		return nil, err
	}
	// "echo password | base64" adds a newline that nobody means.
	password := bytes.Trim(bytes.TrimPrefix(content, []byte("\ufeff")), " \t\r\n")
	if len(password) == 0 {
		return nil, stalled(v1beta2.ReasonInvalidConfig, "Key %q of Secret %q is empty; name no Secret to do without a password", ref.Key, ref.Name)
	}
	return password, nil
}

// generatePasswords creates the Secrets that the spec asks for. They have no owner, so that they outlive the resource.
// One that was deleted comes back with the password in use.
func (p *pass) generatePasswords(ctx context.Context) error {
	for _, w := range p.workloads {
		ref := w.KubernetesConfig.RedisSecret
		if ref == nil || !ref.Generate {
			continue
		}
		if existing, err := p.secret(ctx, ref.Name); existing != nil || err != nil {
			if err != nil {
				return err
			}
			continue
		}
		password := []byte(rand.Text())
		if w.stored != nil && len(w.stored.Password) > 0 {
			password = w.stored.Password
		}
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: p.key.Namespace, Name: ref.Name},
			Data:       map[string][]byte{ref.Key: password},
		}
		if err := client.IgnoreAlreadyExists(p.client.Create(ctx, secret)); err != nil {
			return fmt.Errorf("generating Secret %s: %w", ref.Name, err)
		}
		p.hinder(waiting(v1beta2.ReasonApplying, "Generating Secret %s", ref.Name))
		p.dueIn(afterAction)
	}
	return nil
}
