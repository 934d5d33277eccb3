package users

import (
	"bytes"
	"context"
	"crypto/rand"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/appusers"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// generatedPassword is a password with the value that the rotate-password annotation had when it was made.
type generatedPassword struct {
	value    []byte
	rotation string
}

// ownConnectionSecret returns the user's connection Secret, or nil if it has none yet.
func ownConnectionSecret(ctx context.Context, reader inventory.Reader, user *v1beta2.RedisUser) (*corev1.Secret, error) {
	secret, err := reader.Secret(ctx, user.ConnectionSecretName())
	if secret == nil || metav1.IsControlledBy(secret, user) {
		return secret, err
	}
	switch owner := metav1.GetControllerOf(secret); {
	case owner == nil && k8sutils.WasApplied(secret) && secret.Type == k8sutils.SecretTypeConnection:
		return secret, nil // A backup tool has restored it, or its user was deleted with --cascade=orphan.
	case owner != nil && owner.Kind == v1beta2.KindRedisUser && owner.Name == user.Name:
		return nil, status.Waiting(v1beta2.ReasonApplying, "Waiting for the old Secret %s to be deleted", secret.Name)
	default:
		return nil, status.Stalled(v1beta2.ReasonNameConflict, "Secret %s exists and was not made for this resource; delete it, or give this resource another name", secret.Name)
	}
}

// passwordOf returns the password that the user is to have. written is its connection Secret, or nil.
func passwordOf(ctx context.Context, reader inventory.Reader, user *v1beta2.RedisUser, written *corev1.Secret, generated *generatedPassword) ([]byte, error) {
	if ref := user.PasswordRef(); ref != nil {
		return desired.ReadPassword(ctx, reader, ref)
	}
	rotation := user.Annotations[v1beta2.AnnotationRotatePassword]
	isCurrent := func(password generatedPassword) bool {
		return len(password.value) > 0 && (rotation == "" || rotation == password.rotation)
	}
	var stored generatedPassword
	if written != nil {
		stored = generatedPassword{bytes.TrimSpace(written.Data[k8sutils.KeyPassword]), written.Annotations[v1beta2.AnnotationRotatePassword]}
	}
	if isCurrent(stored) {
		*generated = stored
	} else if !isCurrent(*generated) {
		*generated = generatedPassword{[]byte(rand.Text()), rotation}
	}
	return generated.value, nil
}

func connectionSecret(user *v1beta2.RedisUser, access appusers.ClientAccess, password []byte) *corev1.Secret {
	data := access.SecretData(user.Username(), password)
	if access.SentinelGroup != "" {
		data[k8sutils.KeySentinelUsername], data[k8sutils.KeySentinelPassword] = []byte(user.Username()), password
	}
	return &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Name: user.ConnectionSecretName(), Namespace: user.Namespace,
			Annotations:     map[string]string{v1beta2.AnnotationRotatePassword: user.Annotations[v1beta2.AnnotationRotatePassword]},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(user, v1beta2.GroupVersion.WithKind(v1beta2.KindRedisUser))},
		},
		Type: k8sutils.SecretTypeConnection, Data: data,
	}
}

func (r *reconciler) applySecret(ctx context.Context, reader inventory.Reader, secret, written *corev1.Secret) error {
	var live client.Object
	if written != nil {
		live = written
	}
	isWritten, err := k8sutils.Apply(ctx, r.client, secret, live)
	if isWritten {
		reader.Cache.Remember(inventory.KindSecret, secret)
	}
	return err
}
